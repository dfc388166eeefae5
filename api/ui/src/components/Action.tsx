import { useState } from "preact/hooks";
import { type ApiError, asApiError } from "../api/client";
import { type Role, useMay } from "../api/session";
import { useTask } from "../api/useTask";
import { closeDialog, Dialog, openDialog } from "./Dialog";
import { HubText } from "./HubText";
import { toast } from "./Toasts";

interface Props {
  label: string;
  /** The least role that sees the button. */
  role?: Role;
  class?: string;
  /** What it will do, to be confirmed first. */
  warning?: string;
  /** Returns what to tell the person. `confirm` is true once they have seen the hub's warning. */
  run: (confirm: boolean) => Promise<string>;
}

/** A button that changes something, and says what came of it. */
export function Action(props: Props) {
  const { label, role = "operator", warning, run } = props;
  const task = useTask();
  if (!useMay(role)) return null;

  async function runAtOnce() {
    try {
      toast(await run(false));
    } catch (cause) {
      openDialog(<Confirmation {...props} refusal={asApiError(cause)} />);
    }
  }

  const start = () => (warning ? openDialog(<Confirmation {...props} />) : task.run(runAtOnce));
  return (
    <button type="button" class={props.class} aria-busy={task.isBusy} onClick={start}>
      {label}
    </button>
  );
}

function Confirmation({ label, warning, run, refusal }: Props & { refusal?: ApiError }) {
  const [first, setFirst] = useState(refusal);
  const task = useTask();
  const error = task.error ?? first;
  const confirm = error?.needsConfirming === true;
  async function submit() {
    setFirst(undefined);
    toast(await run(confirm));
    closeDialog();
  }
  return (
    <Dialog
      title={`${label}?`}
      submit={confirm ? `${label} anyway` : error ? "Try again" : label}
      task={{ ...task, error }}
      onSubmit={submit}
    >
      {warning && (
        <p class="wrap">
          <HubText text={warning} />
        </p>
      )}
    </Dialog>
  );
}
