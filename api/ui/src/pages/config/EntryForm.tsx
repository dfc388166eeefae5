import { asApiError, call, mistakeAt } from "../../api/client";
import { useMay } from "../../api/session";
import type { List, Service } from "../../api/types";
import { useConfigSchema } from "../../api/useConfigSchema";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { Loaded } from "../../components/Loaded";
import { Empty } from "../../components/Page";
import { toast } from "../../components/Toasts";
import { ConfigForm } from "../../forms/ConfigForm";
import { groupsOf } from "../../forms/fromSchema";
import type { FieldSpec } from "../../forms/spec";
import { useEdit } from "../../forms/useEdit";
import { asText, below, type Entry, listed } from "../../forms/values";
import { words } from "../../format";
import { navigateUnasked, path, withQuery } from "../../router";
import { ConnectionTestButton } from "./ConnectionDialog";
import { inheritedBy, offeringDefaults, useDefaults } from "./partnerDefaults";
import type { Section } from "./sections";

const NAME: FieldSpec = {
  key: "name",
  label: "Name",
  isRequired: true,
  help: "What routes and lists call it.",
};

const fileField = (patterns: string): FieldSpec => ({
  key: "file",
  label: "File",
  standard: "the main file",
  help: `Where it is written. It may be a new file that fits ${patterns}.`,
});

interface Props {
  section: Section;
  /** Absent for a new entry. */
  name?: string;
  /** Shows only the first group of fields. */
  isShort?: boolean;
  onAdded?: (name: string) => void;
}

/** A source or target can be saved, and yet not run. */
export async function reportSaved(noun: string, name: string) {
  const isService = noun === "source" || noun === "target";
  const all = isService ? await call<List<Service>>("GET", "/services").catch(() => null) : null;
  const service = all?.items.find((service) => service.role === noun && service.name === name);
  const saved = `${words(noun)} ${name} is saved`;
  if (service?.state === "failed") toast(`${saved}, but does not run: ${service.trouble}.`, "bad");
  else if (service?.state === "stopped") toast(`${saved}. It is stopped.`);
  // A directory is opened a moment later, so the service's own state has the last word.
  else toast(isService ? `${saved}.` : `${saved} and in force.`);
}

export function EntryForm({ section, name, isShort, onAdded }: Props) {
  const { at, noun } = section;
  const address = (name: string) => at + path`/${name}`;
  const edit = useEdit(name && address(name));
  // A mistake names a route by its position.
  const routes = useResource<List<Entry>>(noun === "route" ? at : undefined, { isSlow: true });
  const schema = useConfigSchema(section.schemaName);
  const defaults = useDefaults(section);
  const isChoosing = useMay("admin") && !name && !isShort;
  const whole = useResource<{ config: Entry }>(isChoosing ? "/config" : undefined, {
    isSlow: true,
  });
  const patterns = listed(whole.data?.config.include);
  const leading = patterns ? [NAME, fileField(patterns)] : [NAME];
  const groups = offeringDefaults(groupsOf(schema.data ?? {}), defaults, edit.resource.data ?? {})
    .slice(0, isShort ? 1 : undefined)
    .map((group, index) =>
      index || name ? group : { ...group, fields: [...leading, ...group.fields] },
    );

  async function save(entry: Entry) {
    const own = asText(entry.name);
    if (!own || own.startsWith(".")) throw mistakeAt("name", "cannot be empty or start with a dot");
    await edit.save(address(own), entry);
    await reportSaved(noun, own);
    if (!name) onAdded?.(own);
  }

  async function remove(confirm: boolean) {
    const options = { headers: edit.headers };
    await call("DELETE", withQuery(address(name ?? ""), { confirm }), options).catch((error) => {
      if (!asApiError(error).isOutdated) throw error;
      throw new Error("Someone else has just changed it. Cancel, and look at it first.");
    });
    navigateUnasked(at);
    return `${words(noun)} ${name} is removed.`;
  }

  function ownKey(key: string, entry: Entry) {
    const table = at.slice(1);
    const own = asText(entry.name);
    const names = routes.data?.items.map((route) => route.name) ?? [];
    const position = names.includes(own) ? names.indexOf(own) : names.length;
    return key === "name"
      ? key
      : below(key, `${table}.${own}`, `${table}.${JSON.stringify(own)}`, `${table}[${position}]`);
  }

  function connectionTest(entry: Entry) {
    const kind = schema.data?.oneOf?.find((kind) => kind["x-kind"] === entry.type);
    if (!kind?.["x-connection-test"] || (noun !== "source" && noun !== "target")) return null;
    const form = name && !edit.isChanged ? undefined : { entry, fillIn: edit.fillIn };
    return <ConnectionTestButton role={noun} name={asText(entry.name) || "unnamed"} form={form} />;
  }

  if (edit.resource.error?.status === 404 && !edit.isChanged)
    return (
      <Empty>
        There is no such {noun}. <a href={at}>See all.</a>
      </Empty>
    );
  if (!schema.data) return <Loaded resource={schema}>{() => null}</Loaded>;
  if (!edit.isLoaded) return <Loaded resource={edit.resource}>{() => null}</Loaded>;
  return (
    <ConfigForm
      groups={groups}
      edit={edit}
      inherited={inheritedBy(edit.draft, defaults)}
      ownKey={ownKey}
      onSave={save}
      besideSave={connectionTest}
    >
      {name && (
        <Action
          label="Remove"
          role="admin"
          class="danger"
          run={remove}
          warning={`This removes the ${noun} ${name} from the configuration. Messages stay.`}
        />
      )}
    </ConfigForm>
  );
}
