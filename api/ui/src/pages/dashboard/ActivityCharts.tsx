import { useResource } from "../../api/useResource";
import { Chart, type Line } from "../../components/Chart";
import { Loaded } from "../../components/Loaded";
import { Card, Empty } from "../../components/Page";
import { duration, rounded } from "../../format";

export const WINDOWS = ["10m", "1h", "24h"] as const;

type Key =
  "inbound" | "outbound" | "delivered" | "failed" | `${"receipt" | "delivery"}_p${50 | 99}`;
type Point = { at: string } & Record<Key, number | null>;

const THROUGHPUT: (Line & { key: Key })[] = [
  { key: "inbound", label: "In", colour: "accent" },
  { key: "outbound", label: "Out", colour: "warn" },
  { key: "delivered", label: "Delivered", colour: "good" },
  { key: "failed", label: "Failed", colour: "bad" },
];

const LATENCY: typeof THROUGHPUT = [
  { key: "receipt_p50", label: "Receipt p50", colour: "accent" },
  { key: "receipt_p99", label: "Receipt p99", colour: "accent", isDashed: true },
  { key: "delivery_p50", label: "Delivery p50", colour: "good" },
  { key: "delivery_p99", label: "Delivery p99", colour: "good", isDashed: true },
];

const CHARTS = [
  { label: "Throughput", unit: "per second", lines: THROUGHPUT, format: rounded },
  {
    label: "Latency",
    unit: "median and 99th percentile",
    lines: LATENCY,
    format: duration,
    isLogarithmic: true,
  },
];

export function ActivityCharts({ window }: { window: string }) {
  const activity = useResource<{ points: Point[] }>(`/activity?window=${window}`);
  return (
    <div class="halves">
      {CHARTS.map((chart) => (
        <Card
          key={chart.label}
          title={chart.label}
          actions={<span class="muted">{chart.unit}</span>}
        >
          <div class="chart-room">
            <Loaded resource={activity}>
              {({ points }) => {
                const times = points.map(({ at }) => Date.parse(at) / 1000);
                const values = chart.lines.map(({ key }) => points.map((point) => point[key]));
                if (points.length < 2)
                  return <Empty>Measuring. Charts begin when the hub starts.</Empty>;
                if (values.flat().every((value) => value === null))
                  return <Empty>No traffic in this time.</Empty>;
                return <Chart {...chart} data={[times, ...values]} />;
              }}
            </Loaded>
          </div>
        </Card>
      ))}
    </div>
  );
}
