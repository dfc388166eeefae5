// Builds a form's description from the JSON Schema of a part of the configuration.
import type { Schema } from "../api/types";
import type { FieldSpec, GroupSpec } from "./spec";
import { type Json, listed } from "./values";

/** Looks in the schema itself, then in its alternatives. */
function keyword<K extends keyof Schema>(schema: Schema, name: K): Schema[K] {
  return schema[name] ?? schema.anyOf?.map((other) => keyword(other, name)).find(Boolean);
}

function inputKind(schema: Schema): FieldSpec["kind"] {
  const [type] = [schema.type].flat();
  const secret = keyword(schema, "x-secret");
  if (schema["x-input"]) return schema["x-input"];
  if (keyword(schema, "items")) return "list";
  if (secret) return secret === true ? "secret" : undefined;
  if (type === "boolean") return "flag";
  if (type === "integer" || type === "number") return "number";
  return type === "object" ? "pairs" : undefined;
}

/** Keeps the capitals of an abbreviation. */
const lowerFirst = (text: string) => text.replace(/^[A-Z](?![A-Z])/, (it) => it.toLowerCase());

function titleOf(name: string, schema: Schema): string {
  return schema.title ?? name.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
}

function fieldOf(key: string, label: string, schema: Schema, isRequired: boolean): FieldSpec {
  const kind = inputKind(schema);
  const help = schema.description?.replaceAll("`", "");
  const standard = schema.default as Json | undefined;
  if (kind === "flag")
    return {
      key,
      label,
      kind,
      standard: standard === true,
      help: help?.replace(/\.$/, "") ?? label,
    };
  // A list of names is typed, since there can be thousands to choose from.
  const names = keyword(schema, "x-names");
  if (kind === "list" && names)
    return { key, label, kind, isRequired, help: `${help ?? ""} Put commas between them.`.trim() };
  return {
    key,
    label,
    kind,
    help,
    isRequired,
    options: keyword(schema, "enum") ?? names,
    standard: kind === "pairs" ? undefined : listed(standard),
    example: listed(schema.examples?.[0] as Json | undefined),
  };
}

function keysOf(table: Schema): [string, Schema][] {
  return (table["x-order"] ?? []).map((name) => [name, table.properties?.[name] ?? {}]);
}

/** One key of `table`. If it is a table itself, each of its keys becomes a field. */
function fieldsOf(name: string, schema: Schema, table: Schema, path = ""): FieldSpec[] {
  const key = path + name;
  if (schema.properties)
    return keysOf(schema).flatMap(([inner, its]) => fieldsOf(inner, its, schema, `${key}.`));
  const prefix = table["x-label-prefix"];
  const title = titleOf(name, schema);
  const label = prefix ? `${prefix} ${lowerFirst(title)}` : title;
  // An inner table may be left out whole, so the browser must not insist on its keys.
  const isRequired = !path && !!table.required?.includes(name);
  return [fieldOf(key, label, schema, isRequired)];
}

/** A key with `x-group` starts a group. Keys before the first, like a route's name, get no field. */
function groupsOfTable(table: Schema): GroupSpec[] {
  const groups: GroupSpec[] = [];
  for (const [name, schema] of keysOf(table)) {
    const title = schema["x-group"];
    if (title) groups.push({ title, fields: [], isRare: schema["x-advanced"] });
    groups.at(-1)?.fields.push(...fieldsOf(name, schema, table));
  }
  return groups;
}

export function groupsOf(schema: Schema): GroupSpec[] {
  if (!schema.oneOf) return groupsOfTable(schema);
  const kinds = schema.oneOf.map((kind) => ({
    type: kind["x-kind"] ?? "",
    groups: groupsOfTable(kind),
  }));
  const types = kinds.map(({ type }) => type);
  for (const { groups } of kinds)
    for (const field of groups[0]?.fields ?? []) if (field.key === "type") field.options = types;

  // What all kinds have alike is shown before a kind is chosen, and stays when it is changed.
  const isShared = (group: GroupSpec) =>
    kinds.every(({ groups }) => groups.some((it) => JSON.stringify(it) === JSON.stringify(group)));
  const own = kinds.flatMap(({ type, groups }) =>
    groups.filter((group) => !isShared(group)).map((group) => ({ ...group, type })),
  );
  const shared = kinds[0]?.groups.filter(isShared) ?? [];
  return [...shared.slice(0, 1), ...own, ...shared.slice(1)];
}
