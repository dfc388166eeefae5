// Brings together two people's changes to one entry.
import { type Entry, isEntry, type Json } from "./values";

/** The order of an entry's keys does not count. */
export function isSame(a?: Json, b?: Json): boolean {
  if (isEntry(a) && isEntry(b))
    return Object.keys({ ...a, ...b }).every((key) => isSame(a[key], b[key]));
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => isSame(item, b[index]));
  return a === b;
}

/** Where both have changed one value, mine stands. Of a list, what either added or removed does. */
function mergeValue(base?: Json, mine?: Json, theirs?: Json): Json | undefined {
  if (isSame(mine, base)) return theirs;
  if (isEntry(mine) && isEntry(theirs)) return merge(isEntry(base) ? base : {}, mine, theirs);
  if (!Array.isArray(mine) || !Array.isArray(theirs) || isSame(theirs, base)) return mine;
  const old = Array.isArray(base) ? base : [];
  const has = (list: Json[], item: Json) => list.some((other) => isSame(other, item));
  const kept = theirs.filter((item) => has(mine, item) || !has(old, item));
  return [...kept, ...mine.filter((item) => !has(old, item) && !has(kept, item))];
}

export function merge(base: Entry, mine: Entry, theirs: Entry): Entry {
  const keys = Object.keys({ ...theirs, ...mine });
  const merged = keys.map((key) => [key, mergeValue(base[key], mine[key], theirs[key])] as const);
  return Object.fromEntries(merged.filter(([, value]) => value !== undefined));
}
