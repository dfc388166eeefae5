"""What the world outside the cluster has sent and seen during a fault run."""

import hashlib
import random
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nodes import Json

Destination = Literal["inbox", "erp", "partner"]


class Violation(NamedTuple):
    rule: str
    detail: str

    def __str__(self) -> str:
        return f"{self.rule}: {self.detail}"


@dataclass
class Document:
    """Its name is its file name, its repeat key and the first line of its content."""

    name: str
    digest: bytes
    destination: Destination
    group: str | None
    sent_at: float
    acknowledged_at: float | None = None
    # The IDs that the REST API has answered for it.
    answered_ids: set[str] = field(default_factory=set)
    # The MIC that its asynchronous receipt must have, if it asked for one.
    owed_mic: str | None = None
    # Set if it was offered to this node alone.
    only_node: str | None = None


class Arrival(NamedTuple):
    """A document has reached a destination."""

    name: str
    digest: bytes
    destination: Destination
    # The request's Message-ID or Idempotency-Key, or the file's name.
    key: str
    at: float


class Period(NamedTuple):
    start: float
    end: float

    def overlaps(self, other: "Period") -> bool:
        return self.start < other.end and other.start < self.end


@dataclass
class Ledger:
    """Many threads add to it. Times are by the monotonic clock."""

    # In the order of sending, by name.
    documents: dict[str, Document] = field(default_factory=dict)
    arrivals: list[Arrival] = field(default_factory=list)
    # The MIC of each good asynchronous receipt that the hub has sent, by the document's name.
    receipts: dict[str, str] = field(default_factory=dict)
    events: list[Json] = field(default_factory=list)
    periods_without_standby: list[Period] = field(default_factory=list)
    # Those that were plain at the moment, such as a negative receipt.
    violations: list[Violation] = field(default_factory=list)

    def report(self, rule: str, detail: str) -> None:
        self.violations.append(Violation(rule, detail))


def make_content(name: str, size: int) -> bytes:
    return f"{name}\n".encode() + random.Random(name).randbytes(size)


def name_in(content: bytes) -> str:
    return content[:100].partition(b"\n")[0].decode(errors="replace")


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
