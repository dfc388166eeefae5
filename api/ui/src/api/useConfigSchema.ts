// The configuration's JSON Schema, from the hub's OpenAPI document.
import { useEffect } from "preact/hooks";
import { createStore, useStore } from "../store";
import type { Schema } from "./types";
import { type Resource, useResource } from "./useResource";

type Component =
  "Settings" | "Smtp" | "Station" | "Partner" | "PartnerDefaults" | "Source" | "Target" | "Route";
export type SchemaName = `${Component}Config`;

interface OpenApi {
  components: { schemas: Record<SchemaName, Schema> };
}

/** The document is large and changes only with the hub's version, so it is read once. */
const known = createStore<OpenApi | undefined>(undefined);

export function useConfigSchema(name: SchemaName): Resource<Schema> {
  const kept = useStore(known);
  const { data, error } = useResource<OpenApi>(kept ? undefined : "/openapi.json");
  useEffect(() => {
    if (data) known.set(data);
  }, [data]);
  return { data: (kept ?? data)?.components.schemas[name], error };
}
