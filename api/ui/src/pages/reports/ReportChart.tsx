import { Chart, type Line } from "../../components/Chart";
import { Card, Empty } from "../../components/Page";
import { brief, local } from "../../format";
import type { Point, Report } from "./report";

const LINES: (Line & { key: Exclude<keyof Point, "at"> })[] = [
  { key: "inbound", label: "In", colour: "accent" },
  { key: "outbound", label: "Out", colour: "warn" },
  { key: "failures", label: "Failures", colour: "bad" },
];
const WITH_RELAYED: typeof LINES = [...LINES, { key: "relayed", label: "Relayed", colour: "good" }];

const STEP_NAMES = {
  hour: (seconds: number) =>
    local(seconds * 1000)
      .slice(5, 16)
      .replace("T", " "),
  day: (seconds: number) => local(seconds * 1000).slice(0, 10),
  month: (seconds: number) => local(seconds * 1000).slice(0, 7),
};

const wholeNumber = (value: number) => (Number.isInteger(value) ? brief(value) : "");

export function ReportChart({ report: { points, step, total } }: { report: Report }) {
  const lines = total.relayed.messages > 0 ? WITH_RELAYED : LINES;
  const times = points.map(({ at }) => Date.parse(at) / 1000);
  const values = lines.map(({ key }) => points.map((point) => point[key]));
  return (
    <Card title="Messages" actions={<span class="muted">by {step}</span>}>
      <div class="chart-room">
        {values.flat().some(Boolean) ? (
          <Chart
            label={`Messages by ${step}`}
            lines={lines}
            data={[times, ...values]}
            format={wholeNumber}
            stepName={STEP_NAMES[step]}
          />
        ) : (
          <Empty>No messages in this period.</Empty>
        )}
      </div>
    </Card>
  );
}
