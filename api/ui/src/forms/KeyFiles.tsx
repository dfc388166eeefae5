import { useState } from "preact/hooks";
import { ApiError, call } from "../api/client";
import type { Certificate } from "../api/types";
import { useCertificates } from "../api/useCertificates";
import { useTask } from "../api/useTask";
import { FileButton } from "../components/FileButton";
import { day, sentence } from "../format";
import { withQuery } from "../router";
import { FieldGroup } from "./Field";
import { TextInput } from "./inputs";
import type { FieldProps } from "./spec";
import { asList, asText, type Entry, isEntry, withValue } from "./values";

type Known = Pick<Certificate, "fingerprint" | "subject" | "not_after">;

interface Stored {
  path: string;
  has_private_key: boolean;
  certificates: Known[];
  warnings: string[];
}

/** A station's field only adds keys, so the schema's description of the whole list does not fit. */
const ADD_A_KEY = {
  label: "Add a key",
  help: "The first key signs at once. A further one only decrypts, until you switch signing to it.",
};

/** A header holds bytes, and the hub reads them as UTF-8. */
const headerValue = (text: string) => String.fromCharCode(...new TextEncoder().encode(text));

const fileOf = (entry: Entry) => asText(entry.pkcs12 ?? entry.certificate);
const refusal = (text: string) => new ApiError(422, text);

/** A partner's certificates, or the keys to add to a station. */
export function KeyFiles({ spec, owner, value, error, onChange }: FieldProps) {
  const [password, setPassword] = useState("");
  const [uploads, setUploads] = useState<Stored[]>([]);
  const task = useTask();
  const isKeys = spec.kind === "keys";
  const party = { role: isKeys ? "station" : "partner", name: owner || "new" } as const;
  const inForce = useCertificates(party.role, party.name);
  const entries = asList(value).map((item): Entry =>
    isEntry(item) ? item : { certificate: item },
  );
  const isBare = (entry: Entry) => !isKeys && Object.keys(entry).join() === "certificate";
  const set = (all: Entry[]) =>
    onChange(all.map((entry) => (isBare(entry) ? asText(entry.certificate) : entry)));
  const uploadOf = (entry: Entry) => uploads.find(({ path }) => path === fileOf(entry));
  const saved = (entry: Entry) =>
    inForce.data?.items.filter(({ file }) => file === fileOf(entry)) ?? [];
  const certificatesOf = (entry: Entry): Known[] => uploadOf(entry)?.certificates ?? saved(entry);

  function add(stored: Stored) {
    const known = entries.flatMap(certificatesOf).map(({ fingerprint }) => fingerprint);
    const repeat = stored.certificates.find(({ fingerprint }) => known.includes(fingerprint));
    if (repeat) throw refusal(`certificate ${repeat.subject} is in the list already`);
    const last = entries.at(-1);
    if (stored.certificates.length > 0) {
      // A further key must not sign before partners have its certificate.
      const standby = isKeys && entries.length > 0 && { signs: false };
      set([...entries, withValue({ certificate: stored.path, ...standby }, "password", password)]);
    } else if (last && !last.private_key && uploadOf(last)?.has_private_key === false) {
      const joined = withValue({ ...last, private_key: stored.path }, "password", password);
      set(entries.with(-1, joined));
    } else {
      throw refusal("this is a key without a certificate; upload its certificate first");
    }
    setUploads([...uploads, stored]);
    setPassword("");
  }
  function upload(body: File) {
    const headers = password ? { "Key-Password": headerValue(password) } : undefined;
    const address = withQuery("/certificates", party);
    task.run(async () => add(await call<Stored>("POST", address, { body, headers })));
  }
  const make = () =>
    task.run(async () => add(await call<Stored>("POST", withQuery("/keys", { name: party.name }))));

  // Keys that are in force change in steps, above the form.
  const isShown = (entry: Entry) => !isKeys || (!!inForce.data && saved(entry).length === 0);
  const problem = task.error ?? (inForce.data ? undefined : inForce.error);
  return (
    <FieldGroup
      {...(isKeys ? ADD_A_KEY : { label: spec.label, help: spec.help })}
      error={problem?.message ?? error}
      isWide
    >
      {entries.map(
        (entry, index) =>
          isShown(entry) && (
            <div class="entry" key={fileOf(entry) + index}>
              <Description
                entry={entry}
                certificates={certificatesOf(entry)}
                warnings={uploadOf(entry)?.warnings ?? []}
              />
              {!isKeys && (
                <TextInput
                  label="In use from"
                  placeholder="its start, or 2027-03-01"
                  value={asText(entry.from)}
                  onChange={(from) => set(entries.with(index, withValue(entry, "from", from)))}
                />
              )}
              <button
                type="button"
                aria-label={`Take out ${fileOf(entry)}`}
                onClick={() => set(entries.toSpliced(index, 1))}
              >
                Take out
              </button>
            </div>
          ),
      )}
      <div class="row">
        {isKeys && entries.length === 0 && (
          <button type="button" aria-busy={task.isBusy} onClick={make}>
            Make a key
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

function Description(props: { entry: Entry; certificates: Known[]; warnings: string[] }) {
  const { entry, certificates, warnings } = props;
  return (
    <div class="described">
      {certificates.map(({ subject, not_after }) => (
        <p class="wrap">
          <b>{subject}</b>, until {day(not_after)}
        </p>
      ))}
      <code>{[fileOf(entry), asText(entry.private_key)].filter(Boolean).join(" + ")}</code>
      {entry.signs === false && <p class="muted">It signs only once you switch to it.</p>}
      {warnings.map((warning) => (
        <p class="notice warn" role="alert">
          {sentence(warning)}
        </p>
      ))}
    </div>
  );
}
