import type { Verb } from "../../api/types";
import { openDialog } from "../../components/Dialog";
import { count, counted, words } from "../../format";
import { ActionDialog, EFFECTS, routeOf } from "./ActionDialog";
import type { Filter } from "./Filters";

interface Props {
  selected: string[];
  filter: Filter;
  /** Whether Close alert is of use. */
  hasAckAlerts?: boolean;
  onDone?: () => void;
}

/** Acts on the selected messages or, if there are none, on all that the filter selects. */
export function BulkActions({ selected, filter, hasAckAlerts, onDone }: Props) {
  const hasSelection = selected.length > 0;
  if (!hasSelection && Object.keys(filter).length === 0) {
    return <span class="muted optional">Select or filter messages to act on them</span>;
  }
  function open(verb: Verb) {
    const subject = hasSelection ? counted(selected.length, "message") : "all that match";
    // Rows that were picked from a list of errors are still chosen as errors.
    const { target, status, needs_attention, cause } = filter;
    const body = hasSelection ? { ids: selected, target, status, needs_attention, cause } : filter;
    openDialog(
      <ActionDialog
        verb={verb}
        subject={subject}
        path={`/messages/${routeOf(verb)}`}
        body={body}
        target={target}
        isBulk
        onDone={onDone}
      />,
    );
  }
  const verbs = (Object.keys(EFFECTS) as Verb[]).filter((it) => it !== "close_ack" || hasAckAlerts);
  return (
    <div class="row">
      <span class="muted">
        {hasSelection ? `${count(selected.length)} selected` : "All that match"}
      </span>
      {verbs.map((verb) => (
        <button key={verb} onClick={() => open(verb)}>
          {words(verb)}
        </button>
      ))}
      {hasSelection && <button onClick={onDone}>Deselect</button>}
    </div>
  );
}
