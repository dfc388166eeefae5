"""A full folder, through a file poller to a file writer."""

import os
import random
import time
from pathlib import Path
from urllib.parse import urlencode

from .hub import Hub
from .setup import Figures, Setup

ORDER_BYTES = 4096
ITEMS = 80
POLLER = '[sources.outbox]\ntype = "file-poller"\ndirectory = "outbox"\nfrom = "hub"\nto = "acme"\n'


def order(number: int) -> bytes:
    """An X12 purchase order like those of `consign bench`."""
    heading = (
        "ISA*00*          *00*          *ZZ*BUYER          *ZZ*SELLER         *260101*1200*U*00401*"
        f"{number:09}*0*T*>~GS*PO*BUYER*SELLER*20260101*1200*{number}*X*004010~"
        f"ST*850*0001~BEG*00*SA*PO{number:08}**20260101~"
    )
    items = "".join(
        f"PO1*{item}*12*EA*9.75**UP*{number * ITEMS + item:012}*VP*A{item:06}~"
        for item in range(1, ITEMS + 1)
    )
    trailer = f"~CTT*{ITEMS}~SE*{ITEMS + 5}*0001~GE*1*{number}~IEA*1*{number:09}~"
    return (f"{heading}{items}MSG*".ljust(ORDER_BYTES - len(trailer), "X") + trailer).encode()


def fill(directory: Path, count: int) -> dict[str, int]:
    """Gives each file's place by age, which neither its name nor the order of writing tells."""
    directory.mkdir()
    oldest = time.time() - count - 60
    places = {}
    for number, place in enumerate(random.sample(range(count), count), start=1):
        path = directory / f"PO{number:08}.x12"
        path.write_bytes(order(number))
        os.utime(path, (oldest + place, oldest + place))
        places[path.name] = place
    os.sync()
    return places


def taken_names(hub: Hub) -> list[str]:
    """In the order of acceptance, which is the reverse of the list's."""
    names: list[str] = []
    query = {"limit": "1000"}
    while True:
        page = hub.get(f"/messages?{urlencode(query)}")
        names += (message["file_name"] for message in page["items"])
        if not page["next_cursor"]:
            return names[::-1]
        query["cursor"] = page["next_cursor"]


def folder(setup: Setup) -> Figures:
    """The time includes the poller's first look and its `min_age`."""
    count = setup.sizes.folder_files
    hub = Hub(setup, setup.partner() + POLLER + setup.file_writer())
    places = fill(hub.directory / "outbox", count)
    with hub:
        started = time.perf_counter()
        hub.wait_until_delivered(count)
        seconds = time.perf_counter() - started
        cpu_ms = hub.cpu_seconds() * 1000 / count
        names = taken_names(hub)
    if sorted(names) != sorted(places):
        raise RuntimeError(f"{count} files became {len(names)} messages, or changed their names")
    misplaced = max(abs(places[name] - turn) for turn, name in enumerate(names))
    return {"files": count, "rate": count / seconds, "cpu_ms": cpu_ms, "misplaced": misplaced}
