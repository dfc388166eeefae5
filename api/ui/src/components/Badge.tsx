import { words } from "../format";

const TONES = {
  good: ["delivered", "running", "passed", "accepted", "signing", "encrypting"],
  busy: [
    "in_progress",
    "queued",
    "delivering",
    "awaiting_receipt",
    "pending",
    "pending_acknowledgement",
    "ready",
    "waiting",
    "scheduled",
    "standby",
    "unproven",
  ],
  warn: [
    "retrying",
    "stalled",
    "not_routed",
    "stopping",
    "stopped",
    "held",
    "overdue",
    "ack_overdue",
    "paused",
    "delivery_stalled",
    "message_not_routed",
    "certificate_expiring",
    "token_expiring",
    "config_refused",
    "file_held",
    "restore_held",
    "retention_blocked",
    "incomplete",
    "silent",
    "orphan",
    "warn",
    "warning",
  ],
  bad: [
    "error",
    "failed",
    "message_failed",
    "disk_low",
    "partner_down",
    "partner_refused",
    "receipt_undelivered",
    "lost",
    "node_lost",
    "notice_failed",
    "source_failed",
    "target_failed",
    "failed_operation",
    "rejected",
    "ack_rejected",
    "expired",
    "queue_blocked",
  ],
};

/** The colour class of a status, a state or a kind. */
export const toneOf = (name: string) =>
  Object.entries(TONES).find(([, names]) => names.includes(name))?.[0] ?? "plain";

export const Badge = ({ name }: { name: string }) => (
  <span class={`badge ${toneOf(name)}`}>{words(name)}</span>
);
