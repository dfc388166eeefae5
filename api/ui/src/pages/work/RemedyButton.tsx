import { useIsLimited, useMay, useMayOpen } from "../../api/session";
import type { AlertGroup, Remedy, Verb } from "../../api/types";
import { openDialog } from "../../components/Dialog";
import { words } from "../../format";
import { path, withQuery } from "../../router";
import { ConnectionTestButton } from "../config/ConnectionDialog";
import { ResumeButton } from "../config/Pause";
import { TestDialog } from "../config/TestDialog";
import { ActionDialog, EFFECTS, routeOf } from "../messages/ActionDialog";
import { StartButton } from "../system/ServiceButtons";

/** The remedies that are a page to go to: each with its label and address. */
const LINKS: Record<string, (name: string) => [string, string]> = {
  test_routes: (id) => ["See why", withQuery("/routes", { message_id: id })],
  edit_partner: (name) => ["Partner settings", path`/partners/${name}`],
  edit_station: (name) => ["Change the key", path`/stations/${name}`],
  edit_source: (name) => ["Source settings", path`/sources/${name}`],
  edit_target: (name) => ["Target settings", path`/targets/${name}`],
  edit_file: () => ["Mend the file", "/system/settings?tab=file"],
  edit_mail: () => ["Mail settings", "/system/settings?tab=mail"],
  see_queue: (name) => ["Its queue", path`/queues/${name}`],
  see_refused: (from) => ["Refused messages", withQuery("/messages", { from, status: "refused" })],
  see_services: () => ["Services", "/system/services"],
  see_storage: () => ["Storage", "/system/settings?tab=storage"],
  see_cluster: () => ["Cluster", "/system/cluster"],
  see_tokens: () => ["Tokens", "/system/users"],
  see_reconciliation: () => ["Reconciliation", "/reconciliation"],
};

const isVerb = (action: string): action is Verb => action in EFFECTS;

export function RemedyButton({ remedy, group }: { remedy: Remedy; group?: AlertGroup }) {
  const { action } = remedy;
  const name = remedy.name ?? "";
  const mayAct = useMay("operator");
  const link = LINKS[action]?.(name);
  const mayOpen = useMayOpen();
  const isLimited = useIsLimited();
  const isAdmin = useMay("admin");
  if ((link && !mayOpen(link[1])) || (action === "see_tokens" && !isAdmin)) return null;
  if (link)
    return (
      <a class="button" href={link[1]}>
        {link[0]}
      </a>
    );
  if (!mayAct || (isLimited && action === "start_target")) return null;
  if (action === "start_target")
    return <StartButton role="target" name={name} label={`Start ${name}`} />;
  if (action === "resume_partner") return <ResumeButton partner={name} label={`Resume ${name}`} />;
  if (action === "test_source") return <ConnectionTestButton role="source" name={name} />;
  if (action === "test_target") return <ConnectionTestButton role="target" name={name} />;
  if (action === "test_partner")
    return <button onClick={() => openDialog(<TestDialog partner={name} />)}>Send a test</button>;
  if (!isVerb(action) || !group) return null;
  const dialog = (
    <ActionDialog
      verb={action}
      subject="the messages with this cause"
      path={`/messages/${routeOf(action)}`}
      body={{ cause: group.cause }}
      target={group.target}
      isBulk
    />
  );
  return <button onClick={() => openDialog(dialog)}>{words(action)}</button>;
}
