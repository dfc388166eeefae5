"""What a hub costs while it has nothing to do: when idle, with empty folders, and with a backlog for a stopped target."""

import time

from .hub import Hub, inbound
from .setup import CONNECTIONS, Figures, Setup

#: These fill the caches and buffers that do not grow with the backlog.
WARM_UP_MESSAGES = 20_000
TREE_FOLDERS = 1000
TREE_POLLER = '[sources.tree]\ntype = "file-poller"\ndirectory = "outbox/{to}"\nfrom = "hub"\n'


def cpu_percent(hub: Hub, seconds: float) -> float:
    cpu = hub.cpu_seconds()
    time.sleep(seconds)
    return (hub.cpu_seconds() - cpu) * 100 / seconds


def idle(setup: Setup) -> Figures:
    with inbound(setup) as hub:
        hub.load("--count", 10)
        time.sleep(2)
        percent = cpu_percent(hub, min(setup.sizes.rate_seconds, 10))
        return {"percent": percent, "mib": hub.memory_bytes() / 2**20}


def idle_tree(setup: Setup) -> Figures:
    """The watch is long enough for every folder to be listed, which happens even without a change."""
    partners = "".join(setup.partner(f"acme{number}") for number in range(TREE_FOLDERS))
    with Hub(setup, partners + TREE_POLLER + setup.file_writer()) as hub:
        time.sleep(5)
        percent = cpu_percent(hub, 30)
        outbox = hub.directory / "outbox"
        folders = len(list(outbox.iterdir()))
        (outbox / f"acme{TREE_FOLDERS - 1}" / "order").write_text("order")
        hub.wait_for(1, "delivered")
    return {"folders": folders, "percent": percent}


def backlog(setup: Setup) -> Figures:
    """The watch starts as the load ends, so it covers the reminders of the newest messages."""
    count = setup.sizes.many_messages
    warm_up = min(WARM_UP_MESSAGES, count // 2)
    load = ("--profile", "plain", "--connections", CONNECTIONS, "--count")
    with inbound(setup, target="enabled = false") as hub:
        hub.load(*load, warm_up, until="in_progress")
        heap_before = hub.settled_heap_bytes()
        setup.bench(hub.as2_url, *load, count - warm_up)
        hub.wait_for(count, "in_progress", "stalled")
        percent = cpu_percent(hub, setup.sizes.backlog_watch_seconds)
        waiting_bytes = (hub.memory_bytes("RssAnon") - heap_before) / (count - warm_up)
    return {"count": count, "percent": percent, "waiting_bytes": waiting_bytes}
