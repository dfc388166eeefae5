"""Holds what the cluster has stored, and what it has delivered, against what was sent."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import shared
from ledger import Arrival, Document, Ledger, Violation, digest_of
from nodes import Json, Node
from wire import NO_ANSWER

# Records of requests that were repeats or broke off. Their senders were promised nothing by them.
NOT_ACCEPTED = {"refused", "received"}

IDLE = {"waiting", "maybe interrupted"}
BUSY = {"under way", "maybe interrupted"}
# By history code: the states that a delivery may be in before such a line, and its state after it.
TRANSITIONS = {
    "attempt_started": (IDLE, "under way"),
    "probe_started": (IDLE, "under way"),
    "progress_saved": (BUSY, "under way"),
    "packed": (BUSY, "under way"),
    "attempt_failed": (BUSY, "waiting"),
    "probe_failed": (BUSY, "waiting"),
    "attempt_cancelled": (BUSY, "waiting"),
    "awaiting_receipt": (BUSY, "awaiting"),
    "retry_due": ({"waiting"}, "waiting"),
    # An asynchronous receipt can come at any time.
    "delivered": (IDLE | BUSY | {"awaiting"}, "delivered"),
}


@dataclass
class Stored:
    """What a cluster at rest shows through its API."""

    # Each message with its history, by ID.
    messages: dict[str, Json]
    # Of each accepted message's payload, by ID, unless it cannot be read.
    digests: dict[str, bytes]
    # By node: each listed message's ID and status, and the counts of /summary if it answers.
    lists: dict[str, list[tuple[str, str]]]
    summaries: dict[str, dict[str, int]]


def read_stored(nodes: list[Node]) -> Stored:
    stored = Stored({}, {}, {}, {})
    for node in nodes:
        stored.lists[node.name] = [(item["id"], item["status"]) for item in node.items("/messages")]
        with contextlib.suppress(*NO_ANSWER):
            stored.summaries[node.name] = node.get("/summary")["statuses"]
    for number, (message_id, status) in enumerate(stored.lists[nodes[0].name]):
        node = nodes[number % len(nodes)]
        stored.messages[message_id] = node.get(f"/messages/{message_id}")
        if status not in NOT_ACCEPTED:
            reply = node.request("GET", f"/messages/{message_id}/payload")
            if reply.status == 200:
                stored.digests[message_id] = digest_of(reply.entity.body)
    return stored


def check(ledger: Ledger, stored: Stored) -> list[Violation]:
    return [
        *ledger.violations,
        *_check_storage(ledger, stored),
        *_check_arrivals(ledger),
        *_check_order(ledger),
        *_check_receipts(ledger),
        *_check_standby(ledger),
        *_check_events(ledger, stored),
        *_check_lists(stored),
        *(found for message in stored.messages.values() for found in _check_history(message)),
    ]


def _check_storage(ledger: Ledger, stored: Stored) -> Iterator[Violation]:
    accepted = defaultdict(list)
    for message in stored.messages.values():
        if message["status"] not in NOT_ACCEPTED:
            accepted[message["file_name"]].append(message)
    for name, document in ledger.documents.items():
        messages = accepted.pop(name, [])
        ids = {message["id"] for message in messages}
        if not messages:
            rule = "lost" if document.acknowledged_at else "never taken"
            yield Violation(rule, f"{name} is not stored")
        elif len(ids | document.answered_ids) > 1:
            yield Violation("stored twice", f"{name} is {ids}; answered: {document.answered_ids}")
        for message in messages:
            if message["status"] != "delivered":
                yield Violation("undelivered", _describe(message))
            if stored.digests.get(message["id"]) != document.digest:
                yield Violation("content", f"the payload of {name} is not what was sent")
    for messages in accepted.values():
        yield Violation("unknown", f"nobody sent {_describe(messages[0])}")


def _check_arrivals(ledger: Ledger) -> Iterator[Violation]:
    arrivals = defaultdict(list)
    for arrival in ledger.arrivals:
        arrivals[arrival.name].append(arrival)
    for name, document in ledger.documents.items():
        yield from _check_copies(document, arrivals.pop(name, []))
    for name, copies in arrivals.items():
        yield Violation("unknown", f"nobody sent {name!r}, which reached {copies[0].destination}")


def _check_copies(document: Document, copies: list[Arrival]) -> Iterator[Violation]:
    """A file must come once. A request may be repeated, under the same Message-ID or key."""
    name = document.name
    keys = [copy.key for copy in copies]
    if not copies:
        yield Violation("undelivered", f"{name} has not reached {document.destination}")
    if any((c.destination, c.digest) != (document.destination, document.digest) for c in copies):
        yield Violation("content", f"{name} arrived changed, or in the wrong place")
    if len(keys if document.destination == "inbox" else set(keys)) > 1:
        yield Violation("delivered twice", f"{name} reached {document.destination} as {keys}")


def _check_order(ledger: Ledger) -> Iterator[Violation]:
    place = {name: number for number, name in enumerate(ledger.documents)}
    latest: dict[str, str] = {}
    for name in dict.fromkeys(arrival.name for arrival in ledger.arrivals):
        if name in place and (group := ledger.documents[name].group):
            if group in latest and place[name] < place[latest[group]]:
                yield Violation("order", f"{latest[group]} arrived before {name}")
            latest[group] = name


def _check_receipts(ledger: Ledger) -> Iterator[Violation]:
    for name, document in ledger.documents.items():
        mic = ledger.receipts.get(name)
        if document.owed_mic and not shared.as2probe().same_mic(mic, document.owed_mic):
            yield Violation("receipt", f"{name} is owed a receipt with its MIC, and has {mic}")


def _check_standby(ledger: Ledger) -> Iterator[Violation]:
    for name, document in ledger.documents.items():
        for start, end in ledger.periods_without_standby:
            if start < document.sent_at <= (document.acknowledged_at or end) < end:
                yield Violation("unreplicated", f"{name} was acknowledged without a standby")


def _check_events(ledger: Ledger, stored: Stored) -> Iterator[Violation]:
    def essence(lines: list[Json]) -> list[tuple[str, str, str]]:
        return [(line["at"], line["code"], line["text"]) for line in lines]

    streamed = defaultdict(list)
    for event in ledger.events:
        streamed[event["message_id"]].append(event)
    for message_id, message in stored.messages.items():
        events = streamed.pop(message_id, [])
        revisions = [event["revision"] for event in events]
        if essence(events) != essence(message["history"]):
            codes = [event["code"] for event in events]
            yield Violation("events", f"the stream had {codes} for {_describe(message)}")
        elif revisions != sorted(revisions):
            yield Violation("history", f"revisions {revisions} of {_describe(message)}")
    for message_id in streamed:
        yield Violation("events", f"the stream told of {message_id}, which is not stored")


def _check_lists(stored: Stored) -> Iterator[Violation]:
    expected = [(message_id, message["status"]) for message_id, message in stored.messages.items()]
    for node, listed in stored.lists.items():
        if listed != expected:
            yield Violation("list", f"{node} differs in {set(listed) ^ set(expected) or 'order'}")
        counted = Counter(status for _, status in listed)
        summary = stored.summaries.get(node)
        if summary is None or Counter(summary) != counted:
            yield Violation("summary", f"{node} counts {summary}, and lists {counted}")


def _check_history(message: Json) -> Iterator[Violation]:
    """It is received once. Each delivery has one attempt at a time, and is delivered once."""
    if message["status"] in NOT_ACCEPTED:
        return
    codes = [line["code"] for line in message["history"]]
    if codes.count("received") != 1 or not _is_possible(message["history"]):
        yield Violation("history", _describe(message))


def _is_possible(history: list[Json]) -> bool:
    states: dict[str, str] = {}
    for line in history:
        # A line starts with its delivery's name, except for an interruption.
        if line["code"] == "attempt_interrupted":
            if not BUSY & set(states.values()):
                return False
            states = {k: "maybe interrupted" if v == "under way" else v for k, v in states.items()}
        elif line["code"] in TRANSITIONS:
            delivery = line["text"].partition(": ")[0]
            before, after = TRANSITIONS[line["code"]]
            if states.get(delivery, "waiting") not in before:
                return False
            states[delivery] = after
    return True


def _describe(message: Json) -> str:
    lines = "".join(f"\n    {h['at']} {h['code']}: {h['text']}" for h in message["history"][-20:])
    return f"{message['file_name']} ({message['id']}), which is {message['status']}:{lines}"
