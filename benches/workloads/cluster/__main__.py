"""Measures a cluster, and writes the figures and a table. CONSIGN_BIN names the binary.

It needs PostgreSQL and MinIO, which tests/cluster/run installs. Their data goes under TMPDIR, which
should be on the same disk as --out and have 15 GiB free.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from servers import Minio, ServerError, postgres_programs

from .. import machine, scratch
from ..run import Run
from ..setup import FULL, QUICK, Build, Setup, digest, make_key, private_copy
from . import cost, growth, report, scaling
from .table import tables

#: Those that write no files come first, while the last run's freed inodes would slow the others.
WORKLOADS: dict[str, Callable[[Run], None]] = {
    "intake": cost.intake,
    "growth": growth.growth,
    "report": report.report,
    "scale_out": scaling.sending,
    "scale_in": scaling.taking,
    "secure_out": cost.secure_out,
    "secure_in": cost.secure_in,
}
SECONDS_FULL, SECONDS_QUICK = 5, 2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run --cluster", description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, required=True, help="runs as the nodes and as the embedded hub")
    add("--out", type=Path, required=True, help="for the results and the hubs' data")
    add("--client", type=Path, metavar="BINARY", help="another build, to make the load")
    add("--quick", action="store_true", help="one short turn of each workload, and a small store")
    add("--only", nargs="+", choices=WORKLOADS, metavar="WORKLOAD", help=", ".join(WORKLOADS))
    add("--turns", type=int, help="of each side of a comparison: 3, or 1 with --quick")
    add("--seconds", type=float, help=f"of a turn: {SECONDS_FULL}, or {SECONDS_QUICK} with --quick")
    add(
        "--stored",
        type=int,
        help=f"in the large store: {FULL.many_messages}, or {QUICK.many_messages} with --quick",
    )
    return parser.parse_args()


def prepare(arguments: argparse.Namespace, directory: Path) -> Setup:
    measured = private_copy(arguments.binary, directory / "measured")
    client = private_copy(arguments.client, directory / "client") if arguments.client else measured
    keys = directory / "keys"
    keys.mkdir()
    for name in ("hub", "acme"):
        make_key(client, keys / name)
    sizes = QUICK if arguments.quick else FULL
    sizes = replace(
        sizes,
        rate_seconds=arguments.seconds or (SECONDS_QUICK if arguments.quick else SECONDS_FULL),
        many_messages=arguments.stored or sizes.many_messages,
    )
    limits = machine.limits(client, directory)
    return Setup(client, Build(measured), keys, directory, sizes, limits)


def describe(setup: Setup, turns: int) -> str:
    version = subprocess.check_output([postgres_programs() / "postgres", "--version"], text=True)
    return (
        f"{machine.describe()}; binary {digest(setup.measured.binary)}; "
        f"PostgreSQL {version.split()[2]} with default settings and no standby; "
        f"floor {setup.known['floor_ms']:.3g} ms; one synced write {setup.known['sync_ms']:.3g} ms; "
        f"turns: {turns} of {setup.sizes.rate_seconds:g} s"
    )


def attempt(run: Run, out: Path) -> bool:
    if run.workload in ("scale_in", "secure_out", "secure_in"):
        scratch.wait_for_freed_inodes(out)
    return run.attempt(WORKLOADS[run.workload])


def main() -> None:
    arguments = parse_arguments()
    scratch.clean_up_on_signals()
    out = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    turns: list[dict[str, float]] = [
        {} for _ in range(arguments.turns or (1 if arguments.quick else 3))
    ]
    failures = []
    with scratch.for_round(out) as directory, Minio() as minio:
        setup = prepare(arguments, directory)
        heading = describe(setup, len(turns))
        for name in [name for name in WORKLOADS if name in (arguments.only or WORKLOADS)]:
            if not attempt(Run(name, setup, minio, turns), out):
                failures.append(name)
            warning = f"\n**Failed:** {', '.join(failures)}\n" if failures else ""
            text = f"{heading}\n\n{tables(turns)}{warning}"
            (out / "cluster.md").write_text(text)
            (out / "cluster.json").write_text(json.dumps(turns, indent=1))
    print(f"{text}\nThe tables and all figures are in cluster.md and cluster.json in {out}")
    sys.exit(1 if failures else 0)


try:
    main()
except ServerError as error:
    sys.exit(f"benches/run: {error}")
