import { useState } from "preact/hooks";
import { call, setKey } from "../../api/client";
import type { List } from "../../api/types";
import { useTask } from "../../api/useTask";
import { now } from "../../clock";
import { Action } from "../../components/Action";
import { Failure } from "../../components/Loaded";
import { Card } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { count, counted, size } from "../../format";
import { withQuery } from "../../router";

const SUMS = ["messages", "bytes", "expiring_messages", "expiring_bytes"] as const;
type Row = { partner: string | null } & Record<(typeof SUMS)[number], number>;

const COLUMNS: Column<Row>[] = [
  { title: "Partner", cell: ({ partner }) => partner ?? <span class="muted">All others</span> },
  { title: "Messages", class: "number", cell: (row) => count(row.messages) },
  { title: "Size", class: "number", cell: (row) => size(row.bytes) },
  { title: "Would expire", class: "number", cell: (row) => count(row.expiring_messages) },
  { title: "Would free", class: "number", cell: (row) => size(row.expiring_bytes) },
];

async function addUp(days: number): Promise<Row[]> {
  const before = new Date(now() - days * 86_400_000).toISOString();
  const rows = new Map<string | null, Row>();
  let cursor: string | null = null;
  do {
    const at: string = withQuery("/usage", { before, limit: 1000, cursor });
    const share = await call<List<Row>>("GET", at);
    for (const row of share.items) {
      for (const key of SUMS) row[key] += rows.get(row.partner)?.[key] ?? 0;
      rows.set(row.partner, row);
    }
    cursor = share.next_cursor;
  } while (cursor);
  return [...rows.values()].sort((a, b) => b.bytes - a.bytes);
}

async function setRetention(days: number) {
  await setKey("/settings", "retention", `${days}d`);
  return `Finished messages are now kept for ${counted(days, "day")}.`;
}

export function Usage() {
  const [days, setDays] = useState("30");
  const [result, setResult] = useState<{ days: number; rows: Row[] }>();
  const task = useTask();
  function submit(event: Event) {
    event.preventDefault();
    task.run(async () => setResult({ days: Number(days), rows: await addUp(Number(days)) }));
  }
  const form = (
    <form class="row" onSubmit={submit}>
      <label class="row">
        With a retention of so many days
        <input
          type="number"
          min={0}
          max={10_000}
          required
          value={days}
          onInput={(event) => setDays(event.currentTarget.value)}
        />
      </label>
      <button aria-busy={task.isBusy}>Count</button>
    </form>
  );
  const expiring = result?.rows.reduce((sum, row) => sum + row.expiring_messages, 0) ?? 0;
  return (
    <Card title="Storage by partner" actions={form}>
      <Failure error={task.error} />
      <Table
        label="Storage by partner"
        rows={result?.rows ?? []}
        keyOf={({ partner }) => partner ?? ""}
        columns={COLUMNS}
        empty={
          result
            ? "No messages are stored."
            : "Count what each partner takes, and what a shorter retention would free."
        }
      />
      {!!result?.days && (
        <footer>
          <Action
            label={`Keep messages for ${counted(result.days, "day")}`}
            role="admin"
            warning={`This removes ${counted(expiring, "finished message")} for good, and others as they get that old. Work that is not finished stays.`}
            run={() => setRetention(result.days)}
          />
        </footer>
      )}
    </Card>
  );
}
