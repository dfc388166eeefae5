import { useEffect, useState } from "preact/hooks";
import { type ApiError, asApiError, call } from "./client";
import { refreshes } from "./live";

export interface Resource<T> {
  data?: T;
  error?: ApiError;
}

/** After a read, rest this many times as long as it took, so that a slow one cannot hog the hub. */
const REST_FACTOR = 3;
const REST_MS_MAX = 10_000;

/** Reads `path`, and unless `once` again at each refresh, with one request at a time. */
export function useResource<T>(path: string, { once = false } = {}): Resource<T> {
  const [state, setState] = useState<Resource<T> & { path: string }>();
  useEffect(() => {
    const abort = new AbortController();
    const { signal } = abort;
    let isBusy = false;
    let isStale = false;

    async function read() {
      isStale = isBusy;
      if (isBusy || signal.aborted) return;
      isBusy = true;
      const started = performance.now();
      try {
        const data = await call<T>("GET", path, { signal });
        if (!signal.aborted) setState({ path, data });
      } catch (cause) {
        const error = asApiError(cause);
        const keeps = (old?: { path: string }) => old?.path === path && error.status !== 404;
        if (!signal.aborted) setState((old) => ({ ...(keeps(old) && old), path, error }));
      }
      const rest = Math.min((performance.now() - started) * REST_FACTOR, REST_MS_MAX);
      await new Promise((resolve) => setTimeout(resolve, rest));
      isBusy = false;
      if (isStale) void read();
    }

    void read();
    const unsubscribe = once ? undefined : refreshes.subscribe(() => void read());
    return () => {
      abort.abort();
      unsubscribe?.();
    };
  }, [path, once]);
  return state?.path === path ? state : {};
}
