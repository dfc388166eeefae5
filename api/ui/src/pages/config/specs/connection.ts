// Fields that several kinds of entry share.
import type { FieldSpec } from "../../../forms/spec";

export const login = (key: string, whose: string): FieldSpec[] => [
  { key: `${key}.username`, label: `${whose} user name` },
  { key: `${key}.password`, label: `${whose} password`, kind: "secret" },
];

const TLS_IDENTITY: FieldSpec[] = [
  { key: "tls.certificate", label: "TLS certificate file" },
  { key: "tls.private_key", label: "TLS private key file" },
  { key: "tls.pkcs12", label: "TLS PKCS#12 file", help: "In place of the two files." },
  { key: "tls.password", label: "TLS key password", kind: "secret" },
];

export const SERVER_TLS: FieldSpec[] = [
  ...TLS_IDENTITY,
  {
    key: "tls.client_ca",
    label: "Client authority files",
    kind: "list",
    help: "Every client must then present a certificate from one.",
  },
];

export const client = (timeout: string): FieldSpec[] => [
  {
    key: "timeout",
    label: "Time-out",
    standard: timeout,
    help: "How long their server may take to answer, once it has the request.",
  },
  { key: "connect_timeout", label: "Connect time-out", standard: "10s" },
  { key: "proxy", label: "Proxy", help: "In place of the one in Settings; or none." },
  {
    key: "tls.ca",
    label: "Trusted authority files",
    kind: "list",
    help: "In place of the system's.",
  },
  ...TLS_IDENTITY,
];
