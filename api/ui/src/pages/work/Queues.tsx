import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Ago, Nothing } from "../../components/Time";
import { count, words } from "../../format";
import { path, withQuery } from "../../router";

type Counted = "depth" | "delivering" | "retrying" | "awaiting_receipt" | "failed";

interface Queue extends Record<Counted, number> {
  target: string;
  partner: string | null;
  queue: string;
  oldest_at: string | null;
  waiting_for: string | null;
  down_since: string | null;
  at_threshold: boolean;
  estimated_finish_at: string | null;
}

const number = (key: Counted): Column<Queue> => ({
  title: words(key),
  class: "number",
  cell: (queue) => (
    <span class={!queue[key] ? "muted" : key === "failed" ? "bad-text" : undefined}>
      {count(queue[key])}
    </span>
  ),
});

const name = ({ target, partner }: Queue) => (
  <a class="nowrap" href={withQuery(path`/queues/${target}`, { partner })}>
    {target}
    {partner && ` → ${partner}`}
  </a>
);

const wait = (queue: Queue) => (
  <>
    {queue.down_since && (
      <span class="badge bad">
        Went down <Ago at={queue.down_since} />
      </span>
    )}{" "}
    {queue.at_threshold && <span class="badge warn">Pushing back</span>}{" "}
    {queue.waiting_for ?? <Nothing />}
    {queue.estimated_finish_at && (
      <>
        ; the last goes <Ago at={queue.estimated_finish_at} />
      </>
    )}
  </>
);

const COLUMNS: Column<Queue>[] = [
  { title: "Queue", cell: name },
  { title: "Order", class: "muted", cell: ({ queue }) => words(queue) },
  ...(["depth", "delivering", "retrying", "awaiting_receipt", "failed"] as const).map(number),
  { title: "Oldest", class: "number", cell: ({ oldest_at }) => <Ago at={oldest_at} /> },
  { title: "The next waits for", class: "prose", cell: wait },
];

export function Queues() {
  const queues = useResource<List<Queue>>("/queues");
  const empty = (
    <>
      Each target has a queue, and there is none yet. <a href="/targets">Add a target.</a>
    </>
  );
  return (
    <Page title="Queues" lead="Each target has one, and an AS2 sender has one for each partner.">
      <Card>
        <Loaded resource={queues}>
          {({ items }) => (
            <Table
              label="Queues"
              rows={items}
              keyOf={({ target, partner }) => `${target}/${partner}`}
              columns={COLUMNS}
              empty={empty}
            />
          )}
        </Loaded>
      </Card>
    </Page>
  );
}
