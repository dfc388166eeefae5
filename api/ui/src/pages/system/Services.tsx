import { call } from "../../api/client";
import type { List, Service } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { Badge } from "../../components/Badge";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Nothing } from "../../components/Time";
import { words } from "../../format";
import { path } from "../../router";
import { HeldFiles } from "./HeldFiles";
import { Holds } from "./Holds";

function actions({ name, role, state, held, missing_mount }: Service) {
  const run = (verb: string, done: string) => async () => {
    const service = await call<Service>("POST", path`/services/${name}/${verb}`);
    if (service.state === "failed") throw new Error(service.trouble ?? "It cannot start.");
    return `${name} is ${done}.`;
  };
  const forgetMount = async () => {
    await call("POST", path`/services/${name}/forget-mount`);
    return `${name} no longer waits for its share.`;
  };
  const effect =
    role === "source"
      ? "takes in no messages"
      : "delivers nothing, and its deliveries wait and in time stall";
  return (
    <>
      {state !== "running" && !held && <Action label="Start" run={run("start", "started")} />}
      {missing_mount && (
        <Action
          label="Forget the share"
          run={forgetMount}
          warning={`Only if ${missing_mount} is gone for good: ${name} will use the local directory in its place.`}
        />
      )}
      {state !== "stopped" && (
        <Action
          label="Stop"
          run={run("stop", "stopped")}
          warning={`Until someone starts it, even after a restart, ${name} ${effect}.`}
        />
      )}
    </>
  );
}

const COLUMNS: Column<Service>[] = [
  {
    title: "Name",
    cell: ({ role, name }) => (
      <a class="clip" href={path`/${role}s/${name}`}>
        {name}
      </a>
    ),
  },
  { title: "State", cell: ({ state, held }) => <Badge name={held ? "held" : state} /> },
  { title: "Role", class: "muted optional", cell: ({ role }) => words(role) },
  { title: "Type", class: "muted nowrap optional", cell: ({ type }) => type },
  {
    title: "Trouble",
    class: "wrap",
    cell: ({ trouble }) => (trouble ? <span class="bad-text">{trouble}</span> : <Nothing />),
  },
  { title: "Actions", class: "actions", cell: actions },
];

export function Services() {
  const services = useResource<List<Service>>("/services");
  const empty = (
    <>
      None yet. Add a <a href="/sources">source</a> and a <a href="/targets">target</a>.
    </>
  );
  return (
    <Page title="Services" lead="The sources and targets. A start or a stop lasts across restarts.">
      <Holds />
      <Card>
        <Loaded resource={services}>
          {({ items }) => (
            <Table
              label="Services"
              rows={items}
              keyOf={({ role, name }) => `${role}/${name}`}
              columns={COLUMNS}
              empty={empty}
            />
          )}
        </Loaded>
      </Card>
      <HeldFiles />
    </Page>
  );
}
