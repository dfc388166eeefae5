import { BASE } from "../../api/client";
import { useMay } from "../../api/session";
import { type AllowedAction, type List, type Message, STATUSES } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Chips } from "../../components/Chips";
import { Download } from "../../components/Download";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Ago, Nothing } from "../../components/Time";
import { shortId } from "../../format";
import { useQuery, withQuery } from "../../router";
import { ActionButtons } from "../message/ActionButtons";
import { BulkActions } from "../messages/BulkActions";

/** What this page lists. A message whose receipt could not be posted may have any status. */
const UNRESOLVED = {
  needs_attention: "true",
  status: STATUSES.filter((status) => status !== "not_routed").join(),
};

interface Unresolved {
  alert_id: string;
  kind: "message_failed" | "receipt_undelivered";
  target: string | null;
  cause: string;
  failed_at: string;
  payload_url: string;
  message: Message;
  actions: AllowedAction[];
}

function Actions({ error }: { error: Unresolved }) {
  const { kind, target, message, payload_url, actions } = error;
  const name = message.file_name ?? shortId(message.id);
  const subject =
    kind === "receipt_undelivered"
      ? `our receipt for ${name}`
      : name + (target ? ` for ${target}` : "");
  return (
    <>
      <Download path={payload_url.slice(BASE.length)}>Content</Download>
      <ActionButtons actions={actions} messageId={message.id} subject={subject} target={target} />
    </>
  );
}

const message = ({ message: { id, file_name, from, to } }: Unresolved) => (
  <>
    <MessageLink id={id} name={file_name} />
    <br />
    <span class="clip muted">
      {from} → {to}
    </span>
  </>
);

const COLUMNS: Column<Unresolved>[] = [
  { title: "Message", class: "name", isLasting: true, cell: message },
  {
    title: "Target",
    class: "nowrap",
    cell: ({ kind, target }) => {
      if (target) return <a href={withQuery("/reprocessing", { target })}>{target}</a>;
      return kind === "receipt_undelivered" ? "Our receipt" : <Nothing />;
    },
  },
  {
    title: "Cause",
    class: "prose",
    cell: ({ cause }) => (
      <p class="few-lines" title={cause}>
        <HubText text={cause} />
      </p>
    ),
  },
  { title: "Failed", class: "muted", cell: ({ failed_at }) => <Ago at={failed_at} /> },
  { title: "Actions", class: "actions", cell: (error) => <Actions error={error} /> },
];

export function Reprocessing() {
  const [{ target, cursor }, change] = useQuery();
  const chip = { label: "Target", value: target, onRemove: () => change({ target: null }) };
  const errors = useResource<List<Unresolved>>(withQuery("/reprocessing", { target, cursor }));
  const mayAct = useMay("operator") && !!errors.data?.items.length;
  const actions = mayAct && (
    <BulkActions selected={[]} filter={{ ...UNRESOLVED, ...(target && { target }) }} />
  );
  return (
    <Page
      title="Reprocessing"
      lead="Errors that need a person. To send a corrected copy, open the message and choose Replace."
    >
      <Chips chips={target ? [chip] : []} />
      <Card title={target ? `Errors of ${target}` : "Errors of all targets"} actions={actions}>
        <Loaded resource={errors}>
          {({ items }) => (
            <SteadyTable
              label="Errors"
              rows={items}
              keyOf={(error) => error.alert_id}
              columns={COLUMNS}
              empty="No error needs a person. A delivery comes here once trying again would not help."
            />
          )}
        </Loaded>
        <Pager next={errors.data?.next_cursor} />
      </Card>
    </Page>
  );
}
