import { useState } from "preact/hooks";
import { ApiError, BASE, call } from "../../api/client";
import { useMay } from "../../api/session";
import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { openDialog } from "../../components/Dialog";
import { Loaded } from "../../components/Loaded";
import { Empty, Page } from "../../components/Page";
import { toast } from "../../components/Toasts";
import { ConfigForm } from "../../forms/ConfigForm";
import type { FieldSpec } from "../../forms/spec";
import { asText, type Entry } from "../../forms/values";
import { words } from "../../format";
import { navigate, path, withQuery } from "../../router";
import { Certificates } from "./Certificates";
import { below, ifUnchanged } from "./editing";
import type { Section } from "./sections";
import { TestDialog } from "./TestDialog";

const NAME: FieldSpec = {
  key: "name",
  label: "Name",
  isRequired: true,
  help: "What routes and lists call it.",
};

interface Props {
  section: Section;
  /** Absent for a new entry. */
  name?: string;
}

export function EntryPage({ section, name }: Props) {
  const [version, setVersion] = useState(0);
  const { noun, lead } = section;
  const isTestable = useMay("operator") && noun === "partner";
  const test = name && isTestable && (
    <button onClick={() => openDialog(<TestDialog partner={name} />)}>Send a test message</button>
  );
  const profile = name && noun === "station" && (
    <a class="button" href={BASE + path`/stations/${name}/profile`} download>
      Download the profile
    </a>
  );
  const actions = noun === "station" ? profile : test;
  return (
    <Page title={name ? `${words(noun)} ${name}` : `New ${noun}`} lead={lead} actions={actions}>
      {name && (noun === "partner" || noun === "station") && (
        <Certificates key={`list ${version}`} role={noun} name={name} />
      )}
      <Editor
        key={version}
        section={section}
        name={name}
        onReload={() => setVersion(version + 1)}
      />
    </Page>
  );
}

function Editor({ section, name, onReload }: Props & { onReload: () => void }) {
  const { at, noun } = section;
  const entries = useResource<List<Entry>>(at, { once: true });
  const items = entries.data?.items ?? [];
  const named = (name?: string) => (list: List<Entry>) =>
    list.items.find((entry) => entry.name === name);
  const seen = entries.data && name ? named(name)(entries.data) : undefined;
  const groups = section.groups.map((group, index) =>
    index || name ? group : { ...group, fields: [NAME, ...group.fields] },
  );

  async function save(entry: Entry) {
    const own = asText(entry.name);
    const refuse = (message: string) => new ApiError(422, message, [{ key: "name", message }]);
    if (!name && items.some((other) => other.name === own))
      throw refuse("is taken; choose another");
    if (!own || own.startsWith(".")) throw refuse("cannot be empty or start with a dot");
    await call("PUT", at + path`/${own}`, {
      body: entry,
      headers: await ifUnchanged(at, seen, named(own)),
    });
    toast(`${words(noun)} ${own} is saved and in force.`);
    if (name) onReload();
    else navigate(at + path`/${own}`);
  }

  async function remove(confirm: boolean) {
    await call("DELETE", withQuery(at + path`/${name ?? ""}`, { confirm }), {
      headers: await ifUnchanged(at, seen, named(name)),
    });
    navigate(at);
    return `${words(noun)} ${name} is removed.`;
  }

  function ownKey(key: string, entry: Entry) {
    const [table, own] = [at.slice(1), asText(entry.name)];
    const position = seen ? items.indexOf(seen) : items.length;
    return key === "name"
      ? key
      : below(key, `${table}.${own}`, `${table}.${JSON.stringify(own)}`, `${table}[${position}]`);
  }

  if (entries.data && name && !seen)
    return (
      <Empty>
        There is no such {noun}. <a href={at}>See all.</a>
      </Empty>
    );
  return (
    <Loaded resource={entries}>
      {() => (
        <ConfigForm
          groups={groups}
          initial={seen ?? {}}
          ownKey={ownKey}
          onSave={save}
          onReload={onReload}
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
      )}
    </Loaded>
  );
}
