// The API's answers that several pages read. /api/v1/openapi.json describes them in full.

export interface List<T> {
  items: T[];
  next_cursor: string | null;
}

export const STATUSES = [
  "received",
  "in_progress",
  "retrying",
  "awaiting_receipt",
  "stalled",
  "delivered",
  "not_routed",
  "refused",
  "error",
] as const;
export type Status = (typeof STATUSES)[number];

export interface Message {
  id: string;
  status: Status;
  needs_attention: boolean;
  direction: "inbound" | "outbound";
  source: string;
  from: string;
  to: string;
  file_name: string | null;
  as2_message_id: string | null;
  content_type: string | null;
  size: number;
  group: string;
  reference: string | null;
  document_type: string | null;
  created_at: string;
  created_by: string;
  modified_at: string;
  modified_by: string;
  revision: number;
  parts: { file_name: string | null; size: number }[];
  identifiers: Record<string, string[]>;
  details: Record<string, string>;
  repeat_of: string | null;
  replaces: string | null;
  replaced_by: string | null;
  after: string | null;
}

export interface Delivery {
  id: string;
  target: string;
  partner: string | null;
  state: string;
  attempts: number;
  next_attempt_at: string | null;
  receipt_due_at: string | null;
  last_error: string | null;
  resolution: string | null;
  waiting_for: string | null;
  hold: string | null;
  as2_message_id: string | null;
  details: Record<string, string>;
}

export interface Acknowledgement {
  message_id: string | null;
  document_type: string;
  control_number: string;
  result: string;
}

export interface MessageDetail extends Message {
  deliveries: Delivery[];
  receipt_delivery: Delivery | null;
  history: { at: string; text: string; user: string | null }[];
  stages: string[];
  acknowledges?: Acknowledgement[] | null;
  acknowledgements?: Acknowledgement[] | null;
}

export interface Alert {
  id: string;
  kind: string;
  message_id: string | null;
  target: string | null;
  text: string;
  raised_at: string;
  acknowledged_by: string | null;
  closed_at: string | null;
}

export interface Certificate {
  role: "station" | "partner";
  name: string;
  fingerprint: string;
  subject: string;
  issuer: string;
  not_before: string;
  not_after: string;
}

export interface Service {
  name: string;
  role: "source" | "target";
  type: string;
  state: "running" | "stopped" | "failed";
  held: boolean;
  trouble: string | null;
  missing_mount: string | null;
}

export interface HeldFile {
  id: string;
  source: string;
  path: string;
  reason: "changed" | "empty" | "incomplete" | "open" | "orphaned" | "unreadable";
  text: string;
  message_id: string | null;
  released_by: string | null;
}

export interface Tally {
  matched: number;
  count: number;
  skipped: number;
  remaining: number;
  needs_confirmation: number;
  skipped_examples: { message_id: string; detail: string }[];
}

export interface DryRun extends Tally {
  selection: string;
}

export interface Job extends Tally {
  id: string;
  action: string;
  parameters: Record<string, string>;
  state: "running" | "done" | "cancelled" | "failed";
  started_by: string;
  started_at: string;
  reason: string | null;
  cancelled_by: string | null;
  ended_at: string | null;
  trouble: string | null;
}
