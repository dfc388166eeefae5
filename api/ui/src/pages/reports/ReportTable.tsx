import { ACKS } from "../../api/types";
import { type Column, Table } from "../../components/Table";
import { count, duration, size, words } from "../../format";
import { type Query, useQuery, withQuery } from "../../router";
import type { Figures, Flow, Report, Times } from "./report";

export type View = Flow | "acknowledgements";

interface Row {
  key: string;
  name: string;
  note?: string;
  figures: Figures;
  /** The filter that lists its messages, if there is one. */
  filter?: Query;
}

interface Figure {
  title: string;
  value: (figures: Figures) => number | undefined;
  show: (value: number) => string;
  /** What it adds to its row's filter. Without one, it is no link. */
  filter?: Query;
}

const COUNTS = [
  ["delivered", "Delivered", "delivered"],
  ["errors", "Errors", "error"],
  ["refused", "Refused", "refused"],
  ["not_routed", "Not routed", "not_routed"],
  ["under_way", "Under way", "received,in_progress,retrying,awaiting_receipt,stalled"],
] as const;

const TIMES = [
  ["mean", "Mean time"],
  ["median", "Median"],
  ["p95", "95%"],
  ["max", "Longest"],
] as const;

function figuresOf(view: View): Figure[] {
  const times = (of: (figures: Figures) => Times | null) =>
    TIMES.map(([key, title]): Figure => ({ title, value: (it) => of(it)?.[key], show: duration }));
  if (view === "acknowledgements") {
    const acks = ACKS.map((ack): Figure => ({
      title: words(ack),
      value: (it) => it[view][ack],
      show: count,
      filter: { ack },
    }));
    return [...acks, ...times((it) => it[view].time_to_acknowledgement)];
  }
  return [
    { title: "Messages", value: (it) => it[view].messages, show: count, filter: {} },
    { title: "Size", value: (it) => it[view].bytes, show: size },
    ...COUNTS.map(([key, title, status]): Figure => ({
      title,
      value: (it) => it[view][key],
      show: count,
      filter: { status },
    })),
    ...times((it) => it[view].time_to_delivery),
  ];
}

/** No filter of the list selects by the partner that a message is relayed to. */
function filterOf({ since, until }: Report, view: View, figures: Figures, partner?: string) {
  if (view === "inbound") return { direction: view, from: partner, since, until };
  const hasRelayed = view !== "outbound" && figures.relayed.messages > 0;
  return hasRelayed ? undefined : { direction: "outbound", to: partner, since, until };
}

function Value({ row, figure }: { row: Row; figure: Figure }) {
  const value = figure.value(row.figures);
  if (value === undefined) return <span class="muted">–</span>;
  const text = figure.show(value);
  if (value === 0) return <span class="muted">{text}</span>;
  if (!row.filter || !figure.filter) return <>{text}</>;
  return <a href={withQuery("/messages", { ...row.filter, ...figure.filter })}>{text}</a>;
}

export function ReportTable({ report, view }: { report: Report; view: View }) {
  const [query, change] = useQuery();
  const figures = figuresOf(view);
  const sortedBy = figures.find(({ title }) => title === query.sort);
  const isReversed = query.reversed === "true";

  const rows = report.items.map((item): Row => ({
    key: `partner ${item.partner}`,
    name: item.partner,
    note: item.is_configured ? undefined : "removed",
    figures: item,
    filter: filterOf(report, view, item, item.partner),
  }));
  const rank = (row: Row) => sortedBy?.value(row.figures) ?? -1;
  rows.sort((a, b) => rank(b) - rank(a));
  if (isReversed) rows.reverse();
  const { other, total } = report;
  if (other && figures.some((figure) => figure.value(other))) {
    rows.push({ key: "other", name: "", note: "No partner", figures: other });
  }
  if (rows.length > 1) {
    // No filter of the list selects by tag.
    const filter = other ? filterOf(report, view, total) : undefined;
    rows.unshift({ key: "total", name: "", note: "Total", figures: total, filter });
  }

  /** Names start at A, and figures at the highest. */
  function head(title: string, figure?: Figure) {
    const isSorted = figure === sortedBy;
    const isFalling = !figure === isReversed;
    return (
      <button
        class="sort"
        aria-pressed={isSorted}
        onClick={() => change({ sort: figure?.title, reversed: (isSorted && !isReversed) || null })}
      >
        {title}
        {isSorted && (isFalling ? " ↓" : " ↑")}
      </button>
    );
  }
  const columns: Column<Row>[] = [
    {
      title: "Partner",
      head: head("Partner"),
      class: "name wrap",
      cell: ({ name, note }) => (
        <>
          {name} {note && (name ? <span class="muted">{note}</span> : <b>{note}</b>)}
        </>
      ),
    },
    ...figures.map((figure) => ({
      title: figure.title,
      head: head(figure.title, figure),
      class: "number",
      cell: (row: Row) => <Value row={row} figure={figure} />,
    })),
  ];
  return (
    <Table
      label={words(view)}
      rows={rows}
      keyOf={({ key }) => key}
      columns={columns}
      empty="There are no partners yet."
    />
  );
}
