"""An asynchronous receipt may reach a node that has not heard of its request yet."""

import queue
import signal
from concurrent.futures import ThreadPoolExecutor

import shared
from nodes import Cluster, everything_to
from servers import WAIT_SECONDS_MAX, eventually
from wire import Endpoint, Entity, Reply, exchange

# While this runs, no node learns of changes. It is shorter than a node waits for the database.
STALL_FEED = "BEGIN; LOCK consign.head; SELECT pg_sleep(1.5); COMMIT"
SLEEPERS = "SELECT FROM pg_stat_activity WHERE (wait_event, datname) = ('PgSleep', current_catalog)"


def test_a_receipt_counts_on_a_node_that_is_behind(cluster: Cluster) -> None:
    as2probe = shared.as2probe()
    requests: queue.Queue[Entity] = queue.Queue()

    def answer(request: Entity) -> Reply:
        requests.put(request)
        return Reply(200)

    with Endpoint(answer) as endpoint, ThreadPoolExecutor() as pool:
        profile = {"sign": "none", "encrypt": "none", "receipt": "async", "signed_receipt": False}
        partners = {"acme": {"as2_id": "ACME", "url": endpoint.url, **profile}}
        cluster.configure(
            everything_to({"type": "as2-sender", "concurrency": 2}) | {"partners": partners}
        )
        sender, behind = cluster.start(2)
        sender.submit(b"has the queue leased")
        requests.get(timeout=WAIT_SECONDS_MAX)
        if any(it.startswith("queue:") for it in behind.members()[behind.name]["leases"]):
            sender, behind = behind, sender

        sender.signal(signal.SIGSTOP)
        message_id = behind.submit(b"an order")
        behind.signal(signal.SIGSTOP)
        sender.signal(signal.SIGCONT)
        request = requests.get(timeout=WAIT_SECONDS_MAX)
        receipt = as2probe.build_mdn(request.headers, as2probe.open_request(*request).mic)

        stalling = pool.submit(cluster.sql, STALL_FEED)
        is_stalled = f"SELECT EXISTS ({SLEEPERS})"
        eventually(lambda: stalling.done() or cluster.sql(is_stalled) == "t", "the feed to stall")
        behind.signal(signal.SIGCONT)
        assert exchange("POST", behind.as2_url, Entity(*receipt[:2])).status == 200
        stalling.result()
    sender.wait_for_status(message_id)
    assert not sender.items("/messages", status="error")
