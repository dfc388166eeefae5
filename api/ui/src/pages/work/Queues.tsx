import type { List, Queue, QueueCount } from "../../api/types";
import { useIsLimited } from "../../api/session";
import { useResource } from "../../api/useResource";
import { Badge } from "../../components/Badge";
import { Chips } from "../../components/Chips";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Ago, Nothing } from "../../components/Time";
import { count, counted, rounded, words } from "../../format";
import { path, useQuery, withQuery } from "../../router";

export const snapshotOf = ({ target, partner }: Queue, counted_in?: QueueCount) =>
  withQuery(path`/queues/${target}`, { partner, counted_in });

export const nameOf = ({ target, partner }: Queue) => (partner ? `${target} → ${partner}` : target);

const number = (key: QueueCount): Column<Queue> => ({
  title: words(key),
  class: "number",
  cell: (queue) =>
    queue[key] ? (
      <a class={key === "failed" ? "bad-text" : undefined} href={snapshotOf(queue, key)}>
        {count(queue[key])}
      </a>
    ) : (
      <span class="muted">0</span>
    ),
});

const name = (queue: Queue) => (
  <a class="nowrap" href={snapshotOf(queue)}>
    {nameOf(queue)}
  </a>
);

const wait = (queue: Queue) => (
  <>
    {queue.down_since && (
      <span class="badge bad">
        Went down <Ago at={queue.down_since} />
      </span>
    )}{" "}
    {queue.pause && <Badge name="paused" />}{" "}
    {queue.at_threshold && <span class="badge warn">Pushing back</span>}{" "}
    {queue.waiting_for ? <HubText text={queue.waiting_for} /> : <Nothing />}
    {queue.estimated_finish_at && (
      <>
        ; the last goes <Ago at={queue.estimated_finish_at} />
      </>
    )}
  </>
);

function limits({ concurrency, rate, retry }: Queue) {
  const perPeriod = (rate: number) =>
    rate >= 1
      ? `${rounded(rate)}/s`
      : rate * 60 >= 1
        ? `${rounded(rate * 60)}/min`
        : `${rounded(rate * 3600)}/h`;
  const said = [
    concurrency && `${count(concurrency)} at once`,
    rate && perPeriod(rate),
    retry && counted(retry.attempts, "attempt"),
  ];
  return said.filter(Boolean).join(", ") || <Nothing />;
}

const COLUMNS: Column<Queue>[] = [
  { title: "Queue", cell: name },
  { title: "Order", class: "muted", cell: ({ queue }) => words(queue) },
  { title: "Limits", class: "muted", cell: limits },
  ...(["depth", "delivering", "retrying", "awaiting_receipt", "failed"] as const).map(number),
  { title: "Oldest", class: "number", cell: ({ oldest_at }) => <Ago at={oldest_at} /> },
  { title: "The next waits for", class: "prose", cell: wait },
];

export function Queues() {
  const queues = useResource<List<Queue>>("/queues");
  const [{ partner }, change] = useQuery();
  const chip = { label: "Partner", value: partner, onRemove: () => change({ partner: null }) };
  const isLimited = useIsLimited();
  const empty = partner ? (
    "Nothing has been queued for this partner since the hub started."
  ) : isLimited ? (
    "No message of your partners has been in a queue yet."
  ) : (
    <>
      Each target has a queue, and there is none yet. <a href="/targets">Add a target.</a>
    </>
  );
  return (
    <Page title="Queues" lead="Each target has one, and an AS2 sender has one for each partner.">
      <Chips chips={partner ? [chip] : []} />
      <Card>
        <Loaded resource={queues}>
          {({ items }) => (
            <Table
              label="Queues"
              rows={items.filter((queue) => !partner || queue.partner === partner)}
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
