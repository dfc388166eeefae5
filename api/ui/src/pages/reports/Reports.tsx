import { useState } from "preact/hooks";
import { refresh } from "../../api/live";
import { useResource } from "../../api/useResource";
import { Download } from "../../components/Download";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { Segments } from "../../components/Segments";
import { problemAt } from "../../forms/Field";
import { day } from "../../format";
import { useQuery, withQuery } from "../../router";
import { periodOf, PeriodPicker } from "./PeriodPicker";
import { FLOWS, type Report } from "./report";
import { ReportChart } from "./ReportChart";
import { ReportTable, type View } from "./ReportTable";

/** The browser's present offset, for a hub whose system does not know the name of its zone. */
function offset(): string {
  const minutes = -new Date().getTimezoneOffset();
  const length = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
  return (minutes < 0 ? "-" : "+") + length;
}

export function Reports() {
  const [query] = useQuery();
  const filter = { ...periodOf(query), partner: query.partner };
  const [zone, setZone] = useState(() => Intl.DateTimeFormat().resolvedOptions().timeZone);
  // It reads every message of the period, so traffic does not make it do so again.
  const report = useResource<Report>(
    withQuery("/reports/partners", { ...filter, time_zone: zone }),
    { isLive: false },
  );
  if (problemAt(report.error, "time_zone") && zone !== offset()) setZone(offset());
  const actions = (
    <>
      <button onClick={refresh}>Refresh</button>
      <Download path={withQuery("/reports/partners.csv", filter)}>Export CSV</Download>
    </>
  );
  return (
    <Page title="Reports" actions={actions}>
      <PeriodPicker key={`${filter.since} ${filter.until}`} error={report.error} />
      <Loaded resource={report}>{(data) => <Results report={data} />}</Loaded>
    </Page>
  );
}

function Results({ report }: { report: Report }) {
  const [query, change] = useQuery();
  const flows = FLOWS.filter((flow) => flow !== "relayed" || report.total.relayed.messages > 0);
  const views: View[] = [...flows, "acknowledgements"];
  const view = views.find((it) => it === query.view) ?? "inbound";
  const choice = (
    <Segments label="Figures" options={views} value={view} onChange={(view) => change({ view })} />
  );
  return (
    <>
      {report.reaches_past_retention && (
        <p class="notice warn">
          Retention may have removed messages up to {day(report.retained_since)}, and those are not
          counted.
        </p>
      )}
      <ReportChart report={report} />
      <Card title="Partners" actions={choice}>
        <ReportTable report={report} view={view} />
        <footer class="muted">
          Times run from{" "}
          {view === "acknowledgements" ? "delivery to acknowledgement" : "arrival to delivery"}.
        </footer>
      </Card>
    </>
  );
}
