import { useState } from "preact/hooks";
import { call } from "../../api/client";
import type { List } from "../../api/types";
import { useTask } from "../../api/useTask";
import { Card } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { count, size } from "../../format";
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
  const before = new Date(Date.now() - days * 86_400_000).toISOString();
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

export function Usage() {
  const [days, setDays] = useState("30");
  const [rows, setRows] = useState<Row[]>();
  const task = useTask();
  function submit(event: Event) {
    event.preventDefault();
    task.run(async () => setRows(await addUp(Number(days))));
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
  const advice =
    "Count what each partner takes. To apply a shorter retention, set it under General.";
  return (
    <Card title="Storage by partner" actions={form}>
      <Table
        label="Storage by partner"
        rows={task.error ? [] : (rows ?? [])}
        keyOf={({ partner }) => partner ?? ""}
        columns={COLUMNS}
        empty={task.error?.message ?? (rows ? "No messages are stored." : advice)}
      />
    </Card>
  );
}
