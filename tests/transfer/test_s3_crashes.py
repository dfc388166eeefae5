"""`s3-poller` and `s3-writer` in one hub, under load, through kills and cut connections."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from bucket import Bucket
from hub import Hub
from nodes import everything_to
from proxy import Proxy
from s3_entries import s3_poller, s3_writer
from servers import eventually

ROUNDS = 50
# The application keeps so many objects on their way.
BACKLOG = 40


class Application:
    """Puts objects under `out/`, and at once removes those that appear under `in/`."""

    def __init__(self, bucket: Bucket) -> None:
        self.bucket = bucket
        self.sent: list[bytes] = []
        self.received: list[bytes] = []
        self.stops_sending = threading.Event()
        self.stops_receiving = threading.Event()

    def send(self) -> None:
        chance = random.Random(5)
        while not self.stops_sending.wait(0.01):
            if len(self.sent) - len(self.received) < BACKLOG:
                size = 200_000 if chance.random() < 0.1 else 10
                self.sent.append(b"%d " % len(self.sent) + chance.randbytes(size))
                self.bucket.put(f"out/{len(self.sent)}.bin", self.sent[-1])

    def receive(self) -> None:
        while not self.stops_receiving.wait(0.01):
            self.receive_once()

    def receive_once(self) -> None:
        for key in self.bucket.keys("in/"):
            if key.endswith(".bin"):
                self.received.append(self.bucket.get(key))
                self.bucket.delete(key)


def is_all_delivered(hub: Hub) -> bool:
    """The hub sets a delivery aside after five kills in a row, since that may be their cause."""
    for message in hub.messages(status="error"):
        codes = [line["error_code"] for line in hub.history(message["id"]) if line["error_code"]]
        assert codes[-1] == "crash_loop", hub.history(message["id"])
        hub.request("POST", f"/messages/{message['id']}/redeliver?confirm=true")
    return {it["status"] for it in hub.messages()} == {"delivered"}


def test_kills_and_cuts_lose_and_double_nothing(hub: Hub, bucket: Bucket) -> None:
    chance = random.Random(6)
    application = Application(bucket)
    with Proxy(bucket.minio.port) as proxy, ThreadPoolExecutor(2) as threads:

        def interrupt_a_request() -> None:
            """The store gets a read, a removal or a completion, and the hub gets no answer."""
            request = chance.choice(
                [r"^GET \S+\.bin ", r"^DELETE \S+\.bin ", r"^POST \S+\.bin\?uploadId"]
            )
            assert proxy.lose_answer(request).caught.wait(60), request

        source = s3_poller(bucket.settings("out", proxy.port), interval="20ms")
        target = s3_writer(bucket.settings("in", proxy.port))
        hub.serve({"sources": {"lake": source}} | everything_to(target))
        sending = threads.submit(application.send)
        receiving = threads.submit(application.receive)
        try:
            for _ in range(ROUNDS):
                interrupt_a_request()
                with proxy.losing_answers():
                    time.sleep(chance.uniform(0, 0.02))
                time.sleep(chance.uniform(0, 0.06))
                hub.kill_and_restart()
            application.stops_sending.set()
            sending.result()
            eventually(lambda: not bucket.keys("out/"), "the objects to be taken")
            eventually(lambda: is_all_delivered(hub), "the deliveries")
        finally:
            application.stops_sending.set()
            application.stops_receiving.set()
        receiving.result()
    application.receive_once()
    numbers = sorted(int(content.split()[0]) for content in application.received)
    assert numbers == list(range(len(application.sent)))
    assert set(application.received) == set(application.sent)
