import type { AlertGroups as Groups, List, Queue } from "../../api/types";
import { useResource } from "../../api/useResource";
import { Badge } from "../../components/Badge";
import { HubText } from "../../components/HubText";
import { Loaded, ReadFailure } from "../../components/Loaded";
import { Card, Empty } from "../../components/Page";
import { Ago } from "../../components/Time";
import { count, counted } from "../../format";
import { withQuery } from "../../router";
import { AlertGroups, Fault } from "../work/AlertGroups";
import { nameOf, snapshotOf } from "../work/Queues";
import { RemedyButton } from "../work/RemedyButton";
import type { Health } from "./PartnerHealth";

const GROUPS_SHOWN_MAX = 12;

function BlockedQueue({ queue }: { queue: Queue }) {
  const head = (
    <>
      <Badge name="queue_blocked" />
      <b class="wrap">{nameOf(queue)}</b>
      <a href={snapshotOf(queue, "depth")}>{count(queue.depth)} waiting</a>
    </>
  );
  const button = (
    <a class="button" href={snapshotOf(queue, "failed")}>
      See what blocks it
    </a>
  );
  return (
    <Fault head={head} buttons={button}>
      <p>
        It waits for <HubText text={queue.waiting_for ?? "a failed delivery"} />
      </p>
    </Fault>
  );
}

function SilentPartner({ partner: { name, last_inbound } }: { partner: Health }) {
  const head = (
    <>
      <Badge name="silent" />
      <a href={withQuery("/messages", { from: name })}>
        <b>{name}</b>
      </a>
    </>
  );
  return (
    <Fault head={head} buttons={<RemedyButton remedy={{ action: "edit_partner", name }} />}>
      <p>
        Their last message came <Ago at={last_inbound?.at} />, and they usually send during these
        hours. Ask them whether they can reach us.
      </p>
    </Fault>
  );
}

/** The morning's list: open alerts by cause, blocked queues, and partners that have gone quiet. */
export function NeedsAPerson() {
  const groups = useResource<Groups>(`/alerts/groups?limit=${GROUPS_SHOWN_MAX}`);
  const queues = useResource<List<Queue>>("/queues");
  const silent = useResource<List<Health>>("/partner-health?silent=true", { isSlow: true });
  const blocked = queues.data?.items.filter(
    ({ queue, failed, depth }) => queue === "sequential" && failed > 0 && depth > 0,
  );
  const others = [
    ...(blocked ?? []).map((queue) => <BlockedQueue key={nameOf(queue)} queue={queue} />),
    ...(silent.data?.items ?? []).map((it) => <SilentPartner key={it.name} partner={it} />),
  ];
  const error = queues.error ?? silent.error;
  return (
    <Card title="Needs a person" actions={<a href="/alerts">All alerts</a>}>
      <Loaded resource={groups}>
        {({ items, groups: total }) => (
          <>
            {items.length + others.length > 0 ? (
              <AlertGroups groups={items}>{others}</AlertGroups>
            ) : (
              !error && (
                <Empty>{queues.data && silent.data ? "Nothing needs a person." : "Loading…"}</Empty>
              )
            )}
            <ReadFailure error={error} />
            {total > items.length && (
              <footer>
                <a href={`/alerts?cursor=${GROUPS_SHOWN_MAX}`}>
                  {counted(total - items.length, "more cause")}
                </a>
              </footer>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
