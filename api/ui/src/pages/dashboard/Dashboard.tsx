import { type Status, STATUSES } from "../../api/types";
import { useResource } from "../../api/useResource";
import { toneOf } from "../../components/Badge";
import { Loaded } from "../../components/Loaded";
import { Page } from "../../components/Page";
import { Segments } from "../../components/Segments";
import { brief, words } from "../../format";
import { useQuery, withQuery } from "../../router";
import { ActivityCharts, WINDOWS } from "./ActivityCharts";
import { ExpiringCertificates } from "./ExpiringCertificates";
import { OpenAlerts } from "./OpenAlerts";
import { PartnerHealth } from "./PartnerHealth";

interface Summary {
  statuses: Record<Status, number>;
  needs_attention_by_status: Record<Status, number>;
  total: number;
}

export function Dashboard() {
  const summary = useResource<Summary>("/summary");
  const [query, change] = useQuery();
  const window = WINDOWS.find((name) => name === query.window) ?? "10m";
  return (
    <Page
      title="Dashboard"
      actions={
        <Segments
          label="Time shown in the charts"
          options={WINDOWS}
          value={window}
          onChange={(window) => change({ window })}
        />
      }
    >
      <Loaded resource={summary}>{(counts) => <Counts summary={counts} />}</Loaded>
      <ActivityCharts window={window} />
      <div class="with-aside">
        <div class="stack">
          <PartnerHealth />
          <ExpiringCertificates />
        </div>
        <OpenAlerts />
      </div>
    </Page>
  );
}

/** Errors and unrouted messages count only while they need a person. */
function Tile({ status, summary }: { status: Status; summary: Summary }) {
  const isResolvable = status === "error" || status === "not_routed";
  const shown = (isResolvable ? summary.needs_attention_by_status : summary.statuses)[status];
  const resolved = summary.statuses[status] - shown;
  return (
    <a
      class={`card tile ${shown ? toneOf(status) : "zero plain"}`}
      href={withQuery("/messages", { status, needs_attention: isResolvable || null })}
    >
      <span class="dot">{words(status)}</span> <strong>{brief(shown)}</strong>
      {resolved > 0 && <small class="muted"> and {brief(resolved)} resolved</small>}
    </a>
  );
}

function Counts({ summary }: { summary: Summary }) {
  return (
    <>
      {summary.total === 0 && (
        <p class="notice busy">
          No messages yet. Add a <a href="/partners">partner</a>, give them the certificate of your{" "}
          <a href="/stations">station</a>, and send a test from the partner's page.
        </p>
      )}
      <div class="tiles">
        {STATUSES.map((status) => (
          <Tile key={status} status={status} summary={summary} />
        ))}
      </div>
    </>
  );
}
