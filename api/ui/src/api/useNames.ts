import { useResource } from "./useResource";
import type { List } from "./types";

/** The names in a section of the configuration, to choose from. */
export function useNames(section: "stations" | "partners" | "sources" | "targets"): string[] {
  const { data } = useResource<List<{ name: string }>>(`/${section}`, { once: true });
  return data?.items.map((entry) => entry.name) ?? [];
}

export const useParties = () => [...new Set([...useNames("stations"), ...useNames("partners")])];
