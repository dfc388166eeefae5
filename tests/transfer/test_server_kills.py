"""Kills the hub and cuts connections while partners upload and download."""

import collections
import contextlib
import itertools
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from paramiko import SFTPClient

import wire
from hub import Hub
from partner import BROKEN, Partner, get, put
from proxy import Proxy
from servers import eventually

KILLS = 50
SEED = 21


def document(name: str) -> bytes:
    """Every fifth is large enough for a blob."""
    draw = random.Random(name)
    return name.encode() + draw.randbytes(100_000 if draw.random() < 0.2 else 500)


class Traffic:
    """Clients that try each step again until it succeeds, as a partner's script does."""

    def __init__(self, hub: Hub, port: int) -> None:
        self.hub, self.port = hub, port
        self.is_ending, self.is_over = threading.Event(), threading.Event()
        self.uploaded: list[str] = []
        self.submitted: dict[str, str] = {}
        self.stored: set[str] = set()
        self.deleted: set[str] = set()

    def keep_connected(self, partner: Partner, work: Callable[[SFTPClient], None]) -> None:
        while not self.is_over.is_set():
            with contextlib.suppress(*BROKEN), partner.session(port=self.port) as sftp:
                return work(sftp)
            time.sleep(0.02)

    def upload(self, partner: Partner, renames: bool) -> None:
        names = (f"{partner.name}-{renames}-{number}" for number in itertools.count())
        name, tries = next(names), itertools.count()

        def work(sftp: SFTPClient) -> None:
            nonlocal name
            while True:
                temporary = f".{next(tries)}" if renames else name
                put(sftp, f"in/{temporary}", document(name))
                if renames:
                    sftp.rename(f"in/{temporary}", f"in/{name}")
                self.uploaded.append(name)
                name = next(names)
                if self.is_ending.is_set():
                    return

        self.keep_connected(partner, work)

    def submit(self) -> None:
        for number in itertools.count():
            name = f"out-{number}"
            while name not in self.submitted and not self.is_over.wait(0.02):
                with contextlib.suppress(*wire.NO_ANSWER):
                    reply = self.hub.post_document(document(name), name, file_name=name)
                    if reply.status < 300:
                        self.submitted[name] = reply.json()["id"]
            if self.is_ending.is_set():
                return

    def download(self, partner: Partner) -> None:
        def work(sftp: SFTPClient) -> None:
            while not self.is_over.wait(0.02):
                for name in sftp.listdir("out"):
                    assert name not in self.deleted, "a deleted file has come back"
                    assert get(sftp, f"out/{name}") == document(name)
                    self.stored.add(name)
                    sftp.remove(f"out/{name}")
                    self.deleted.add(name)

        self.keep_connected(partner, work)


def test_fifty_kills_and_fifty_cuts_lose_and_double_nothing(hub: Hub, tmp_path: Path) -> None:
    acme, draw = Partner(tmp_path, "acme"), random.Random(SEED)
    hub.serve(acme.config())
    with Proxy(acme.port) as proxy, ThreadPoolExecutor(4) as pool:
        traffic = Traffic(hub, proxy.port)

        def wait_for_traffic() -> None:
            before = len(traffic.uploaded)
            eventually(lambda: len(traffic.uploaded) > before + 1, "uploads")
            time.sleep(draw.uniform(0, 0.05))

        senders = [pool.submit(traffic.upload, acme, renames) for renames in (False, True)]
        senders.append(pool.submit(traffic.submit))
        receiver = pool.submit(traffic.download, acme)
        try:
            for _ in range(KILLS):
                wait_for_traffic()
                with proxy.losing_answers():
                    time.sleep(draw.choice([0, 0.03]))
                wait_for_traffic()
                hub.kill_and_restart()
            traffic.is_ending.set()
            for sender in senders:
                sender.result(60)
            waiting = {"direction": "outbound", "status": "in_progress"}
            eventually(lambda: receiver.done() or not hub.messages(**waiting), "downloads")
        finally:
            traffic.is_ending.set()
            traffic.is_over.set()
        receiver.result()

    inbound = hub.messages(direction="inbound", status="in_progress")
    names = collections.Counter(it["file_name"] for it in inbound)
    assert names == collections.Counter(traffic.uploaded)
    assert all(hub.payload(it["id"]) == document(it["file_name"]) for it in inbound)
    assert hub.messages(status="refused"), "no answer was lost, so nothing was tested"

    delivered = hub.messages(direction="outbound", status="delivered")
    assert sorted(it["id"] for it in delivered) == sorted(traffic.submitted.values())
    assert traffic.stored == set(traffic.submitted)
    print(f"{len(inbound)} uploads, {len(delivered)} downloads")
