import { useMay } from "../../api/session";
import type { MessageDetail } from "../../api/types";
import { toneOf } from "../../components/Badge";
import { HubText } from "../../components/HubText";
import { statusTone, statusWords } from "../../components/StatusBadge";
import { words } from "../../format";
import { RemedyButton } from "../work/RemedyButton";

export function Advice({ message }: { message: MessageDetail }) {
  const { advice, actions } = message;
  const refused = actions.filter(({ allowed, delivery_id }) => !allowed && !delivery_id);
  // A delivered message that the partner has rejected must not look well.
  const ack = statusTone(message) === "good" && !message.ack_closed_by && message.ack;
  return (
    <div class={`notice ${ack ? toneOf(ack) : statusTone(message)}`}>
      <div class="row">
        <p class="advice" role="status">
          <b>{statusWords(message)}.</b> <HubText text={advice.text} isSentence />
        </p>
        {advice.remedy && <RemedyButton remedy={advice.remedy} />}
      </div>
      {useMay("operator") && refused.length > 0 && (
        <details class="why">
          <summary>Why other actions are not offered</summary>
          <ul>
            {refused.map(({ action, reason }) => (
              <li key={action}>
                <b>{words(action)}:</b> <HubText text={reason ?? ""} />
              </li>
            ))}
          </ul>
        </details>
      )}
    </div>
  );
}
