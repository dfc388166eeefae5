import { useState } from "preact/hooks";
import { call } from "../../api/client";
import type { Delivery } from "../../api/types";
import { useTask } from "../../api/useTask";
import { closeDialog, Dialog } from "../../components/Dialog";
import { TextInput } from "../../forms/inputs";
import { local } from "../../format";

export function NextAttemptDialog({ delivery }: { delivery: Delivery }) {
  const [at, setAt] = useState(local(delivery.next_attempt_at ?? "").slice(0, 16));
  const task = useTask();
  const submit = () =>
    call("PATCH", `/deliveries/${delivery.id}`, { body: { next_attempt_at: new Date(at) } }).then(
      closeDialog,
    );
  return (
    <Dialog
      title={`Next attempt for ${delivery.target}`}
      submit="Set"
      task={task}
      onSubmit={submit}
    >
      <TextInput
        label="Time"
        help="In your own time zone."
        type="datetime-local"
        required
        value={at}
        onChange={setAt}
      />
    </Dialog>
  );
}
