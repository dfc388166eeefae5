import type { GroupSpec } from "../../../forms/spec";

export const CONDITIONS: GroupSpec = {
  title: "When all of these match",
  fields: [
    { key: "direction", label: "Direction", options: ["inbound", "outbound"] },
    {
      key: "from",
      label: "From",
      kind: "list",
      help: "Names of stations or partners, with commas between.",
    },
    { key: "to", label: "To", kind: "list" },
    { key: "source", label: "Source", kind: "list", help: "Names of sources, or api." },
    { key: "file_name", label: "File name", kind: "list", example: "*.edi" },
    { key: "content_type", label: "Content type", kind: "list", example: "application/edi-*" },
    { key: "document_type", label: "Document type", kind: "list", example: "850, ORDERS" },
    { key: "edi_sender", label: "EDI sender", kind: "list" },
    { key: "edi_receiver", label: "EDI receiver", kind: "list" },
    { key: "group", label: "Group", kind: "list" },
  ],
};

export const ROUTE: GroupSpec[] = [
  CONDITIONS,
  {
    title: "Deliver",
    fields: [
      { key: "targets", label: "To these targets", kind: "choices", options: "targets" },
      { key: "then", label: "And once they have it, to", kind: "choices", options: "targets" },
      {
        key: "set_group",
        label: "Set the group",
        example: "{from}-{business_number}",
        help: "A sequential queue keeps each group in order.",
      },
    ],
  },
];
