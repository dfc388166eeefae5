import type { Delivery, MessageDetail } from "../../api/types";
import { Badge } from "../../components/Badge";
import { Facts } from "../../components/Facts";
import { HubText } from "../../components/HubText";
import { Card } from "../../components/Page";
import { Ago, Time } from "../../components/Time";
import { counted } from "../../format";
import { path } from "../../router";
import { ActionButtons } from "./ActionButtons";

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
          <Item key={delivery.id} message={message} delivery={delivery} />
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

function Item({ message, delivery }: { message: MessageDetail; delivery: Delivery }) {
  const { id, state, resolution, target, partner, last_error, hold, waiting_for } = delivery;
  const isOver = state === "delivered" || !!resolution;
  return (
    <li>
      <div class="row">
        <Badge name={resolution ?? state} />
        <b>
          {target ? <a href={path`/queues/${target}`}>{target}</a> : "Our receipt"}
          {partner && ` → ${partner}`}
        </b>
        <span class="muted nowrap spread">{counted(delivery.attempts, "attempt")}</span>
        <ActionButtons
          actions={message.actions.filter(({ delivery_id }) => delivery_id === id)}
          messageId={message.id}
          subject={target ? `the delivery to ${target}` : "our receipt"}
          target={target}
          redeliverEffect={
            state === "delivered" ? "It is delivered already. This sends a second copy." : undefined
          }
        />
      </div>
      <Facts
        facts={[
          [
            "Last error",
            last_error && (
              <span class={isOver ? "muted" : "bad-text"}>
                <HubText text={last_error} />
              </span>
            ),
          ],
          ["Next attempt", when(delivery.next_attempt_at)],
          ["Claimed by", delivery.claimed_by],
          ["Lease ends", when(delivery.lease_expires_at)],
          ["Next resend", when(delivery.resend_at)],
          ["Receipt due", when(delivery.receipt_due_at)],
          [
            "Waits for",
            hold !== "next_attempt" && hold !== "failed" && waiting_for && (
              <HubText text={waiting_for} />
            ),
          ],
          ["Message-ID", delivery.as2_message_id && <code>{delivery.as2_message_id}</code>],
          ["MIC", delivery.details.mic && <code>{delivery.details.mic}</code>],
        ]}
      />
    </li>
  );
}
