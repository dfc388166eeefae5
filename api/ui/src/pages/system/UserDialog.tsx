import { useState } from "preact/hooks";
import { asApiError, call } from "../../api/client";
import { ROLES } from "../../api/session";
import type { List } from "../../api/types";
import { useTask } from "../../api/useTask";
import { closeDialog, Dialog } from "../../components/Dialog";
import { toast } from "../../components/Toasts";
import { problemAt } from "../../forms/Field";
import { Select, TextInput } from "../../forms/inputs";
import { words } from "../../format";
import { path } from "../../router";
import { canBeLimited, type Limit, limitText, PartnerPicker } from "./ScopePickers";

export interface User {
  name: string;
  role: string;
  partners: Limit;
  revision: string;
  created_at: string;
  last_login_at: string | null;
}

function whatChanged(old?: User, latest?: User): string {
  if (latest?.role !== old?.role) return `the role to ${latest?.role}`;
  const [before, after] = [old, latest].map((user) => limitText(user?.partners ?? null));
  return before === after ? "the password" : `the partners to ${after}`;
}

/** Changes `user`, or adds one. */
export function UserDialog(props: { user?: User }) {
  /** As the edit began, or as somebody else has changed it since. */
  const [user, setUser] = useState(props.user);
  const [name, setName] = useState(user?.name ?? "");
  const [chosenRole, setRole] = useState<string>();
  const [chosenPartners, setPartners] = useState<Limit>();
  const [password, setPassword] = useState("");
  const task = useTask();
  const role = chosenRole ?? user?.role ?? "operator";
  const kept = chosenPartners === undefined ? (user?.partners ?? null) : chosenPartners;
  const partners = canBeLimited(role) ? kept : null;

  async function change({ revision }: User) {
    const isKept = chosenPartners === undefined && canBeLimited(role);
    const body = { role: chosenRole, password: password || null, ...(!isKept && { partners }) };
    try {
      await call("PATCH", path`/users/${name}`, { body, headers: { "If-Match": revision } });
    } catch (error) {
      if (!asApiError(error).isOutdated) throw error;
      const latest = (await call<List<User>>("GET", "/users")).items.find((it) => it.name === name);
      setUser(latest ?? user);
      const theirs = whatChanged(user, latest);
      throw new Error(
        `Someone else has changed ${theirs}, so nothing is saved yet. Check it, and save again.`,
        { cause: error },
      );
    }
  }
  async function submit() {
    if (user) await change(user);
    else await call("POST", "/users", { body: { name, role, password, partners } });
    closeDialog();
    toast(`${name} is saved.`);
  }
  const help = user
    ? "Leave it empty to keep theirs. A new one logs them out."
    : "At least 10 characters. They can change it.";
  return (
    <Dialog
      title={user ? `Change ${name}` : "Add a user"}
      submit="Save"
      task={task}
      fields={["name", "password", "partners"]}
      onSubmit={submit}
    >
      {!user && (
        <TextInput
          label="Name"
          required
          value={name}
          onChange={setName}
          error={problemAt(task.error, "name")}
        />
      )}
      <Select label="Role" options={ROLES} show={words} value={role} onChange={setRole} />
      {canBeLimited(role) && (
        <PartnerPicker value={partners} onChange={setPartners} error={task.error} />
      )}
      <TextInput
        label="Password"
        type="password"
        autoComplete="new-password"
        help={help}
        required={!user}
        value={password}
        onChange={setPassword}
        error={problemAt(task.error, "password")}
      />
    </Dialog>
  );
}
