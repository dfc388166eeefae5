"""Where the cluster delivers during a fault run. Each destination writes what it gets in the ledger."""

import random
import time
from pathlib import Path

import shared
import wire
from balancer import Balancer
from ledger import Arrival, Destination, Ledger, digest_of, name_in
from nodes import Key, Node
from wire import Entity, Reply
from workers import Workers

# Slow answers and refusals keep attempts under way, and backlogs waiting, when a fault comes.
ANSWER_SECONDS_MAX = 0.3
REFUSED_SHARE = 0.05


class Destinations:
    def __init__(
        self, balancer: Balancer, workers: Workers, hub: Key, partner: Key, seed: int
    ) -> None:
        self.as2probe = shared.as2probe()
        self.balancer = balancer
        self.ledger: Ledger = balancer.ledger
        self.workers = workers
        self.hub = hub
        self.partner = partner
        self.chance = random.Random(f"{seed} destinations")

    def consume(self, inbox: Path) -> None:
        """Takes files away, so the writer cannot tell from the folder what it has written."""
        while not self.workers.stopping.wait(0.05):
            for file in inbox.glob("[!.]*"):
                self._arrive(file.read_bytes(), "inbox", file.name)
                file.unlink()

    def answer_as_erp(self, request: Entity) -> Reply:
        if self.chance.random() < REFUSED_SHARE:
            return Reply(503)
        self._arrive(request.body, "erp", request.header("Idempotency-Key"))
        time.sleep(self.chance.uniform(0, ANSWER_SECONDS_MAX))
        return Reply(200)

    def answer_as_partner(self, request: Entity) -> Reply:
        if self.chance.random() < REFUSED_SHARE:
            return Reply(503)
        try:
            opened = self.as2probe.open_request(*request, self.partner, self.hub.cert)
        except self.as2probe.ProbeError as error:
            self.ledger.report("content", f"cannot open {request.header('Message-ID')}: {error}")
            return Reply(400)
        self._arrive(opened.payload, "partner", request.header("Message-ID"))
        signer = self.partner if request.header("Disposition-Notification-Options") else None
        receipt = Entity(*self.as2probe.build_mdn(request.headers, opened.mic, signer=signer)[:2])
        if request.header("Receipt-Delivery-Option"):
            self.workers.spawn(self._return_receipt, receipt)
            receipt = Entity({}, b"")
        time.sleep(self.chance.uniform(0, ANSWER_SECONDS_MAX))
        return Reply(200, receipt)

    def take_receipt(self, request: Entity) -> Reply:
        receipt = self.as2probe.parse_mdn(*request, self.hub.cert)
        if receipt.disposition.endswith("; processed"):
            name = receipt.original_message_id.strip("<").partition("@")[0]
            self.ledger.receipts[name] = receipt.mic
        else:
            self.ledger.report("answer", f"a negative asynchronous receipt: {receipt}")
        return Reply(200)

    def _return_receipt(self, receipt: Entity) -> None:
        """Posts to any node, before or after the answer to the request."""

        def send(node: Node, timeout: float) -> Reply:
            return wire.exchange("POST", node.as2_url, receipt, timeout)

        time.sleep(self.chance.uniform(0, ANSWER_SECONDS_MAX))
        self.balancer.send("a receipt", send, self.balancer.shuffled(self.chance))

    def _arrive(self, content: bytes, destination: Destination, key: str | None) -> None:
        arrival = Arrival(
            name_in(content), digest_of(content), destination, key or "", time.monotonic()
        )
        self.ledger.arrivals.append(arrival)
