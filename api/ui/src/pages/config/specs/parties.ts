import type { GroupSpec } from "../../../forms/spec";
import { client, login } from "./connection";

const CIPHERS = ["128", "192", "256"].flatMap((bits) => [`aes${bits}-cbc`, `aes${bits}-gcm`]);

export const PARTNER: GroupSpec[] = [
  {
    title: "Identity",
    fields: [
      {
        key: "as2_id",
        label: "AS2 ID",
        isRequired: true,
        help: "Exactly as they write it; letter case counts.",
      },
      {
        key: "url",
        label: "URL",
        example: "https://as2.example.com/as2",
        help: "Needed only to send to them.",
      },
      {
        key: "certificates",
        label: "Certificates",
        kind: "certificates",
        help: "All verify. The valid one that started last encrypts.",
      },
    ],
  },
  {
    title: "What we send",
    fields: [
      {
        key: "sign",
        label: "Signature",
        options: ["none", "sha1", "sha224", "sha256", "sha384", "sha512"],
        standard: "sha256",
      },
      {
        key: "encrypt",
        label: "Encryption",
        options: ["none", "3des", ...CIPHERS],
        standard: "aes256-cbc",
      },
      {
        key: "compress",
        label: "Compression",
        options: ["none", "before-signing", "after-signing"],
        standard: "none",
      },
      { key: "receipt", label: "Receipt", options: ["sync", "async", "none"], standard: "sync" },
      {
        key: "receipt_timeout",
        label: "Receipt time-out",
        standard: "24h",
        help: "For asynchronous receipts.",
      },
      {
        key: "signed_receipt",
        label: "Signed receipt",
        kind: "flag",
        standard: true,
        help: "Ask for one, and accept no other",
      },
    ],
  },
  {
    title: "What they send",
    fields: [
      {
        key: "require_signature",
        label: "Require a signature",
        kind: "flag",
        standard: true,
        help: "Refuse unsigned messages",
      },
      {
        key: "require_encryption",
        label: "Require encryption",
        kind: "flag",
        standard: true,
        help: "Refuse unencrypted messages",
      },
      {
        key: "receipt_hosts",
        label: "Receipt hosts",
        kind: "list",
        help: "Where their asynchronous receipts may go, besides the URL's host.",
      },
    ],
  },
  {
    title: "Compatibility",
    isRare: true,
    fields: [
      {
        key: "signature_scheme",
        label: "Signature scheme",
        options: ["pkcs1", "pss"],
        standard: "pkcs1",
      },
      {
        key: "key_transport",
        label: "Key transport",
        options: ["pkcs1", "oaep", "oaep-sha256"],
        standard: "pkcs1",
      },
      {
        key: "gcm_wrapping",
        label: "GCM wrapping",
        options: ["auth-enveloped", "enveloped"],
        standard: "auth-enveloped",
      },
      {
        key: "transfer_encoding",
        label: "Transfer encoding",
        options: ["binary", "base64"],
        standard: "binary",
      },
      { key: "subject", label: "Subject", help: "May hold {file_name}, {id}, {from} and {to}." },
      { key: "content_type", label: "Content type", help: "For messages that have none." },
      {
        key: "allow_expired_certificates",
        label: "Expired certificates",
        kind: "flag",
        help: "Allow them",
      },
      {
        key: "allow_weak_algorithms",
        label: "Weak algorithms",
        kind: "flag",
        help: "Accept RC2 and MD5",
      },
    ],
  },
  {
    title: "Connection and logins",
    isRare: true,
    fields: [
      ...login("auth", "Our"),
      ...login("require_auth", "Their"),
      { key: "client_certificates", label: "Their TLS client certificate files", kind: "list" },
      ...client("5m"),
    ],
  },
];

export const STATION: GroupSpec[] = [
  {
    title: "Identity",
    fields: [
      { key: "as2_id", label: "AS2 ID", isRequired: true, help: "What partners know you by." },
      {
        key: "keys",
        label: "Add a key",
        kind: "keys",
        help: "The first key signs at once. A further one only decrypts, until you switch signing to it.",
      },
    ],
  },
];
