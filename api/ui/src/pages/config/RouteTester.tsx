import { useState } from "preact/hooks";
import type { List } from "../../api/types";
import { useParties, useReceivers } from "../../api/useNames";
import { useResource } from "../../api/useResource";
import { Facts } from "../../components/Facts";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card } from "../../components/Page";
import { problemAt } from "../../forms/Field";
import { Select, TextInput } from "../../forms/inputs";
import { words } from "../../format";
import { navigate, useQuery, withQuery } from "../../router";

const LABELS: Record<string, string> = {
  from: "From",
  to: "To",
  file_name: "File name",
  content_type: "Content type",
  document_type: "Document type",
  edi_sender: "EDI sender",
  edi_receiver: "EDI receiver",
  usage: "Test or production",
  group: "Group",
};

const POLLER = ["from", "to", "content_type", "group"];
/** What each type of source decides for all its messages. */
const FIXED: Record<string, string[]> = {
  "file-poller": POLLER,
  "sftp-poller": POLLER,
  "s3-poller": POLLER,
  "sftp-server": ["to", "content_type", "group"],
  "as2-receiver": ["group"],
};

interface Verdicts {
  error: string | null;
  targets: { name: string; partner: string | null; follows: string[]; error: string | null }[];
  group: string;
  direction: string;
  from: string;
  to: string;
  content_type: string | null;
  history: string[];
  routes: { name: string; matches: boolean; mismatches: string[] }[];
}

export function RouteTester() {
  const [query] = useQuery();
  const [draft, setDraft] = useState(query);
  const parties = { from: useParties(), to: useReceivers() };
  const sources = useResource<List<{ name: string; type: string; to?: string }>>("/sources", {
    isSlow: true,
  });
  const hasQuestion = query.message_id ?? query.from ?? query.source;
  const verdicts = useResource<Verdicts>(hasQuestion && withQuery("/route-test", query), {
    isSlow: true,
  });

  const source = sources.data?.items.find(({ name }) => name === draft.source);
  // A poller without `to` has a folder for each partner.
  const isFixed = (key: string) =>
    FIXED[source?.type ?? ""]?.includes(key) && (key !== "to" || source?.to);
  const keys = Object.keys(LABELS).filter((key) => !isFixed(key));
  const field = (key: string) => ({
    label: LABELS[key] ?? words(key),
    value: draft[key] ?? "",
    error: problemAt(verdicts.error, key),
    onChange: (value: string) => setDraft({ ...draft, [key]: value }),
  });
  function submit(event: Event) {
    event.preventDefault();
    const given = ["source", ...keys].map((key) => [key, draft[key]?.trim()] as const);
    navigate(withQuery("/routes", Object.fromEntries(given)));
  }
  return (
    <Card title="Where would a message go?">
      <div class="padded stack">
        <form class="filters" onSubmit={submit}>
          <Select
            options={sources.data?.items.map(({ name }) => name) ?? []}
            loadError={sources.data ? undefined : sources.error}
            placeholder="api"
            {...field("source")}
          />
          {keys.map((key) =>
            key === "from" || key === "to" ? (
              <Select key={key} {...parties[key]} placeholder="Choose…" required {...field(key)} />
            ) : key === "usage" ? (
              <Select key={key} options={["test"]} placeholder="production" {...field(key)} />
            ) : (
              <TextInput key={key} {...field(key)} />
            ),
          )}
          <div class="row ends">
            <button>Test</button>
          </div>
        </form>
        {hasQuestion && (
          <Loaded resource={verdicts}>
            {(verdicts) => <Result verdicts={verdicts} messageId={query.message_id} />}
          </Loaded>
        )}
      </div>
    </Card>
  );
}

function Result({ verdicts, messageId }: { verdicts: Verdicts; messageId?: string }) {
  const { targets, group, history } = verdicts;
  const names = targets
    .filter(({ error }) => !error)
    .map(({ name, partner, follows }) =>
      [name, partner && `→ ${partner}`, follows.length > 0 && `(after ${follows.join(" and ")})`]
        .filter(Boolean)
        .join(" "),
    );
  const isWell = names.length > 0 && names.length === targets.length;
  return (
    <>
      <div class={isWell ? "notice good" : "notice warn"} role="status">
        <p>
          {messageId ? (
            <>
              Message <MessageLink id={messageId} />
            </>
          ) : (
            "It"
          )}{" "}
          would{" "}
          {names.length > 0 ? (
            <>
              go to <b>{names.join(", ")}</b>, in the group {group}.
            </>
          ) : targets.length > 0 || verdicts.error ? (
            "be an error."
          ) : (
            "not be routed: no route gives it a target."
          )}
        </p>
        {(verdicts.error ? [verdicts.error] : history.slice(1)).map((line) => (
          <p>
            <HubText text={line} isSentence />
          </p>
        ))}
      </div>
      {!verdicts.error && <Routes verdicts={verdicts} />}
    </>
  );
}

function Routes({ verdicts }: { verdicts: Verdicts }) {
  const { direction, from, to, content_type, routes } = verdicts;
  return (
    <>
      <p class="muted wrap">
        The routes see it as {direction}, from {from} to {to}
        {content_type && `, of type ${content_type}`}.
      </p>
      <Facts
        facts={routes.map(({ name, matches, mismatches }) => [
          name,
          matches ? (
            <span class="badge good">Matches</span>
          ) : (
            <HubText text={mismatches.join("; ")} />
          ),
        ])}
      />
    </>
  );
}
