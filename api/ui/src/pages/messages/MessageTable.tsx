import { useState } from "preact/hooks";
import { useMay } from "../../api/session";
import type { List, Message } from "../../api/types";
import { useResource } from "../../api/useResource";
import { AckBadge } from "../../components/AckBadge";
import { LiveDot } from "../../components/LiveDot";
import { ReadFailure } from "../../components/Loaded";
import { MessageLink } from "../../components/MessageLink";
import { StatusBadge } from "../../components/StatusBadge";
import { type Column, Table } from "../../components/Table";
import { Nothing, Time } from "../../components/Time";
import { useSteady } from "../../components/useSteady";
import { shortId, size, words } from "../../format";
import { withQuery } from "../../router";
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
  { title: "Status", width: "150px", cell: (message) => <StatusBadge message={message} /> },
  {
    title: "Message",
    class: "wrap",
    isLasting: true,
    cell: ({ id, file_name }) => <MessageLink id={id} name={file_name} />,
  },
  { title: "ID", width: "98px", class: "optional mono muted", cell: ({ id }) => shortId(id) },
  {
    title: "From → to",
    width: "14%",
    class: "optional",
    cell: ({ from, to, direction }) => (
      <span title={`${words(direction)}, ${from} → ${to}`}>
        {from} <span class="muted">→</span> {to}
      </span>
    ),
  },
  { title: "Document", width: "12%", class: "optional", cell: document },
  {
    title: "Size",
    width: "84px",
    class: "number optional muted",
    cell: (message) => size(message.size),
  },
  {
    title: "Created",
    width: "156px",
    class: "number optional muted",
    cell: ({ created_at }) => <Time at={created_at} />,
  },
];

const ACK: Column<Message> = {
  title: "Ack",
  width: "140px",
  class: "optional",
  cell: (message) => <AckBadge message={message} />,
};

/** A row that is held after it has left the list is read by its ID, so that it stays true. */
function useHeldRows(messages: Message[], isPinned: boolean) {
  const steady = useSteady(messages, ({ id }) => id, isPinned);
  const ids = steady.rows.map(({ id }) => id);
  const held = useResource<List<Message>>(
    steady.rows.some(steady.isGone)
      ? withQuery("/messages", { ids: ids.join(), limit: ids.length })
      : undefined,
  );
  const latest = new Map(held.data?.items.map((message) => [message.id, message]));
  return {
    ...steady,
    rows: steady.rows.map((row) => (steady.isGone(row) && latest.get(row.id)) || row),
    isGone: (row: Message) => steady.isGone(row) && !latest.has(row.id),
    error: held.error,
  };
}

function NoMatch({ filter }: { filter: Filter }) {
  const { contains } = filter;
  return contains && Object.keys(filter).length > 1 ? (
    <>
      No message matches.{" "}
      <a href={withQuery("/messages", { contains })}>Search without the other filters.</a>
    </>
  ) : (
    <>
      No message matches. <a href="/messages">Clear the filters.</a>
    </>
  );
}

export function MessageTable({ messages, filter }: { messages: Message[]; filter: Filter }) {
  const [selected, setSelected] = useState<string[]>([]);
  const { rows, isGone, isHeld, watch, error } = useHeldRows(messages, selected.length > 0);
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
    isLasting: true,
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
  const hasAcks = rows.some(({ ack }) => ack);
  const columns = hasAcks ? COLUMNS.toSpliced(1, 0, ACK) : COLUMNS;
  const empty = isFiltered ? (
    <NoMatch filter={filter} />
  ) : (
    <>
      No messages yet. Send a test from a <a href="/partners">partner's page</a>, or run{" "}
      <code>consign send</code>.
    </>
  );
  const idsOf = (list: Message[]) => list.map(({ id }) => id).join();
  const held = `Held in place${idsOf(messages) === idsOf(rows) ? "" : "; there are changes"}`;

  return (
    <>
      <header>
        <LiveDot held={isHeld ? held : undefined} />
        {mayAct && rows.length > 0 && (
          <BulkActions
            selected={selected}
            filter={filter}
            hasAckAlerts={rows.some(({ ack }) => ack === "overdue" || ack === "rejected")}
            onDone={() => setSelected([])}
          />
        )}
      </header>
      <ReadFailure error={error} />
      <div {...watch}>
        <Table
          label="Messages"
          rows={rows}
          keyOf={({ id }) => id}
          columns={mayAct ? [selection, ...columns] : columns}
          empty={empty}
          isGone={isGone}
        />
      </div>
    </>
  );
}
