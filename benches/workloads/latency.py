"""The time to a receipt: alone, and at half the peak rate beside other work."""

import signal

from .hub import Hub, inbound
from .setup import Figures, Setup, finish


def single(setup: Setup) -> Figures:
    with inbound(setup) as hub:
        return {"p50_ms": hub.load(*setup.busy(1))["p50_ms"]}


def at_half_peak(hub: Hub) -> Figures:
    rate = hub.setup.known["secure.rate"] / 2
    report = hub.setup.bench(hub.as2_url, "--rate", rate, *hub.setup.busy())
    return {"p50_ms": report["p50_ms"], "p99_ms": report["p99_ms"]}


def half(setup: Setup) -> Figures:
    with inbound(setup) as hub:
        return at_half_peak(hub)


def housekeeping(setup: Setup) -> Figures:
    """Retention takes a checkpoint before each segment goes, so both run throughout."""
    with inbound(setup, settings='[settings]\nretention = "4s"\nrepeat_window = "4s"\n') as hub:
        return at_half_peak(hub)


def beside_large(setup: Setup) -> Figures:
    with inbound(setup) as hub:
        large = setup.start_bench(
            hub.as2_url, "--size", "1GiB", "--pool", 1, "--count", 20, "--timeout", 600
        )
        try:
            hub.wait_for(1, "received")
            figures = at_half_peak(hub)
        finally:
            large.send_signal(signal.SIGINT)
        finish(large)
    return figures
