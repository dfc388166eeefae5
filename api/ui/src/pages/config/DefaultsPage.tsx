import { useConfigSchema } from "../../api/useConfigSchema";
import { Loaded } from "../../components/Loaded";
import { Page } from "../../components/Page";
import { toast } from "../../components/Toasts";
import { ConfigForm } from "../../forms/ConfigForm";
import { groupsOf } from "../../forms/fromSchema";
import { useEdit } from "../../forms/useEdit";
import { below, type Entry } from "../../forms/values";

const ADDRESS = "/partner-defaults";

export function DefaultsPage() {
  const edit = useEdit(ADDRESS);
  const schema = useConfigSchema("PartnerDefaultsConfig");
  async function save(entry: Entry) {
    await edit.save(ADDRESS, entry);
    toast("The partner defaults are saved and in force.");
  }
  return (
    <Page
      title="Partner defaults"
      lead="Every partner has these, except where it sets its own. A change here reaches them all at once."
    >
      {schema.data && edit.isLoaded ? (
        <ConfigForm
          groups={groupsOf(schema.data)}
          edit={edit}
          ownKey={(key) => below(key, "partner_defaults")}
          onSave={save}
        />
      ) : (
        <Loaded resource={{ error: schema.error ?? edit.resource.error }}>{() => null}</Loaded>
      )}
    </Page>
  );
}
