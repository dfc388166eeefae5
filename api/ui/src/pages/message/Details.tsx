import type { MessageDetail } from "../../api/types";
import { type Fact, Facts } from "../../components/Facts";
import { MessageLink } from "../../components/MessageLink";
import { Card } from "../../components/Page";
import { Time } from "../../components/Time";
import { count, shortId, size, words } from "../../format";
import { withQuery } from "../../router";

const VALUES_SHOWN_MAX = 8;

const label = (name: string) =>
  words(name).replace(/\b(edi|mic|url)\b/gi, (word) => word.toUpperCase());
const search = (key: string, value: string | null) =>
  value && <a href={withQuery("/messages", { [key]: value })}>{value}</a>;
const link = (id: string | null) => id && <MessageLink id={id} />;

function identifier([name, values]: [string, string[]]): Fact {
  const shown = values.slice(0, VALUES_SHOWN_MAX).map((value, index) => (
    <>
      {index > 0 && ", "}
      {search("q", value)}
    </>
  ));
  const more = values.length - shown.length;
  return [
    label(name),
    <>
      {shown}
      {more > 0 && ` and ${count(more)} more`}
    </>,
  ];
}

export function Details({ message }: { message: MessageDetail }) {
  const groups: Record<string, Fact[]> = {
    Details: [
      ["ID", <code>{message.id}</code>],
      ["Short ID", <code>{shortId(message.id)}</code>],
      ["From", search("from", message.from)],
      ["To", search("to", message.to)],
      ["Source", search("source", message.source)],
      ["Message-ID", message.as2_message_id && <code>{message.as2_message_id}</code>],
      ["Content type", message.content_type],
      ["Size", <span title={`${count(message.size)} bytes`}>{size(message.size)}</span>],
      ["Group", search("group", message.group)],
      ["Reference", search("reference", message.reference)],
      [
        "Created",
        <>
          <Time at={message.created_at} /> by {message.created_by}
        </>,
      ],
      [
        "Changed",
        <>
          <Time at={message.modified_at} />
          {message.modified_by && ` by ${message.modified_by}`}
        </>,
      ],
      ["Revision", message.revision],
      ["Waits for", link(message.after)],
      ["Replaces", link(message.replaces)],
    ],
    EDI: Object.entries(message.identifiers).map(identifier),
    Security: Object.entries(message.details).map(([name, value]) => [
      label(name),
      <code>{value}</code>,
    ]),
  };
  return (
    <div class="stack">
      {Object.entries(groups)
        .filter(([, facts]) => facts.length > 0)
        .map(([title, facts]) => (
          <Card key={title} title={title}>
            <div class="padded">
              <Facts facts={facts} />
            </div>
          </Card>
        ))}
    </div>
  );
}
