// Chooses the partners or mailboxes that a user or a token is limited to. Null is no limit.
import { useState } from "preact/hooks";
import type { ApiError } from "../../api/client";
import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { problemAt } from "../../forms/Field";
import { Select } from "../../forms/inputs";
import { asList, asText, type Entry } from "../../forms/values";

export type Limit = string[] | null;

interface Props {
  value: Limit;
  onChange: (value: Limit) => void;
  /** Of the last try to save. */
  error?: ApiError;
}

/** An admin could lift a limit, and metrics cannot be narrowed. */
export const canBeLimited = (role: string) => role === "viewer" || role === "operator";

export const limitText = (limit: Limit) => limit?.join(", ") ?? "All";

/** Dropping the last name leaves an empty list, which the hub refuses, and never gives all. */
function Picker(
  props: Props & { noun: string; options: string[]; help: string; loadError?: Error },
) {
  const { noun, options, help, loadError, value, error } = props;
  const [answered, setAnswered] = useState<ApiError>();
  const problem = error === answered ? undefined : problemAt(error, noun);
  function onChange(next: Limit) {
    setAnswered(error);
    props.onChange(next);
  }
  const all = `All ${noun}`;
  return (
    <>
      <Select
        label={`Which ${noun}`}
        options={["all", "some"]}
        show={(choice) => (choice === "all" ? all : "Only some")}
        value={value ? "some" : "all"}
        onChange={(choice) => onChange(choice === "all" ? null : [])}
      />
      {value && (
        <>
          <Select
            label={`Add to the ${noun}`}
            help={help}
            placeholder="Choose…"
            options={options.filter((name) => !value.includes(name))}
            loadError={loadError}
            error={problem && (value.length ? problem : "Choose at least one.")}
            value=""
            onChange={(name) => name && onChange([...value, name])}
          />
          {value.length > 0 && (
            <ul class="row" aria-label={`Chosen ${noun}`}>
              {value.map((name) => (
                <li key={name} class="chip">
                  <b class="wrap">{name}</b>
                  <button
                    type="button"
                    aria-label={`Drop ${name}`}
                    onClick={() => onChange(value.filter((other) => other !== name))}
                  >
                    ×
                  </button>
                </li>
              ))}
            </ul>
          )}
        </>
      )}
    </>
  );
}

function useEntries(address: string, isWanted: boolean) {
  const { data, error } = useResource<List<Entry>>(isWanted ? address : undefined, {
    isSlow: true,
  });
  return { entries: data?.items ?? [], loadError: data ? undefined : error };
}

export function PartnerPicker(props: Props) {
  const { entries, loadError } = useEntries("/partners", !!props.value);
  const tags = entries.flatMap(({ tags }) =>
    asList(tags).map((tag) => `tag:${asText(tag).toLowerCase()}`),
  );
  const options = [...[...new Set(tags)].sort(), ...entries.map(({ name }) => asText(name))];
  const help = "A tag also covers the partners that get it later.";
  return <Picker {...props} noun="partners" options={options} help={help} loadError={loadError} />;
}

export function MailboxPicker(props: Props) {
  const { entries, loadError } = useEntries("/targets", !!props.value);
  const options = entries.filter(({ type }) => type === "mailbox").map(({ name }) => asText(name));
  const help =
    "Unless it is limited to partners too, it sees only the messages in these, and cannot post.";
  return <Picker {...props} noun="mailboxes" options={options} help={help} loadError={loadError} />;
}
