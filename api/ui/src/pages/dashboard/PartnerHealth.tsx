import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { toneOf } from "../../components/Badge";
import { Loaded } from "../../components/Loaded";
import { Card } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { type Column, Table } from "../../components/Table";
import { Ago, Nothing } from "../../components/Time";
import { count, words } from "../../format";
import { path, useQuery, withQuery } from "../../router";

const ERRORS_COUNTED_MAX = 100;

type Latest = { id: string; at: string; status: string } | null;

interface Health {
  name: string;
  last_inbound: Latest;
  last_outbound: Latest;
  unusually_silent: boolean;
  inbound_errors: number;
  outbound_errors: number;
  backlog: number;
  retrying: number;
  oldest_at: string | null;
  down_since: string | null;
}

function latest(message: Latest) {
  if (!message) return <Nothing />;
  return (
    <a class={`dot nowrap ${toneOf(message.status)}`} href={path`/messages/${message.id}`}>
      <Ago at={message.at} />
      <span class="unseen">, {words(message.status)}</span>
    </a>
  );
}

function errors(number: number, side: "from" | "to", name: string) {
  if (number === 0) return <Nothing />;
  const href = withQuery("/messages", { [side]: name, status: "error,refused" });
  return (
    <a class="bad-text" href={href}>
      {number}
      {number === ERRORS_COUNTED_MAX && "+"}
    </a>
  );
}

function standing(partner: Health) {
  if (partner.down_since) return <span class="badge bad">Down</span>;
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
    cell: (partner) => errors(partner.inbound_errors, "from", partner.name),
  },
  {
    title: "Errors out",
    class: "number",
    cell: (partner) => errors(partner.outbound_errors, "to", partner.name),
  },
  {
    title: "Backlog",
    class: "number",
    cell: ({ backlog }) => (backlog ? count(backlog) : <Nothing />),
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
    <Card title="Partners" actions={<span class="muted">errors of the last 24 hours</span>}>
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
