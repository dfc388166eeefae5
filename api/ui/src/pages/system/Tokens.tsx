import { useState } from "preact/hooks";
import { call } from "../../api/client";
import { ROLES } from "../../api/session";
import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { useTask } from "../../api/useTask";
import { now } from "../../clock";
import { Action } from "../../components/Action";
import { Dialog, openDialog } from "../../components/Dialog";
import { Loaded } from "../../components/Loaded";
import { Card } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Ago } from "../../components/Time";
import { Field, problemAt } from "../../forms/Field";
import { Select, TextInput } from "../../forms/inputs";
import { day, words } from "../../format";
import { path } from "../../router";
import { canBeLimited, type Limit, MailboxPicker, PartnerPicker } from "./ScopePickers";

interface Token {
  name: string;
  role: string;
  created_at: string;
  created_by: string;
  partners: Limit;
  mailboxes: Limit;
  expires_at: string | null;
  last_used_at: string | null;
  last_used_from: string | null;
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

const DAY_MS = 86_400_000;
/** As for the hub's alert. */
const SOON_DAYS = 14;
const LIFETIMES_IN_DAYS = ["7", "30", "90", "365"];

function limits({ partners, mailboxes }: Token): string {
  const boxes = mailboxes?.map((name) => `mailbox ${name}`);
  return [...(partners ?? []), ...(boxes ?? [])].join(", ") || "No limit";
}

function expiry({ expires_at }: Token) {
  if (!expires_at) return <span class="muted">Never</span>;
  const left = Date.parse(expires_at) - now();
  return (
    <span class={left < SOON_DAYS * DAY_MS ? "bad-text" : undefined}>
      {left <= 0 && "Expired "}
      <Ago at={expires_at} />
    </span>
  );
}

function lastUse({ last_used_at, last_used_from }: Token) {
  if (!last_used_at) return "Never";
  return (
    <>
      <Ago at={last_used_at} /> {last_used_from && `from ${last_used_from}`}
    </>
  );
}

const COLUMNS: Column<Token>[] = [
  { title: "Name", cell: ({ name }) => name },
  { title: "Role", cell: ({ role }) => words(role) },
  { title: "Limited to", class: "wrap", cell: limits },
  { title: "Expires", cell: expiry },
  { title: "Last used", class: "muted", cell: lastUse },
  {
    title: "Made",
    class: "muted optional",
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
  const [partners, setPartners] = useState<Limit>(null);
  const [mailboxes, setMailboxes] = useState<Limit>(null);
  const [days, setDays] = useState("");
  const task = useTask();
  async function submit() {
    const expires_at = days ? new Date(now() + Number(days) * DAY_MS) : null;
    const body = { name, role, expires_at, ...(canBeLimited(role) && { partners, mailboxes }) };
    const { token } = await call<{ token: string }>("POST", "/tokens", { body });
    openDialog(<Secret token={token} />);
  }
  return (
    <Dialog
      title="Make a token"
      submit="Make"
      task={task}
      fields={["name", "partners", "mailboxes"]}
      onSubmit={submit}
    >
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
      {canBeLimited(role) && (
        <>
          <PartnerPicker value={partners} onChange={setPartners} error={task.error} />
          <MailboxPicker value={mailboxes} onChange={setMailboxes} error={task.error} />
        </>
      )}
      <Select
        label="Expires"
        placeholder="Never"
        options={LIFETIMES_IN_DAYS}
        show={(count) => `In ${count} days`}
        help={`An alert opens ${SOON_DAYS} days before.`}
        value={days}
        onChange={setDays}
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
