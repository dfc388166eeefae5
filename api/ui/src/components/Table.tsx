import type { ComponentChildren } from "preact";
import { Empty } from "./Page";

export interface Column<T> {
  title: string;
  /** In place of the title. */
  head?: ComponentChildren;
  cell: (row: T) => ComponentChildren;
  class?: string;
  /** With one of these, no column's width follows its content. */
  width?: string;
  /** It says which row this is, and so stays true once the row has left the list. */
  isLasting?: boolean;
}

export interface TableProps<T> {
  label: string;
  rows: T[];
  keyOf: (row: T) => string;
  columns: Column<T>[];
  empty: ComponentChildren;
  isGone?: (row: T) => boolean;
}

/** What is no longer true keeps its room, so that nothing moves under the pointer. */
function Cell<T>({ row, column, isGone }: { row: T; column: Column<T>; isGone: boolean }) {
  const isBlank = isGone && !column.isLasting;
  return (
    <td
      data-title={column.title}
      class={[column.class, isBlank && "blank"].filter(Boolean).join(" ")}
    >
      {column.cell(row)}
      {isBlank && column.class === "actions" && <span class="gone muted">No longer here</span>}
    </td>
  );
}

export function Table<T>({ label, rows, keyOf, columns, empty, isGone }: TableProps<T>) {
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <div class="scroll" tabIndex={0} role="group" aria-label={label}>
      <table class={columns.some((column) => column.width) ? "steady" : "folding"}>
        <thead>
          <tr>
            {columns.map(({ title, head, width, class: kind }) => (
              <th key={title} scope="col" class={kind} style={{ width }}>
                {head ?? <span class={kind === "actions" ? "unseen" : undefined}>{title}</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)}>
              {columns.map((column) => (
                <Cell key={column.title} row={row} column={column} isGone={!!isGone?.(row)} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
