import { useEffect, useState } from "preact/hooks";
import { type ApiError, asApiError, callRevised } from "./client";
import { refreshes } from "./live";

export interface Resource<T> {
  data?: T;
  /** Its `ETag`, if it has one. */
  revision?: string;
  error?: ApiError;
}

/** After a read, rest this many times as long as it took, so that a slow one cannot hog the hub. */
const REST_FACTOR = 5;
const REST_MS_MAX = 10_000;
/** For what no message changes, such as the configuration. */
const SLOW_REST_MS = 4000;

/**
 * Reads `path`, if there is one, and again at each refresh, with one request at a time.
 * Without `isLive`, only a refresh that the person has caused counts.
 */
export function useResource<T>(
  path: string | undefined,
  { isSlow = false, isLive = true } = {},
): Resource<T> {
  const [state, setState] = useState<Resource<T> & { path: string }>();
  useEffect(() => {
    if (!path) return;
    const abort = new AbortController();
    const { signal } = abort;
    let isBusy = false;
    let isStale = false;
    let isUrgent = false;
    let endRest = () => {};

    async function read(path: string) {
      isStale = isBusy;
      if (isBusy || signal.aborted) return;
      isBusy = true;
      isUrgent = false;
      const started = performance.now();
      try {
        const answer = await callRevised<T>("GET", path, { signal });
        if (!signal.aborted) setState({ path, ...answer });
      } catch (cause) {
        const error = asApiError(cause);
        const keeps = (old?: { path: string }) => old?.path === path && error.status !== 404;
        if (!signal.aborted) setState((old) => ({ ...(keeps(old) && old), path, error }));
      }
      const rest = Math.min((performance.now() - started) * REST_FACTOR, REST_MS_MAX);
      await new Promise<void>((resolve) => {
        endRest = resolve;
        setTimeout(resolve, isUrgent ? 0 : Math.max(rest, isSlow ? SLOW_REST_MS : 0));
      });
      isBusy = false;
      if (isStale) void read(path);
    }

    void read(path);
    const unsubscribe = refreshes.subscribe(() => {
      if (!isLive && !refreshes.get().isUrgent) return;
      isUrgent ||= refreshes.get().isUrgent;
      if (isUrgent) endRest();
      void read(path);
    });
    return () => {
      abort.abort();
      unsubscribe();
    };
  }, [path, isSlow, isLive]);
  return state && state.path === path ? state : {};
}
