"""Another AS2 server. It has no API to ask, so its rates are those of its receipts."""

import os

from .setup import Figures, Setup

PROFILES = ("secure", "plain")


def warm_up(setup: Setup) -> None:
    """Lets a just-in-time compiler do its work."""
    for profile in PROFILES:
        setup.bench(setup.peer_url, "--profile", profile, *setup.busy())


def peer(setup: Setup) -> Figures:
    large = ("--size", "100MiB", "--pool", 1, "--count", 1, "--timeout", 600)
    figures = {"large_seconds": setup.bench(setup.peer_url, *large)["p50_ms"] / 1000}
    for profile in PROFILES:
        report = setup.bench(setup.peer_url, "--profile", profile, *setup.busy())
        figures[f"{profile}_rate"] = report["per_second"]
    # What the peer has left in the page cache must not be written during the next workload.
    os.sync()
    return figures
