import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { local } from "../format";
import { theme } from "../shell/theme";
import { useStore } from "../store";

const HEIGHT = 170;
const STEP_NAME_WIDTH = 110;

export interface Line {
  label: string;
  /** The name of a colour in the style sheet. */
  colour: string;
  isDashed?: boolean;
}

interface Props {
  label: string;
  lines: Line[];
  /** Seconds since the epoch, then one array for each line. */
  data: uPlot.AlignedData;
  format: (value: number) => string;
  isLogarithmic?: boolean;
  /** For points that each cover an hour, a day or the like: what to call the one that starts then. */
  stepName?: (seconds: number) => string;
}

/** A canvas takes no CSS variables. */
function resolve(element: HTMLElement, name: string): string {
  element.style.outlineColor = `var(--${name})`;
  return getComputedStyle(element).outlineColor;
}

function options(
  element: HTMLElement,
  { lines, format, isLogarithmic, stepName }: Omit<Props, "data" | "label">,
): uPlot.Options {
  const grid = { stroke: resolve(element, "line"), width: 1 };
  const axis = {
    stroke: resolve(element, "muted"),
    grid,
    ticks: { show: false },
    font: `11px ${getComputedStyle(element).fontFamily}`,
  };
  const clock = (seconds: number, length: number) => local(seconds * 1000).slice(11, length);
  const shown = (value: number | null | undefined) => (value == null ? "" : format(value));
  const series = lines.map(({ label, colour, isDashed }): uPlot.Series => ({
    label,
    stroke: resolve(element, colour),
    width: 1.5,
    dash: isDashed ? [4, 3] : undefined,
    // A point between two gaps has no line to show it.
    points: { show: false, size: 3, filter: (plot, line) => lonePoints(plot.data[line] ?? []) },
    // Without a cursor, the legend has the latest value.
    value: (plot, value, line, index) =>
      shown(index == null ? plot.data[line]?.at(-1) : value) || "–",
  }));
  const powersOfTen = (_: uPlot, splits: number[]) =>
    splits.map((value) => (/^1e/.test(value.toExponential(0)) ? value : null));
  return {
    width: element.clientWidth - 8,
    height: HEIGHT,
    // The last name is centred on the right edge of the lines.
    ...(stepName && { padding: [null, STEP_NAME_WIDTH / 3, null, null] }),
    cursor: { y: false, drag: { x: false, y: false } },
    scales: { y: isLogarithmic ? { distr: 3 } : { range: (_, __, max) => [0, max * 1.1 || 1] } },
    axes: [
      {
        ...axis,
        grid: { show: false },
        size: 26,
        space: 56,
        values: (_, splits, __, ___, step) => splits.map((at) => clock(at, step < 60 ? 19 : 16)),
        ...(stepName && { splits: stepsToName, values: (_, splits) => splits.map(stepName) }),
      },
      {
        ...axis,
        size: 58,
        values: (_, splits) => splits.map(shown),
        ...(isLogarithmic && { filter: powersOfTen, grid: { ...grid, filter: powersOfTen } }),
      },
    ],
    series: [
      {
        label: "At",
        value: (_, at, __, index) => (index == null ? "latest" : (stepName?.(at) ?? clock(at, 19))),
      },
      ...series,
    ],
  };
}

/** As many as have room, at even distances. */
function stepsToName(plot: uPlot): number[] {
  const starts = Array.from(plot.data[0]);
  const distance = Math.ceil((starts.length * STEP_NAME_WIDTH) / plot.width);
  return starts.filter((_, index) => index % distance === 0);
}

function lonePoints(values: ArrayLike<number | null | undefined>): number[] {
  const indexes = Array.from(values, (_, index) => index);
  return indexes.filter(
    (at) => values[at] != null && values[at - 1] == null && values[at + 1] == null,
  );
}

export function Chart({ label, lines, data, format, isLogarithmic, stepName }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const colours = useStore(theme);
  useEffect(() => {
    const element = box.current;
    if (!element) return;
    const chart = new uPlot(
      options(element, { lines, format, isLogarithmic, stepName }),
      undefined,
      element,
    );
    const resize = new ResizeObserver(() =>
      chart.setSize({ width: element.clientWidth - 8, height: HEIGHT }),
    );
    resize.observe(element);
    plot.current = chart;
    return () => {
      resize.disconnect();
      chart.destroy();
    };
  }, [lines, format, isLogarithmic, stepName, colours]);
  useEffect(() => plot.current?.setData(data), [data, colours]);
  return <div class="chart" ref={box} role="group" aria-label={label} />;
}
