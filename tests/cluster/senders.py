"""The load of a fault run: partners, REST clients and a program that drops files."""

import itertools
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

import shared
import wire
from balancer import Balancer, Send
from ledger import Destination, Document, digest_of, make_content
from nodes import INLINE_BYTES_MAX, Key, Node
from wire import Entity, Reply
from workers import Workers

LARGE_SHARE = 0.15
# Enough for an upload in several parts.
HUGE_BYTES = 9 * 1024 * 1024
HUGE_EVERY = 150
RACING_SHARE = 0.25


class Sender(NamedTuple):
    """Sends one document after another, each once the last is acknowledged."""

    name: str
    protocol: Literal["as2", "rest", "folder"]
    partner: str
    destination: Destination
    # The mean time between documents.
    seconds: float
    is_secure: bool = False
    group: str | None = None
    # It sends only small documents, and only to this node, to show when that node pauses.
    only_node: Node | None = None


def usual_senders(nodes: list[Node]) -> list[Sender]:
    return [
        Sender("secure-in", "as2", "secure", "inbox", 1.0, is_secure=True),
        Sender("plain-in", "as2", "acme", "inbox", 1.0),
        Sender("secure-out", "rest", "secure", "partner", 1.5),
        Sender("plain-out", "rest", "acme", "partner", 1.5),
        Sender("polled", "folder", "acme", "partner", 1.0),
        Sender("erp-as2", "as2", "orderly", "erp", 1.5, group="orderly"),
        Sender("erp-rest", "rest", "acme", "erp", 1.5, group="ledger"),
        Sender("ordered-out", "rest", "orderly", "partner", 1.5, group="orders"),
        *(Sender(node.name, "as2", "acme", "inbox", 0.7, only_node=node) for node in nodes),
    ]


class Load:
    def __init__(
        self, balancer: Balancer, hub: Key, partner: Key, receipt_url: str, outbox: Path
    ) -> None:
        self.as2probe = shared.as2probe()
        self.balancer = balancer
        self.ledger = balancer.ledger
        self.hub = hub
        self.partner = partner
        self.receipt_url = receipt_url
        self.outbox = outbox

    def run(self, sender: Sender, workers: Workers, seed: int) -> None:
        chance = random.Random(f"{seed} {sender.name}")
        # A group comes in bursts, so that several of its messages wait at once.
        burst = 4 if sender.group else 1
        for number in itertools.count(1):
            self.send(sender, f"{sender.name}-{number}", _size(sender, number, chance), chance)
            pause = 0 if number % burst else chance.uniform(0.5, 1.5) * sender.seconds * burst
            if workers.stopping.wait(pause):
                return

    def send(self, sender: Sender, name: str, size: int, chance: random.Random) -> Document:
        content = make_content(name, size)
        document = Document(
            name, digest_of(content), sender.destination, sender.group, time.monotonic()
        )
        self.ledger.documents[name] = document
        if sender.protocol == "folder":
            hidden = self.outbox / f".{name}"
            hidden.write_bytes(content)
            hidden.rename(self.outbox / name)
            return document

        prepare = self._prepare_as2 if sender.protocol == "as2" else self._prepare_rest
        send, accept = prepare(sender, document, content, chance)

        def send_copy(nodes: list[Node]) -> None:
            reply = self.balancer.send(name, send, nodes)
            if reply and accept(reply):
                document.acknowledged_at = document.acknowledged_at or time.monotonic()

        if sender.only_node:
            document.only_node = sender.only_node.name
            send_copy([sender.only_node])
            return document
        nodes = self.balancer.shuffled(chance)
        with Workers() as rivals:
            if chance.random() < RACING_SHARE:
                rivals.spawn(send_copy, nodes[::-1])
            send_copy(nodes)
        return document

    def _prepare_as2(
        self, sender: Sender, document: Document, content: bytes, chance: random.Random
    ) -> tuple[Send, Callable[[Reply], bool]]:
        is_async = not sender.only_node and chance.random() < 0.3
        request = self.as2probe.build_request(
            content,
            sender.partner.upper(),
            "HUB",
            filename=document.name,
            message_id=f"<{document.name}@partner.example>",
            content_type="application/octet-stream",
            signer=self.partner if sender.is_secure else None,
            recipient_cert=self.hub.cert if sender.is_secure else None,
            mdn="signed" if sender.is_secure else "unsigned",
            async_url=self.receipt_url if is_async else None,
        )
        document.owed_mic = request.mic if is_async else None

        def send(node: Node, timeout: float) -> Reply:
            return wire.exchange("POST", node.as2_url, Entity(*request[:2]), timeout)

        def accept(reply: Reply) -> bool:
            if is_async and not reply.entity.body:
                return True
            receipt = self.as2probe.parse_mdn(*reply.entity, self.hub.cert)
            is_good = (
                receipt.disposition.endswith("; processed")
                and self.as2probe.same_mic(receipt.mic, request.mic)
                and receipt.verified == sender.is_secure
            )
            if not is_good:
                self.ledger.report("answer", f"{document.name} got the receipt {receipt}")
            return bool(is_good)

        return send, accept

    def _prepare_rest(
        self, sender: Sender, document: Document, content: bytes, _: random.Random
    ) -> tuple[Send, Callable[[Reply], bool]]:
        fields = {"file_name": document.name, "to": sender.partner}
        if sender.destination != "partner":
            fields |= {"from": sender.partner, "to": "hub"}
        if sender.group:
            fields["group"] = sender.group

        def send(node: Node, timeout: float) -> Reply:
            return node.post_document(content, document.name, timeout, **fields)

        def accept(reply: Reply) -> bool:
            document.answered_ids.add(reply.json()["id"])
            return True

        return send, accept


def _size(sender: Sender, number: int, chance: random.Random) -> int:
    if sender.name.startswith("secure") and number % HUGE_EVERY == 5:
        return HUGE_BYTES
    if not sender.only_node and chance.random() < LARGE_SHARE:
        return chance.randrange(INLINE_BYTES_MAX, 4 * INLINE_BYTES_MAX)
    return chance.randrange(100, 4000)
