// The address bar is the only place that says which page is open, and with which filters.
import { useLayoutEffect } from "preact/hooks";
import { createStore, useStore } from "./store";

const address = createStore(new URL(location.href));

export const useAddress = () => useStore(address);

/** The forms with changes that are not saved. */
const changedForms = new Set<object>();

export const mayLeave = () =>
  changedForms.size === 0 || confirm("Your changes are not saved. Leave, and lose them?");

/** While `isChanged`, leaving the page asks first. */
export function useLeaveGuard(isChanged: boolean) {
  useLayoutEffect(() => {
    const form = {};
    if (isChanged) changedForms.add(form);
    return () => void changedForms.delete(form);
  }, [isChanged]);
}

export function navigate(to: string) {
  if (new URL(to, location.href).href === location.href || mayLeave()) navigateUnasked(to);
}

/** For when what the form holds is saved, or gone. */
export function navigateUnasked(to: string, { isReplacing = false } = {}) {
  const isOtherPage = new URL(to, location.href).pathname !== location.pathname;
  history[isReplacing ? "replaceState" : "pushState"](null, "", to);
  address.set(new URL(location.href));
  if (isOtherPage) scrollTo(0, 0);
}

export type Query = Record<string, string | number | boolean | null | undefined>;

/** Leaves out what is empty. */
export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const text = new URLSearchParams(given.map(([key, value]) => [key, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

/** A template tag that escapes each value as one path segment. */
export function path(texts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(texts, ...values.map(encodeURIComponent));
}

/** The page's query, and a function that changes some of it and returns to the first page. */
export function useQuery(): [Record<string, string>, (change: Query) => void] {
  const { pathname, searchParams } = useAddress();
  const query = Object.fromEntries(searchParams);
  return [query, (change) => navigate(withQuery(pathname, { ...query, cursor: null, ...change }))];
}

export function followLinks() {
  addEventListener("popstate", () => {
    const { pathname, search, href } = address.get();
    const isSamePage = pathname === location.pathname && search === location.search;
    if (isSamePage || mayLeave()) address.set(new URL(location.href));
    else history.pushState(null, "", href);
  });
  addEventListener("beforeunload", (event) => changedForms.size > 0 && event.preventDefault());
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const href = link?.getAttribute("href");
    const isModified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!href?.startsWith("/") || href.startsWith("/api/") || isModified) return;
    event.preventDefault();
    navigate(href);
  });
}
