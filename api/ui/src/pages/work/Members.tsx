import type { List, Message } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Download } from "../../components/Download";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { StatusBadge } from "../../components/StatusBadge";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Nothing, Time } from "../../components/Time";
import { count, shortId, words } from "../../format";
import { path, useQuery, withQuery } from "../../router";
import { type Report, WAITING } from "./Reconciliation";
import { Repair } from "./Repair";

interface Member {
  id: string;
  delivery_id: string | null;
  created_at: string;
  /** Null for a stored receipt. */
  message: Message | null;
}

const COLUMNS: Column<Member>[] = [
  {
    title: "Status",
    class: "tight",
    cell: ({ message }) => (message ? <StatusBadge message={message} /> : "Stored receipt"),
  },
  {
    title: "Message",
    class: "name",
    isLasting: true,
    cell: ({ id, message }) =>
      message ? <MessageLink id={id} name={message.file_name} /> : shortId(id),
  },
  {
    title: "From → to",
    isLasting: true,
    cell: ({ message }) => (message ? `${message.from} → ${message.to}` : <Nothing />),
  },
  { title: "Created", isLasting: true, cell: ({ created_at }) => <Time at={created_at} /> },
  {
    title: "Actions",
    class: "actions",
    cell: ({ id, message }) =>
      !message && <Download path={path`/messages/${id}/payload?stage=message`}>Content</Download>,
  },
];

/** All that one finding, or one count of what waits, has counted. */
export function Members({ id }: { id: string }) {
  const [{ cursor }] = useQuery();
  const address = withQuery(path`/reconciliation/${id}/members`, { cursor });
  const members = useResource<List<Member>>(address);
  const report = useResource<Report>("/reconciliation").data;
  const finding = report?.findings.find((finding) => finding.id === id);
  const total = finding?.count ?? report?.counts[id];
  return (
    <Page
      title={
        WAITING.includes(id) ? words(id) : finding ? `Finding: ${words(finding.kind)}` : "Finding"
      }
      lead={finding && <HubText text={finding.cause} isSentence />}
      actions={finding && finding.kind !== "duplicate" && <Repair finding={finding} />}
    >
      <Card title={total === undefined ? undefined : `${count(total)} in all, oldest first`}>
        <Loaded resource={members}>
          {({ items }) => (
            <SteadyTable
              key={address}
              label="Members"
              rows={items}
              keyOf={(member) => member.delivery_id ?? member.id}
              columns={COLUMNS}
              empty={
                <>
                  There are none now. <a href="/reconciliation">See what is left.</a>
                </>
              }
            />
          )}
        </Loaded>
        <Pager next={members.data?.next_cursor} />
      </Card>
    </Page>
  );
}
