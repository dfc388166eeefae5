import { useState } from "preact/hooks";
import { useMay } from "../../api/session";
import type { Message } from "../../api/types";
import { MessageLink } from "../../components/MessageLink";
import { StatusBadge } from "../../components/StatusBadge";
import { type Column, Table } from "../../components/Table";
import { Nothing, Time } from "../../components/Time";
import { useSteady } from "../../components/useSteady";
import { size, words } from "../../format";
import { BulkActions } from "./BulkActions";
import type { Filter } from "./Filters";

function document({ document_type, identifiers }: Message) {
  if (!document_type) return <Nothing />;
  return (
    <>
      {document_type} <span class="muted">{identifiers.business_number?.[0]}</span>
    </>
  );
}

const COLUMNS: Column<Message>[] = [
  { title: "Status", width: "172px", cell: (message) => <StatusBadge message={message} /> },
  { title: "Message", cell: ({ id, file_name }) => <MessageLink id={id} name={file_name} /> },
  {
    title: "From → to",
    width: "19%",
    class: "optional",
    cell: ({ from, to }) => (
      <span title={`${from} → ${to}`}>
        {from} <span class="muted">→</span> {to}
      </span>
    ),
  },
  {
    title: "Direction",
    width: "92px",
    class: "optional muted",
    cell: ({ direction }) => words(direction),
  },
  { title: "Document", width: "16%", class: "optional", cell: document },
  {
    title: "Size",
    width: "84px",
    class: "number optional muted",
    cell: (message) => size(message.size),
  },
  {
    title: "Created",
    width: "164px",
    class: "number optional muted",
    cell: ({ created_at }) => <Time at={created_at} />,
  },
];

export function MessageTable({ messages, filter }: { messages: Message[]; filter: Filter }) {
  const [selected, setSelected] = useState<string[]>([]);
  const { rows, isHeld, watch } = useSteady(messages, ({ id }) => id, selected.length > 0);
  const mayAct = useMay("operator");
  const isFiltered = Object.keys(filter).length > 0;

  const isAll = selected.length === rows.length;
  const toggle = (id: string) =>
    setSelected(
      selected.includes(id) ? selected.filter((other) => other !== id) : [...selected, id],
    );
  const selection: Column<Message> = {
    title: "Select",
    width: "40px",
    head: (
      <input
        type="checkbox"
        aria-label="Select all on this page"
        checked={isAll}
        onChange={() => setSelected(isAll ? [] : rows.map(({ id }) => id))}
      />
    ),
    cell: ({ id, file_name }) => (
      <input
        type="checkbox"
        aria-label={`Select ${file_name ?? id}`}
        checked={selected.includes(id)}
        onChange={() => toggle(id)}
      />
    ),
  };
  const empty = isFiltered ? (
    <>
      No message matches. Search takes whole values, not parts.{" "}
      <a href="/messages">Clear the filters.</a>
    </>
  ) : (
    <>
      No messages yet. Send a test from a <a href="/partners">partner's page</a>, or run{" "}
      <code>consign send</code>.
    </>
  );
  const hasNewer = isHeld && messages[0]?.id !== rows[0]?.id;

  return (
    <>
      <header>
        <span class={`dot muted ${isHeld ? "plain" : "good"}`}>
          {!isHeld ? "Live" : hasNewer ? "Held in place; there are changes" : "Held in place"}
        </span>
        {mayAct && rows.length > 0 && (
          <BulkActions selected={selected} filter={filter} onDone={() => setSelected([])} />
        )}
      </header>
      <div {...watch}>
        <Table
          label="Messages"
          rows={rows}
          keyOf={({ id }) => id}
          columns={mayAct ? [selection, ...COLUMNS] : COLUMNS}
          empty={empty}
        />
      </div>
    </>
  );
}
