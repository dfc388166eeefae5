"""Follows the event stream through a whole fault run, and resumes it on one node after another."""

import contextlib
import http.client
import itertools
import json
import threading
import time
from collections.abc import Iterator
from urllib.parse import urlsplit

import wire
from ledger import Ledger
from nodes import Node

# It moves on after this time, whether or not the node is well.
STAY_SECONDS = 3


class Follower:
    def __init__(self, nodes: list[Node], ledger: Ledger) -> None:
        self.nodes = nodes
        self.ledger = ledger
        # Set once the stream has given a position to resume from.
        self.last_id: str | None = None

    def run(self, stopping: threading.Event) -> None:
        for node in itertools.cycle(self.nodes):
            with contextlib.suppress(*wire.NO_ANSWER):
                self._follow(node, stopping)
            if stopping.wait(0.1):
                return

    def _follow(self, node: Node, stopping: threading.Event) -> None:
        headers = {"Authorization": f"Bearer {node.cluster.token}"}
        if self.last_id:
            headers["Last-Event-ID"] = self.last_id
        connection = http.client.HTTPConnection(urlsplit(node.api).netloc, timeout=STAY_SECONDS)
        with contextlib.closing(connection):
            connection.request("GET", "/api/v1/events", headers=headers)
            reply = connection.getresponse()
            if reply.status not in (200, 503):
                self.ledger.report("events", f"{node.name} answered {reply.status}")
            leave_at = time.monotonic() + STAY_SECONDS
            for event in _events(reply):
                if event.get("event") == "reset":
                    self.ledger.report("events", f"{node.name} cannot resume at {self.last_id}")
                elif "data" in event:
                    self.ledger.events.append(json.loads(event["data"]))
                self.last_id = event.get("id", self.last_id)
                if stopping.is_set() or time.monotonic() > leave_at:
                    return


def _events(reply: http.client.HTTPResponse) -> Iterator[dict[str, str]]:
    """The fields of each complete Server-Sent Event."""
    fields: dict[str, str] = {}
    for line in reply:
        if line == b"\n":
            yield fields
            fields = {}
        else:
            name, _, value = line.decode(errors="replace").partition(":")
            fields[name] = value.strip()
