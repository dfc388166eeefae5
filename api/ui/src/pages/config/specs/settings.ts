import type { GroupSpec } from "../../../forms/spec";

export const SETTINGS: GroupSpec[] = [
  {
    title: "Delivery",
    fields: [
      {
        key: "reminders",
        label: "Reminders",
        kind: "number",
        standard: "5",
        help: "A delivery that nobody claims is Stalled at this many.",
      },
      {
        key: "reminder_delays",
        label: "Reminder delays",
        kind: "list",
        standard: "10s, 30s, 2m, 10m",
        help: "The last one repeats.",
      },
      {
        key: "proxy",
        label: "Proxy",
        example: "http://proxy:3128",
        help: "For partners and HTTP posters.",
      },
    ],
  },
  {
    title: "Storage",
    fields: [
      {
        key: "retention",
        label: "Retention",
        standard: "90d",
        help: "How long finished messages are kept.",
      },
      {
        key: "repeat_window",
        label: "Repeat window",
        standard: "30d",
        help: "How long a resend is recognised.",
      },
      {
        key: "min_free_space",
        label: "Least free space",
        standard: "1GiB",
        help: "With less, new messages get 503.",
      },
    ],
  },
  {
    title: "Notices",
    fields: [
      { key: "notify", label: "E-mail errors to", kind: "list", help: "Needs a mail server." },
      { key: "webhook", label: "Webhook", help: "The same notices are posted to this URL." },
      {
        key: "notify_interval",
        label: "Digest interval",
        standard: "1m",
        help: "Notices within this time are gathered.",
      },
    ],
  },
];

export const SMTP: GroupSpec[] = [
  {
    title: "Mail server",
    fields: [
      { key: "url", label: "URL", isRequired: true, example: "smtp://mail.example.com:587" },
      { key: "from", label: "From", isRequired: true, example: "consign@example.com" },
      {
        key: "starttls",
        label: "STARTTLS",
        options: ["required", "opportunistic", "off"],
        help: "Required, except on loopback.",
      },
      { key: "username", label: "User name" },
      { key: "password", label: "Password", kind: "secret" },
      { key: "ca", label: "Trusted authority files", kind: "list" },
    ],
  },
];
