// Numbers and times as people read them. Times are in the browser's zone.
import { now } from "./clock";

const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const grouped = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const count = (value: number) => grouped.format(value);
export const brief = (value: number) => (value < 100_000 ? count(value) : compact.format(value));
export const rounded = (value: number) => plain.format(value);
export const counted = (value: number, noun: string, plural = `${noun}s`) =>
  `${count(value)} ${value === 1 ? noun : plural}`;

/** `not_routed` becomes "Not routed". */
export const words = (name: string) =>
  name === "close_ack"
    ? "Close alert"
    : name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** For a flag as a query holds it. */
export const yesOrNo = (value: string) => (value === "true" ? "Yes" : "No");

/** The hub's texts are clauses. One that starts with a URL or a file name keeps its letter case. */
export const sentence = (text: string) =>
  text.replace(/^[a-z](?=[a-z]*[ ,;])/, (first) => first.toUpperCase()) +
  (/[.?!…]$/.test(text) ? "" : ".");

/** The end of an ID's time and the start of its hash. A corrected copy has its original's hash. */
export const shortId = (id: string) => id.slice(11, 21);

export function size(bytes: number): string {
  if (bytes < 1024) return `${count(bytes)} B`;
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 4);
  return `${rounded(bytes / 1024 ** power)} ${" KMGT".charAt(power)}iB`;
}

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

export function duration(seconds: number): string {
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? ["ms", 0.001];
  return seconds === 0 ? "0" : `${rounded(seconds / length)} ${unit}`;
}

export function relative(time: string): string {
  const seconds = (Date.parse(time) - now()) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  if (!unit) return "now";
  const text = `${count(Math.floor(Math.abs(seconds) / unit[1]))} ${unit[0]}`;
  return seconds > 0 ? `in ${text}` : `${text} ago`;
}

/** Like `2027-03-01T08:00:00.000`, as a `datetime-local` field takes it. */
export function local(time: string | number): string {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, -1) ?? "";
}

export const day = (time: string) => local(time).slice(0, 10);
