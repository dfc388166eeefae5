import type { Acknowledgement, MessageDetail } from "../../api/types";
import { AckBadge } from "../../components/AckBadge";
import { Badge } from "../../components/Badge";
import { MessageLink } from "../../components/MessageLink";
import { Card } from "../../components/Page";
import { Time } from "../../components/Time";

function Standing({ message }: { message: MessageDetail }) {
  const { ack_partner, ack_due_at, ack_answered_at, ack_closed_by, ack_faults } = message;
  const at = ack_answered_at ?? ack_due_at;
  return (
    <li>
      <p>
        <AckBadge message={message} /> {ack_answered_at ? "Answered by" : "Due from"} {ack_partner}
        {at && (
          <>
            , <Time at={at} />
          </>
        )}
        {ack_closed_by && `. The alert was closed by ${ack_closed_by}`}
      </p>
      {ack_faults.map((fault, at) => (
        <p key={at} class="wrap">
          {fault}
        </p>
      ))}
    </li>
  );
}

export function Acknowledgements({ message }: { message: MessageDetail }) {
  const item =
    (relation: string) =>
    ({ message_id, document_type, control_number, result }: Acknowledgement) => (
      <li>
        <p>
          <Badge name={result} /> {document_type} for control number {control_number}, {relation}{" "}
          {message_id ? <MessageLink id={message_id} /> : "unknown to this hub"}
        </p>
      </li>
    );
  const items = [
    ...(message.ack ? [<Standing message={message} />] : []),
    ...(message.acknowledgements ?? []).map(item("in message")),
    ...(message.acknowledges ?? []).map(item("answering message")),
  ];
  return items.length > 0 ? (
    <Card title="Functional acknowledgements">
      <ul class="items">{items}</ul>
    </Card>
  ) : null;
}
