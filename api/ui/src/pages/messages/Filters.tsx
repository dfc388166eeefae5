import { useLayoutEffect, useState } from "preact/hooks";
import { STATUSES } from "../../api/types";
import { useNames, useParties } from "../../api/useNames";
import { Select, TextInput } from "../../forms/inputs";
import { local, words } from "../../format";
import { navigate, useAddress, withQuery } from "../../router";

const MAIN = ["q", "status", "needs_attention", "direction", "from", "to"];
const TEXTS = {
  document_type: "Document type",
  file_name: "File name",
  as2_message_id: "AS2 Message-ID",
  group: "Group",
  reference: "Reference",
};
const MORE = ["source", "target", "since", "until", ...Object.keys(TEXTS)];

export type Filter = Record<string, string>;

/** The part of a page's query that selects messages. */
export const filterOf = (query: Filter): Filter =>
  Object.fromEntries(
    Object.entries(query).filter(
      ([key, value]) => value && [...MAIN, ...MORE, "ids"].includes(key),
    ),
  );

const TIMES = ["since", "until"];

/** The address has times in UTC, and the fields have them in the browser's zone. */
function convertTimes(filter: Filter, convert: (time: string) => string | null): Filter {
  const times = TIMES.map((key) => [key, convert(filter[key] ?? "") ?? ""] as const);
  return { ...filter, ...Object.fromEntries(times) };
}

const filterIn = (search: string) =>
  convertTimes(filterOf(Object.fromEntries(new URLSearchParams(search))), (time) =>
    local(time).slice(0, 16),
  );

function apply(filter: Filter) {
  const inUtc = convertTimes(filter, (time) => new Date(time).toJSON());
  const trimmed = Object.entries(inUtc).map(([key, value]) => [key, value.trim()] as const);
  navigate(withQuery("/messages", Object.fromEntries(trimmed)));
}

export function Filters() {
  const { search } = useAddress();
  const [draft, setDraft] = useState(() => filterIn(search));
  const [hasMore, setMore] = useState(MORE.some((key) => draft[key]));
  useLayoutEffect(() => setDraft(filterIn(search)), [search]);
  const [parties, sources, targets] = [useParties(), useNames("sources"), useNames("targets")];

  const typed = (key: string) => ({
    value: draft[key] ?? "",
    onChange: (value: string) => setDraft({ ...draft, [key]: value }),
  });
  const chosen = (key: string) => ({
    value: draft[key] ?? "",
    placeholder: "Any",
    onChange: (value: string) => apply({ ...draft, [key]: value }),
  });
  function submit(event: Event) {
    event.preventDefault();
    apply(draft);
  }

  return (
    <form class="filters" role="search" onSubmit={submit}>
      <div class="search">
        <TextInput
          label="Search"
          placeholder="PO or control number, file name, ID"
          {...typed("q")}
        />
        <button>Find</button>
      </div>
      <Select
        label="Status"
        options={STATUSES}
        show={(names) => names.split(",").map(words).join(", ")}
        {...chosen("status")}
      />
      <Select
        label="Needs attention"
        options={["true", "false"]}
        show={(value) => (value === "true" ? "Yes" : "No")}
        {...chosen("needs_attention")}
      />
      <Select
        label="Direction"
        options={["inbound", "outbound"]}
        show={words}
        {...chosen("direction")}
      />
      <Select label="From" options={parties} {...chosen("from")} />
      <Select label="To" options={parties} {...chosen("to")} />
      <div class="row ends">
        <button type="button" aria-expanded={hasMore} onClick={() => setMore(!hasMore)}>
          {hasMore ? "Fewer" : "More"}
        </button>
        {search && <a href="/messages">Clear</a>}
      </div>
      {hasMore && (
        <>
          <Select label="Source" options={[...sources, "api"]} {...chosen("source")} />
          <Select label="Target" options={targets} {...chosen("target")} />
          {Object.entries(TEXTS).map(([key, label]) => (
            <TextInput key={key} label={label} {...typed(key)} />
          ))}
          <div class="search">
            <TextInput label="Since" type="datetime-local" {...typed("since")} />
          </div>
          <div class="search">
            <TextInput label="Until" type="datetime-local" {...typed("until")} />
          </div>
        </>
      )}
    </form>
  );
}
