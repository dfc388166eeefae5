import { useState } from "preact/hooks";
import { call } from "../../api/client";
import { ROLES } from "../../api/session";
import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { useTask } from "../../api/useTask";
import { Action } from "../../components/Action";
import { Dialog, openDialog } from "../../components/Dialog";
import { Loaded } from "../../components/Loaded";
import { Card } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Field, problemAt } from "../../forms/Field";
import { Select, TextInput } from "../../forms/inputs";
import { day, words } from "../../format";
import { path } from "../../router";

interface Token {
  name: string;
  role: string;
  created_at: string;
  created_by: string;
}

function revocation({ name }: Token) {
  const revoke = () => call("DELETE", path`/tokens/${name}`).then(() => `${name} is revoked.`);
  return (
    <Action
      label="Revoke"
      role="admin"
      class="danger"
      warning={`Programs that use ${name} are refused from now on.`}
      run={revoke}
    />
  );
}

const COLUMNS: Column<Token>[] = [
  { title: "Name", cell: ({ name }) => name },
  { title: "Role", cell: ({ role }) => words(role) },
  {
    title: "Made",
    class: "muted",
    cell: ({ created_at, created_by }) => `${day(created_at)} by ${created_by}`,
  },
  { title: "Actions", class: "actions", cell: revocation },
];

export function Tokens() {
  const tokens = useResource<List<Token>>("/tokens");
  return (
    <Card
      title="API tokens"
      actions={<button onClick={() => openDialog(<TokenDialog />)}>Make a token</button>}
    >
      <Loaded resource={tokens}>
        {({ items }) => (
          <Table
            label="API tokens"
            rows={items}
            keyOf={({ name }) => name}
            columns={COLUMNS}
            empty="No tokens yet. Make one for each program that uses the API."
          />
        )}
      </Loaded>
    </Card>
  );
}

function TokenDialog() {
  const [name, setName] = useState("");
  const [role, setRole] = useState("operator");
  const task = useTask();
  async function submit() {
    const { token } = await call<{ token: string }>("POST", "/tokens", { body: { name, role } });
    openDialog(<Secret token={token} />);
  }
  return (
    <Dialog title="Make a token" submit="Make" task={task} fields={["name"]} onSubmit={submit}>
      <TextInput
        label="Name"
        required
        help="The history shows it as token:NAME."
        value={name}
        onChange={setName}
        error={problemAt(task.error, "name")}
      />
      <Select
        label="Role"
        options={["metrics", ...ROLES]}
        show={words}
        help="Posting messages takes an operator. Metrics is for Prometheus, and reads nothing else."
        value={role}
        onChange={setRole}
      />
    </Dialog>
  );
}

const Secret = ({ token }: { token: string }) => (
  <Dialog title="Copy the token now">
    <Field label="Token" help="It is not shown again. Send it as Authorization: Bearer TOKEN.">
      {(ties) => (
        <input
          {...ties}
          class="mono"
          readOnly
          value={token}
          onFocus={(event) => event.currentTarget.select()}
        />
      )}
    </Field>
  </Dialog>
);
