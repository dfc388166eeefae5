import { type Status, STATUSES } from "../../api/types";
import { useResource } from "../../api/useResource";
import { toneOf } from "../../components/Badge";
import { Loaded } from "../../components/Loaded";
import { Page } from "../../components/Page";
import { Segments } from "../../components/Segments";
import { brief, words } from "../../format";
import { useQuery } from "../../router";
import { ActivityCharts, WINDOWS } from "./ActivityCharts";
import { ExpiringCertificates } from "./ExpiringCertificates";
import { OpenAlerts } from "./OpenAlerts";
import { PartnerHealth } from "./PartnerHealth";

interface Summary {
  statuses: Record<Status, number>;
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
      <Loaded resource={summary}>{(counts) => <Counts {...counts} />}</Loaded>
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

function Counts({ statuses, total }: Summary) {
  return (
    <>
      {total === 0 && (
        <p class="notice busy">
          No messages yet. Add a <a href="/partners">partner</a>, give them the certificate of your{" "}
          <a href="/stations">station</a>, and send a test from the partner's page.
        </p>
      )}
      <div class="tiles">
        {STATUSES.map((status) => (
          <a
            key={status}
            class={`card tile ${statuses[status] ? toneOf(status) : "zero plain"}`}
            href={`/messages?status=${status}`}
          >
            <span class="dot">{words(status)}</span> <strong>{brief(statuses[status])}</strong>
          </a>
        ))}
      </div>
    </>
  );
}
