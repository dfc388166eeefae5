// Reading and changing the JSON of a configuration entry. What no field shows is left as it is.

export type Json = string | number | boolean | Json[] | Entry;
export interface Entry {
  [key: string]: Json | undefined;
}

export const isEntry = (value?: Json): value is Entry =>
  typeof value === "object" && !Array.isArray(value);

/** In the file, one value may stand for a list. */
export const asList = (value?: Json): Json[] =>
  value === undefined ? [] : Array.isArray(value) ? value : [value];

export const asText = (value?: Json): string =>
  typeof value === "object" ? JSON.stringify(value) : String(value ?? "");

export const listed = (value?: Json) => asList(value).map(asText).join(", ");

/** Splits at commas, except those inside a pattern's braces. */
export const split = (text: string) =>
  text
    .split(/,(?![^{]*})/)
    .map((item) => item.trim())
    .filter(Boolean);

/** `key` may have dots, as in `retry.attempts`. */
export const valueAt = (entry: Entry, key: string) =>
  key
    .split(".")
    .reduce<Json | undefined>((value, name) => (isEntry(value) ? value[name] : undefined), entry);

const isEmpty = (value?: Json) =>
  value === undefined || value === "" || (typeof value === "object" && !Object.keys(value).length);

/** An empty value removes the key, which gives it its default. */
export function withValue(entry: Entry, key: string, value?: Json): Entry {
  const [name = "", ...rest] = key.split(".");
  const inner = entry[name];
  const next = rest.length ? withValue(isEntry(inner) ? inner : {}, rest.join("."), value) : value;
  const changed = { ...entry, [name]: next };
  if (isEmpty(next)) delete changed[name];
  return changed;
}

/** The rest of `key` after the first of `starts` that it has. */
export function below(key: string, ...starts: string[]): string | undefined {
  const start = starts.find((start) => key === start || key.startsWith(`${start}.`));
  return start && key.slice(start.length + 1);
}
