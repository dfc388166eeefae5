import type { ComponentChildren } from "preact";
import { call } from "../../api/client";
import type { AlertGroup } from "../../api/types";
import { Action } from "../../components/Action";
import { Badge } from "../../components/Badge";
import { HubText } from "../../components/HubText";
import { Ago } from "../../components/Time";
import { useSteadyUntilAction } from "../../components/useSteady";
import { count, counted } from "../../format";
import { type Query, withQuery } from "../../router";
import { RemedyButton } from "./RemedyButton";

/** Only up to the newest that the person was shown. */
export function Acknowledge(props: { label: string; filter: Query; until: string | null }) {
  async function run() {
    const address = withQuery("/alerts/acknowledge", {
      ...props.filter,
      raised_until: props.until,
    });
    const answer = await call<{ count: number }>("POST", address);
    return `Acknowledged ${counted(answer.count, "alert")}. Each closes when its cause is gone.`;
  }
  return <Action label={props.label} run={run} />;
}

/** One thing that needs a person, with its buttons beside it. */
export function Fault(props: {
  head: ComponentChildren;
  buttons: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <li class="fault">
      <div>
        <div class="row">{props.head}</div>
        {props.children}
      </div>
      <div class="row">{props.buttons}</div>
    </li>
  );
}

function Group({ group, filter }: { group: AlertGroup; filter: Query }) {
  const { cause, kind, target, partners, more_partners, unacknowledged } = group;
  const own = { ...filter, cause };
  // The list of messages has no filter for what narrows a group.
  const isWhole = !!group.message_id && !filter.partner && !filter.acknowledged;
  const members = isWhole ? withQuery("/messages", { cause }) : withQuery("/alerts", own);
  const head = (
    <>
      <Badge name={kind} />
      {(group.message_id || group.count > 1) && (
        <a href={members}>
          <b>{counted(group.count, isWhole ? "message" : "alert")}</b>
        </a>
      )}
      {target && <span class="wrap">at {target}</span>}
      <span class="muted">
        first <Ago at={group.oldest_at} />
        {unacknowledged === 0 && ", seen"}
      </span>
    </>
  );
  const buttons = (
    <>
      {group.remedies.map((remedy) => (
        <RemedyButton key={remedy.action} remedy={remedy} group={group} />
      ))}
      {unacknowledged > 0 && (
        <Acknowledge label="Acknowledge" filter={own} until={group.newest_at} />
      )}
    </>
  );
  return (
    <Fault head={head} buttons={buttons}>
      <p class="few-lines" title={group.text}>
        <HubText text={group.text} />
      </p>
      {group.message_id && (
        <div class="row muted">
          {partners.map(({ name, count: alerts }) => (
            <a key={name} href={withQuery("/alerts", { ...own, partner: name })}>
              {name}: {count(alerts)}
            </a>
          ))}
          {more_partners > 0 && `and ${counted(more_partners, "more partner")}`}
        </div>
      )}
    </Fault>
  );
}

interface Props {
  groups: AlertGroup[];
  /** The one that the groups were counted under. */
  filter?: Query;
  /** Further items of the list. */
  children?: ComponentChildren;
}

export function AlertGroups({ groups, filter = {}, children }: Props) {
  const { rows, isGone, watch } = useSteadyUntilAction(groups, ({ cause }) => cause);
  const isNew = (group: AlertGroup) => !rows.some(({ cause }) => cause === group.cause);
  return (
    <ul class="items" {...watch}>
      {/* While the list is held, what is new goes to its end, and what is over keeps its room. */}
      {[...rows, ...groups.filter(isNew)].map((group) =>
        isGone(group) ? (
          <Fault key={group.cause} head={<span class="badge plain">Closed</span>} buttons={null}>
            <p class="few-lines muted">{group.text}</p>
            {group.message_id && <p class="muted">Its cause is gone.</p>}
          </Fault>
        ) : (
          <Group key={group.cause} group={group} filter={filter} />
        ),
      )}
      {children}
    </ul>
  );
}
