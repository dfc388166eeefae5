import { useRef, useState } from "preact/hooks";
import type { ApiError } from "../../api/client";
import { ACKS, STATUSES } from "../../api/types";
import { useNames, useParties } from "../../api/useNames";
import { Chips } from "../../components/Chips";
import { Time } from "../../components/Time";
import { problemAt } from "../../forms/Field";
import { Select, TextInput, TimeInput } from "../../forms/inputs";
import { counted, words, yesOrNo } from "../../format";
import { navigate, withQuery } from "../../router";

const TEXTS = {
  document_type: "Document type",
  file_name: "Whole file name",
  as2_message_id: "AS2 Message-ID",
  group: "Group",
  reference: "Reference",
};
const MORE = { source: "Source", target: "Target", ...TEXTS, since: "Since", until: "Until" };
const LABELS: Record<string, string> = {
  contains: "Search",
  q: "Whole identifier",
  status: "Status",
  needs_attention: "Needs attention",
  ack: "Acknowledgement",
  direction: "Direction",
  from: "From",
  to: "To",
  ...MORE,
  ids: "Only",
  cause: "Alert",
};

export type Filter = Record<string, string>;

/** The part of a page's query that selects messages. */
export const filterOf = (query: Filter): Filter =>
  Object.fromEntries(Object.entries(query).filter(([key, value]) => value && key in LABELS));

const statusWords = (names: string) => names.split(",").map(words).join(", ");

function shown(key: string, value: string) {
  if (key === "since" || key === "until") return Date.parse(value) ? <Time at={value} /> : value;
  if (key === "ids") return counted(value.split(",").length, "chosen message");
  if (key === "cause") return "open, with one cause";
  if (key === "needs_attention") return yesOrNo(value);
  return ["status", "ack", "direction"].includes(key) ? statusWords(value) : value;
}

function apply(filter: Filter) {
  const trimmed = Object.entries(filter).map(([key, value]) => [key, value.trim()] as const);
  navigate(withQuery("/messages", Object.fromEntries(trimmed)));
}

interface Props {
  filter: Filter;
  /** Why the list could not be read. */
  error?: ApiError;
}

export function Filters({ filter, error }: Props) {
  const address = withQuery("", filter);
  const [typed, setTyped] = useState({ address, draft: filter });
  const draft = typed.address === address ? typed.draft : filter;
  const [hasMore, setMore] = useState(Object.keys(MORE).some((key) => filter[key]));
  const parties = useParties();
  const sources = useNames("sources");
  const targets = useNames("targets");
  const form = useRef<HTMLFormElement>(null);
  const isBackwards = Date.parse(draft.until ?? "") < Date.parse(draft.since ?? "");

  const field = (key: string) => ({
    label: LABELS[key] ?? key,
    value: draft[key] ?? "",
    error: problemAt(error, key),
    onChange: (value: string) => setTyped({ address, draft: { ...draft, [key]: value } }),
  });
  function submit(next: Filter) {
    setTyped({ address, draft: next });
    if (isBackwards) setMore(true);
    else if (form.current?.checkValidity()) apply(next);
  }
  const choice = (key: string) => ({
    ...field(key),
    placeholder: "Any",
    onChange: (value: string) => submit({ ...draft, [key]: value }),
  });
  const chips = Object.entries(filter).map(([key, value]) => ({
    label: LABELS[key] ?? key,
    value: shown(key, value),
    onRemove: () => apply({ ...filter, [key]: "" }),
  }));

  return (
    <>
      <form
        ref={form}
        class="filters"
        role="search"
        onSubmit={(event) => (event.preventDefault(), submit(draft))}
      >
        <div class="search">
          <TextInput placeholder="Part of a file name, number or ID" {...field("contains")} />
          <button>Find</button>
        </div>
        <Select options={STATUSES} show={statusWords} {...choice("status")} />
        <Select options={["true", "false"]} show={yesOrNo} {...choice("needs_attention")} />
        <Select options={[...ACKS, "overdue,rejected"]} show={statusWords} {...choice("ack")} />
        <Select options={["inbound", "outbound"]} show={words} {...choice("direction")} />
        <Select {...parties} {...choice("from")} />
        <Select {...parties} {...choice("to")} />
        <div class="row ends">
          <button type="button" aria-expanded={hasMore} onClick={() => setMore(!hasMore)}>
            {hasMore ? "Fewer" : "More"}
          </button>
          {chips.length > 0 && <a href="/messages">Clear</a>}
        </div>
        {hasMore && (
          <>
            <Select {...sources} options={[...sources.options, "api"]} {...choice("source")} />
            <Select {...targets} {...choice("target")} />
            {Object.keys(TEXTS).map((key) => (
              <TextInput key={key} {...field(key)} />
            ))}
            <div class="search" key={`since ${filter.since}`}>
              <TimeInput {...field("since")} />
            </div>
            <div class="search" key={`until ${filter.until}`}>
              <TimeInput
                {...field("until")}
                error={isBackwards ? "is before Since; swap the two" : undefined}
              />
            </div>
          </>
        )}
      </form>
      <Chips chips={chips} />
    </>
  );
}
