import { useTask } from "../api/useTask";
import { closeDialog, Dialog } from "../components/Dialog";
import { toast } from "../components/Toasts";
import { PASSWORD_KEYS, usePasswordFields } from "./PasswordFields";

export function PasswordDialog() {
  const task = useTask();
  const { fields, change } = usePasswordFields(task);
  async function submit() {
    await change();
    closeDialog();
    toast("Your password is changed, and your other sessions have ended.");
  }
  return (
    <Dialog
      title="Change your password"
      submit="Change"
      task={task}
      fields={PASSWORD_KEYS}
      onSubmit={submit}
    >
      {fields}
    </Dialog>
  );
}
