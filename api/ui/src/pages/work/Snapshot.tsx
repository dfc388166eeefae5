import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Badge } from "../../components/Badge";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Nothing, Time } from "../../components/Time";
import { path, useQuery, withQuery } from "../../router";

interface Entry {
  sequence: number;
  message_id: string;
  partner: string | null;
  group: string;
  produced_at: string;
  consuming: boolean;
  transmission_state: string;
  waiting_for: string | null;
}

const COLUMNS: Column<Entry>[] = [
  { title: "Sequence", class: "tight mono muted", cell: ({ sequence }) => sequence },
  { title: "Message", cell: ({ message_id }) => <MessageLink id={message_id} /> },
  { title: "Partner", cell: ({ partner }) => partner ?? <Nothing /> },
  { title: "Group", cell: ({ group }) => <span class="clip">{group}</span> },
  { title: "Produced", cell: ({ produced_at }) => <Time at={produced_at} /> },
  { title: "Consuming", cell: ({ consuming }) => (consuming ? "Yes" : "No") },
  { title: "Transmission", cell: ({ transmission_state }) => <Badge name={transmission_state} /> },
  { title: "Waits for", class: "prose", cell: ({ waiting_for }) => waiting_for ?? <Nothing /> },
];

export function Snapshot({ target }: { target: string }) {
  const [{ partner, cursor }] = useQuery();
  const entries = useResource<List<Entry>>(withQuery(path`/queues/${target}`, { partner, cursor }));
  const actions = (
    <>
      <a class="button" href={withQuery("/messages", { target })}>
        Its messages
      </a>
      <a class="button" href={path`/targets/${target}`}>
        Its settings
      </a>
    </>
  );
  return (
    <Page
      title={`Queue ${target}${partner ? ` → ${partner}` : ""}`}
      lead="A snapshot, in the order in which the deliveries go."
      actions={actions}
    >
      <Card>
        <Loaded resource={entries}>
          {({ items }) => (
            <SteadyTable
              label="Snapshot"
              rows={items}
              keyOf={(entry) => entry.message_id}
              columns={COLUMNS}
              empty="Nothing waits. A delivery leaves the snapshot once it is complete."
            />
          )}
        </Loaded>
        <Pager next={entries.data?.next_cursor} />
      </Card>
    </Page>
  );
}
