import { call } from "../../api/client";
import type { HeldFile, List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Nothing } from "../../components/Time";
import { words } from "../../format";
import { path } from "../../router";

function release(file: HeldFile) {
  if (file.released_by) return <span class="muted">Released by {file.released_by}</span>;
  if (file.reason === "unreadable" || file.reason === "no_partner") return null;
  const run = async () => {
    await call("POST", path`/held-files/${file.id}/release`);
    return "The file is released.";
  };
  const risk =
    file.reason === "changed"
      ? "as a further message. Its earlier state has been taken in already"
      : "as it is now, even if it is not whole";
  return <Action label="Release" run={run} warning={`${file.path} will be sent ${risk}.`} />;
}

const COLUMNS: Column<HeldFile>[] = [
  { title: "Source", cell: ({ source }) => <a href={path`/sources/${source}`}>{source}</a> },
  { title: "Reason", class: "nowrap", cell: ({ reason }) => words(reason) },
  { title: "File", class: "wrap", cell: ({ text }) => <HubText text={text} /> },
  {
    title: "Message",
    class: "optional",
    cell: ({ message_id }) => (message_id ? <MessageLink id={message_id} /> : <Nothing />),
  },
  { title: "Actions", class: "actions", cell: release },
];

export function HeldFiles() {
  const files = useResource<List<HeldFile>>("/held-files");
  return (
    <Card title="Held files">
      <Loaded resource={files}>
        {({ items }) => (
          <Table
            label="Held files"
            rows={items}
            keyOf={({ id }) => id}
            columns={COLUMNS}
            empty="No poller is holding a file back."
          />
        )}
      </Loaded>
    </Card>
  );
}
