"""Sends a request as a careful client does: to one node after another, until one takes it."""

import contextlib
import random
import threading
import time
from collections.abc import Callable, Sequence

import wire
from ledger import Ledger
from nodes import Node
from wire import Reply

# A short first wait leaves requests behind in a frozen node, which later race with their repeats.
FIRST_TIMEOUT_SECONDS = 2.0
RETRY_SECONDS = 0.2
# 408 is for a body that stalled, as it seems to have when the node was frozen.
TRY_AGAIN = {408, 503}

Send = Callable[[Node, float], Reply]


class Balancer:
    def __init__(self, nodes: Sequence[Node], ledger: Ledger) -> None:
        self.nodes = nodes
        self.ledger = ledger
        # Once this is set, requests that no node has taken are abandoned.
        self.closed = threading.Event()

    def send(self, what: str, send: Send, nodes: Sequence[Node]) -> Reply | None:
        """Returns the first success of `send`, which is given each node in turn and a time-out."""
        timeout = FIRST_TIMEOUT_SECONDS
        while not self.closed.is_set():
            for node in nodes:
                started = time.monotonic()
                with contextlib.suppress(*wire.NO_ANSWER):
                    reply = send(node, timeout)
                    if reply.status < 300:
                        return reply
                    if reply.status not in TRY_AGAIN:
                        self.ledger.report("answer", f"{node.name} answered {what} with {reply}")
                        return None
                if time.monotonic() - started >= timeout:
                    timeout = min(timeout * 1.5, wire.TIMEOUT_SECONDS)
            self.closed.wait(RETRY_SECONDS)
        return None

    def shuffled(self, chance: random.Random) -> list[Node]:
        return chance.sample(self.nodes, len(self.nodes))
