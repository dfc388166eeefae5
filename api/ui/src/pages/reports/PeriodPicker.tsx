import { useState } from "preact/hooks";
import type { ApiError } from "../../api/client";
import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { now } from "../../clock";
import { problemAt } from "../../forms/Field";
import { Select, TimeInput } from "../../forms/inputs";
import { words } from "../../format";
import { useQuery } from "../../router";

export type Period = Record<"since" | "until", string | undefined>;

/** The start of a day in the browser's zone, so many days from today. */
function day(offset: number): string {
  const today = new Date(now());
  return new Date(today.getFullYear(), today.getMonth(), today.getDate() + offset).toISOString();
}

function month(offset: number): string {
  const today = new Date(now());
  return new Date(today.getFullYear(), today.getMonth() + offset).toISOString();
}

const PRESETS = new Map<string, () => Period>([
  ["today", () => ({ since: day(0), until: day(1) })],
  ["yesterday", () => ({ since: day(-1), until: day(0) })],
  ["last_7_days", () => ({ since: day(-6), until: day(1) })],
  ["last_30_days", () => ({ since: day(-29), until: day(1) })],
  ["this_month", () => ({ since: month(0), until: month(1) })],
  ["last_month", () => ({ since: month(-1), until: month(0) })],
  ["all_that_is_stored", () => ({ since: undefined, until: undefined })],
]);
const CUSTOM = "custom";

const presetOf = ({ period, since, until }: Record<string, string>) =>
  since || until ? CUSTOM : period && PRESETS.has(period) ? period : "last_30_days";

/** A preset stays in the address by its name, so that a bookmark moves with the days. */
export const periodOf = (query: Record<string, string>): Period =>
  PRESETS.get(presetOf(query))?.() ?? { since: query.since, until: query.until };

/** Give it a new `key` for each period, since its time fields keep what is typed. */
export function PeriodPicker({ error }: { error?: ApiError }) {
  const [query, change] = useQuery();
  const [draft, setDraft] = useState(periodOf(query));
  const partners = useResource<List<{ name: string; tags?: string | string[] }>>("/partners", {
    isSlow: true,
  }).data?.items;
  const tags = (partners ?? []).flatMap((partner) => partner.tags ?? []);
  function submit(event: Event) {
    event.preventDefault();
    change({ ...draft, period: draft.since || draft.until ? null : "all_that_is_stored" });
  }
  return (
    <form class="filters" onSubmit={submit}>
      <Select
        label="Period"
        options={[...PRESETS.keys()]}
        show={words}
        value={presetOf(query)}
        onChange={(period) => change({ period, since: null, until: null })}
      />
      {(["since", "until"] as const).map((key) => (
        <div class="search" key={key}>
          <TimeInput
            label={words(key)}
            value={draft[key] ?? ""}
            error={problemAt(error, key)}
            onChange={(value) => setDraft({ ...draft, [key]: value })}
          />
        </div>
      ))}
      <Select
        label="Partner"
        placeholder="All"
        options={[
          ...tags.map((tag) => `tag:${tag.trim().toLowerCase()}`).sort(),
          ...(partners ?? []).map(({ name }) => name),
        ]}
        value={query.partner ?? ""}
        onChange={(partner) => change({ partner })}
      />
      <div class="row ends">
        <button>Show</button>
      </div>
    </form>
  );
}
