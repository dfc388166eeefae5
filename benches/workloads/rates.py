"""Throughput and CPU time per message, until the last message is delivered and in the catalog."""

import time
from dataclasses import replace

from . import machine, scratch
from .cpu_shares import profiled
from .hub import TOKEN, Hub, inbound, other_hub
from .setup import Figures, Setup, finish

REST_CONNECTIONS = 16
#: What both hubs together take for a message, in floors. It only sizes the load.
OUTBOUND_FLOORS = 3


def to_files(setup: Setup, profile: str, shards: int | None = None) -> Figures:
    with inbound(setup, shards=shards) as hub:
        report = hub.load("--profile", profile, *setup.busy())
    return {"rate": report["per_second"], "cpu_ms": report["cpu_ms"]}


def split_cpu(cpu_ms: float, shares: Figures) -> Figures:
    figures = shares | {"cpu_ms": cpu_ms}
    if "rsa_share" in shares:
        figures["rsa_ms"] = cpu_ms * shares["rsa_share"]
        figures["overhead_ms"] = cpu_ms - figures["rsa_ms"]
    return figures


def secure(setup: Setup) -> Figures:
    with inbound(setup) as hub:
        logged = hub.metric("log_written_bytes_total")
        with profiled(hub) as shares:
            report = hub.load(*setup.busy())
        logged = hub.metric("log_written_bytes_total") - logged
    if logged <= 0:
        raise RuntimeError("the hub's metrics do not count the bytes of its log")
    figures = {"rate": report["per_second"], "log_bytes": logged / report["ok"]}
    return figures | split_cpu(report["cpu_ms"], shares)


def plain(setup: Setup) -> Figures:
    return to_files(setup, "plain")


def secure_epoll(setup: Setup) -> Figures:
    return to_files(replace(setup, io="epoll"), "secure")


def plain_epoll(setup: Setup) -> Figures:
    return to_files(replace(setup, io="epoll"), "plain")


def one_shard(setup: Setup) -> Figures:
    return to_files(setup, "secure", shards=1)


def journal(setup: Setup) -> Figures:
    """Each profile gets a new file system, with room for the hub's reserve and 20,000 a second."""
    size_bytes = int(4 * 2**30 + setup.sizes.rate_seconds * 20_000 * 16 * 2**10)
    figures: Figures = {}
    for profile in ("secure", "plain"):
        with scratch.journalled_ext4(setup.scratch, size_bytes) as mounted:
            figures[f"{profile}_rate"] = to_files(replace(setup, scratch=mounted), profile)["rate"]
    return figures


def intake(setup: Setup) -> Figures:
    with inbound(setup, target="enabled = false") as hub:
        report = hub.load("--profile", "plain", *setup.busy(), until="in_progress")
    return {"rate": report["per_second"], "cpu_ms": report["cpu_ms"]}


def outbound(setup: Setup) -> Figures:
    """Both builds send the same count. REST is quicker than sending, so a time would not bound it."""
    milliseconds = setup.sizes.rate_seconds * 1000 * machine.cores()
    count = int(milliseconds / (OUTBOUND_FLOORS * setup.known["floor_ms"]))
    options = ("--profile=rest", "--token", TOKEN, "--connections", REST_CONNECTIONS)
    with other_hub(setup, "acme") as acme:
        config = setup.partner(settings=f'url = "{acme.as2_url}"') + setup.target("as2-sender")
        with Hub(setup, config) as hub, profiled(hub) as shares:
            url = f"{hub.api_url}/api/v1/messages"
            cpu = hub.cpu_seconds()
            report = finish(
                setup.start_bench(url, *options, "--count", count, parties=("hub", "acme"))
            )
            ended = time.perf_counter()
            hub.wait_until_delivered(count)
            seconds = report["seconds"] + time.perf_counter() - ended
            cpu_ms = (hub.cpu_seconds() - cpu) * 1000 / count
    return {"rate": count / seconds} | split_cpu(cpu_ms, shares)


def https(setup: Setup) -> Figures:
    """Its certificate, from `consign cert new`, names no host."""
    key, port = setup.keys / "tls", machine.free_port()
    receiver = (
        f'[sources.tls]\ntype = "as2-receiver"\nlisten = "127.0.0.1:{port}"\n'
        f'tls = {{ certificate = "{key}.crt", private_key = "{key}.key" }}\n'
    )
    with inbound(setup, settings=receiver) as hub:
        url = f"https://127.0.0.1:{port}/as2"
        trust = ("--ca", f"{key}.crt", "--any-host-name")
        report = hub.load("--reconnect", *trust, *setup.busy(), url=url)
    return {"rate": report["per_second"], "cpu_ms": report["cpu_ms"]}


def partners(setup: Setup) -> Figures:
    profiles = "".join(setup.partner(f"acme{number}") for number in range(1, 1001))
    with Hub(setup, profiles + setup.file_writer()) as hub:
        return {"rate": hub.load("--partners", 1000, *setup.busy(2000))["per_second"]}


def overload(setup: Setup) -> Figures:
    with inbound(setup) as hub:
        offered = setup.known["secure.rate"] * 2
        bench = setup.start_bench(hub.as2_url, "--rate", offered, *setup.busy(256))
        hub.wait_for(1, "delivered")
        time.sleep(setup.sizes.rate_seconds / 2)
        midway = hub.memory_bytes()
        report = finish(bench)
        ended = time.perf_counter()
        memory_growth = hub.memory_bytes() / midway
        hub.wait_for(report["ok"], "delivered")
        seconds = report["seconds"] + time.perf_counter() - ended
    return {"rate": report["ok"] / seconds, "memory_growth": memory_growth}


def large(setup: Setup) -> Figures:
    with inbound(setup) as hub:
        report = hub.load("--size", "100MiB", "--pool", 1, "--count", 1)
        return {
            "seconds": report["p50_ms"] / 1000,
            "delivered_seconds": report["seconds"],
            "mib": hub.memory_bytes("VmHWM") / 2**20,
        }
