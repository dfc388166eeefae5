import { call } from "../../api/client";
import type { Alert, List } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { Badge } from "../../components/Badge";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { Segments } from "../../components/Segments";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Ago, Nothing } from "../../components/Time";
import { path, useQuery, withQuery } from "../../router";

function standing({ id, acknowledged_by, closed_at }: Alert) {
  if (closed_at)
    return (
      <span class="muted">
        Closed <Ago at={closed_at} />
      </span>
    );
  if (acknowledged_by) return <span class="muted">Seen by {acknowledged_by}</span>;
  const acknowledge = () =>
    call("POST", path`/alerts/${id}/acknowledge`).then(
      () => "Acknowledged. It closes when its cause is gone.",
    );
  return <Action label="Acknowledge" run={acknowledge} />;
}

const COLUMNS: Column<Alert>[] = [
  { title: "Alert", class: "tight", cell: ({ kind }) => <Badge name={kind} /> },
  {
    title: "Message",
    class: "tight",
    cell: ({ message_id }) => (message_id ? <MessageLink id={message_id} /> : <Nothing />),
  },
  {
    title: "Cause",
    class: "prose",
    cell: ({ text }) => (
      <p class="few-lines" title={text}>
        {text}
      </p>
    ),
  },
  { title: "Raised", class: "tight muted", cell: ({ raised_at }) => <Ago at={raised_at} /> },
  { title: "Standing", class: "actions", cell: standing },
];

export function Alerts() {
  const [{ state = "open", cursor }, change] = useQuery();
  const alerts = useResource<List<Alert>>(withQuery("/alerts", { state, cursor }));
  const empty =
    state === "open" ? (
      <>
        No alert is open. To be told of new ones by e-mail, see{" "}
        <a href="/system/settings">Settings</a>.
      </>
    ) : (
      "There are none."
    );
  return (
    <Page
      title="Alerts"
      lead="An alert is open for as long as its cause lasts."
      actions={
        <Segments
          label="Which alerts"
          options={["open", "closed", "all"]}
          value={state}
          onChange={(state) => change({ state })}
        />
      }
    >
      <Card>
        <Loaded resource={alerts}>
          {({ items }) => (
            <SteadyTable
              label="Alerts"
              rows={items}
              keyOf={({ id }) => id}
              columns={COLUMNS}
              empty={empty}
            />
          )}
        </Loaded>
        <Pager next={alerts.data?.next_cursor} />
      </Card>
    </Page>
  );
}
