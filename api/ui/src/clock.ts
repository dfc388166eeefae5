// The hub's time. A browser's clock can be far off, and must not date what the hub does.

/** The `Date` header has whole seconds, and an answer takes time. */
const TOLERANCE_MS = 5000;

let offsetMs = 0;

export const now = () => Date.now() + offsetMs;

export function followHubClock(header: string | null) {
  const difference = Date.parse(header ?? "") - Date.now();
  if (!Number.isNaN(difference)) offsetMs = Math.abs(difference) > TOLERANCE_MS ? difference : 0;
}
