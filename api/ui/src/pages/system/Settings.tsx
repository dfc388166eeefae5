import { call } from "../../api/client";
import { useMay } from "../../api/session";
import { useConfigSchema } from "../../api/useConfigSchema";
import { Action } from "../../components/Action";
import { Loaded } from "../../components/Loaded";
import { Page } from "../../components/Page";
import { Segments } from "../../components/Segments";
import { toast } from "../../components/Toasts";
import { ConfigForm } from "../../forms/ConfigForm";
import { groupsOf } from "../../forms/fromSchema";
import { useEdit } from "../../forms/useEdit";
import { below } from "../../forms/values";
import { useQuery } from "../../router";
import { FileEditor } from "./FileEditor";
import { Usage } from "./Usage";

export function Settings() {
  const [query, change] = useQuery();
  const tabs = ["general", "mail", "storage", ...(useMay("admin") ? ["file"] : [])];
  const tab = tabs.find((name) => name === query.tab) ?? "general";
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
          onChange={(tab) => change({ tab, file: null })}
        />
      </div>
      {tab === "file" ? (
        <FileEditor key={query.file} name={query.file} onOpen={(file) => change({ file })} />
      ) : tab === "storage" ? (
        <Usage />
      ) : (
        <SettingsForm key={tab} name={tab === "mail" ? "smtp" : "settings"} />
      )}
    </Page>
  );
}

function SettingsForm({ name }: { name: "settings" | "smtp" }) {
  const at = `/${name}`;
  const edit = useEdit(at);
  const schema = useConfigSchema(name === "smtp" ? "SmtpConfig" : "SettingsConfig");
  const saved = "The settings are saved and in force.";
  const remove = () => call("DELETE", at, { headers: edit.headers }).then(() => saved);
  if (!schema.data) return <Loaded resource={schema}>{() => null}</Loaded>;
  if (!edit.isLoaded) return <Loaded resource={edit.resource}>{() => null}</Loaded>;
  return (
    <ConfigForm
      groups={groupsOf(schema.data)}
      edit={edit}
      ownKey={(key) => below(key, name)}
      onSave={(entry) => edit.save(at, entry).then(() => toast(saved))}
    >
      {name === "smtp" && edit.resource.data?.url && (
        <Action
          label="Remove"
          role="admin"
          class="danger"
          warning="The hub will send no e-mail."
          run={remove}
        />
      )}
    </ConfigForm>
  );
}
