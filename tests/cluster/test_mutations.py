"""The checker can fail: it catches a database function that has lost a safeguard.

The product has no hook for this. Each test replaces `consign.commit` with a changed copy.
"""

import random
import re
import time
from pathlib import Path

from faults import Faults
from ledger import Period
from nodes import Cluster, start_all
from proxy import Interception
from rig import Rig, running_rig
from senders import Sender
from servers import WAIT_SECONDS_MAX, Minio, eventually
from wire import Entity, Reply

TO_ERP = Sender("order", "rest", "acme", "erp", 0)
FAIL_OVERS_MAX = 8


def replace_block(cluster: Cluster, name: str, replacement: str) -> None:
    definition = cluster.sql("SELECT pg_get_functiondef('consign.commit'::regproc)")
    block = rf"-- {name}: begin\n.*?-- {name}: end"
    mutated, count = re.subn(block, replacement, definition, flags=re.DOTALL)
    assert count == 1, f"consign.commit has {count} blocks named {name}"
    cluster.sql(f"SET search_path = consign; {mutated}")


def commit_a_delivery_too_late(rig: Rig, name: str) -> None:
    """A node dies while it commits a delivery. That arrives after another node has delivered."""
    commits = {node: Interception(is_delayed=True) for node in rig.nodes}
    usual_answer = rig.erp.answer

    def answer(request: Entity) -> Reply:
        reply = usual_answer(request)
        if reply.status == 200:
            rig.erp.answer = usual_answer
            # With no other load, the next commit of any node is the outcome of this attempt.
            for node, commit in commits.items():
                rig.links[node].arm(commit)
        return reply

    rig.erp.answer = answer
    [message_id] = rig.load.send(TO_ERP, name, 100, random.Random(name)).answered_ids
    [victim] = eventually(lambda: [n for n in rig.nodes if commits[n].caught.is_set()], "a commit")
    victim.kill()
    survivors = [node for node in rig.nodes if node is not victim]
    for node in survivors:
        rig.links[node].arm(None)
    survivors[0].wait_for_status(message_id)
    commits[victim].released.set()
    assert commits[victim].ended.wait(WAIT_SECONDS_MAX)
    start_all([victim])


def test_fencing_taken_out_is_caught(tmp_path: Path, minio: Minio) -> None:
    with running_rig(tmp_path, minio, seed=1) as rig:
        commit_a_delivery_too_late(rig, "fenced")
        assert rig.check() == []

        replace_block(rig.cluster, "fencing", "")
        commit_a_delivery_too_late(rig, "unfenced")
        assert "history" in {violation.rule for violation in rig.check(patience=3)}


def send_and_fail_over(rig: Rig, name: str) -> bool:
    """Says whether the document was acknowledged while nothing reached the standby."""
    node = rig.nodes[0]
    postgres = rig.cluster.postgres
    # A heartbeat that waits for the standby would hold up the commit, and so hide the fault.
    heartbeat = Interception(is_delayed=True, function="heartbeat")
    Faults(rig).intercept(node, heartbeat)
    postgres.stall_replication()
    started = time.monotonic()
    sender = Sender(name, "as2", "acme", "inbox", 0, only_node=node)
    rig.senders.spawn(rig.load.send, sender, name, 100, random.Random(name))
    document = eventually(lambda: rig.ledger.documents.get(name), "the document to be sent")
    rig.senders.threads[-1].join(3)
    is_acknowledged = document.acknowledged_at is not None
    postgres.fail_over()
    rig.ledger.periods_without_standby.append(Period(started, time.monotonic()))
    heartbeat.released.set()
    postgres.build_standby()
    return is_acknowledged


def test_an_answer_before_the_commit_is_caught(tmp_path: Path, minio: Minio) -> None:
    with running_rig(tmp_path, minio, seed=1) as rig:
        early = "PERFORM set_config('synchronous_commit', 'off', true);"
        replace_block(rig.cluster, "durability", early)
        # On a slow machine the node's next heartbeat can get ahead of the document.
        for number in range(FAIL_OVERS_MAX):
            if send_and_fail_over(rig, f"order-{number}"):
                break
            rig.senders.join()
            Faults(rig).wait_for_recovery()
        # They remember changes that the database has lost.
        for node in rig.nodes:
            node.kill()
        start_all(rig.nodes)
        assert {"lost", "unreplicated"} <= {violation.rule for violation in rig.check(patience=3)}
