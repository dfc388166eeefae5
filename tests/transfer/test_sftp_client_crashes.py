"""`sftp-poller` and `sftp-writer` in one hub, under load, through kills and cut connections."""

import random
import threading
import time
from collections import Counter
from pathlib import Path

from hub import Hub
from proxy import Proxy
from servers import eventually
from sftp_client import files_in, poller, writing_to
from sshd import Sshd

ROUNDS = 50
# The partner keeps so many files on their way.
BACKLOG = 24


class Partner(threading.Thread):
    """Puts files into one folder, takes what appears in another, and keeps a ledger of both."""

    def __init__(self, outbox: Path, inbox: Path) -> None:
        super().__init__(daemon=True)
        self.outbox = outbox
        self.inbox = inbox
        self.sent: list[bytes] = []
        self.received: list[bytes] = []
        self.is_sending = True
        self.ended = threading.Event()

    def run(self) -> None:
        chance = random.Random(3)
        while not self.ended.wait(0.005):
            self.collect()
            if self.is_sending and len(self.sent) - len(self.received) < BACKLOG:
                number = len(self.sent)
                content = b"%d " % number + chance.randbytes(chance.choice([10] * 7 + [200_000]))
                (self.outbox / ".new").write_bytes(content)
                (self.outbox / ".new").rename(self.outbox / f"{number}.bin")
                self.sent.append(content)

    def collect(self) -> None:
        for path in self.inbox.glob("[!.]*"):
            self.received.append(path.read_bytes())
            path.unlink()

    def wait_for_first(self, count: int) -> None:
        wanted = set(self.sent[:count])
        eventually(lambda: wanted.issubset(self.received), f"the first {count} files")

    def wait_for_traffic(self) -> None:
        before = len(self.received)
        eventually(lambda: len(self.received) > before, "a file to arrive")


def test_kills_and_cuts_lose_and_double_nothing(hub: Hub, sshd: Sshd) -> None:
    chance = random.Random(4)
    partner = Partner(sshd.folder("out"), sshd.folder("in"))
    with Proxy(sshd.port) as proxy:
        source = poller(sshd.client_settings("out", proxy.port), min_age="0s", interval="20ms")
        target = writing_to(sshd.client_settings("in", proxy.port), connections=2)
        hub.serve(target | {"sources": {"bank": source | {"connections": 2}}})
        partner.start()
        try:
            sent_at_kill = [0, 0]
            for _ in range(ROUNDS):
                # A delivery that five kills in a row interrupt is failed as their likely cause.
                partner.wait_for_first(sent_at_kill[-2])
                partner.wait_for_traffic()
                time.sleep(chance.uniform(0, 0.03))
                with proxy.losing_answers():
                    time.sleep(chance.choice([0, 0.02]))
                partner.wait_for_traffic()
                time.sleep(chance.uniform(0, 0.03))
                sent_at_kill.append(len(partner.sent))
                hub.kill_and_restart()
            partner.is_sending = False
            eventually(lambda: not list(partner.outbox.iterdir()), "the outbox to empty")

            def is_settled() -> bool:
                return all(it["status"] in ("delivered", "error") for it in hub.messages())

            eventually(is_settled, "the deliveries to end")
        finally:
            partner.ended.set()
            partner.join()
    partner.collect()
    assert [hub.history(it["id"])[-1]["text"] for it in hub.messages(status="error")] == []
    difference = Counter(it[:8] for it in partner.received)
    difference.subtract(it[:8] for it in partner.sent)
    assert {start: count for start, count in difference.items() if count} == {}
    assert sorted(partner.received) == sorted(partner.sent)
    assert list(files_in(sshd.root)) == []
