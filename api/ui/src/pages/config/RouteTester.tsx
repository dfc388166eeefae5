import { useState } from "preact/hooks";
import { useNames, useParties } from "../../api/useNames";
import { useResource } from "../../api/useResource";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card } from "../../components/Page";
import { Select, TextInput } from "../../forms/inputs";
import { navigate, useQuery, withQuery } from "../../router";

const TEXTS = {
  file_name: "File name",
  content_type: "Content type",
  document_type: "Document type",
  edi_sender: "EDI sender",
  edi_receiver: "EDI receiver",
  group: "Group",
};

interface Verdicts {
  targets: { name: string; follows: string[] }[];
  group: string;
  routes: { name: string; matches: boolean; mismatches: string[] }[];
}

export function RouteTester() {
  const [query] = useQuery();
  const [draft, setDraft] = useState(query);
  const [parties, sources] = [useParties(), useNames("sources")];
  const field = (key: string) => ({
    value: draft[key] ?? "",
    onChange: (value: string) => setDraft({ ...draft, [key]: value }),
  });
  function submit(event: Event) {
    event.preventDefault();
    navigate(withQuery("/routes", { ...draft, message_id: null }));
  }
  return (
    <Card title="Where would a message go?">
      <div class="padded stack">
        <form class="filters" onSubmit={submit}>
          <Select
            label="From"
            options={parties}
            placeholder="Choose…"
            required
            {...field("from")}
          />
          <Select label="To" options={parties} placeholder="Choose…" required {...field("to")} />
          <Select label="Source" options={sources} placeholder="api" {...field("source")} />
          {Object.entries(TEXTS).map(([key, label]) => (
            <TextInput key={key} label={label} {...field(key)} />
          ))}
          <div class="row ends">
            <button>Test</button>
          </div>
        </form>
        {(query.message_id ?? query.from) && <Result query={query} />}
      </div>
    </Card>
  );
}

function Result({ query }: { query: Record<string, string> }) {
  const verdicts = useResource<Verdicts>(withQuery("/route-test", query), { once: true });
  const subject = query.message_id ? (
    <>
      Message <MessageLink id={query.message_id} />
    </>
  ) : (
    "It"
  );
  return (
    <Loaded resource={verdicts}>
      {({ targets, group, routes }) => {
        const names = targets.map(({ name, follows }) =>
          follows.length ? `${name} (after ${follows.join(" and ")})` : name,
        );
        return (
          <>
            <p class={names.length ? "notice good" : "notice warn"} role="status">
              {subject} would{" "}
              {names.length ? (
                <>
                  go to <b>{names.join(", ")}</b>, in the group {group}.
                </>
              ) : (
                "not be routed: no route gives it a target."
              )}
            </p>
            <dl class="facts">
              {routes.map(({ name, matches, mismatches }) => (
                <>
                  <dt>{name}</dt>
                  <dd>
                    {matches ? <span class="badge good">Matches</span> : mismatches.join("; ")}
                  </dd>
                </>
              ))}
            </dl>
          </>
        );
      }}
    </Loaded>
  );
}
