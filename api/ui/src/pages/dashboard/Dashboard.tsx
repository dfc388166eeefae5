import { type Status, STATUSES } from "../../api/types";
import { useIsLimited } from "../../api/session";
import { useResource } from "../../api/useResource";
import { toneOf } from "../../components/Badge";
import { Loaded } from "../../components/Loaded";
import { Page } from "../../components/Page";
import { Segments } from "../../components/Segments";
import { brief, words } from "../../format";
import { useQuery, withQuery } from "../../router";
import { type AckCounts, AckTiles } from "./AckTiles";
import { ActivityCharts, WINDOWS } from "./ActivityCharts";
import { ExpiringCertificates } from "./ExpiringCertificates";
import { FirstRun } from "./FirstRun";
import { NeedsAPerson } from "./NeedsAPerson";
import { PartnerHealth } from "./PartnerHealth";
import { PausedPartners } from "./PausedPartners";

interface Summary {
  statuses: Record<Status, number>;
  needs_attention_by_status: Record<Status, number>;
  total: number;
  acks: AckCounts;
}

export function Dashboard() {
  const summary = useResource<Summary>("/summary");
  const isLimited = useIsLimited();
  const [query, change] = useQuery();
  const window = WINDOWS.find((name) => name === query.window) ?? "10m";
  return (
    <Page title="Dashboard">
      {summary.data && !isLimited && (
        <FirstRun total={summary.data.total} delivered={summary.data.statuses.delivered} />
      )}
      <NeedsAPerson />
      <Loaded resource={summary}>
        {(counts) => (
          <div class="tiles">
            {STATUSES.map((status) => (
              <Tile key={status} status={status} summary={counts} />
            ))}
          </div>
        )}
      </Loaded>
      {summary.data && <AckTiles counts={summary.data.acks} />}
      <PausedPartners />
      <PartnerHealth />
      {!isLimited && (
        <>
          <div>
            <Segments
              label="Time shown in the charts"
              options={WINDOWS}
              value={window}
              onChange={(window) => change({ window })}
            />
          </div>
          <ActivityCharts window={window} />
        </>
      )}
      <ExpiringCertificates />
    </Page>
  );
}

/** Errors and unrouted messages count only while they need a person. */
function Tile({ status, summary }: { status: Status; summary: Summary }) {
  const isResolvable = status === "error" || status === "not_routed";
  const shown = (isResolvable ? summary.needs_attention_by_status : summary.statuses)[status];
  const resolved = summary.statuses[status] - shown;
  return (
    <div class={`card tile ${shown ? toneOf(status) : "zero plain"}`}>
      <a href={withQuery("/messages", { status, needs_attention: isResolvable || null })}>
        <span class="dot">{words(status)}</span> <strong>{brief(shown)}</strong>
      </a>
      {resolved > 0 && (
        <a href={withQuery("/messages", { status, needs_attention: false })}>
          and {brief(resolved)} resolved
        </a>
      )}
    </div>
  );
}
