import { useState } from "preact/hooks";
import { call, type FieldProblem } from "../../api/client";
import { useResource } from "../../api/useResource";
import { useTask } from "../../api/useTask";
import { Action } from "../../components/Action";
import { Failure, Loaded } from "../../components/Loaded";
import { toast } from "../../components/Toasts";
import { Field } from "../../forms/Field";

interface File {
  revision: string;
  text: string;
  warnings: FieldProblem[];
  not_in_force: HandEdit | null;
}

interface HandEdit {
  changed_keys: string[];
  errors: FieldProblem[];
  is_unreadable: boolean;
}

const described = ({ line, key, message }: FieldProblem) =>
  [line && `Line ${line}`, key, message].filter(Boolean).join(": ");

function HandEditNotice({ edit }: { edit: HandEdit }) {
  const differing = edit.changed_keys.join(", ") || "comments or layout only";
  return (
    <div class="notice warn wrap" role="status">
      <p>
        The file on disk has been edited and is not in force, so no other page can save.{" "}
        {edit.is_unreadable
          ? "It is not TOML, so the text below is the one in force. Saving replaces the file on disk."
          : `It differs in: ${differing}. Saving or applying it puts that in force.`}
      </p>
      {edit.errors.map((error) => (
        <p>{described(error)}</p>
      ))}
    </div>
  );
}

export function FileEditor({ onReload }: { onReload: () => void }) {
  const file = useResource<File>("/config", { once: true });
  const [typed, setTyped] = useState<string>();
  const task = useTask();
  async function save({ text, revision }: File) {
    // A text area has only LF, whatever the file has.
    const edited = text.includes("\r\n") ? typed?.replaceAll("\n", "\r\n") : typed;
    await call("PUT", "/config", { body: { text: edited ?? text, revision } });
    toast("The file is saved and in force.");
    onReload();
  }
  const applyFile = () =>
    call("POST", "/config/reload")
      .then(onReload)
      .then(() => "The file on disk is in force.");
  return (
    <Loaded resource={file}>
      {(current) => (
        <div class="form stack">
          {current.not_in_force && <HandEditNotice edit={current.not_in_force} />}
          {current.warnings.map((warning) => (
            <p class="notice warn">{described(warning)}</p>
          ))}
          <Field
            label="The configuration file"
            help="Secrets show as ********. Left as they are, they keep their values."
            error={task.error?.problems.map(described).join("\n")}
          >
            {(ties) => (
              <textarea
                {...ties}
                class="mono"
                rows={26}
                spellcheck={false}
                value={typed ?? current.text}
                onInput={(event) => setTyped(event.currentTarget.value)}
              />
            )}
          </Field>
          <Failure error={task.error?.problems.length ? undefined : task.error} />
          <div class="row">
            <button
              class="primary"
              aria-busy={task.isBusy}
              onClick={() => task.run(() => save(current))}
            >
              Save
            </button>
            {task.error?.status === 409 && (
              <button onClick={onReload}>Load the current version</button>
            )}
            {typed === undefined && (
              <Action label="Apply the file on disk" role="admin" run={applyFile} />
            )}
          </div>
        </div>
      )}
    </Loaded>
  );
}
