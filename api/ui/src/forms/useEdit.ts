// An edit of one part of the configuration, from the revision that it began from.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError, asApiError, callRevised, type Revised } from "../api/client";
import { type Resource, useResource } from "../api/useResource";
import { useLeaveGuard } from "../router";
import { isSame, merge } from "./merge";
import { type Entry, withValue } from "./values";

/** Somebody else's change, which the draft now includes. Without `after`, they removed the entry. */
export interface Conflict {
  before: Entry;
  after?: Entry;
}

interface State {
  /** Without a revision, the entry does not exist. */
  base: Partial<Revised<Entry>>;
  draft: Entry;
  /** Counts the times that the draft was replaced, and not typed. */
  version: number;
  conflict?: Conflict;
}

export interface Edit extends Omit<State, "base"> {
  resource: Resource<Entry>;
  isLoaded: boolean;
  isChanged: boolean;
  /** For another request that must not overwrite somebody's change. */
  headers: Record<string, string>;
  change: (change: (draft: Entry) => Entry) => void;
  /** For a value that was not typed, and that its field must yet show. */
  fillIn: (key: string, value: string) => void;
  save: (address: string, entry: Entry) => Promise<void>;
  reset: () => void;
}

/** Without an address, it is a new entry. A form that has no changes follows other people's. */
export function useEdit(address: string | undefined): Edit {
  const resource = useResource<Entry>(address, { isSlow: true });
  const [state, setState] = useState<State>({ base: {}, draft: {}, version: 0 });
  const { base, draft } = state;
  const isChanged = !isSame(draft, base.data ?? {});
  useLeaveGuard(isChanged);

  const adopt = (next: State["base"], isForced = false) =>
    setState((old) => {
      const entry = next.data ?? {};
      const version = old.version + Number(isForced || !isSame(old.draft, entry));
      return { base: next, draft: entry, version };
    });
  const seen = useRef<string | undefined>(undefined);
  useLayoutEffect(() => {
    const { data, revision } = resource;
    if (!data || isChanged || revision === seen.current) return;
    seen.current = revision;
    adopt({ data, revision });
  }, [resource, isChanged]);

  const headers: Edit["headers"] = base.revision
    ? { "If-Match": base.revision }
    : { "If-None-Match": "*" };

  async function takeInTheirChange(address: string) {
    const theirs = await callRevised<Entry>("GET", address).catch((cause) => {
      if (asApiError(cause).status !== 404) throw cause;
    });
    const before = base.data ?? {};
    setState((old) => ({
      base: theirs ?? {},
      draft: theirs ? merge(before, old.draft, theirs.data) : old.draft,
      version: old.version + 1,
      conflict: { before, after: theirs?.data },
    }));
  }

  async function save(address: string, body: Entry) {
    try {
      const saved = await callRevised<Entry>("PUT", address, { body, headers });
      seen.current = resource.revision;
      adopt(saved, true);
    } catch (error) {
      if (error instanceof ApiError && error.isOutdated) await takeInTheirChange(address);
      throw error;
    }
  }

  return {
    ...state,
    resource,
    isLoaded: !address || state.version > 0 || !!base.revision,
    isChanged,
    headers,
    change: (change) => setState((old) => ({ ...old, draft: change(old.draft) })),
    fillIn: (key, value) =>
      setState((old) => ({
        ...old,
        draft: withValue(old.draft, key, value),
        version: old.version + 1,
      })),
    save,
    reset: () => adopt(base, true),
  };
}
