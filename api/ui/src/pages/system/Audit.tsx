import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Time } from "../../components/Time";
import { words } from "../../format";
import { useQuery, withQuery } from "../../router";

interface Change {
  number: number;
  at: string;
  user: string;
  action: string;
  subject: string;
  details: string[];
}

const COLUMNS: Column<Change>[] = [
  { title: "When", class: "tight muted", cell: ({ at }) => <Time at={at} /> },
  { title: "Who", class: "nowrap", cell: ({ user }) => user },
  { title: "What", class: "nowrap", cell: ({ action }) => words(action) },
  { title: "Of", class: "nowrap", cell: ({ subject }) => <HubText text={subject} /> },
  { title: "Details", class: "prose mono", cell: ({ details }) => details.join(", ") },
];

export function Audit() {
  const [{ cursor }] = useQuery();
  const changes = useResource<List<Change>>(withQuery("/audit", { cursor }));
  return (
    <Page
      title="Audit"
      lead="Who changed the configuration, a service, a user or a token, or took a backup. What is done to a message is in its history."
    >
      <Card>
        <Loaded resource={changes}>
          {({ items }) => (
            <SteadyTable
              label="Changes"
              rows={items}
              keyOf={({ number }) => String(number)}
              columns={COLUMNS.map((column) => ({ ...column, isLasting: true }))}
              empty="Nothing has been changed through the console or the API yet."
            />
          )}
        </Loaded>
        <Pager next={changes.data?.next_cursor} />
      </Card>
    </Page>
  );
}
