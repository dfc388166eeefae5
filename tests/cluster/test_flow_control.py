"""A queue's limits hold for the whole cluster, and not for each node."""

import queue
import threading
import time

import shared
from nodes import Cluster, Json, Node, everything_to
from servers import WAIT_SECONDS_MAX, eventually
from wire import Endpoint, Entity, Reply, exchange

# Time in which a request beyond the limit would come. A slow machine can only hide one.
WATCH_SECONDS = 1


def submit_to_each(nodes: list[Node], count: int) -> list[str]:
    return [node.submit(b"an order") for _ in range(count) for node in nodes]


def poster(endpoint: Endpoint, **limit: int) -> Json:
    return everything_to({"type": "http-poster", "url": endpoint.url, **limit})


def test_the_rate(cluster: Cluster) -> None:
    arrivals = []

    def answer(_: Entity) -> Reply:
        arrivals.append(time.monotonic())
        return Reply(200)

    with Endpoint(answer) as endpoint:
        cluster.configure(poster(endpoint, rate=5))
        nodes = cluster.start(3)
        nodes[0].call("POST", "/services/out/stop")
        submit_to_each(nodes, 4)
        assert not arrivals
        started = time.monotonic()
        nodes[1].call("POST", "/services/out/start")
        eventually(lambda: len(arrivals) == 12, "all to arrive")
    # Eleven gaps of a fifth of a second, less one for rounding.
    assert arrivals[-1] - started >= 2


def test_the_concurrency(cluster: Cluster) -> None:
    requests = []
    may_answer = threading.Event()

    def answer(request: Entity) -> Reply:
        requests.append(request)
        may_answer.wait(WAIT_SECONDS_MAX)
        return Reply(200)

    with Endpoint(answer) as endpoint:
        cluster.configure(poster(endpoint, concurrency=2))
        nodes = cluster.start(3)
        ids = submit_to_each(nodes, 3)
        eventually(lambda: len(requests) >= 2, "two requests")
        time.sleep(WATCH_SECONDS)
        assert len(requests) == 2
        may_answer.set()
        for message_id in ids:
            nodes[0].wait_for_status(message_id)
    assert len(requests) == len(ids)


def test_the_cap_on_awaited_receipts(cluster: Cluster) -> None:
    as2probe = shared.as2probe()
    requests: queue.Queue[Entity] = queue.Queue()

    def answer(request: Entity) -> Reply:
        requests.put(request)
        return Reply(200)

    with Endpoint(answer) as endpoint:
        profile = {"sign": "none", "encrypt": "none", "receipt": "async", "signed_receipt": False}
        partners = {"acme": {"as2_id": "ACME", "url": endpoint.url, **profile}}
        sender = {"type": "as2-sender", "max_awaiting_receipt": 2}
        cluster.configure(everything_to(sender) | {"partners": partners})
        nodes = cluster.start(3)
        ids = submit_to_each(nodes, 2)
        # Each node takes receipts, whichever holds the queue.
        for node in nodes:
            eventually(lambda: requests.qsize() >= 2, "two requests")
            time.sleep(WATCH_SECONDS)
            assert requests.qsize() == 2
            for request in [requests.get(), requests.get()]:
                receipt = as2probe.build_mdn(request.headers, as2probe.open_request(*request).mic)
                assert exchange("POST", node.as2_url, Entity(*receipt[:2])).status == 200
        for message_id in ids:
            nodes[0].wait_for_status(message_id)


def test_the_high_threshold_counts_what_another_node_has_just_taken(cluster: Cluster) -> None:
    stopped = {"type": "file-writer", "directory": "inbox", "enabled": False, "high_threshold": 1}
    cluster.configure(everything_to(stopped))
    first, second = cluster.start(2)
    # A node soon hears of the others' messages anyway, so one try would prove little.
    for number in range(20):
        message_id = first.submit(b"an order")
        assert second.post_as2(b"one too many", f"order{number}").status == 503
        first.call("POST", f"/messages/{message_id}/discard", {})
    assert second.post_as2(b"now there is room", "last").status == 200
