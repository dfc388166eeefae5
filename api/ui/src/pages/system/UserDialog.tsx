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

export interface User {
  name: string;
  role: string;
  revision: string;
  created_at: string;
  last_login_at: string | null;
}

/** Changes `user`, or adds one. */
export function UserDialog(props: { user?: User }) {
  /** As the edit began, or as somebody else has changed it since. */
  const [user, setUser] = useState(props.user);
  const [name, setName] = useState(user?.name ?? "");
  const [chosenRole, setRole] = useState<string>();
  const [password, setPassword] = useState("");
  const task = useTask();
  const role = chosenRole ?? user?.role ?? "operator";

  async function change({ revision }: User) {
    const body = { role: chosenRole, password: password || null };
    try {
      await call("PATCH", path`/users/${name}`, { body, headers: { "If-Match": revision } });
    } catch (error) {
      if (!asApiError(error).isOutdated) throw error;
      const latest = (await call<List<User>>("GET", "/users")).items.find((it) => it.name === name);
      setUser(latest ?? user);
      const theirs = latest?.role === user?.role ? "the password" : `the role to ${latest?.role}`;
      throw new Error(
        `Someone else has changed ${theirs}, so nothing is saved yet. Check it, and save again.`,
        { cause: error },
      );
    }
  }
  async function submit() {
    if (user) await change(user);
    else await call("POST", "/users", { body: { name, role, password } });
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
      fields={["name", "password"]}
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
