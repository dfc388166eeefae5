import { call } from "../../api/client";
import type { Alert, AlertGroups as Groups, List } from "../../api/types";
import { useNames } from "../../api/useNames";
import { useResource } from "../../api/useResource";
import { Action } from "../../components/Action";
import { Badge } from "../../components/Badge";
import { Chips } from "../../components/Chips";
import { HubText } from "../../components/HubText";
import { Loaded } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { Card, Empty, Page } from "../../components/Page";
import { Pager } from "../../components/Pager";
import { Segments } from "../../components/Segments";
import { SteadyTable } from "../../components/SteadyTable";
import type { Column } from "../../components/Table";
import { Ago, Nothing } from "../../components/Time";
import { Select } from "../../forms/inputs";
import { count, counted, words, yesOrNo } from "../../format";
import { path, type Query, useQuery, withQuery } from "../../router";
import { Acknowledge, AlertGroups } from "./AlertGroups";

const KINDS = [
  "ack_overdue",
  "ack_rejected",
  "certificate_expiring",
  "config_refused",
  "delivery_stalled",
  "disk_low",
  "file_held",
  "message_failed",
  "message_not_routed",
  "node_lost",
  "notice_failed",
  "partner_down",
  "partner_refused",
  "receipt_undelivered",
  "restore_held",
  "retention_blocked",
  "source_failed",
  "target_failed",
  "token_expiring",
];
const VIEWS = ["by_cause", "open", "closed", "all"];

function standing({ id, acknowledged_by, closed_at }: Alert) {
  if (closed_at)
    return (
      <span class="muted">
        Closed <Ago at={closed_at} />
        {acknowledged_by && `; seen by ${acknowledged_by}`}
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
    isLasting: true,
    cell: ({ message_id, file_name }) =>
      message_id ? <MessageLink id={message_id} name={file_name} /> : <Nothing />,
  },
  { title: "Target", isLasting: true, cell: ({ target }) => target ?? <Nothing /> },
  { title: "Partner", isLasting: true, cell: ({ partner }) => partner ?? <Nothing /> },
  {
    title: "Cause",
    class: "prose",
    cell: ({ text }) => (
      <p class="few-lines" title={text}>
        <HubText text={text} />
      </p>
    ),
  },
  { title: "Raised", class: "tight muted", cell: ({ raised_at }) => <Ago at={raised_at} /> },
  { title: "Standing", class: "actions", cell: standing },
];

function AlertFilters() {
  const [query, change] = useQuery();
  const choice = (key: string) => ({
    value: query[key] ?? "",
    placeholder: "Any",
    onChange: (value: string) => change({ [key]: value }),
  });
  const chip = { label: "Cause", value: "one group", onRemove: () => change({ cause: null }) };
  return (
    <>
      <div class="filters">
        <Select label="Kind" options={KINDS} show={words} {...choice("kind")} />
        <Select label="Target" {...useNames("targets")} {...choice("target")} />
        <Select label="Partner" {...useNames("partners")} {...choice("partner")} />
        <Select
          label="Seen"
          options={["true", "false"]}
          show={yesOrNo}
          {...choice("acknowledged")}
        />
      </div>
      <Chips chips={query.cause ? [chip] : []} />
    </>
  );
}

function AlertList({ query, empty }: { query: Query; empty: string }) {
  const alerts = useResource<List<Alert>>(withQuery("/alerts", query));
  return (
    <>
      <Loaded resource={alerts}>
        {({ items }) => (
          <SteadyTable
            key={withQuery("", query)}
            label="Alerts"
            rows={items}
            keyOf={({ id }) => id}
            columns={COLUMNS}
            empty={empty}
          />
        )}
      </Loaded>
      <Pager next={alerts.data?.next_cursor} />
    </>
  );
}

export function Alerts() {
  const [{ state, cursor, kind, cause, target, partner, acknowledged }, change] = useQuery();
  const filter = { kind, cause, target, partner, acknowledged };
  const view = state ?? (cause ? "open" : "by_cause");
  const isGrouped = view === "by_cause";
  const address = withQuery("/alerts/groups", {
    ...filter,
    ...(isGrouped ? { cursor } : { limit: 1 }),
  });
  const groups = useResource<Groups>(view === "closed" ? undefined : address);
  const empty = Object.values(filter).some(Boolean) ? "No alert matches." : "There are none.";
  const unseen = groups.data?.unacknowledged;
  return (
    <Page
      title="Alerts"
      lead="An alert is open for as long as its cause lasts. To be told of new ones by e-mail, see Settings."
      actions={
        <Segments
          label="Which alerts"
          options={VIEWS}
          value={view}
          onChange={(state) => change({ state })}
        />
      }
    >
      <AlertFilters />
      <Card
        title={
          isGrouped ? counted(groups.data?.groups ?? 0, "open cause") : `${words(view)} alerts`
        }
        actions={
          !!unseen && (
            <Acknowledge
              label={`Acknowledge all ${count(unseen)}`}
              filter={{ ...filter, all: true }}
              until={groups.data?.newest_at ?? null}
            />
          )
        }
      >
        {isGrouped ? (
          <>
            <Loaded resource={groups}>
              {({ items }) =>
                items.length > 0 ? (
                  <AlertGroups key={address} groups={items} filter={filter} />
                ) : (
                  <Empty>{empty}</Empty>
                )
              }
            </Loaded>
            <Pager next={groups.data?.next_cursor} />
          </>
        ) : (
          <AlertList query={{ ...filter, state: view, cursor }} empty={empty} />
        )}
      </Card>
    </Page>
  );
}
