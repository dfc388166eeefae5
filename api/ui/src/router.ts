// The address bar is the only place that says which page is open, and with which filters.
import { createStore, useStore } from "./store";

const address = createStore(new URL(location.href));

export const useAddress = () => useStore(address);

export function navigate(to: string) {
  const isOtherPage = new URL(to, location.href).pathname !== location.pathname;
  history.pushState(null, "", to);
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
  addEventListener("popstate", () => address.set(new URL(location.href)));
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    const href = link?.getAttribute("href");
    const isModified = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
    if (!href?.startsWith("/") || href.startsWith("/api/") || isModified) return;
    event.preventDefault();
    navigate(href);
  });
}
