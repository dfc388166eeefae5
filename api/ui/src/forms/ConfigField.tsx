import { useState } from "preact/hooks";
import { useNames, useParties, useReceivers } from "../api/useNames";
import { Field, FieldGroup, type Labels } from "./Field";
import { Select, TextInput } from "./inputs";
import { KeyFiles } from "./KeyFiles";
import type { FieldProps, FieldSpec, Names } from "./spec";
import { SshPrivateKey, SshPublicKeys } from "./SshKeyFiles";
import { asList, asText, isEntry, type Json, listed, split } from "./values";

const labels = ({ spec: { label, help }, error }: FieldProps): Labels => ({
  label,
  help,
  error,
});

/** For a field that is left empty. */
const inheritedText = ({ inherited }: FieldSpec) =>
  inherited === undefined ? undefined : `${listed(inherited)} (inherited)`;

const asLines = (pairs?: Json) =>
  Object.entries(isEntry(pairs) ? pairs : {}).map(([name, value]) => `${name}: ${asText(value)}`);

export function ConfigField(props: FieldProps) {
  const { kind, options } = props.spec;
  if (kind === "certificates" || kind === "keys") return <KeyFiles {...props} />;
  if (kind === "ssh-private-key") return <SshPrivateKey {...props} />;
  if (kind === "ssh-public-keys") return <SshPublicKeys {...props} />;
  if (kind === "flag") return <Flag {...props} />;
  if (kind === "pairs") return <Pairs {...props} />;
  if (options === "parties") return <Party {...props} />;
  if (options === "receivers") return <Receiver {...props} />;
  if (typeof options === "string") return <Named {...props} section={options} />;
  if (options) return <Choice {...props} options={options} />;
  return isEntry(props.value) ? <Reference {...props} /> : <Text {...props} />;
}

/** What is not a number goes as it was typed, so that the hub can say what is wrong with it. */
function parse(text: string, kind: FieldSpec["kind"]): Json {
  if (kind === "secret") return text;
  if (kind === "list") return split(text);
  return kind === "number" && /^\d+(\.\d+)?$/.test(text.trim()) ? Number(text) : text.trim();
}

function Text(props: FieldProps) {
  const { kind, standard, example, isRequired } = props.spec;
  const [text, setText] = useState(listed(props.value));
  function change(typed: string) {
    setText(typed);
    props.onChange(parse(typed, kind));
  }
  const secret = kind === "secret" && ({ type: "password", autoComplete: "new-password" } as const);
  const placeholder = example ? `such as ${example}` : asText(standard);
  return (
    <TextInput
      {...labels(props)}
      {...secret}
      value={text}
      onChange={change}
      placeholder={inheritedText(props.spec) ?? placeholder}
      required={isRequired}
    />
  );
}

/** A secret that the file keeps elsewhere, as `{ file = … }` or `{ env = … }`. */
function Reference(props: FieldProps) {
  const place = Object.entries(isEntry(props.value) ? props.value : {}).map(
    ([kind, name]) => `${kind} ${asText(name)}`,
  );
  return (
    <FieldGroup {...labels(props)}>
      <div class="row">
        <span class="grow wrap">From {place.join()}</span>
        <button type="button" onClick={() => props.onChange()}>
          Replace
        </button>
      </div>
    </FieldGroup>
  );
}

function Flag({ spec, value, error, onChange }: FieldProps) {
  const standard = (spec.inherited ?? spec.standard) === true;
  const isOn = typeof value === "boolean" ? value : standard;
  return (
    <FieldGroup label={spec.label} error={error}>
      <div class="row choices">
        <label>
          <input
            type="checkbox"
            checked={isOn}
            onChange={() => onChange(isOn === standard ? !isOn : undefined)}
          />
          {spec.help}
          {value === undefined && spec.inherited !== undefined && " (inherited)"}
        </label>
      </div>
    </FieldGroup>
  );
}

function Pairs(props: FieldProps) {
  // A secret that is kept elsewhere shows as its JSON, and stays as long as that is not touched.
  const [before] = useState(isEntry(props.value) ? props.value : {});
  const [text, setText] = useState(asLines(before).join("\n"));
  function change(typed: string) {
    setText(typed);
    const pairs = typed
      .split("\n")
      .filter((line) => line.trim())
      .map((line) => {
        const [name = "", value = ""] = line.split(/:(.*)/).map((part) => part.trim());
        return [name, value === asText(before[name]) ? (before[name] ?? "") : value] as const;
      });
    props.onChange(Object.fromEntries(pairs));
  }
  const inherited = asLines(props.spec.inherited).join(", ");
  const more = inherited && ` Also inherited: ${inherited}`;
  const help = `${props.spec.help ?? ""} One a line, as Name: value.${more}`.trim();
  return (
    <Field {...labels(props)} help={help} isWide>
      {(ties) => (
        <textarea
          {...ties}
          class="mono"
          rows={3}
          value={text}
          onInput={(event) => change(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}

const Party = (props: FieldProps) => <Choice {...props} {...useParties()} />;

const Receiver = (props: FieldProps) => <Choice {...props} {...useReceivers()} />;

const Named = (props: FieldProps & { section: Exclude<Names, "parties" | "receivers"> }) => (
  <Choice {...props} {...useNames(props.section)} />
);

function Choice(props: FieldProps & { options: readonly string[]; loadError?: Error }) {
  const { spec, options, loadError, value, onChange } = props;
  if (spec.kind !== "choices") {
    const placeholder = spec.standard
      ? `${spec.standard} (default)`
      : spec.isRequired
        ? "Choose…"
        : "Not set";
    return (
      <Select
        {...labels(props)}
        options={options}
        loadError={loadError}
        value={listed(value)}
        onChange={onChange}
        placeholder={inheritedText(spec) ?? placeholder}
        required={spec.isRequired}
      />
    );
  }
  const chosen = asList(value).map(asText);
  const toggle = (name: string) =>
    onChange(chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name]);
  return (
    <FieldGroup {...labels(props)} error={props.error || loadError?.message} isWide>
      <div class="row choices">
        {[...new Set([...options, ...chosen])].map((name) => (
          <label key={name}>
            <input type="checkbox" checked={chosen.includes(name)} onChange={() => toggle(name)} />
            {name}
          </label>
        ))}
      </div>
    </FieldGroup>
  );
}
