import type { List, Service } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Badge } from "../../components/Badge";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { Card, Page } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Nothing } from "../../components/Time";
import { words } from "../../format";
import { path } from "../../router";
import { AboutHub } from "./AboutHub";
import { HeldFiles } from "./HeldFiles";
import { Holds } from "./Holds";
import { ServiceButtons } from "./ServiceButtons";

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
  { title: "Role", class: "muted", cell: ({ role }) => words(role) },
  { title: "Type", class: "muted nowrap optional", cell: ({ type }) => type },
  {
    title: "Trouble",
    class: "wrap",
    cell: ({ trouble }) =>
      trouble ? (
        <span class="bad-text">
          <HubText text={trouble} />
        </span>
      ) : (
        <Nothing />
      ),
  },
  { title: "Actions", class: "actions", cell: (service) => <ServiceButtons service={service} /> },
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
      <AboutHub />
    </Page>
  );
}
