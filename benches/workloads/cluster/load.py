"""One turn of load on an embedded hub or on every node of a cluster, and who used the CPU for it."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from .. import machine
from ..hub import TOKEN, Hub
from ..setup import Figures, finish
from . import database
from .nodes import Cluster

#: Reads the CPU seconds that something has used so far.
Meter = Callable[[], float]
STALL_SECONDS_MAX = 60
POLL_SECONDS_MIN, POLL_SECONDS_MAX = 0.02, 0.5


@dataclass(frozen=True)
class Load:
    #: For `consign bench`. Each hub gets a generator of its own.
    options: Sequence[object]
    #: The documents are posted to the REST API, for the hub to send.
    is_outbound: bool = False
    is_target_stopped: bool = False
    #: Further processes whose share of the CPU is shown.
    meters: Mapping[str, Meter] = field(default_factory=dict)


def process_meter(pid: int) -> Meter:
    return partial(machine.cpu_seconds, pid)


def on_hub(hub: Hub, load: Load) -> Figures:
    return measure([hub], load, {})


def on_cluster(cluster: Cluster, load: Load) -> Figures:
    assert cluster.minio.process
    servers: dict[str, Meter] = {
        "database": partial(database.cpu_seconds, cluster.postgres),
        "bucket": process_meter(cluster.minio.process.pid),
    }
    return measure(cluster.nodes, load, servers)


def measure(hubs: list[Hub], load: Load, servers: Mapping[str, Meter]) -> Figures:
    """Rate and CPU time run until the last message is delivered, if it can be, and is listed."""
    meters = {f"hub{number}": hub.cpu_seconds for number, hub in enumerate(hubs, start=1)}
    all_meters = {**meters, **servers, **load.meters}
    status = "in_progress" if load.is_target_stopped else "delivered"
    listed = hubs[0].get("/summary")["statuses"][status]
    delivered = sum(hub.delivered() for hub in hubs)
    before = {name: meter() for name, meter in all_meters.items()}

    reports = generate(hubs, load)
    ended = time.perf_counter()
    count = int(sum(report["ok"] for report in reports))
    if not load.is_target_stopped:
        wait_until_delivered(hubs, delivered + count)
    hubs[0].wait_for(listed + count, status)
    seconds = max(report["seconds"] for report in reports) + time.perf_counter() - ended

    used = {name: meter() - before[name] for name, meter in all_meters.items()}
    used["generator"] = sum(report["client_cpu_cores"] * report["seconds"] for report in reports)
    hub_seconds = sum(used[name] for name in meters)
    figures = {
        "count": count,
        "rate": count / seconds,
        "cpu_seconds": hub_seconds,
        "cpu_ms": hub_seconds * 1000 / count,
    }
    if "database" in used:
        figures["database_ms"] = used["database"] * 1000 / count
    return figures | {f"percent.{name}": value * 100 / seconds for name, value in used.items()}


def generate(hubs: list[Hub], load: Load) -> list[Figures]:
    """No receipt is verified in full, since the hubs would deliver meanwhile with the clock stopped."""
    with contextlib.ExitStack() as stack:
        generators = []
        for hub in hubs:
            if load.is_outbound:
                url = f"{hub.api_url}/api/v1/messages"
                options = ("--profile=rest", "--token", TOKEN, *load.options)
                generator = hub.setup.start_bench(url, *options, parties=("hub", "acme"))
            else:
                generator = hub.setup.start_bench(hub.as2_url, "--sample", 0, *load.options)
            stack.callback(generator.kill)
            generators.append(generator)
        return [finish(generator) for generator in generators]


def wait_until_delivered(hubs: list[Hub], count: float) -> None:
    """Asks seldom until the end is near, since each answer costs the hubs some CPU."""
    done, pause = sum(hub.delivered() for hub in hubs), POLL_SECONDS_MIN
    deadline = time.monotonic() + STALL_SECONDS_MAX
    while done < count:
        if time.monotonic() > deadline:
            raise RuntimeError(f"delivery has stopped, with {count - done:.0f} messages to go")
        time.sleep(pause)
        step = sum(hub.delivered() for hub in hubs) - done
        done += step
        if step:
            deadline = time.monotonic() + STALL_SECONDS_MAX
            half_of_the_rest = pause * (count - done) / step / 2
            pause = max(POLL_SECONDS_MIN, min(half_of_the_rest, 2 * pause, POLL_SECONDS_MAX))
