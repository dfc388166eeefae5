import { useMay } from "../../api/session";
import type { Delivery, MessageDetail } from "../../api/types";
import { Badge } from "../../components/Badge";
import { openDialog } from "../../components/Dialog";
import { Facts } from "../../components/Facts";
import { Card } from "../../components/Page";
import { Ago, Time } from "../../components/Time";
import { counted, words } from "../../format";
import { path } from "../../router";
import { ActionDialog, type Verb } from "../messages/ActionDialog";
import { NextAttemptDialog } from "./NextAttemptDialog";

/** Still on its way, or failed and in need of a person. */
export const isOpen = ({ state, resolution }: Delivery) => state !== "delivered" && !resolution;

export function Deliveries({ message }: { message: MessageDetail }) {
  const all = [
    ...message.deliveries,
    ...(message.receipt_delivery ? [message.receipt_delivery] : []),
  ];
  if (all.length === 0) return null;
  return (
    <Card title="Deliveries">
      <ul class="items">
        {all.map((delivery) => (
          <Item key={delivery.id} delivery={delivery} />
        ))}
      </ul>
    </Card>
  );
}

const when = (at: string | null) =>
  at && (
    <>
      <Time at={at} /> (<Ago at={at} />)
    </>
  );

function Item({ delivery }: { delivery: Delivery }) {
  const { target, partner, last_error, hold } = delivery;
  const mayAct = useMay("operator");
  return (
    <li>
      <div class="row">
        <Badge name={delivery.state} />
        {delivery.resolution && <Badge name={delivery.resolution} />}
        <b>
          {target ? <a href={path`/queues/${target}`}>{target}</a> : "Our receipt"}
          {partner && ` → ${partner}`}
        </b>
        <span class="muted nowrap spread">{counted(delivery.attempts, "attempt")}</span>
        {mayAct && <Actions delivery={delivery} />}
      </div>
      <Facts
        facts={[
          [
            "Last error",
            last_error && (
              <span class={delivery.state === "delivered" ? "muted" : "bad-text"}>
                {last_error}
              </span>
            ),
          ],
          ["Next attempt", when(delivery.next_attempt_at)],
          ["Receipt due", when(delivery.receipt_due_at)],
          ["Waits for", hold !== "next_attempt" && hold !== "failed" && delivery.waiting_for],
          ["Message-ID", delivery.as2_message_id && <code>{delivery.as2_message_id}</code>],
          ["MIC", delivery.details.mic && <code>{delivery.details.mic}</code>],
        ]}
      />
    </li>
  );
}

function Actions({ delivery }: { delivery: Delivery }) {
  const { id, state, target } = delivery;
  const subject = target ? `the delivery to ${target}` : "our receipt";
  const button = (verb: Verb, effect?: string) => (
    <button
      class="small"
      aria-label={`${words(verb)} ${subject}`}
      onClick={() =>
        openDialog(
          <ActionDialog
            verb={verb}
            effect={effect}
            subject={subject}
            path={`/deliveries/${id}/${verb}`}
          />,
        )
      }
    >
      {words(verb)}
    </button>
  );
  if (state === "delivering") return null;
  return (
    <span class="row">
      {state === "retrying" && (
        <button class="small" onClick={() => openDialog(<NextAttemptDialog delivery={delivery} />)}>
          Set next attempt
        </button>
      )}
      {state !== "queued" &&
        button(
          "redeliver",
          state === "delivered" ? "It is delivered already. This sends a second copy." : undefined,
        )}
      {isOpen(delivery) && target && button("move")}
      {isOpen(delivery) && button("discard")}
    </span>
  );
}
