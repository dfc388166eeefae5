import type { ApiError } from "./client";
import type { List } from "./types";
import { useResource } from "./useResource";

/** The options of a `Select`, and why they could not be read. */
export interface Names {
  options: string[];
  loadError?: ApiError;
}

/** The names in a section of the configuration, to choose from. */
export function useNames(section: "stations" | "partners" | "sources" | "targets"): Names {
  const { data, error } = useResource<List<{ name: string }>>(`/${section}`, { isSlow: true });
  return {
    options: data?.items.map(({ name }) => name) ?? [],
    loadError: data ? undefined : error,
  };
}

export function useParties(): Names {
  const stations = useNames("stations");
  const partners = useNames("partners");
  const options = [...new Set([...stations.options, ...partners.options])];
  return { options, loadError: stations.loadError ?? partners.loadError };
}

/** As a receiver, it sends each interchange of a file to the partner that has its EDI ID. */
export const EDI_RECEIVER = "{edi_receiver}";

export function useReceivers(): Names {
  const parties = useParties();
  return { ...parties, options: [EDI_RECEIVER, ...parties.options] };
}
