import { useState } from "preact/hooks";
import { call } from "../../api/client";
import { useTask } from "../../api/useTask";
import { now } from "../../clock";
import { closeDialog, Dialog } from "../../components/Dialog";
import { toast } from "../../components/Toasts";
import { problemAt } from "../../forms/Field";
import { TimeInput } from "../../forms/inputs";

export function NextAttemptDialog({ path, subject }: { path: string; subject: string }) {
  const [openedAt] = useState(now);
  const [at, setAt] = useState(new Date(openedAt).toJSON());
  const task = useTask();
  async function submit() {
    await call("PATCH", path, { body: { next_attempt_at: at } });
    closeDialog();
    toast("The next attempt is set.");
  }
  return (
    <Dialog
      title={`Next attempt of ${subject}`}
      submit="Set"
      task={task}
      fields={["next_attempt_at"]}
      onSubmit={submit}
    >
      <TimeInput
        label="Time"
        help="In your own time zone."
        required
        earliest={openedAt}
        error={problemAt(task.error, "next_attempt_at")}
        value={at}
        onChange={setAt}
      />
    </Dialog>
  );
}
