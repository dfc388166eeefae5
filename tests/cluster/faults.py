"""The faults, each with its repair, and the plan that a seed makes of them."""

import contextlib
import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import wire
from ledger import Period
from nodes import LEASE_SECONDS, Json, Node
from proxy import Interception
from rig import Rig
from servers import WAIT_SECONDS_MAX, eventually
from workers import Workers

# These last until the other nodes have given the victim up, so others can happen meanwhile.
LONG_NODE_FAULTS = [
    "kill",
    "kill_during_commit",
    "freeze_for_long",
    "silence_database",
    "reset_database_for_long",
]
BRIEF_NODE_FAULTS = [
    "kill_and_restart",
    "stop",
    "freeze",
    "reset_database",
    "drop_commit_answers",
    "delay_commit",
]
SERVER_FAULTS = ["restart_postgres", "crash_postgres", "fail_over", "take_bucket_away"]
KINDS = LONG_NODE_FAULTS + BRIEF_NODE_FAULTS + SERVER_FAULTS
OVERLAPPING_SHARE = 0.75


def plan(seed: int, count: int) -> list[list[str]]:
    """Steps, each of one fault and those that happen during it.

    Each kind comes once in a round. The first round has no overlap, so that it shows what each
    fault does by itself.
    """
    chance = random.Random(f"{seed} plan")
    steps: list[list[str]] = []
    for done in range(0, count, len(KINDS)):
        kinds = chance.sample(KINDS, min(len(KINDS), count - done))
        long_steps = {kind: [kind] for kind in kinds if kind in LONG_NODE_FAULTS}
        for kind in kinds:
            if kind in long_steps:
                steps.append(long_steps[kind])
            elif done and long_steps and chance.random() < OVERLAPPING_SHARE:
                chance.choice(list(long_steps.values())).append(kind)
            else:
                steps.append([kind])
    return steps


class Outage(NamedTuple):
    kind: str
    # None for a fault of a server, which all nodes feel.
    node: str | None
    period: Period


class Faults:
    """Each name in KINDS is a method, which returns once its fault is repaired."""

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.postgres = rig.cluster.postgres
        # From each fault until the cluster had recovered.
        self.outages: list[Outage] = []
        # From a node's fault until other nodes held its leases.
        self.moves: list[Outage] = []
        # Held while a server is away, since a node refuses to start then.
        self.servers_lock = threading.Lock()

    def run(self, steps: list[list[str]]) -> None:
        for number, (kind, *overlapping) in enumerate(steps):
            chance = random.Random(f"{self.rig.seed} step {number}")
            time.sleep(chance.uniform(0.3, 1))
            victim, *others = self._pick_nodes(chance)
            started = time.monotonic()
            with Workers() as workers:
                workers.spawn(self._inflict, kind, victim, random.Random(chance.random()))
                for other_kind in overlapping:
                    time.sleep(chance.uniform(0, 1))
                    self._inflict(other_kind, chance.choice(others), chance)
            self.wait_for_recovery()
            period = Period(started, time.monotonic())
            self.outages.append(
                Outage(kind, None if kind in SERVER_FAULTS else victim.name, period)
            )
            self.outages += [Outage(other_kind, None, period) for other_kind in overlapping]

    def wait_for_recovery(self) -> None:
        def all_are_back() -> bool:
            members = self._members(self.rig.nodes)
            alive = [member for member in members.values() if member["alive"]]
            return all(node.is_ready() for node in self.rig.nodes) and len(alive) == 3

        eventually(all_are_back, "all nodes to be ready and alive")

    def kill(self, node: Node, _: random.Random) -> None:
        with self.work_moving_from(node, "kill"):
            node.kill()
        self._start(node)

    def kill_during_commit(self, node: Node, _: random.Random) -> None:
        """The commit reaches the server once other nodes have taken the dead one's work."""
        commit = self.intercept(node, Interception(is_delayed=True))
        with self.work_moving_from(node, "kill"):
            node.kill()
        time.sleep(0.5)
        commit.released.set()
        commit.ended.wait(1)
        self._start(node)

    def kill_and_restart(self, node: Node, _: random.Random) -> None:
        node.kill()
        self._start(node)

    def stop(self, node: Node, _: random.Random) -> None:
        with self.work_moving_from(node, "stop"):
            node.signal(signal.SIGTERM)
        assert node.process
        assert node.process.wait(WAIT_SECONDS_MAX) == 0, f"{node.name} did not stop cleanly"
        self._start(node)

    def freeze(self, node: Node, chance: random.Random) -> None:
        node.signal(signal.SIGSTOP)
        time.sleep(chance.uniform(1, LEASE_SECONDS * 0.7))
        node.signal(signal.SIGCONT)

    def freeze_for_long(self, node: Node, chance: random.Random) -> None:
        with self.work_moving_from(node, "freeze"):
            node.signal(signal.SIGSTOP)
        time.sleep(chance.uniform(0, 1))
        node.signal(signal.SIGCONT)

    def silence_database(self, node: Node, chance: random.Random) -> None:
        with contextlib.ExitStack() as cut:
            with self.work_moving_from(node, "silence"):
                for proxy in self.rig.links[node].database:
                    cut.enter_context(proxy.silenced())
            time.sleep(chance.uniform(0, 1))

    def reset_database(self, node: Node, chance: random.Random) -> None:
        with contextlib.ExitStack() as cut:
            for proxy in self.rig.links[node].database:
                cut.enter_context(proxy.refusing())
            time.sleep(chance.uniform(0.1, 3))

    def reset_database_for_long(self, node: Node, _: random.Random) -> None:
        with contextlib.ExitStack() as cut, self.work_moving_from(node, "reset"):
            for proxy in self.rig.links[node].database:
                cut.enter_context(proxy.refusing())

    def drop_commit_answers(self, node: Node, chance: random.Random) -> None:
        for _ in range(chance.randint(2, 4)):
            self.intercept(node, Interception()).ended.wait(WAIT_SECONDS_MAX)

    def delay_commit(self, node: Node, chance: random.Random) -> None:
        """The commit reaches the server after its node has lost the connection and made another."""
        interception = self.intercept(node, Interception(is_delayed=True))
        for proxy in self.rig.links[node].database:
            proxy.reset_connections()
        time.sleep(chance.uniform(0, 2))
        interception.released.set()

    def restart_postgres(self, _node: Node, _chance: random.Random) -> None:
        self.postgres.restart("fast")

    def crash_postgres(self, _node: Node, _chance: random.Random) -> None:
        self.postgres.restart("immediate")

    def fail_over(self, _: Node, chance: random.Random) -> None:
        """Replication stalls first, so the primary dies with commits that the standby lacks."""
        self.postgres.stall_replication()
        started = time.monotonic()
        time.sleep(chance.uniform(0.5, 1.5))
        self.postgres.fail_over()
        time.sleep(chance.uniform(0, 1))
        self.rig.ledger.periods_without_standby.append(Period(started, time.monotonic()))
        self.postgres.build_standby()

    def take_bucket_away(self, _: Node, chance: random.Random) -> None:
        is_silent = chance.random() < 0.5
        with contextlib.ExitStack() as cut:
            for links in self.rig.links.values():
                cut.enter_context(links.bucket.silenced() if is_silent else links.bucket.refusing())
            time.sleep(chance.uniform(2, 5))

    def intercept(self, node: Node, interception: Interception) -> Interception:
        """Returns once the node has made the call."""
        self.rig.links[node].arm(interception)
        assert interception.caught.wait(WAIT_SECONDS_MAX), (
            f"{node.name} never calls {interception.function}"
        )
        return interception

    @contextlib.contextmanager
    def work_moving_from(self, node: Node, cause: str) -> Iterator[None]:
        """After the block, waits until the node is given up and others hold its leases."""
        others = [other for other in self.rig.nodes if other is not node]
        leases = set(eventually(lambda: self._members(others), "/cluster")[node.name]["leases"])

        def has_moved() -> bool:
            members = self._members(others)
            victim = members.pop(node.name, None)
            held = {lease for m in members.values() if m["alive"] for lease in m["leases"]}
            return (
                victim is not None and leases <= held and (cause == "stop" or not victim["alive"])
            )

        started = time.monotonic()
        yield
        eventually(has_moved, f"the leases of {node.name} to move: {leases}")
        self.moves.append(Outage(cause, node.name, Period(started, time.monotonic())))

    def _inflict(self, kind: str, node: Node, chance: random.Random) -> None:
        is_of_server = kind in SERVER_FAULTS
        print(
            time.strftime("%T", time.gmtime()), kind, "" if is_of_server else node.name, flush=True
        )
        fault: Callable[[Node, random.Random], None] = getattr(self, kind)
        with self.servers_lock if is_of_server else contextlib.nullcontext():
            fault(node, chance)

    def _pick_nodes(self, chance: random.Random) -> list[Node]:
        """The victim comes first. It is most often the node with the most leases."""
        members = eventually(lambda: self._members(self.rig.nodes), "/cluster")
        nodes = chance.sample(self.rig.nodes, len(self.rig.nodes))
        if chance.random() < 0.6:
            nodes.sort(key=lambda node: -len(members[node.name]["leases"]))
        return nodes

    def _start(self, node: Node) -> None:
        with self.servers_lock:
            node.start()
            node.wait_until_ready()

    def _members(self, nodes: list[Node]) -> dict[str, Json]:
        """As the first of these nodes that answers sees them. Empty if none does."""
        for node in nodes:
            with contextlib.suppress(*wire.NO_ANSWER):
                reply = node.request("GET", "/cluster", timeout=3)
                if reply.status == 200:
                    return {member["name"]: member for member in reply.json()["nodes"]}
        return {}
