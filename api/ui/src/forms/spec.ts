// How a form for part of the configuration is described.
import type { Schema } from "../api/types";
import type { Json } from "./values";

export type Names = NonNullable<Schema["x-names"]>;

export interface FieldSpec {
  /** Its key in the file, below the entry. */
  key: string;
  label: string;
  /** Text, unless given. */
  kind?: "number" | "flag" | "list" | "secret" | "pairs" | Schema["x-input"];
  /** Fixed choices, or the names of other entries. */
  options?: readonly string[] | Names;
  /** What holds while it is empty. */
  standard?: string | boolean;
  /** What holds in place of `standard`, from the partner defaults. */
  inherited?: Json;
  example?: string;
  help?: string;
  isRequired?: boolean;
}

export interface FieldProps {
  spec: FieldSpec;
  /** The entry's name. */
  owner: string;
  value?: Json;
  error?: string;
  onChange: (value?: Json) => void;
}

export interface GroupSpec {
  title: string;
  fields: FieldSpec[];
  /** Folded away, unless it has a value or a mistake. */
  isRare?: boolean;
  /** Only for entries of this `type`. */
  type?: string;
}
