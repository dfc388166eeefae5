"""Runs the workloads in rounds and writes the figures, a table and a chart."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import growth, machine, rates, report
from .hub import FREED_INODE_SECONDS, Setup

WORKLOADS = {
    workload.__name__: workload
    for workload in (
        rates.secure,
        rates.secure_epoll,
        rates.plain,
        rates.plain_epoll,
        rates.intake,
        rates.outbound,
        rates.single,
        rates.half,
        rates.housekeeping,
        rates.beside_large,
        rates.large,
        rates.one_shard,
        rates.partners,
        rates.overload,
        rates.idle,
        growth.growth,
    )
}
NEED_THE_PEAK = {"outbound", "half", "housekeeping", "beside_large", "overload"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument(
        "--out", type=Path, required=True, help="for the results and the hubs' data; needs 30 GiB"
    )
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), metavar="WORKLOAD",
                        help=f"any of: {', '.join(WORKLOADS)}")  # fmt: skip
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--seconds", type=float, default=60, help="for which each rate is sustained"
    )
    parser.add_argument(
        "--keys", type=Path, help="a directory for hub.key/.crt and acme.key/.crt, made if missing"
    )
    parser.add_argument(
        "--peer-url",
        help="another AS2 server, which as HUB takes messages from ACME with those keys",
    )
    parser.add_argument("--peer-name", default="peer", help="for the chart")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    out, binary = arguments.out.resolve(), arguments.binary.resolve()
    keys = (arguments.keys or out / "keys").resolve()
    for directory in (out, keys):
        directory.mkdir(parents=True, exist_ok=True)
    for name in ("hub", "acme"):
        if not (keys / f"{name}.key").exists():
            subprocess.run(
                [binary, "cert", "new", keys / name], check=True, stdout=subprocess.DEVNULL
            )
    wanted = set(arguments.only) | ({"secure"} if NEED_THE_PEAK & set(arguments.only) else set())

    rounds: list[rates.Figures] = []
    for number in range(1, arguments.rounds + 1):
        if rounds:
            os.sync()
            time.sleep(FREED_INODE_SECONDS)
        figures: rates.Figures = {}
        rounds.append(figures)
        with tempfile.TemporaryDirectory(dir=out) as scratch:
            setup = Setup(binary, keys, Path(scratch), arguments.seconds)
            # A shared machine's speed drifts. So the peer runs right before the workloads that are
            # compared with it, and the limits are sampled throughout.
            if arguments.peer_url:
                if number == 1:
                    rates.warm_up(setup, arguments.peer_url)
                rates.peer(setup, figures, arguments.peer_url)
            samples = []
            for name in (name for name in WORKLOADS if name in wanted):
                print(f"round {number}: {name}", file=sys.stderr)
                samples.append(machine.limits(setup.scratch))
                figures |= {key: statistics.median(it[key] for it in samples) for key in samples[0]}
                WORKLOADS[name](setup, figures)
                (out / "figures.json").write_text(json.dumps(rounds, indent=1))

    text = f"{machine.describe()}; {arguments.rounds} rounds, {arguments.seconds:g} s a rate\n\n{report.table(rounds)}"
    (out / "table.md").write_text(text)
    (out / "chart.svg").write_text(report.chart(rounds, arguments.peer_name))
    print(f"{text}\nThe table, the chart and all figures are in {out}")


main()
