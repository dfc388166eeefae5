// The sections of the configuration that have named entries.
import type { Schema } from "../../api/types";
import type { SchemaName } from "../../api/useConfigSchema";
import { asList, asText, type Entry, type Json, listed } from "../../forms/values";

export interface Section {
  /** Its address, in the console and in the API. */
  at: string;
  title: string;
  noun: "partner" | "station" | "route" | "source" | "target";
  lead: string;
  schemaName: SchemaName;
  columns: Record<string, (entry: Entry, schema: Schema) => string>;
}

/** The entry's value, or else the default. */
const shown = (key: string) => (entry: Entry, schema: Schema) => {
  const table = schema.oneOf?.[0] ?? schema;
  return listed(entry[key] ?? (table.properties?.[key]?.default as Json | undefined));
};
const enabled = (entry: Entry) => (entry.enabled === false ? "No" : "Yes");

const NOT_CONDITIONS = ["name", "fallback", "targets", "then", "set_group"];

function conditions(route: Entry, schema: Schema): string {
  const set = (schema["x-order"] ?? []).filter(
    (key) => key in route && !NOT_CONDITIONS.includes(key),
  );
  const said = set.map(
    (key) => `${key.replace("_", " ")} is ${asList(route[key]).map(asText).join(" or ")}`,
  );
  if (route.fallback === true) said.push("no other route takes it");
  return said.join(", and ") || "always";
}

export const SECTIONS: Section[] = [
  {
    at: "/partners",
    title: "Partners",
    noun: "partner",
    schemaName: "PartnerConfig",
    lead: "Those you exchange AS2 messages with. Each needs their AS2 ID and certificate.",
    columns: {
      "AS2 ID": shown("as2_id"),
      URL: shown("url"),
      Tags: shown("tags"),
      Signature: shown("sign"),
      Encryption: shown("encrypt"),
      Receipt: shown("receipt"),
    },
  },
  {
    at: "/stations",
    title: "Stations",
    noun: "station",
    schemaName: "StationConfig",
    lead: "Your own AS2 identities. Partners need a station's AS2 ID and certificate.",
    columns: { "AS2 ID": shown("as2_id"), Keys: (station) => String(asList(station.keys).length) },
  },
  {
    at: "/routes",
    title: "Routes",
    noun: "route",
    schemaName: "RouteConfig",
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
    schemaName: "SourceConfig",
    lead: "Where messages come in: AS2 receivers, an SFTP server, and polled folders and buckets. The API is always one.",
    columns: {
      Type: shown("type"),
      Where: (source) => listed(source.listen ?? source.directory ?? source.url),
      Enabled: enabled,
    },
  },
  {
    at: "/targets",
    title: "Targets",
    noun: "target",
    schemaName: "TargetConfig",
    lead: "Where messages go: AS2 partners, folders, HTTP and SFTP servers, buckets and mailboxes.",
    columns: {
      Type: shown("type"),
      Where: (target) =>
        listed(target.url ?? target.directory ?? target.partner) ||
        (target.type === "as2-sender" ? "the message's partner" : "") ||
        (target.type === "mailbox" ? "the application that claims it" : ""),
      Queue: shown("queue"),
      Enabled: enabled,
    },
  },
];
