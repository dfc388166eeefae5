import { useState } from "preact/hooks";
import { call } from "../../api/client";
import { ROLES, type Session, session } from "../../api/session";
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
  created_at: string;
  last_login_at: string | null;
}

/** Changes `user`, or adds one. */
export function UserDialog({ user }: { user?: User }) {
  const [name, setName] = useState(user?.name ?? "");
  const [role, setRole] = useState(user?.role ?? "operator");
  const [password, setPassword] = useState("");
  const task = useTask();
  async function submit() {
    if (user)
      await call("PATCH", path`/users/${name}`, { body: { role, password: password || null } });
    else await call("POST", "/users", { body: { name, role, password } });
    closeDialog();
    toast(`${name} is saved.`);
    // It may have been oneself.
    session.set((await call<Session>("GET", "/session")).user);
  }
  const help = user
    ? "Leave it empty to keep theirs. A new one logs them out."
    : "At least 10 characters. They can change it.";
  return (
    <Dialog
      title={user ? `Change ${name}` : "Add a user"}
      submit="Save"
      task={task}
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
