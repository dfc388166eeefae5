import { Table, type TableProps } from "./Table";
import { useSteadyUntilAction } from "./useSteady";

/** A table whose rows do not move under the pointer, except after the person's own action. */
export function SteadyTable<T>(props: TableProps<T>) {
  const { rows, isGone, watch } = useSteadyUntilAction(props.rows, props.keyOf);
  const keys = (list: T[]) => list.map(props.keyOf).join();
  return (
    <div {...watch}>
      <Table {...props} rows={rows} isGone={isGone} />
      {keys(rows) !== keys(props.rows) && (
        <p class="padded muted">Held in place while you point at it; there are changes.</p>
      )}
    </div>
  );
}
