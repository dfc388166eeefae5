import { ApiError, send } from "../../api/client";

/**
 * The header under which a change may be made, if what the person saw is still what the file has.
 * A revision covers the whole file, and a change to another part of it is no conflict.
 */
export async function ifUnchanged<T>(
  path: string,
  seen: unknown,
  pick: (body: T) => unknown = (body) => body,
) {
  const response = await send("GET", path);
  if (JSON.stringify(pick((await response.json()) as T)) !== JSON.stringify(seen)) {
    throw new ApiError(
      409,
      "Someone else has changed this since you opened it, so nothing is saved. Load the current version, and repeat your change.",
    );
  }
  return { "If-Match": response.headers.get("ETag") ?? "" };
}

/** The rest of `key` after the first of `starts` that it has. */
export function below(key: string, ...starts: string[]): string | undefined {
  const start = starts.find((start) => key === start || key.startsWith(`${start}.`));
  return start && key.slice(start.length + 1);
}
