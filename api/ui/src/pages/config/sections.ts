// The sections of the configuration that have named entries.
import type { GroupSpec } from "../../forms/spec";
import { asList, asText, type Entry, listed } from "../../forms/values";
import { PARTNER, STATION } from "./specs/parties";
import { CONDITIONS, ROUTE } from "./specs/route";
import { SOURCE, TARGET } from "./specs/services";

export interface Section {
  /** Its address, in the console and in the API. */
  at: string;
  title: string;
  noun: "partner" | "station" | "route" | "source" | "target";
  lead: string;
  groups: GroupSpec[];
  columns: Record<string, (entry: Entry) => string>;
}

const shown =
  (key: string, standard = "") =>
  (entry: Entry) =>
    listed(entry[key]) || standard;
const enabled = (entry: Entry) => (entry.enabled === false ? "No" : "Yes");

function conditions(route: Entry): string {
  const set = CONDITIONS.fields.filter(({ key }) => route[key] !== undefined);
  const said = set.map(
    ({ key }) => `${key.replace("_", " ")} is ${asList(route[key]).map(asText).join(" or ")}`,
  );
  return said.join(", and ") || "always";
}

export const SECTIONS: Section[] = [
  {
    at: "/partners",
    title: "Partners",
    noun: "partner",
    groups: PARTNER,
    lead: "Those you exchange AS2 messages with. Each needs their AS2 ID and certificate.",
    columns: {
      "AS2 ID": shown("as2_id"),
      URL: shown("url"),
      Signature: shown("sign", "sha256"),
      Encryption: shown("encrypt", "aes256-cbc"),
      Receipt: shown("receipt", "sync"),
    },
  },
  {
    at: "/stations",
    title: "Stations",
    noun: "station",
    groups: STATION,
    lead: "Your own AS2 identities. Partners need a station's AS2 ID and certificate.",
    columns: { "AS2 ID": shown("as2_id"), Keys: (station) => String(asList(station.keys).length) },
  },
  {
    at: "/routes",
    title: "Routes",
    noun: "route",
    groups: ROUTE,
    lead: "Every route that matches a message adds its targets.",
    columns: {
      When: conditions,
      Targets: shown("targets"),
      Then: shown("then"),
      Group: shown("set_group"),
    },
  },
  {
    at: "/sources",
    title: "Sources",
    noun: "source",
    groups: SOURCE,
    lead: "Where messages come in: AS2 receivers and polled folders. The API is always one.",
    columns: {
      Type: shown("type"),
      Where: (source) => listed(source.listen ?? source.directory),
      Enabled: enabled,
    },
  },
  {
    at: "/targets",
    title: "Targets",
    noun: "target",
    groups: TARGET,
    lead: "Where messages go: AS2 partners, folders and HTTP servers.",
    columns: {
      Type: shown("type"),
      Where: (target) =>
        listed(target.url ?? target.directory ?? target.partner) || "the message's partner",
      Queue: shown("queue", "continuous"),
      Enabled: enabled,
    },
  },
];
