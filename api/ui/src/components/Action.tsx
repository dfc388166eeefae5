import { asApiError } from "../api/client";
import { type Role, useMay } from "../api/session";
import { useTask } from "../api/useTask";
import { closeDialog, Dialog, openDialog } from "./Dialog";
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
      const error = asApiError(cause);
      if (!error.needsConfirming) return toast(error.message, "bad");
      openDialog(<Confirmation {...props} warning={error.message} isHubsWarning />);
    }
  }

  const start = () => (warning ? openDialog(<Confirmation {...props} />) : task.run(runAtOnce));
  return (
    <button type="button" class={props.class} aria-busy={task.isBusy} onClick={start}>
      {label}
    </button>
  );
}

function Confirmation({
  label,
  warning,
  run,
  isHubsWarning = false,
}: Props & { isHubsWarning?: boolean }) {
  const task = useTask();
  const confirm = isHubsWarning || task.error?.needsConfirming === true;
  async function submit() {
    toast(await run(confirm));
    closeDialog();
  }
  return (
    <Dialog
      title={`${label}?`}
      submit={confirm ? `${label} anyway` : label}
      task={task}
      onSubmit={submit}
    >
      <p class="wrap">{warning}</p>
    </Dialog>
  );
}
