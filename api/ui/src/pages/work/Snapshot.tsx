import type { AllowedAction, List } from "../../api/types";
import { useIsLimited } from "../../api/session";
import { useResource } from "../../api/useResource";
import { Badge } from "../../components/Badge";
import { Chips } from "../../components/Chips";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Ago, Nothing, Time } from "../../components/Time";
import { shortId, words } from "../../format";
import { path, useQuery, withQuery } from "../../router";
import { ActionButtons } from "../message/ActionButtons";

interface Entry {
  sequence: number;
  message_id: string;
  file_name: string | null;
  partner: string | null;
  group: string;
  produced_at: string;
  consuming: boolean;
  transmission_state: string;
  state: string | null;
  waiting_for: string | null;
  last_error: string | null;
  claimed_by: string | null;
  lease_expires_at: string | null;
  actions: AllowedAction[];
}

function wait({ waiting_for, last_error, claimed_by, lease_expires_at }: Entry) {
  if (!waiting_for && !last_error && !claimed_by) return <Nothing />;
  return (
    <>
      {claimed_by && (
        <>
          <b>{claimed_by}</b>, which has claimed it; its lease ends <Ago at={lease_expires_at} />
        </>
      )}
      <HubText text={waiting_for ?? ""} />
      {last_error && (
        <p class="few-lines muted" title={last_error}>
          Last error: <HubText text={last_error} />
        </p>
      )}
    </>
  );
}

const columnsOf = (target: string): Column<Entry>[] => [
  { title: "Sequence", class: "tight mono muted optional", cell: ({ sequence }) => sequence },
  {
    title: "Message",
    class: "name",
    isLasting: true,
    cell: ({ message_id, file_name }) => <MessageLink id={message_id} name={file_name} />,
  },
  { title: "Partner", isLasting: true, cell: ({ partner }) => partner ?? <Nothing /> },
  { title: "Group", isLasting: true, cell: ({ group }) => <span class="clip">{group}</span> },
  { title: "Produced", isLasting: true, cell: ({ produced_at }) => <Time at={produced_at} /> },
  {
    title: "State",
    cell: ({ state, transmission_state, consuming, claimed_by }) => (
      <>
        <Badge name={state ?? transmission_state} />
        {state && state !== "failed" && (
          <p class="muted nowrap">
            {words(transmission_state)}
            {consuming && !claimed_by && ", consuming"}
          </p>
        )}
      </>
    ),
  },
  { title: "Waits for", class: "prose", cell: wait },
  {
    title: "Actions",
    class: "actions",
    cell: ({ actions, message_id, file_name }) => (
      <ActionButtons
        actions={actions}
        messageId={message_id}
        subject={`${file_name ?? shortId(message_id)} for ${target}`}
        target={target}
      />
    ),
  },
];

export function Snapshot({ target }: { target: string }) {
  const [{ partner, counted_in, cursor }, change] = useQuery();
  const address = withQuery(path`/queues/${target}`, { partner, counted_in, cursor });
  const entries = useResource<List<Entry>>(address);
  const chip = {
    label: "Counted in",
    value: words(counted_in ?? ""),
    onRemove: () => change({ counted_in: null }),
  };
  const isLimited = useIsLimited();
  const actions = (
    <>
      <a class="button" href={withQuery("/messages", { target })}>
        Its messages
      </a>
      {!isLimited && (
        <a class="button" href={path`/targets/${target}`}>
          Its settings
        </a>
      )}
    </>
  );
  return (
    <Page
      title={`Queue ${target}${partner ? ` → ${partner}` : ""}`}
      lead="A snapshot, in the order in which the deliveries go."
      actions={actions}
    >
      <Chips chips={counted_in ? [chip] : []} />
      <Card>
        <Loaded resource={entries}>
          {({ items }) => (
            <SteadyTable
              key={address}
              label="Snapshot"
              rows={items}
              keyOf={(entry) => entry.message_id}
              columns={columnsOf(target)}
              empty="Nothing waits. A delivery leaves the snapshot once it is complete."
            />
          )}
        </Loaded>
        <Pager next={entries.data?.next_cursor} />
      </Card>
    </Page>
  );
}
