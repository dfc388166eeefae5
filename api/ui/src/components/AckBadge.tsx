import type { Message } from "../api/types";
import { words } from "../format";
import { toneOf } from "./Badge";
import { Nothing } from "./Time";

/** Once a person has closed its alert, it no longer catches the eye. */
export function AckBadge({ message: { ack, ack_faults, ack_closed_by } }: { message: Message }) {
  if (!ack) return <Nothing />;
  const text = words(ack) + (ack_closed_by ? ", closed" : "");
  return (
    <span class={`badge ${ack_closed_by ? "plain" : toneOf(ack)}`} title={ack_faults[0] ?? text}>
      {text}
    </span>
  );
}
