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
}

export interface TableProps<T> {
  label: string;
  rows: T[];
  keyOf: (row: T) => string;
  columns: Column<T>[];
  empty: ComponentChildren;
}

export function Table<T>({ label, rows, keyOf, columns, empty }: TableProps<T>) {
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
                <td key={column.title} data-title={column.title} class={column.class}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
