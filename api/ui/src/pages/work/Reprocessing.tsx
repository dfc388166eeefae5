import { useMay } from "../../api/session";
import { type List, type Message, STATUSES } from "../../api/types";
import { useResource } from "../../api/useResource";
import { openDialog } from "../../components/Dialog";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Ago, Nothing } from "../../components/Time";
import { words } from "../../format";
import { useQuery, withQuery } from "../../router";
import { ActionDialog, type Verb } from "../messages/ActionDialog";
import { BulkActions } from "../messages/BulkActions";

/** What this page lists. A message whose receipt could not be posted may have any status. */
const UNRESOLVED = {
  needs_attention: "true",
  status: STATUSES.filter((status) => status !== "not_routed").join(),
};

interface Unresolved {
  alert_id: string;
  kind: "message_failed" | "receipt_undelivered";
  delivery_id: string | null;
  target: string | null;
  cause: string;
  failed_at: string;
  payload_url: string;
  message: Message;
}

function Actions({ error }: { error: Unresolved }) {
  const { kind, delivery_id, target, message, payload_url } = error;
  const name = message.file_name ?? "this message";
  const isReceipt = kind === "receipt_undelivered";
  const verbs: Verb[] = target
    ? ["redeliver", "move", "discard"]
    : isReceipt
      ? ["redeliver", "discard"]
      : ["discard"];
  const open = (verb: Verb) =>
    openDialog(
      isReceipt ? (
        <ActionDialog
          verb={verb}
          subject={`our receipt for ${name}`}
          path={`/deliveries/${delivery_id}/${verb}`}
        />
      ) : (
        <ActionDialog
          verb={verb}
          subject={name + (target ? ` for ${target}` : "")}
          path={`/messages/${message.id}/${verb}`}
          body={{ target }}
        />
      ),
    );
  return (
    <>
      <a class="button" href={payload_url} download>
        Content
      </a>
      {useMay("operator") &&
        verbs.map((verb) => (
          <button key={verb} onClick={() => open(verb)}>
            {words(verb)}
          </button>
        ))}
    </>
  );
}

const message = ({ message: { id, file_name, from, to } }: Unresolved) => (
  <>
    <span class="clip">
      <MessageLink id={id} name={file_name} />
    </span>
    <br />
    <span class="clip muted">
      {from} → {to}
    </span>
  </>
);

const COLUMNS: Column<Unresolved>[] = [
  { title: "Message", cell: message },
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
        {cause}
      </p>
    ),
  },
  { title: "Failed", class: "muted", cell: ({ failed_at }) => <Ago at={failed_at} /> },
  { title: "Actions", class: "actions", cell: (error) => <Actions error={error} /> },
];

export function Reprocessing() {
  const [{ target, cursor }] = useQuery();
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
