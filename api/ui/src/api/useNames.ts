import type { ApiError } from "./client";
import { useIsLimited } from "./session";
import type { List } from "./types";
import { useResource } from "./useResource";

/** The options of a `Select`, and why they could not be read. */
export interface Names {
  options: string[];
  loadError?: ApiError;
}

/** Where a user with a scope finds the names, since only the partners' section is open to them. */
const WITHIN_SCOPE = {
  stations: "/certificates?role=station",
  partners: "/partners",
  sources: undefined,
  targets: "/queues",
};

/** The names in a section of the configuration, to choose from. */
export function useNames(section: keyof typeof WITHIN_SCOPE, isWanted = true): Names {
  const address = useIsLimited() ? WITHIN_SCOPE[section] : `/${section}`;
  type Named = { name: string; target?: undefined } | { name?: undefined; target: string };
  const { data, error } = useResource<List<Named>>(isWanted ? address : undefined, {
    isSlow: true,
  });
  return {
    options: [...new Set(data?.items.map((item) => item.name ?? item.target))],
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
