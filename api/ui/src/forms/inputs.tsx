import { useState } from "preact/hooks";
import { local } from "../format";
import { Field, type Labels } from "./Field";

interface Props extends Labels {
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
  required?: boolean;
}

interface TextProps extends Props {
  type?: "text" | "password";
  autoComplete?: "off" | "username" | "current-password" | "new-password";
}

export function TextInput({
  value,
  onChange,
  placeholder,
  required,
  type = "text",
  autoComplete = "off",
  ...labels
}: TextProps) {
  // The two types have the same attributes, but Preact's types tell them apart.
  const given = { type: type as "text", value, placeholder, required, autoComplete };
  return (
    <Field {...labels}>
      {(ties) => (
        <input
          {...ties}
          {...given}
          spellcheck={false}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}

/** Its value is in UTC, and it shows that in the browser's zone. */
export function TimeInput({ value, onChange, required, earliest, ...labels }: TimeProps) {
  const [mistake, setMistake] = useState<string>();
  function refuse(event: Event & { currentTarget: HTMLInputElement }) {
    event.preventDefault();
    const input = event.currentTarget;
    input.focus();
    setMistake(
      input.validity.rangeUnderflow
        ? "is in the past; check the year and the day"
        : "is not a date and time that exists; check the day, and give the time too",
    );
  }
  function change(input: HTMLInputElement) {
    setMistake(undefined);
    onChange(new Date(input.value).toJSON() ?? "");
  }
  return (
    <Field {...labels} error={mistake ?? labels.error}>
      {(ties) => (
        <input
          {...ties}
          type="datetime-local"
          // Setting the value at each key would wipe a date that is half typed.
          defaultValue={local(value).slice(0, 16)}
          min={earliest ? local(earliest).slice(0, 16) : undefined}
          max="9999-12-31T23:59"
          required={required}
          onInvalid={refuse}
          onInput={(event) => change(event.currentTarget)}
        />
      )}
    </Field>
  );
}

interface TimeProps extends Omit<Props, "placeholder"> {
  /** In milliseconds. */
  earliest?: number;
}

interface SelectProps extends Props {
  /** Why the options are missing. */
  loadError?: Error;
  options: readonly string[];
  show?: (option: string) => string;
}

/** `placeholder` names the empty choice. A value that is no option is kept as one. */
export function Select({
  value,
  onChange,
  placeholder,
  required,
  options,
  show = String,
  loadError,
  ...labels
}: SelectProps) {
  const all = new Set([...options, value].filter(Boolean));
  return (
    <Field {...labels} error={labels.error || loadError?.message}>
      {(ties) => (
        <select
          {...ties}
          value={value}
          required={required}
          onChange={(event) => onChange(event.currentTarget.value)}
        >
          {placeholder !== undefined && <option value="">{placeholder}</option>}
          {[...all].map((option) => (
            <option key={option} value={option}>
              {show(option)}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}
