import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { ApiError, FieldProblem } from "../api/client";
import { useMay } from "../api/session";
import { useTask } from "../api/useTask";
import { HubText } from "../components/HubText";
import { Failure } from "../components/Loaded";
import { Card } from "../components/Page";
import { withQuery } from "../router";
import { ConfigField } from "./ConfigField";
import { isSame } from "./merge";
import type { FieldSpec, GroupSpec } from "./spec";
import type { Conflict, Edit } from "./useEdit";
import { asText, type Entry, listed, valueAt, withValue } from "./values";

interface Props {
  groups: GroupSpec[];
  edit: Edit;
  /** Shown in the fields that are empty, and never saved. */
  inherited?: Entry;
  /** The key below the entry that a mistake's key in the file stands for, if any. */
  ownKey: (key: string, entry: Entry) => string | undefined;
  onSave: (entry: Entry) => Promise<unknown>;
  /** A button beside Save, given what that would send. */
  besideSave?: (entry: Entry) => ComponentChildren;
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

export function ConfigForm(props: Props) {
  const { groups, edit, inherited = {}, ownKey, onSave, besideSave, children } = props;
  const entry = edit.draft;
  const [sent, setSent] = useState(entry);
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
    <fieldset key={edit.version} class="fields" disabled={!mayEdit}>
      {group.fields.map((field) => (
        <ConfigField
          key={field.key}
          spec={{ ...field, inherited: valueAt(inherited, field.key) }}
          owner={asText(entry.name)}
          value={valueAt(entry, field.key)}
          error={errorAt(field)}
          onChange={(value) => edit.change((latest) => withValue(latest, field.key, value))}
        />
      ))}
    </fieldset>
  );
  const isInUse = (field: FieldSpec) =>
    valueAt(edit.resource.data ?? {}, field.key) !== undefined ||
    valueAt(inherited, field.key) !== undefined ||
    !!errorAt(field);
  return (
    <form class="form stack" ref={form} onSubmit={submit}>
      <InFile name={asText(edit.resource.data?.file)} />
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
        {edit.conflict && <TheirChange conflict={edit.conflict} fields={fields} />}
        {task.error && !task.error.isOutdated && (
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
          {besideSave?.(ofItsType(entry, groups, fields))}
          {edit.isChanged && (
            <button type="button" onClick={edit.reset}>
              Drop my changes
            </button>
          )}
          <span class="grow" />
          {children}
        </div>
      </div>
    </form>
  );
}

/** Says nothing of what is in the main file. */
function InFile({ name }: { name: string }) {
  const editor = useMay("admin") && withQuery("/system/settings", { tab: "file", file: name });
  if (!name) return null;
  return (
    <p class="muted wrap">
      This is in the file {editor ? <a href={editor}>{name}</a> : name}. Relative paths start at its
      directory.
    </p>
  );
}

function TheirChange({ conflict, fields }: { conflict: Conflict; fields: FieldSpec[] }) {
  const { before, after } = conflict;
  if (!after)
    return (
      <p class="notice warn" role="alert">
        Someone else has removed this, so nothing is saved. Save again to put it back.
      </p>
    );
  const changes = fields
    .filter(({ key }) => !isSame(valueAt(before, key), valueAt(after, key)))
    .map(({ key, label }) => `${label} to ${listed(valueAt(after, key)) || "its default"}`);
  return (
    <p class="notice warn" role="alert">
      Someone else has changed{" "}
      {changes.join(", ") || "a secret, or something that this form does not show"}, so nothing is
      saved yet. The form now has their change, except where you changed the same field. Check it,
      and save again.
    </p>
  );
}

function Refusal({ error, elsewhere }: { error: ApiError; elsewhere: FieldProblem[] }) {
  if (error.problems.length === 0) return <Failure error={error} />;
  return (
    <div class="notice bad" role="alert">
      Nothing is saved. {elsewhere.length < error.problems.length && "Correct the marked fields."}
      {elsewhere.map(({ key, message }) => (
        <p>
          <code>{key}</code>: <HubText text={message} />
        </p>
      ))}
    </div>
  );
}
