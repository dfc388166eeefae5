import { useState } from "preact/hooks";
import { call } from "../../api/client";
import { useMay } from "../../api/session";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { Loaded } from "../../components/Loaded";
import { Page } from "../../components/Page";
import { Segments } from "../../components/Segments";
import { toast } from "../../components/Toasts";
import { ConfigForm } from "../../forms/ConfigForm";
import type { Entry } from "../../forms/values";
import { useQuery } from "../../router";
import { below, ifUnchanged } from "../config/editing";
import { SETTINGS, SMTP } from "../config/specs/settings";
import { FileEditor } from "./FileEditor";
import { Usage } from "./Usage";

export function Settings() {
  const [query, change] = useQuery();
  const [version, setVersion] = useState(0);
  const tabs = ["general", "mail", "storage", ...(useMay("admin") ? ["file"] : [])];
  const tab = tabs.find((name) => name === query.tab) ?? "general";
  const shared = { key: `${tab} ${version}`, onReload: () => setVersion(version + 1) };
  return (
    <Page
      title="Settings"
      lead="Saving edits the configuration file and applies it at once. An empty field has the default that it shows."
    >
      <div>
        <Segments
          label="Which settings"
          options={tabs}
          value={tab}
          onChange={(tab) => change({ tab })}
        />
      </div>
      {tab === "file" ? (
        <FileEditor {...shared} />
      ) : tab === "storage" ? (
        <Usage />
      ) : (
        <Table {...shared} name={tab === "mail" ? "smtp" : "settings"} />
      )}
    </Page>
  );
}

function Table({ name, onReload }: { name: "settings" | "smtp"; onReload: () => void }) {
  const at = `/${name}`;
  const table = useResource<Entry>(at, { once: true });
  async function change(method: string, body?: Entry) {
    await call(method, at, { body, headers: await ifUnchanged(at, table.data) });
    onReload();
    return "The settings are saved and in force.";
  }
  return (
    <Loaded resource={table}>
      {(seen) => (
        <ConfigForm
          groups={name === "smtp" ? SMTP : SETTINGS}
          initial={seen}
          ownKey={(key) => below(key, name)}
          onSave={async (entry) => toast(await change("PUT", entry))}
          onReload={onReload}
        >
          {name === "smtp" && seen.url && (
            <Action
              label="Remove"
              role="admin"
              class="danger"
              warning="The hub will send no e-mail."
              run={() => change("DELETE")}
            />
          )}
        </ConfigForm>
      )}
    </Loaded>
  );
}
