import { merge } from "node-diff3";
import { useRef, useState } from "preact/hooks";
import { asApiError, call, type FieldProblem } from "../../api/client";
import { useResource } from "../../api/useResource";
import { useTask } from "../../api/useTask";
import { Action } from "../../components/Action";
import { HubText } from "../../components/HubText";
import { Failure, Loaded } from "../../components/Loaded";
import { toast } from "../../components/Toasts";
import { Field } from "../../forms/Field";
import { Select } from "../../forms/inputs";
import { navigateUnasked, useLeaveGuard, withQuery } from "../../router";

interface File {
  revision: string;
  file: string;
  /** The main one first. */
  files: string[];
  text: string;
  warnings: FieldProblem[];
  not_in_force: HandEdit | null;
}

interface HandEdit {
  changed_keys: string[];
  changed_files: string[];
  errors: FieldProblem[];
  is_unreadable: boolean;
}

const described = ({ file, line, key, message }: FieldProblem) =>
  [file, line && `Line ${line}`, key, message].filter(Boolean).join(": ");

function HandEditNotice({ edit, files }: { edit: HandEdit; files: string[] }) {
  const isOnlyFile = files.length === 1 && edit.changed_files.join() === files.join();
  const differing = edit.changed_keys.join(", ") || "comments or layout only";
  return (
    <div class="notice warn wrap" role="status">
      <p>
        The file on disk has been edited and is not in force, so no other page can save.{" "}
        {!isOnlyFile && `Edited, added or removed: ${edit.changed_files.join(", ")}. `}
        {edit.is_unreadable
          ? "It is not TOML; mend it below. Leave a line that ends in “hides line” as it is, or type it anew with its secret."
          : `It differs in: ${differing}. Saving or applying it puts that in force.`}
      </p>
      {edit.errors.map((error) => (
        <p>
          <HubText text={described(error)} />
        </p>
      ))}
    </div>
  );
}

const lines = (text: string) => text.split(/\r?\n/);

function selectLine(editor: HTMLTextAreaElement, number: number) {
  const all = editor.value.split("\n");
  const end = all.slice(0, number).join("\n").length;
  editor.focus();
  editor.setSelectionRange(end - (all[number - 1]?.length ?? 0), end);
  editor.scrollTop = (editor.scrollHeight * number) / all.length - editor.clientHeight / 2;
}

interface Props {
  /** Absent for the main file. */
  name?: string;
  onOpen: (name?: string) => void;
}

export function FileEditor({ name, onOpen }: Props) {
  const address = withQuery("/config", { file: name });
  const file = useResource<File>(address, { isSlow: true });
  /** From the first key on: the text, and the file that it began from. */
  const [typed, setTyped] = useState<{ text: string; base: File; hasClash?: boolean }>();
  const task = useTask();
  const editor = useRef<HTMLTextAreaElement>(null);
  useLeaveGuard(!!typed && lines(typed.text).join() !== lines(typed.base.text).join());

  async function takeInTheirChange(text: string, base: File) {
    const theirs = await call<File>("GET", address);
    const label = { a: "yours", b: "theirs" };
    const { result, conflict } = merge(lines(text), lines(base.text), lines(theirs.text), {
      label,
    });
    setTyped({ text: result.join("\n"), base: theirs, hasClash: conflict });
  }
  async function save(current: File) {
    const { text, base } = typed ?? { text: current.text, base: current };
    // A text area has only LF, whatever the file has.
    const edited = base.text.includes("\r\n") ? lines(text).join("\r\n") : text;
    try {
      const body = { text: edited, revision: base.revision };
      const saved = await call<File>("PUT", address, { body });
      // An included file that is left blank is removed.
      if (saved.file !== current.file) navigateUnasked("/system/settings?tab=file");
    } catch (error) {
      if (asApiError(error).isOutdated) await takeInTheirChange(text, base);
      throw error;
    }
    setTyped(undefined);
    toast("The file is saved and in force.");
  }
  const applyFile = () =>
    call("POST", "/config/reload").then(() => "The file on disk is in force.");
  const { problems = [], isOutdated } = task.error ?? {};
  const mistakes = typed && problems.length > 0 ? problems : file.data?.not_in_force?.errors;
  const isHere = (it: FieldProblem) => (it.file ?? file.data?.files[0]) === file.data?.file;
  const faultyLine = mistakes?.find((mistake) => mistake.line && isHere(mistake))?.line;

  return (
    <Loaded resource={file}>
      {(current) => (
        <div class="form stack">
          {current.not_in_force && (
            <HandEditNotice edit={current.not_in_force} files={current.files} />
          )}
          {current.warnings.map((warning) => (
            <p class="notice warn">
              <HubText text={described(warning)} />
            </p>
          ))}
          {current.files.length > 1 && (
            <Select label="File" options={current.files} value={current.file} onChange={onOpen} />
          )}
          <Field
            label="The configuration file"
            help="Secrets show as ********. Left as they are, they keep their values."
            error={typed && problems.map(described).join("\n")}
          >
            {(ties) => (
              <textarea
                {...ties}
                ref={editor}
                class="mono"
                wrap="off"
                rows={26}
                spellcheck={false}
                value={typed?.text ?? current.text}
                onInput={({ currentTarget: { value } }) =>
                  setTyped({ base: current, ...typed, text: value })
                }
              />
            )}
          </Field>
          {isOutdated && typed ? (
            <p class="notice warn" role="alert">
              Someone else has changed the file, so nothing is saved yet. The text now has their
              change and yours.{" "}
              {typed.hasClash &&
                "Where you both changed a line, keep one side of the <<<<<<< marks. "}
              Check it, and save again.
            </p>
          ) : (
            <Failure error={typed && problems.length > 0 ? undefined : task.error} />
          )}
          <div class="row">
            <button
              class="primary"
              aria-busy={task.isBusy}
              onClick={() => task.run(() => save(current))}
            >
              Save
            </button>
            {!!faultyLine && (
              <button onClick={() => editor.current && selectLine(editor.current, faultyLine)}>
                Go to line {faultyLine}
              </button>
            )}
            {typed ? (
              <button onClick={() => task.run(() => Promise.resolve(setTyped(undefined)))}>
                Drop my changes
              </button>
            ) : (
              <Action label="Apply the file on disk" role="admin" run={applyFile} />
            )}
          </div>
        </div>
      )}
    </Loaded>
  );
}
