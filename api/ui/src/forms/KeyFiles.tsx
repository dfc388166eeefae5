import { useState } from "preact/hooks";
import { call } from "../api/client";
import { useTask } from "../api/useTask";
import { FileButton } from "../components/FileButton";
import { withQuery } from "../router";
import type { FieldProps } from "./ConfigField";
import { FieldGroup } from "./Field";
import { TextInput } from "./inputs";
import { asList, asText, type Entry, isEntry, withValue } from "./values";

/** A header holds bytes, and the hub reads them as UTF-8. */
const headerValue = (text: string) => String.fromCharCode(...new TextEncoder().encode(text));

/** A partner's certificates, or a station's keys. */
export function KeyFiles({ spec, owner, value, error, onChange }: FieldProps) {
  const [password, setPassword] = useState("");
  const task = useTask();
  const isKeys = spec.kind === "keys";
  const entries = asList(value).map((item): Entry =>
    isEntry(item) ? item : { certificate: item },
  );
  const isBare = (entry: Entry) => !isKeys && Object.keys(entry).join() === "certificate";
  const set = (all: Entry[]) =>
    onChange(all.map((entry) => (isBare(entry) ? asText(entry.certificate) : entry)));
  const name = owner || "new";

  function upload(file: File) {
    task.run(async () => {
      const headers = password ? { "Key-Password": headerValue(password) } : undefined;
      const { path } = await call<{ path: string }>("POST", withQuery("/certificates", { name }), {
        body: file,
        headers,
      });
      // The hub names a file by what it holds. A key joins a certificate that was just added alone.
      const last = entries.at(-1);
      const joins =
        isKeys &&
        path.endsWith(".key") &&
        last &&
        !last.private_key &&
        asText(last.certificate).endsWith(".crt");
      const added = joins ? { ...last, private_key: path } : { certificate: path };
      set([...entries.slice(0, joins ? -1 : undefined), withValue(added, "password", password)]);
      setPassword("");
    });
  }
  const make = () =>
    task.run(async () =>
      set([
        ...entries,
        { certificate: (await call<{ path: string }>("POST", withQuery("/keys", { name }))).path },
      ]),
    );

  return (
    <FieldGroup label={spec.label} help={spec.help} error={task.error?.message ?? error} isWide>
      {entries.map((entry, index) => (
        <div class="entry" key={index}>
          <code>
            {[entry.certificate, entry.private_key, entry.pkcs12]
              .filter(Boolean)
              .map(asText)
              .join(" + ")}
          </code>
          <TextInput
            label="In use from"
            placeholder="its start, or 2027-03-01"
            value={asText(entry.from)}
            onChange={(from) => set(entries.with(index, withValue(entry, "from", from)))}
          />
          <button type="button" onClick={() => set(entries.toSpliced(index, 1))}>
            Remove
          </button>
        </div>
      ))}
      <div class="row">
        {isKeys && (
          <button type="button" aria-busy={task.isBusy} onClick={make}>
            Make a new key
          </button>
        )}
        <FileButton
          label={
            isKeys
              ? "Upload a PKCS#12 file, or a certificate and then its key"
              : "Upload a certificate"
          }
          onFile={upload}
        />
        {(isKeys || task.error?.message.includes("password")) && (
          <input
            type="password"
            autoComplete="new-password"
            aria-label="Password of the file to upload"
            placeholder="Its password, if any"
            value={password}
            onInput={(event) => setPassword(event.currentTarget.value)}
          />
        )}
      </div>
    </FieldGroup>
  );
}
