import { useState } from "preact/hooks";
import { call } from "../../api/client";
import type { Message } from "../../api/types";
import { useTask } from "../../api/useTask";
import { closeDialog, Dialog } from "../../components/Dialog";
import { Field } from "../../forms/Field";
import { Select, TextInput } from "../../forms/inputs";
import { navigate, withQuery } from "../../router";

export function ReplaceDialog({ message: { id, parts } }: { message: Message }) {
  const [part, setPart] = useState("");
  const [file, setFile] = useState<File>();
  const [reason, setReason] = useState("");
  const task = useTask();
  const confirm = task.error?.needsConfirming;
  async function submit() {
    // A slice has no type, so the copy keeps the original's and not the browser's guess.
    const copy = await call<{ id: string }>(
      "POST",
      withQuery(`/messages/${id}/replace`, { part, reason, confirm }),
      { body: file?.slice() },
    );
    closeDialog();
    navigate(`/messages/${copy.id}`);
  }
  return (
    <Dialog
      title="Replace with a corrected copy"
      submit={confirm ? "Replace anyway" : "Replace"}
      task={task}
      onSubmit={submit}
    >
      <p>
        The copy is a new message that takes this one's place in its queues. This one stays as it
        is.
      </p>
      {parts.length > 1 && (
        <Select
          label="Document to replace"
          help="The copy keeps the others."
          placeholder="Choose one"
          required
          options={parts.map((_, number) => String(number))}
          show={(number) => parts[Number(number)]?.file_name ?? `Document ${Number(number) + 1}`}
          value={part}
          onChange={setPart}
        />
      )}
      <Field label="Corrected document">
        {(ties) => (
          <input
            {...ties}
            type="file"
            required
            onChange={(event) => setFile(event.currentTarget.files?.[0])}
          />
        )}
      </Field>
      <TextInput
        label="Reason"
        help="Goes into the history with your name."
        value={reason}
        onChange={setReason}
      />
    </Dialog>
  );
}
