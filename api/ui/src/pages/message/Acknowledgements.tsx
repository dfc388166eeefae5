import type { Acknowledgement, MessageDetail } from "../../api/types";
import { Badge } from "../../components/Badge";
import { MessageLink } from "../../components/MessageLink";
import { Card } from "../../components/Page";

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
    ...(message.acknowledgements ?? []).map(item("in message")),
    ...(message.acknowledges ?? []).map(item("answering message")),
  ];
  return items.length > 0 ? (
    <Card title="Functional acknowledgements">
      <ul class="items">{items}</ul>
    </Card>
  ) : null;
}
