import { useState } from "preact/hooks";
import { call } from "../api/client";
import { useTask } from "../api/useTask";
import { FileButton } from "../components/FileButton";
import { withQuery } from "../router";
import { Field, FieldGroup } from "./Field";
import type { FieldProps } from "./spec";
import { asList, asText } from "./values";

/** With the role `partner`, the hub refuses a private key. */
function useUpload(owner: string, role: "partner" | undefined, onStored: (path: string) => void) {
  const task = useTask();
  const address = withQuery("/certificates", { name: owner || "new", role });
  const store = async (body: File) =>
    onStored((await call<{ path: string }>("POST", address, { body })).path);
  return { problem: task.error?.message, upload: (file: File) => task.run(() => store(file)) };
}

/** The path of our own key, typed or from an upload. */
export function SshPrivateKey({ spec, owner, value, error, onChange }: FieldProps) {
  const [text, setText] = useState(asText(value));
  function change(path: string) {
    setText(path);
    onChange(path.trim());
  }
  const { problem, upload } = useUpload(owner, undefined, change);
  return (
    <Field label={spec.label} help={spec.help} error={problem ?? error} isWide>
      {(ties) => (
        <div class="row">
          <input
            {...ties}
            class="grow"
            value={text}
            autoComplete="off"
            spellcheck={false}
            onInput={(event) => change(event.currentTarget.value)}
          />
          <FileButton label="Upload a key" onFile={upload} />
        </div>
      )}
    </Field>
  );
}

/** The files with a partner's keys. */
export function SshPublicKeys({ spec, owner, value, error, onChange }: FieldProps) {
  const files = asList(value).map(asText);
  const add = (path: string) => onChange([...new Set([...files, path])]);
  const { problem, upload } = useUpload(owner, "partner", add);
  return (
    <FieldGroup label={spec.label} help={spec.help} error={problem ?? error} isWide>
      {files.map((file, index) => (
        <div class="entry" key={file}>
          <div class="described">
            <code>{file}</code>
          </div>
          <button
            type="button"
            aria-label={`Take out ${file}`}
            onClick={() => onChange(files.toSpliced(index, 1))}
          >
            Take out
          </button>
        </div>
      ))}
      <div class="row">
        <FileButton label="Upload an SSH public key" onFile={upload} />
      </div>
    </FieldGroup>
  );
}
