import { useEffect } from "preact/hooks";
import { useStore } from "../store";
import { Table, type TableProps } from "./Table";
import { toasts } from "./Toasts";
import { useSteady } from "./useSteady";

/** A table whose rows do not move under the pointer, except after the person's own action. */
export function SteadyTable<T>(props: TableProps<T>) {
  const { rows, isGone, watch, release } = useSteady(props.rows, props.keyOf);
  const latestToast = useStore(toasts).at(-1);
  useEffect(() => {
    if (latestToast) release();
  });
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
