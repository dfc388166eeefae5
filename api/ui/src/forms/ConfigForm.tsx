import { useEffect, useRef, useState } from "preact/hooks";
import type { ApiError, FieldProblem } from "../api/client";
import { useMay } from "../api/session";
import { useTask } from "../api/useTask";
import { Failure } from "../components/Loaded";
import { Card } from "../components/Page";
import { ConfigField } from "./ConfigField";
import type { FieldSpec, GroupSpec } from "./spec";
import { asText, type Entry, valueAt, withValue } from "./values";
import type { ComponentChildren } from "preact";

interface Props {
  groups: GroupSpec[];
  initial: Entry;
  /** The key below the entry that a mistake's key in the file stands for, if any. */
  ownKey: (key: string, entry: Entry) => string | undefined;
  onSave: (entry: Entry) => Promise<unknown>;
  /** Drops what was typed. */
  onReload: () => void;
  /** More buttons. */
  children?: ComponentChildren;
}

/** Drops the values that only another `type` has. */
function ofItsType(entry: Entry, groups: GroupSpec[], shown: FieldSpec[]): Entry {
  const hidden = groups
    .flatMap(({ fields }) => fields)
    .filter(({ key }) => !shown.some((field) => field.key === key));
  return hidden.reduce((rest, { key }) => withValue(rest, key), entry);
}

/** The field with that key, the one that the key is part of, or the first that is part of the key. */
function fieldAt(key: string | undefined, fields: FieldSpec[]): FieldSpec | undefined {
  if (!key) return undefined;
  const isWithin = (inner: string, outer: string) =>
    inner === outer || inner.startsWith(`${outer}.`) || inner.startsWith(`${outer}[`);
  return (
    fields.find((field) => isWithin(key, field.key)) ??
    fields.find((field) => isWithin(field.key, key))
  );
}

export function ConfigForm({ groups, initial, ownKey, onSave, onReload, children }: Props) {
  const [entry, setEntry] = useState(initial);
  const [sent, setSent] = useState(initial);
  const form = useRef<HTMLFormElement>(null);
  const task = useTask();
  const mayEdit = useMay("admin");
  useEffect(
    () => form.current?.querySelector<HTMLElement>("[aria-invalid=true], .problem")?.focus(),
    [task.error],
  );

  const shown = groups.filter(({ type }) => !type || type === entry.type);
  const fields = shown.flatMap((group) => group.fields);
  const placeOf = (problem: FieldProblem) => fieldAt(ownKey(problem.key, sent), fields);
  const problems = task.error?.problems ?? [];
  const errorAt = (field: FieldSpec) =>
    problems
      .filter((problem) => placeOf(problem) === field)
      .map(({ message }) => message)
      .join("; ");

  function submit(event: Event) {
    event.preventDefault();
    setSent(entry);
    task.run(() => onSave(ofItsType(entry, groups, fields)));
  }

  const grid = (group: GroupSpec) => (
    <fieldset class="fields" disabled={!mayEdit}>
      {group.fields.map((field) => (
        <ConfigField
          key={field.key}
          spec={field}
          owner={asText(entry.name)}
          value={valueAt(entry, field.key)}
          error={errorAt(field)}
          onChange={(value) => setEntry((latest) => withValue(latest, field.key, value))}
        />
      ))}
    </fieldset>
  );
  const isInUse = (field: FieldSpec) =>
    valueAt(initial, field.key) !== undefined || !!errorAt(field);
  return (
    <form class="form stack" ref={form} onSubmit={submit}>
      {shown.map((group) =>
        group.isRare ? (
          <details
            key={group.title}
            class="card padded"
            open={group.fields.some(isInUse) || undefined}
          >
            <summary>{group.title}</summary>
            {grid(group)}
          </details>
        ) : (
          <Card key={group.title} title={group.title}>
            <div class="padded">{grid(group)}</div>
          </Card>
        ),
      )}
      <div class="form-actions">
        {task.error && (
          <Refusal error={task.error} elsewhere={problems.filter((problem) => !placeOf(problem))} />
        )}
        <div class="row">
          {mayEdit ? (
            <button class="primary" aria-busy={task.isBusy}>
              Save
            </button>
          ) : (
            <span class="muted">Only an admin can change this.</span>
          )}
          {task.error?.status === 409 && (
            <button type="button" onClick={onReload}>
              Load the current version
            </button>
          )}
          <span class="grow" />
          {children}
        </div>
      </div>
    </form>
  );
}

function Refusal({ error, elsewhere }: { error: ApiError; elsewhere: FieldProblem[] }) {
  if (error.problems.length === 0) return <Failure error={error} />;
  return (
    <div class="notice bad" role="alert">
      Nothing is saved. {elsewhere.length < error.problems.length && "Correct the marked fields."}
      {elsewhere.map(({ key, message }) => (
        <p>
          <code>{key}</code>: {message}
        </p>
      ))}
    </div>
  );
}
