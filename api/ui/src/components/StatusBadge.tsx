import type { Message } from "../api/types";
import { words } from "../format";
import { toneOf } from "./Badge";

type Standing = Pick<Message, "status" | "needs_attention">;

/** A person has moved, discarded or replaced it. Its status stays. */
const isResolved = ({ status, needs_attention }: Standing) =>
  (status === "error" || status === "not_routed") && !needs_attention;

export function statusTone(message: Standing) {
  if (isResolved(message)) return "plain";
  return message.needs_attention && message.status !== "not_routed"
    ? "bad"
    : toneOf(message.status);
}

export function statusWords(message: Standing) {
  const { status, needs_attention } = message;
  if (isResolved(message)) return `${words(status)}, resolved`;
  // Without a failed delivery, only the receipt that we owe can need a person.
  const owesReceipt = needs_attention && status !== "error" && status !== "not_routed";
  return owesReceipt ? `${words(status)}, receipt failed` : words(status);
}

export const StatusBadge = ({ message }: { message: Standing }) => (
  <span class={`badge ${statusTone(message)}`} title={statusWords(message)}>
    {statusWords(message)}
  </span>
);
