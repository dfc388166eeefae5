"""Throughput and latency. Each workload adds its figures to those of the round."""

import http.client
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from .hub import INBOX, ROUTE, TOKEN, Hub, Setup, finish, partner

Figures = dict[str, float]
REST_CLIENTS = 16


def inbound(
    setup: Setup, *, settings: str = "", target: str = "", shards: int | None = None
) -> Hub:
    return Hub(setup, settings + partner(setup.keys) + INBOX + target + ROUTE, shards=shards)


def busy(setup: Setup, connections: int = 64) -> tuple[object, ...]:
    return "--connections", connections, "--seconds", setup.seconds


def secure(setup: Setup, figures: Figures) -> None:
    with inbound(setup) as hub:
        report = hub.load(*busy(setup))
    figures.update(secure_rate=report["per_second"], secure_cpu_ms=report["cpu_ms"])


def plain(setup: Setup, figures: Figures) -> None:
    with inbound(setup) as hub:
        report = hub.load("--profile", "plain", *busy(setup))
    figures.update(plain_rate=report["per_second"], plain_cpu_ms=report["cpu_ms"])


def on_epoll(workload: Callable[[Setup, Figures], None], setup: Setup) -> Figures:
    figures: Figures = {}
    workload(replace(setup, io="epoll"), figures)
    return {f"epoll_{name}": value for name, value in figures.items()}


def secure_epoll(setup: Setup, figures: Figures) -> None:
    figures.update(on_epoll(secure, setup))


def plain_epoll(setup: Setup, figures: Figures) -> None:
    figures.update(on_epoll(plain, setup))


def intake(setup: Setup, figures: Figures) -> None:
    with inbound(setup, target="enabled = false\n") as hub:
        # Fills the caches and buffers that do not grow with the backlog.
        hub.load("--profile", "plain", "--connections", 64, "--count", 20_000, until="in_progress")
        before = hub.settled_heap_bytes()
        report = hub.load("--profile", "plain", *busy(setup), until="in_progress")
        figures["waiting_bytes"] = (hub.settled_heap_bytes() - before) / report["ok"]
    figures.update(intake_rate=report["per_second"], intake_cpu_ms=report["cpu_ms"])


def outbound(setup: Setup, figures: Figures) -> None:
    each = int(figures["secure_rate"] * setup.seconds / REST_CLIENTS / 1.5) + 1

    def post(client: int) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", hub.api_port, timeout=60)
        for number in range(each):
            body = f"ISA*00*{client}*{number}~".ljust(4096, "0")
            connection.request(
                "POST",
                "/api/v1/messages?from=hub&to=acme",
                body,
                {"Authorization": f"Bearer {TOKEN}"},
            )
            answer = connection.getresponse()
            if answer.read() and answer.status != 201:
                raise RuntimeError(f"a post was answered with {answer.status}")

    with Hub(setup, partner(setup.keys, "hub") + INBOX + ROUTE, station="acme") as acme:
        sender = '[targets.inbox]\ntype = "as2-sender"\nconcurrency = 256\n'
        with Hub(
            setup, partner(setup.keys, profile=f'url = "{acme.as2_url}"') + sender + ROUTE
        ) as hub:
            cpu = hub.cpu_seconds()
            with ThreadPoolExecutor(REST_CLIENTS) as clients:
                list(clients.map(post, range(REST_CLIENTS)))
            hub.wait_for(each * REST_CLIENTS, "delivered")
            figures["outbound_cpu_ms"] = (hub.cpu_seconds() - cpu) * 1000 / (each * REST_CLIENTS)


def single(setup: Setup, figures: Figures) -> None:
    with inbound(setup) as hub:
        figures["single_p50_ms"] = hub.load(*busy(setup, 1))["p50_ms"]


def at_half_peak(hub: Hub, figures: Figures) -> float:
    report = hub.setup.bench(hub.as2_url, "--rate", figures["secure_rate"] / 2, *busy(hub.setup))
    return float(report["p99_ms"])


def half(setup: Setup, figures: Figures) -> None:
    with inbound(setup) as hub:
        figures["half_p99_ms"] = at_half_peak(hub, figures)


def housekeeping(setup: Setup, figures: Figures) -> None:
    """Retention takes a checkpoint before each segment goes, so both run throughout."""
    with inbound(setup, settings='[settings]\nretention = "4s"\nrepeat_window = "4s"\n') as hub:
        figures["housekeeping_p99_ms"] = at_half_peak(hub, figures)


def beside_large(setup: Setup, figures: Figures) -> None:
    with inbound(setup) as hub:
        large = setup.start_bench(
            hub.as2_url, "--size", "1GiB", "--pool", 1, "--count", 20, "--timeout", 600
        )
        hub.wait_for(1, "received")
        figures["beside_large_p99_ms"] = at_half_peak(hub, figures)
        large.send_signal(signal.SIGINT)
        finish(large)


def large(setup: Setup, figures: Figures) -> None:
    with inbound(setup) as hub:
        report = hub.load("--size", "100MiB", "--pool", 1, "--count", 1)
        figures["large_mib"] = hub.memory_bytes("VmHWM") / 2**20
    figures.update(large_seconds=report["p50_ms"] / 1000, large_delivered_seconds=report["seconds"])


def one_shard(setup: Setup, figures: Figures) -> None:
    with inbound(setup, shards=1) as hub:
        figures["one_shard_rate"] = hub.load(*busy(setup))["per_second"]


def partners(setup: Setup, figures: Figures) -> None:
    profiles = "".join(partner(setup.keys, f"acme{number}") for number in range(1, 1001))
    with Hub(setup, profiles + INBOX + ROUTE) as hub:
        figures["partners_rate"] = hub.load("--partners", 1000, *busy(setup, 2000))["per_second"]


def overload(setup: Setup, figures: Figures) -> None:
    with inbound(setup) as hub:
        bench = setup.start_bench(
            hub.as2_url, "--rate", figures["secure_rate"] * 2, *busy(setup, 256)
        )
        hub.wait_for(1, "delivered")
        time.sleep(setup.seconds / 2)
        midway = hub.memory_bytes()
        report = finish(bench)
        ended = time.perf_counter()
        figures["overload_growth"] = hub.memory_bytes() / midway
        hub.wait_for(report["ok"], "delivered")
        figures["overload_rate"] = report["ok"] / (report["seconds"] + time.perf_counter() - ended)


def idle(setup: Setup, figures: Figures) -> None:
    with inbound(setup) as hub:
        hub.load("--count", 10)
        time.sleep(2)
        cpu, seconds = hub.cpu_seconds(), min(setup.seconds, 10)
        time.sleep(seconds)
        figures.update(
            idle_percent=(hub.cpu_seconds() - cpu) * 100 / seconds,
            idle_mib=hub.memory_bytes() / 2**20,
        )


def peer(setup: Setup, figures: Figures, url: str) -> None:
    """The peer has no API to ask, so its rates are those of its receipts."""
    for profile in ("secure", "plain"):
        figures[f"peer_{profile}_rate"] = setup.bench(url, "--profile", profile, *busy(setup))[
            "per_second"
        ]
    report = setup.bench(url, "--size", "100MiB", "--pool", 1, "--count", 1, "--timeout", 600)
    figures["peer_large_seconds"] = report["p50_ms"] / 1000
    # What the peer has left in the page cache must not be written during the next workload.
    os.sync()


def warm_up(setup: Setup, url: str) -> None:
    """Lets a peer's just-in-time compiler do its work."""
    for profile in ("secure", "plain"):
        setup.bench(url, "--profile", profile, "--connections", 64, "--seconds", setup.seconds / 2)
