import type { List, Message, Pause } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Loaded } from "../../components/Loaded";
import { Card } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { statusTone, statusWords } from "../../components/StatusBadge";
import { type Column, Table } from "../../components/Table";
import { Ago, Nothing } from "../../components/Time";
import { count } from "../../format";
import { path, type Query, useQuery, withQuery } from "../../router";

const COUNTED_MAX = 100;

type Latest = (Pick<Message, "id" | "status" | "needs_attention"> & { at: string }) | null;

export interface Health {
  name: string;
  last_inbound: Latest;
  last_outbound: Latest;
  unusually_silent: boolean;
  inbound_errors: number;
  outbound_errors: number;
  refused: number;
  refused_since: string;
  is_refused: boolean;
  backlog: number;
  retrying: number;
  oldest_at: string | null;
  down_since: string | null;
  pause: Pause | null;
}

function latest(message: Latest) {
  if (!message) return <Nothing />;
  return (
    <a class={`dot nowrap ${statusTone(message)}`} href={path`/messages/${message.id}`}>
      <Ago at={message.at} />
      <span class="unseen">, {statusWords(message)}</span>
    </a>
  );
}

/** `filter` selects exactly what was counted. */
function counted(number: number, filter: Query, tone?: string) {
  if (number === 0) return <Nothing />;
  return (
    <a class={tone} href={withQuery("/messages", filter)}>
      {number}
      {number === COUNTED_MAX && "+"}
    </a>
  );
}

function standing(partner: Health) {
  if (partner.pause) return <span class="badge warn">Paused</span>;
  if (partner.down_since) return <span class="badge bad">Down</span>;
  if (partner.is_refused) return <span class="badge bad">Refused</span>;
  if (partner.inbound_errors + partner.outbound_errors)
    return <span class="badge warn">Errors</span>;
  if (partner.retrying) return <span class="badge warn">Retrying</span>;
  if (partner.unusually_silent) return <span class="badge warn">Silent</span>;
  if (partner.backlog) return <span class="badge busy">Waiting</span>;
  if (partner.last_inbound ?? partner.last_outbound) return <span class="badge good">Healthy</span>;
  return <span class="badge plain">No traffic</span>;
}

const COLUMNS: Column<Health>[] = [
  {
    title: "Partner",
    cell: ({ name }) => (
      <a class="clip" href={path`/partners/${name}`}>
        {name}
      </a>
    ),
  },
  { title: "Health", cell: standing },
  { title: "Last in", cell: (partner) => latest(partner.last_inbound) },
  { title: "Last out", cell: (partner) => latest(partner.last_outbound) },
  {
    title: "Errors in",
    class: "number",
    cell: ({ inbound_errors, name }) =>
      counted(inbound_errors, { from: name, needs_attention: true }, "bad-text"),
  },
  {
    title: "Errors out",
    class: "number",
    cell: ({ outbound_errors, name }) =>
      counted(outbound_errors, { to: name, needs_attention: true }, "bad-text"),
  },
  {
    title: "Refused in 24 h",
    class: "number",
    cell: ({ refused, refused_since, name }) =>
      counted(refused, { from: name, status: "refused", since: refused_since }),
  },
  {
    title: "Backlog",
    class: "number",
    cell: ({ backlog, name }) =>
      backlog ? (
        <a href={withQuery("/queues", { partner: name })}>{count(backlog)}</a>
      ) : (
        <Nothing />
      ),
  },
  { title: "Oldest", class: "number", cell: (partner) => <Ago at={partner.oldest_at} /> },
];

export function PartnerHealth() {
  const [{ cursor }] = useQuery();
  const health = useResource<List<Health>>(withQuery("/partner-health", { limit: 25, cursor }));
  const empty = (
    <>
      No partners yet. <a href="/partners">Add the first.</a>
    </>
  );
  return (
    <Card title="Partners">
      <Loaded resource={health}>
        {({ items }) => (
          <Table
            label="Partners"
            rows={items}
            keyOf={({ name }) => name}
            columns={COLUMNS}
            empty={empty}
          />
        )}
      </Loaded>
      <Pager next={health.data?.next_cursor} />
    </Card>
  );
}
