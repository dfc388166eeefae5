import { useState } from "preact/hooks";
import type { ApiError } from "../../api/client";
import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Download } from "../../components/Download";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Nothing, Time } from "../../components/Time";
import { problemAt } from "../../forms/Field";
import { Select, TextInput, TimeInput } from "../../forms/inputs";
import { words } from "../../format";
import { useQuery, withQuery } from "../../router";

interface Entry {
  number: number;
  at: string;
  user: string;
  address: string | null;
  action: string;
  subject: string;
  details: string[];
}

const KEYS = ["contains", "kind", "user", "action", "subject", "address", "since", "until"];
const ABOUT_A_MESSAGE = ["content_read", "evidence_read"];

const COLUMNS: Column<Entry>[] = [
  { title: "When", class: "tight muted", cell: ({ at }) => <Time at={at} /> },
  { title: "Who", class: "nowrap", cell: ({ user }) => user || <Nothing /> },
  { title: "From", class: "nowrap muted", cell: ({ address }) => address ?? <Nothing /> },
  { title: "What", class: "nowrap", cell: ({ action }) => words(action) },
  {
    title: "Of",
    class: "nowrap",
    cell: ({ action, subject }) =>
      ABOUT_A_MESSAGE.includes(action) ? <MessageLink id={subject} /> : <HubText text={subject} />,
  },
  { title: "Details", class: "prose mono", cell: ({ details }) => details.join(", ") },
];

function Filters({ filter, error }: { filter: Record<string, string>; error?: ApiError }) {
  const [, change] = useQuery();
  const [draft, setDraft] = useState(filter);
  const field = (key: string) => ({
    value: draft[key] ?? "",
    error: problemAt(error, key),
    onChange: (value: string) => setDraft({ ...draft, [key]: value }),
  });
  function submit(next: Record<string, string>) {
    change(Object.fromEntries(KEYS.map((key) => [key, next[key]?.trim()])));
  }
  return (
    <form
      class="filters"
      role="search"
      onSubmit={(event) => (event.preventDefault(), submit(draft))}
    >
      <div class="search">
        <TextInput
          label="Search"
          placeholder="Part of a name, action or ID"
          {...field("contains")}
        />
        <button>Find</button>
      </div>
      <Select
        label="Kind"
        placeholder="Any"
        options={["change", "login", "read"]}
        show={(kind) => `${words(kind)}s`}
        {...field("kind")}
        onChange={(kind) => submit({ ...draft, kind })}
      />
      <TextInput label="Who" {...field("user")} />
      <TextInput label="From address" {...field("address")} />
      <div class="search">
        <TimeInput label="Since" {...field("since")} />
      </div>
      <div class="search">
        <TimeInput label="Until" {...field("until")} />
      </div>
      {Object.keys(filter).length > 0 && (
        <div class="row ends">
          <a href="/system/audit">Clear</a>
        </div>
      )}
    </form>
  );
}

export function Audit() {
  const [query] = useQuery();
  const filter = Object.fromEntries(Object.entries(query).filter(([key]) => KEYS.includes(key)));
  const address = withQuery("/audit", { ...filter, cursor: query.cursor });
  const entries = useResource<List<Entry>>(address);
  return (
    <Page
      title="Audit"
      lead="Who has logged in, read content, or changed the configuration, a service, a user or a token. What is done to a message is in its history."
      actions={<Download path={withQuery("/audit.csv", filter)}>Export CSV</Download>}
    >
      <Filters key={withQuery("", filter)} filter={filter} error={entries.error} />
      <Card>
        <Loaded resource={entries}>
          {({ items, next_cursor }) => (
            <SteadyTable
              key={address}
              label="Entries"
              rows={items}
              keyOf={({ number }) => String(number)}
              columns={COLUMNS.map((column) => ({ ...column, isLasting: true }))}
              empty={next_cursor ? "None so far. The next page searches on." : "There are none."}
            />
          )}
        </Loaded>
        <Pager next={entries.data?.next_cursor} />
      </Card>
    </Page>
  );
}
