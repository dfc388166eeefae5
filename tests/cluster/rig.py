"""Three nodes behind proxies, with their servers, load and destinations: all that a fault run needs."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import checker
from balancer import Balancer
from destinations import Destinations
from follower import Follower
from ledger import Ledger, Violation
from nodes import Cluster, Json, Key, Node, make_key, start_all
from proxy import Interception, Proxy
from senders import Load, usual_senders
from servers import WAIT_SECONDS_MAX, Minio, Postgres, eventually
from wire import Endpoint
from workers import Workers

UNFINISHED = ["in_progress", "retrying", "awaiting_receipt", "stalled"]


@dataclass
class Links:
    """One node's proxies."""

    # One for each PostgreSQL server.
    database: list[Proxy]
    bucket: Proxy

    def arm(self, interception: Interception | None) -> None:
        for proxy in self.database:
            proxy.interception = interception


@dataclass
class Rig:
    seed: int
    cluster: Cluster
    links: dict[Node, Links]
    ledger: Ledger
    load: Load
    senders: Workers
    erp: Endpoint

    @property
    def nodes(self) -> list[Node]:
        return self.cluster.nodes

    def start_load(self) -> None:
        for sender in usual_senders(self.nodes):
            self.senders.spawn(self.load.run, sender, self.senders, self.seed)

    def check(self, patience: float = WAIT_SECONDS_MAX) -> list[Violation]:
        """Ends the load, lets the cluster finish its work, and returns all that is wrong.

        Each wait lasts for `patience` seconds at most. The checker then names what is missing.
        """
        self.senders.stopping.set()
        with contextlib.suppress(TimeoutError):
            eventually(self._has_finished, "the cluster to finish its work", patience)
        self.load.balancer.closed.set()
        self.senders.join()
        self.load.balancer.closed.clear()
        stored = self._read_at_rest()
        lines = sum(len(message["history"]) for message in stored.messages.values())
        with contextlib.suppress(TimeoutError):
            eventually(lambda: len(self.ledger.events) >= lines, "the event stream", patience)
        for node in self.nodes:
            if "panicked" in node.output():
                self.ledger.report("panic", f"see {node.log}")
        return checker.check(self.ledger, stored)

    def _has_finished(self) -> bool:
        if any(thread.is_alive() for thread in self.senders.threads):
            return False
        arrived = {arrival.name for arrival in self.ledger.arrivals}
        for name, document in self.ledger.documents.items():
            if name not in arrived or (document.owed_mic and name not in self.ledger.receipts):
                return False
        return not self.nodes[0].items("/messages", status=",".join(UNFINISHED))

    def _read_at_rest(self) -> checker.Stored:
        """Reads again if anything changed meanwhile, as when a late repeat was recorded."""

        def revisions() -> dict[str, int]:
            return {item["id"]: item["revision"] for item in self.nodes[0].items("/messages")}

        def read() -> checker.Stored | None:
            before = revisions()
            time.sleep(1)
            stored = checker.read_stored(self.nodes)
            return stored if revisions() == before else None

        # A long run takes minutes to read.
        return eventually(
            read, "the cluster to rest", WAIT_SECONDS_MAX + len(self.ledger.documents) / 10
        )


@contextlib.contextmanager
def running_rig(directory: Path, minio: Minio, seed: int) -> Iterator[Rig]:
    """The load is not started."""
    hub = make_key(directory, "hub")
    partner = make_key(directory, "partner")
    for folder in ("inbox", "outbox"):
        (directory / folder).mkdir()
    ledger = Ledger()
    with contextlib.ExitStack() as stack:
        postgres = stack.enter_context(Postgres(standby=True))
        cluster = stack.enter_context(Cluster(directory, postgres, minio))
        links = dict(_add_node(cluster, stack) for _ in range(3))
        background = stack.enter_context(Workers())
        senders = stack.enter_context(Workers())
        balancer = Balancer(cluster.nodes, ledger)
        stack.callback(balancer.closed.set)

        destinations = Destinations(balancer, background, hub, partner, seed)
        erp = stack.enter_context(Endpoint(destinations.answer_as_erp))
        as2 = stack.enter_context(Endpoint(destinations.answer_as_partner))
        receipts = stack.enter_context(Endpoint(destinations.take_receipt))
        background.spawn(destinations.consume, directory / "inbox")

        cluster.configure(_configuration(hub, partner, as2.url, erp.url))
        start_all(cluster.nodes)
        follower = Follower(cluster.nodes, ledger)
        background.spawn(follower.run, background.stopping)
        eventually(lambda: follower.last_id, "the event stream to open")
        load = Load(balancer, hub, partner, receipts.url, directory / "outbox")
        yield Rig(seed, cluster, links, ledger, load, senders, erp)


def _add_node(cluster: Cluster, stack: contextlib.ExitStack) -> tuple[Node, Links]:
    servers = cluster.postgres.servers
    database = [stack.enter_context(Proxy(server.port, is_postgres=True)) for server in servers]
    bucket = stack.enter_context(Proxy(cluster.minio.port))
    url = cluster.postgres.url(cluster.database, [proxy.port for proxy in database])
    node = cluster.add_node(CONSIGN_CLUSTER=url, **cluster.minio.environment(bucket.port))
    return node, Links(database, bucket)


def _configuration(hub: Key, partner: Key, partner_url: str, erp_url: str) -> Json:
    plain = {
        "url": partner_url,
        "require_signature": False,
        "require_encryption": False,
        "sign": "none",
        "encrypt": "none",
        "signed_receipt": False,
        "receipt": "async",
    }
    retry = {"attempts": 1000, "interval": "200ms", "max_interval": "1s"}
    poller = {"type": "file-poller", "directory": "outbox", "from": "hub", "to": "acme"}
    keys = [{"certificate": str(hub.cert), "private_key": str(hub.key)}]
    return {
        "stations": {"hub": {"as2_id": "HUB", "keys": keys}},
        "partners": {
            "secure": {"as2_id": "SECURE", "url": partner_url, "certificates": [str(partner.cert)]},
            "acme": {"as2_id": "ACME", **plain},
            "orderly": {"as2_id": "ORDERLY", **plain},
        },
        "sources": {"outbox": poller | {"interval": "200ms", "min_age": "0s", "keep_for": "5s"}},
        "targets": {
            "inbox": {"type": "file-writer", "directory": "inbox", "retry": retry},
            "erp": {"type": "http-poster", "url": erp_url, "queue": "sequential", "retry": retry},
            "partners": {"type": "as2-sender", "retry": retry},
            "ordered": {"type": "as2-sender", "queue": "sequential", "retry": retry},
        },
        "routes": [
            {"from": "orderly", "set_group": "orderly", "targets": ["erp"]},
            {"direction": "inbound", "source": "api", "targets": ["erp"]},
            {"from": ["acme", "secure"], "source": "as2", "targets": ["inbox"]},
            {"to": ["acme", "secure"], "targets": ["partners"]},
            {"to": "orderly", "targets": ["ordered"]},
        ],
    }
