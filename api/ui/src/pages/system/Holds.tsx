import { call } from "../../api/client";
import type { List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { ReadFailure } from "../../components/Loaded";
import { Card } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { words } from "../../format";
import { path } from "../../router";

interface Hold {
  id: string;
  kind: string;
  name: string | null;
  effect: string;
}

const PRECONDITION = "Go on only if the hub that was backed up no longer runs.";

const release = (id: string) => () =>
  call("POST", path`/holds/${id}/release`).then(() => "Released.");

const COLUMNS: Column<Hold>[] = [
  { title: "Held", class: "wrap", cell: ({ kind, name }) => `${words(kind)} ${name ?? ""}` },
  { title: "Once released, the hub", class: "prose", cell: ({ effect }) => effect },
  {
    title: "Actions",
    class: "actions",
    cell: ({ id, effect }) => (
      <Action
        label="Release"
        run={release(id)}
        warning={`The hub then ${effect}. ${PRECONDITION}`}
      />
    ),
  },
];

/** Shows nothing unless a restore holds something. */
export function Holds() {
  const { data, error } = useResource<List<Hold>>("/holds");
  const items = data?.items ?? [];
  if (items.length === 0) return <ReadFailure error={error} />;
  const warning = `Targets deliver, pollers take files, and receipts and notices go out. ${PRECONDITION}`;
  return (
    <Card
      title="Held since the restore"
      actions={<Action label="Release all" run={release("all")} warning={warning} />}
    >
      <Table label="Holds" rows={items} keyOf={({ id }) => id} columns={COLUMNS} empty="" />
    </Card>
  );
}
