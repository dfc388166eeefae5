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

export const ACKS = ["pending", "overdue", "accepted", "rejected"] as const;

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
  ack: (typeof ACKS)[number] | null;
  ack_partner: string | null;
  ack_due_at: string | null;
  ack_answered_at: string | null;
  ack_faults: string[];
  ack_closed_by: string | null;
}

export interface Delivery {
  id: string;
  target: string;
  partner: string | null;
  state: string;
  attempts: number;
  next_attempt_at: string | null;
  receipt_due_at: string | null;
  resend_at: string | null;
  last_error: string | null;
  resolution: string | null;
  waiting_for: string | null;
  hold: string | null;
  claimed_by: string | null;
  lease_expires_at: string | null;
  as2_message_id: string | null;
  details: Record<string, string>;
}

export interface Acknowledgement {
  message_id: string | null;
  document_type: string;
  control_number: string;
  result: string;
}

export type Verb = "redeliver" | "redispatch" | "move" | "discard" | "close_ack";

export interface AllowedAction {
  action: Verb | "replace" | "set_next_attempt";
  delivery_id: string | null;
  allowed: boolean;
  reason: string | null;
}

export interface Remedy {
  action: string;
  name: string | null;
}

export interface MessageDetail extends Message {
  advice: { text: string; remedy: Remedy | null };
  actions: AllowedAction[];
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
  file_name: string | null;
  target: string | null;
  partner: string | null;
  text: string;
  raised_at: string;
  acknowledged_by: string | null;
  closed_at: string | null;
}

export interface AlertGroup {
  cause: string;
  kind: string;
  target: string | null;
  text: string;
  message_id: string | null;
  count: number;
  unacknowledged: number;
  oldest_at: string;
  newest_at: string;
  partners: { name: string; count: number }[];
  more_partners: number;
  remedies: Remedy[];
}

export interface AlertGroups extends List<AlertGroup> {
  groups: number;
  unacknowledged: number;
  newest_at: string | null;
}

export interface Pause {
  since: string;
  until: string | null;
  user: string;
}

export interface PartnerPause {
  partner: string;
  is_configured: boolean;
  pause: Pause;
}

export type QueueCount = "depth" | "delivering" | "retrying" | "awaiting_receipt" | "failed";

export interface Queue extends Record<QueueCount, number> {
  target: string;
  partner: string | null;
  queue: string;
  oldest_at: string | null;
  waiting_for: string | null;
  down_since: string | null;
  at_threshold: boolean;
  estimated_finish_at: string | null;
  pause: Pause | null;
  concurrency: number | null;
  rate: number | null;
  retry: { attempts: number } | null;
}

export interface Certificate {
  role: "station" | "partner";
  name: string;
  file: string;
  state: "signing" | "encrypting" | "scheduled" | "standby" | "superseded" | "expired";
  from: string;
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
  reason: "changed" | "empty" | "incomplete" | "no_partner" | "open" | "orphaned" | "unreadable";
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
  statuses: Partial<Record<Status, number>>;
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

/** The keywords of the configuration's JSON Schema that the console uses. */
export interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: unknown;
  examples?: unknown[];
  enum?: string[];
  anyOf?: Schema[];
  /** One for each kind of source or target. */
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  "x-kind"?: string;
  "x-connection-test"?: boolean;
  "x-order"?: string[];
  "x-group"?: string;
  "x-advanced"?: boolean;
  "x-label-prefix"?: string;
  "x-input"?: "choices" | "certificates" | "keys" | "ssh-private-key" | "ssh-public-keys";
  "x-names"?: "stations" | "partners" | "parties" | "receivers" | "sources" | "targets";
  "x-secret"?: true | string;
}

export interface About {
  version: string;
  io: string;
  shards: number;
  started_at: string;
  node: string | null;
}
