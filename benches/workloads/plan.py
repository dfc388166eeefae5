"""The workloads, in the order in which they run, and one round of them."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from . import (
    folder,
    full_load,
    growth,
    latency,
    machine,
    mailbox,
    peer,
    rates,
    report,
    scratch,
    waiting,
)
from .setup import Build, Figures, LeftOut, Setup


@dataclass(frozen=True)
class Workload:
    run: Callable[[Setup], Figures]
    #: Its target is a ratio to the other build, so `--against` runs that too.
    is_compared: bool = False
    #: Its load is a multiple of the rate of `secure`.
    needs_peak: bool = False
    writes_files: bool = True
    is_quick: bool = True


#: Those that write no files come first, while the last round's freed inodes would slow the others.
#: A shared machine's speed drifts, so workloads whose figures are compared stand close together.
WORKLOADS = {
    "backlog": Workload(waiting.backlog, writes_files=False),
    "growth": Workload(growth.growth, writes_files=False, is_quick=False),
    "report": Workload(report.report, writes_files=False, is_quick=False),
    "intake": Workload(rates.intake, is_compared=True, writes_files=False),
    "mailbox": Workload(mailbox.mailbox, writes_files=False),
    "full_secure_http": Workload(partial(full_load.to_http, "secure"), writes_files=False),
    "full_plain_http": Workload(partial(full_load.to_http, "plain"), writes_files=False),
    "large": Workload(rates.large),
    "peer": Workload(peer.peer),
    "plain": Workload(rates.plain, is_compared=True),
    "folder": Workload(folder.folder),
    "plain_epoll": Workload(rates.plain_epoll, is_quick=False),
    "journal": Workload(rates.journal, is_quick=False),
    "secure_epoll": Workload(rates.secure_epoll, is_quick=False),
    "partners": Workload(rates.partners, is_quick=False),
    "secure": Workload(rates.secure, is_compared=True),
    "https": Workload(rates.https),
    "overload": Workload(rates.overload, needs_peak=True, is_quick=False),
    "half": Workload(latency.half, needs_peak=True),
    "housekeeping": Workload(latency.housekeeping, needs_peak=True, is_quick=False),
    "beside_large": Workload(latency.beside_large, needs_peak=True, is_quick=False),
    "one_shard": Workload(rates.one_shard, is_quick=False),
    "single": Workload(latency.single),
    "outbound": Workload(rates.outbound, is_compared=True),
    "full_secure_files": Workload(partial(full_load.to_files, "secure")),
    "full_plain_files": Workload(partial(full_load.to_files, "plain")),
    "full_secure_hub": Workload(partial(full_load.to_hub, "secure")),
    "full_plain_hub": Workload(partial(full_load.to_hub, "plain")),
    "idle": Workload(waiting.idle),
    "idle_tree": Workload(waiting.idle_tree, is_quick=False),
}


def prefixed(prefix: str, figures: Figures) -> Figures:
    return {f"{prefix}.{name}": value for name, value in figures.items()}


def in_turns(workload: Workload, setup: Setup, other: Build | None, other_first: bool) -> Figures:
    """The other build's figures start with `before.`."""
    if workload.needs_peak and "secure.rate" not in setup.known:
        raise LeftOut("it needs the rate of the workload secure")
    if not (other and workload.is_compared):
        return workload.run(setup)
    other_setup = replace(setup, measured=other)
    if other_first:
        return prefixed("before", workload.run(other_setup)) | workload.run(setup)
    return workload.run(setup) | prefixed("before", workload.run(other_setup))


def run_round(
    number: int, wanted: set[str], setup: Setup, other: Build | None, out: Path
) -> Iterator[str]:
    """Replaces each workload's figures in `setup.known`, and then yields its name.

    Each gets the mean of the machine's limits just before and just after it.
    """
    if "secure.rate" not in setup.known and any(WORKLOADS[name].needs_peak for name in wanted):
        wanted = wanted | {"secure"}
    limits = machine.limits(setup.binary, setup.scratch)
    for name, workload in WORKLOADS.items():
        if name not in wanted:
            continue
        if workload.writes_files:
            scratch.wait_for_freed_inodes(out)
        if name == "peer" and number == 1:
            peer.warm_up(setup)
        started = time.monotonic()
        informed = replace(setup, known=setup.known | limits)
        try:
            figures = in_turns(workload, informed, other, other_first=number % 2 == 0)
        except LeftOut as reason:
            print(f"round {number}: {name} is left out: {reason}", file=sys.stderr)
            continue
        except (RuntimeError, OSError, subprocess.SubprocessError) as error:
            # One failure must not cost the rest of a long run.
            print(f"round {number}: {name} FAILED: {error}", file=sys.stderr)
            figures = {"failed": 1}
        earlier, limits = limits, machine.limits(setup.binary, setup.scratch)
        figures |= {key: statistics.mean((earlier[key], limits[key])) for key in limits}
        for key in [key for key in setup.known if key.startswith(f"{name}.")]:
            del setup.known[key]
        setup.known.update(prefixed(name, figures))
        print(f"round {number}: {name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
        yield name
