import type { ComponentChildren } from "preact";
import { useId } from "preact/hooks";
import type { ApiError } from "../api/client";
import { HubText } from "../components/HubText";

export interface Labels {
  label: string;
  help?: string;
  error?: string;
  isWide?: boolean;
}

/** What ties a control to its label, help and error. */
export interface Ties {
  id: string;
  "aria-describedby": string;
  "aria-invalid": boolean;
}

export const problemAt = (error: ApiError | undefined, key: string) =>
  error?.problems.find((problem) => problem.key === key)?.message;

function Notes({ id, help, error }: Pick<Labels, "help" | "error"> & { id: string }) {
  return (
    <div id={id}>
      {error && (
        <p class="problem" tabIndex={-1}>
          <HubText text={error} />
        </p>
      )}
      {help && <small>{help}</small>}
    </div>
  );
}

export function Field(props: Labels & { children: (ties: Ties) => ComponentChildren }) {
  const id = useId();
  return (
    <div class={props.isWide ? "field wide" : "field"}>
      <label for={id}>{props.label}</label>
      {props.children({ id, "aria-describedby": `${id}-notes`, "aria-invalid": !!props.error })}
      <Notes id={`${id}-notes`} help={props.help} error={props.error} />
    </div>
  );
}

/** A field of several controls. */
export function FieldGroup(props: Labels & { children: ComponentChildren }) {
  const id = useId();
  return (
    <fieldset class={props.isWide ? "field wide" : "field"} aria-describedby={id}>
      <legend>{props.label}</legend>
      {props.children}
      <Notes id={id} help={props.help} error={props.error} />
    </fieldset>
  );
}
