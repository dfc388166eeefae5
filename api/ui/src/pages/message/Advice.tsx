import type { ComponentChildren } from "preact";
import type { MessageDetail } from "../../api/types";
import { MessageLink } from "../../components/MessageLink";
import { statusTone, statusWords } from "../../components/StatusBadge";
import { isOpen } from "./Deliveries";

function advice({
  id,
  status,
  deliveries,
  receipt_delivery,
  repeat_of,
  replaced_by,
}: MessageDetail): ComponentChildren {
  if (replaced_by)
    return (
      <>
        The corrected copy <MessageLink id={replaced_by} /> has taken its place.
      </>
    );
  if (receipt_delivery?.state === "failed" && isOpen(receipt_delivery) && status !== "error")
    return "Our receipt did not reach the partner, who may take the message for lost. Mend the cause below, and Redeliver the receipt.";
  switch (status) {
    case "received":
      return (
        <>
          It is on disk, with no verdict yet. If it stays so, a crash cut it off and the partner
          will send it again; purge it under <a href="/reconciliation">Reconciliation</a>.
        </>
      );
    case "in_progress":
      return "It is on its way. There is nothing to do; each delivery shows what it waits for.";
    case "retrying":
      return "An attempt failed and will be repeated. Once the cause is mended, Redeliver tries at once.";
    case "awaiting_receipt":
      return "The partner has the request and owes a receipt. It is not delivered until that comes; if it is late, ask them.";
    case "stalled":
      return (
        <>
          No attempt was made, because the target is stopped or cannot keep up. Start it under{" "}
          <a href="/system/services">Services</a>, and it goes on by itself.
        </>
      );
    case "delivered":
      return "Every target has it. There is nothing to do; Evidence gives the proof.";
    case "not_routed":
      return (
        <>
          No route matched. <a href={`/routes?message_id=${id}`}>See why</a>, add or change a route,
          then Redispatch.
        </>
      );
    case "refused":
      if (repeat_of)
        return (
          <>
            It repeats <MessageLink id={repeat_of} />, so it was not delivered again. If it was
            meant as a new message, ask the partner for a new Message-ID.
          </>
        );
      return "We declined it, and the history says why. Mend that on their side or in their profile, then have them send it again.";
    case "error":
      if (deliveries.length === 0)
        return "It could not be taken in. Mend the cause in the history, and have it sent again.";
      if (!deliveries.some((delivery) => delivery.state === "failed" && isOpen(delivery)))
        return "A person has ended its failed delivery, so there is nothing left to do.";
      return "A delivery failed. Mend the cause below and Redeliver; or move or discard that delivery.";
  }
}

export const Advice = ({ message }: { message: MessageDetail }) => (
  <p class={`notice ${statusTone(message)}`} role="status">
    <b>{statusWords(message)}.</b> {advice(message)}
  </p>
);
