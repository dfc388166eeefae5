import { call } from "../../api/client";
import { isFromProvider } from "../../api/session";
import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { openDialog } from "../../components/Dialog";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Ago } from "../../components/Time";
import { day, words } from "../../format";
import { path } from "../../router";
import { limitText } from "./ScopePickers";
import { Tokens } from "./Tokens";
import { type User, UserDialog } from "./UserDialog";

function actions(user: User) {
  const remove = () =>
    call("DELETE", path`/users/${user.name}`, { headers: { "If-Match": user.revision } }).then(
      () => `${user.name} is removed.`,
    );
  if (isFromProvider(user))
    return (
      <Action
        label="End sessions"
        role="admin"
        warning={`${user.name} is logged out at once, and can log in again unless the provider refuses that.`}
        run={() =>
          call("DELETE", path`/users/${user.name}`).then(() => `${user.name} is logged out.`)
        }
      />
    );
  return (
    <>
      <button onClick={() => openDialog(<UserDialog user={user} />)}>Change</button>
      <Action
        label="Remove"
        role="admin"
        class="danger"
        warning={`${user.name} is logged out at once. Tokens that they made stay.`}
        run={remove}
      />
    </>
  );
}

const COLUMNS: Column<User>[] = [
  { title: "Name", cell: ({ name }) => name },
  { title: "Role", cell: ({ role }) => words(role) },
  { title: "Partners", class: "wrap", cell: ({ partners }) => limitText(partners) },
  { title: "Added", class: "muted nowrap optional", cell: ({ created_at }) => day(created_at) },
  { title: "Last login", class: "muted", cell: ({ last_login_at }) => <Ago at={last_login_at} /> },
  { title: "Actions", class: "actions", cell: actions },
];

export function Users() {
  const users = useResource<List<User>>("/users");
  return (
    <Page
      title="Users"
      lead="A viewer reads. An operator also acts on messages and services. An admin also configures, and manages users."
    >
      <Card
        title="People"
        actions={<button onClick={() => openDialog(<UserDialog />)}>Add a user</button>}
      >
        <Loaded resource={users}>
          {({ items }) => (
            <Table
              label="Users"
              rows={items}
              keyOf={({ name }) => name}
              columns={COLUMNS}
              empty="No users yet. Add the first."
            />
          )}
        </Loaded>
      </Card>
      <Tokens />
    </Page>
  );
}
