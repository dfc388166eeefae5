import type { FieldSpec, GroupSpec } from "../../../forms/spec";
import { client, login, SERVER_TLS } from "./connection";

const common = (title: string, types: string[]): GroupSpec => ({
  title,
  fields: [
    { key: "type", label: "Type", options: types, isRequired: true },
    {
      key: "enabled",
      label: "Enabled",
      kind: "flag",
      standard: true,
      help: "Runs unless a person stops it",
    },
  ],
});

const STAGE: FieldSpec = {
  key: "stage",
  label: "Stage",
  options: ["unpacked", "received", "headers", "message"],
  standard: "unpacked",
};
const DIRECTORY: FieldSpec = {
  key: "directory",
  label: "Directory",
  isRequired: true,
  help: "A relative path starts at the configuration file.",
};

export const SOURCE: GroupSpec[] = [
  common("Source", ["as2-receiver", "file-poller"]),
  {
    title: "Receiver",
    type: "as2-receiver",
    fields: [
      { key: "listen", label: "Listen on", isRequired: true, example: "0.0.0.0:4080" },
      { key: "path", label: "Path", standard: "/as2", help: "* serves every path." },
      {
        key: "public_url",
        label: "Public URL",
        help: "Where partners send asynchronous receipts.",
      },
      { key: "max_size", label: "Largest message", standard: "4GiB" },
      { key: "max_connections", label: "Most connections", kind: "number", standard: "4096" },
      { key: "read_timeout", label: "Read time-out", standard: "30s" },
    ],
  },
  { title: "HTTPS", type: "as2-receiver", isRare: true, fields: SERVER_TLS },
  {
    title: "Poller",
    type: "file-poller",
    fields: [
      DIRECTORY,
      { key: "from", label: "From", options: "parties", isRequired: true },
      { key: "to", label: "To", options: "parties", isRequired: true },
      { key: "interval", label: "Interval", standard: "1s" },
      {
        key: "min_age",
        label: "Least age",
        standard: "1s",
        help: "How long a file must stay unchanged before it is taken.",
      },
      {
        key: "keep_for",
        label: "Keep taken files for",
        standard: "10m",
        help: "In case their producer goes on writing.",
      },
      {
        key: "file_name",
        label: "File names",
        kind: "list",
        example: "*.edi, *.x12",
        help: "Other files are left alone.",
      },
      {
        key: "direction",
        label: "Direction",
        options: ["inbound", "outbound"],
        help: "Outbound if it is from a station.",
      },
      { key: "group", label: "Group", standard: "default" },
      { key: "content_type", label: "Content type" },
    ],
  },
];

export const TARGET: GroupSpec[] = [
  common("Target", ["file-writer", "http-poster", "as2-sender"]),
  {
    title: "Files",
    type: "file-writer",
    fields: [
      DIRECTORY,
      {
        key: "file_name",
        label: "File name",
        standard: "{file_name}",
        help: "Also {id}, {from}, {to}, {date}, {group}, {as2_message_id}, and / for folders.",
      },
      STAGE,
    ],
  },
  {
    title: "Request",
    type: "http-poster",
    fields: [
      { key: "url", label: "URL", isRequired: true, example: "https://erp.example.com/edi" },
      { key: "method", label: "Method", options: ["POST", "PUT", "PATCH"], standard: "POST" },
      STAGE,
      { key: "headers", label: "Headers", kind: "pairs", help: "One a line, as Name: value." },
    ],
  },
  {
    title: "Connection and login",
    type: "http-poster",
    isRare: true,
    fields: [
      ...login("auth", "Our"),
      { key: "auth.bearer", label: "Bearer token", kind: "secret" },
      ...client("1m"),
    ],
  },
  {
    title: "Relaying",
    type: "as2-sender",
    fields: [
      {
        key: "station",
        label: "Send as",
        options: "stations",
        help: "In place of the message's From.",
      },
      {
        key: "partner",
        label: "Send to",
        options: "partners",
        help: "In place of the message's To.",
      },
    ],
  },
  {
    title: "Queue",
    fields: [
      {
        key: "queue",
        label: "Order",
        options: ["continuous", "sequential"],
        standard: "continuous",
        help: "Sequential delivers each group strictly in order.",
      },
      { key: "concurrency", label: "Deliveries at once", kind: "number", standard: "16" },
      { key: "rate", label: "Rate", kind: "number", example: "600/m" },
      { key: "max_awaiting_receipt", label: "Most awaiting a receipt", kind: "number" },
      {
        key: "high_threshold",
        label: "High threshold",
        kind: "number",
        help: "At this depth, sources push back.",
      },
    ],
  },
  {
    title: "Retries and errors",
    fields: [
      { key: "retry.attempts", label: "Attempts", kind: "number", standard: "10" },
      { key: "retry.interval", label: "First interval", standard: "30s" },
      { key: "retry.backoff", label: "Back-off factor", kind: "number", standard: "2.0" },
      { key: "retry.max_interval", label: "Longest interval", standard: "1h" },
      { key: "retry.expiry", label: "Expiry", help: "No retry is scheduled after this long." },
      {
        key: "exception_target",
        label: "Exception target",
        options: "targets",
        help: "Where Move hands a message.",
      },
      {
        key: "notify",
        label: "E-mail errors to",
        kind: "list",
        help: "In place of the addresses in Settings.",
      },
    ],
  },
];
