import { call } from "../../api/client";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { Badge } from "../../components/Badge";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { Card, Empty, Page } from "../../components/Page";
import { type Column, Table } from "../../components/Table";
import { Nothing, Time } from "../../components/Time";
import { path } from "../../router";

interface ClusterNode {
  name: string;
  alive: boolean;
  leases: string[];
  state: string;
  version: string;
  started_at: string;
  last_seen_at: string;
}

interface ClusterStatus {
  nodes: ClusterNode[];
  /** The one that answers. Null on an embedded hub. */
  node: string | null;
  synchronous_standby: boolean;
  database_trouble: string | null;
  blob_trouble: string | null;
}

/** A hub can have a queue for each of thousands of partners. */
const LEASES_SHOWN_MAX = 8;

function Leases({ leases }: { leases: string[] }) {
  if (leases.length === 0) return <Nothing />;
  const rest = leases.slice(LEASES_SHOWN_MAX);
  return (
    <>
      {leases.slice(0, LEASES_SHOWN_MAX).join(", ")}
      {rest.length > 0 && (
        <details>
          <summary>{rest.length} more</summary>
          {rest.join(", ")}
        </details>
      )}
    </>
  );
}

function ForgetButton({ name }: { name: string }) {
  return (
    <Action
      label="Forget"
      run={() => call("DELETE", path`/cluster/nodes/${name}`).then(() => `${name} is forgotten.`)}
      warning={`This takes ${name} off the list and closes its alert. If it starts again, it joins again.`}
    />
  );
}

const columns = (answering: string | null): Column<ClusterNode>[] => [
  {
    title: "Node",
    class: "wrap",
    cell: ({ name }) => (
      <>
        {name} {name === answering && <span class="muted nowrap">(this one)</span>}
      </>
    ),
  },
  { title: "State", cell: ({ state }) => <Badge name={state} /> },
  { title: "Leases", class: "wrap", cell: ({ leases }) => <Leases leases={leases} /> },
  { title: "Release", class: "muted optional", cell: ({ version }) => version },
  { title: "Started", class: "optional", cell: ({ started_at }) => <Time at={started_at} /> },
  { title: "Last seen", cell: ({ last_seen_at }) => <Time at={last_seen_at} /> },
  {
    title: "Actions",
    class: "actions",
    cell: ({ name, alive }) => !alive && <ForgetButton name={name} />,
  },
];

function Trouble({ text, effect }: { text: string | null; effect: string }) {
  return text ? (
    <p class="notice bad" role="alert">
      {effect} <HubText text={text} isSentence />
    </p>
  ) : null;
}

function Standby({ isPresent }: { isPresent: boolean }) {
  return isPresent ? (
    <p class="notice good">
      Commits wait for a synchronous standby of the database, so a fail-over to it loses nothing
      that was acknowledged.
    </p>
  ) : (
    <p class="notice warn">
      The database has no synchronous standby. Losing a node loses nothing, but losing the
      database's server can lose messages that partners have a receipt for. Add a standby, and name
      it in PostgreSQL's <code>synchronous_standby_names</code>.
    </p>
  );
}

function Nodes({ status }: { status: ClusterStatus }) {
  const { nodes, node, database_trouble, blob_trouble } = status;
  return (
    <>
      <Trouble
        text={database_trouble}
        effect={`Node ${node} takes no messages, and shows the nodes as it last read them.`}
      />
      <Trouble text={blob_trouble} effect={`Node ${node} takes no large messages.`} />
      {!database_trouble && <Standby isPresent={status.synchronous_standby} />}
      <Card>
        <Table
          label="Nodes"
          rows={nodes}
          keyOf={({ name }) => name}
          columns={columns(node)}
          empty=""
        />
      </Card>
      <p class="muted">
        A lease is work that one node at a time does. It moves to another when its node stops or is
        lost.
      </p>
    </>
  );
}

const Embedded = () => (
  <Card>
    <Empty>
      This hub is not part of a cluster: it keeps its messages in its own data directory. To survive
      the loss of a machine, run several nodes on PostgreSQL and S3 with{" "}
      <code>consign serve --cluster</code>, after moving this hub in with{" "}
      <code>consign cluster import</code>.
    </Empty>
  </Card>
);

export function Cluster() {
  const cluster = useResource<ClusterStatus>("/cluster");
  return (
    <Page title="Cluster" lead="Equal nodes that share one database, and all take, send and serve.">
      <Loaded resource={cluster}>
        {(status) => (status.node === null ? <Embedded /> : <Nodes status={status} />)}
      </Loaded>
    </Page>
  );
}
