// What a partner inherits from the partner defaults.
import { useResource } from "../../api/useResource";
import type { GroupSpec } from "../../forms/spec";
import { asList, type Entry } from "../../forms/values";
import type { Section } from "./sections";

const WITHOUT_DEFAULTS = "without_defaults";

/** Empty for a section that has no defaults. */
export function useDefaults({ noun }: Section): Entry {
  const address = noun === "partner" ? "/partner-defaults" : undefined;
  const { data } = useResource<Entry>(address, { isSlow: true });
  const keys = Object.entries((address && data) ?? {});
  return Object.fromEntries(keys.filter(([key]) => key !== "file"));
}

/** The defaults that hold for this partner wherever it sets nothing itself. */
export function inheritedBy(partner: Entry, defaults: Entry): Entry {
  const declined = asList(partner[WITHOUT_DEFAULTS]);
  return Object.fromEntries(Object.entries(defaults).filter(([key]) => !declined.includes(key)));
}

/** Offers only the defaults that are set, for going without. */
export function offeringDefaults(groups: GroupSpec[], defaults: Entry, own: Entry): GroupSpec[] {
  const options = Object.keys(defaults);
  return groups.flatMap((group) => {
    if (group.fields[0]?.key !== WITHOUT_DEFAULTS) return [group];
    const fields = group.fields.map((field) => ({ ...field, options }));
    return options.length || own[WITHOUT_DEFAULTS] ? [{ ...group, fields, isRare: false }] : [];
  });
}
