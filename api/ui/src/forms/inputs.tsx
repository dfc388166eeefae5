import { Field, type Labels } from "./Field";

interface Props extends Labels {
  value: string;
  onChange: (value: string) => void;
  placeholder?: string;
  required?: boolean;
}

interface TextProps extends Props {
  type?: "text" | "password" | "datetime-local";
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
  // The three types have the same attributes, but Preact's types tell them apart.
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

interface SelectProps extends Props {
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
  ...labels
}: SelectProps) {
  const all = new Set([...options, value].filter(Boolean));
  return (
    <Field {...labels}>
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
