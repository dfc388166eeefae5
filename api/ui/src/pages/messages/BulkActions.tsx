import { openDialog } from "../../components/Dialog";
import { count, counted, words } from "../../format";
import { ActionDialog, EFFECTS, type Verb } from "./ActionDialog";
import type { Filter } from "./Filters";

interface Props {
  selected: string[];
  filter: Filter;
  onDone?: () => void;
}

/** Acts on the selected messages or, if there are none, on all that the filter selects. */
export function BulkActions({ selected, filter, onDone }: Props) {
  const hasSelection = selected.length > 0;
  if (!hasSelection && Object.keys(filter).length === 0) {
    return <span class="muted optional">Select or filter messages to act on them</span>;
  }
  function open(verb: Verb) {
    // What arrives while the dialog is open was not in the count.
    const bounded = { until: new Date().toISOString(), ...filter };
    const subject = hasSelection ? counted(selected.length, "message") : "all that match";
    const body = hasSelection ? { ids: selected, target: filter.target } : bounded;
    openDialog(
      <ActionDialog
        verb={verb}
        subject={subject}
        path={`/messages/${verb}`}
        body={body}
        isBulk
        onDone={onDone}
      />,
    );
  }
  return (
    <div class="row">
      <span class="muted">
        {hasSelection ? `${count(selected.length)} selected` : "All that match"}
      </span>
      {(Object.keys(EFFECTS) as Verb[]).map((verb) => (
        <button key={verb} onClick={() => open(verb)}>
          {words(verb)}
        </button>
      ))}
      {hasSelection && <button onClick={onDone}>Deselect</button>}
    </div>
  );
}
