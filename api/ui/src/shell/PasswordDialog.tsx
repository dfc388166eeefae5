import { useState } from "preact/hooks";
import { call } from "../api/client";
import { useTask } from "../api/useTask";
import { closeDialog, Dialog } from "../components/Dialog";
import { toast } from "../components/Toasts";
import { problemAt } from "../forms/Field";
import { TextInput } from "../forms/inputs";

export function PasswordDialog() {
  const [current, setCurrent] = useState("");
  const [next, setNext] = useState("");
  const task = useTask();
  async function submit() {
    await call("PUT", "/session/password", {
      body: { current_password: current, new_password: next },
    });
    closeDialog();
    toast("Your password is changed, and your other sessions have ended.");
  }
  return (
    <Dialog
      title="Change your password"
      submit="Change"
      task={task}
      fields={["current_password", "new_password"]}
      onSubmit={submit}
    >
      <TextInput
        label="Current password"
        type="password"
        autoComplete="current-password"
        required
        value={current}
        onChange={setCurrent}
        error={problemAt(task.error, "current_password")}
      />
      <TextInput
        label="New password"
        type="password"
        autoComplete="new-password"
        required
        help="At least 10 characters."
        value={next}
        onChange={setNext}
        error={problemAt(task.error, "new_password")}
      />
    </Dialog>
  );
}
