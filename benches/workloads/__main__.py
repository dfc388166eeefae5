"""Runs the workloads in rounds and writes the figures, a table and a chart."""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from . import machine, scratch
from .plan import WORKLOADS, run_round
from .results import Results
from .setup import FULL, QUICK, Build, Setup, Sizes, digest, make_key, private_copy


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, required=True, help="runs with default settings, and makes the load")
    add("--out", type=Path, required=True, help="for the results and the hubs' data; needs 30 GiB")
    add("--against", type=Path, metavar="BINARY", help="another build, to run in turns with it")
    add("--against-tuned", action="store_true", help="set a high concurrency for the other build")
    add("--quick", action="store_true", help="one short round of the main workloads")
    add("--only", nargs="+", choices=WORKLOADS, metavar="WORKLOAD", help=", ".join(WORKLOADS))
    add("--add", action="store_true", help="keep the earlier figures of what is not run now")
    add("--rounds", type=int, help="3, or 1 with --quick")
    add(
        "--seconds",
        type=float,
        help=f"of each rate: {FULL.rate_seconds}, or {QUICK.rate_seconds} with --quick",
    )
    add("--keys", type=Path, help="a directory for hub.key/.crt and acme.key/.crt, made if missing")
    add("--peer-url", default="", help="another AS2 server, which as HUB takes messages from ACME")
    add("--peer-name", default="peer", help="for the chart")
    arguments = parser.parse_args()
    if arguments.against_tuned and not arguments.against:
        parser.error("--against-tuned needs --against")
    if "peer" in (arguments.only or ()) and not arguments.peer_url:
        parser.error("the workload peer needs --peer-url")
    return arguments


def wanted_workloads(arguments: argparse.Namespace) -> set[str]:
    if arguments.only:
        return set(arguments.only)
    wanted = {name for name, it in WORKLOADS.items() if it.is_quick or not arguments.quick}
    return wanted if arguments.peer_url else wanted - {"peer"}


def describe(binary: Path, other: Build | None, sizes: Sizes) -> str:
    builds = f"binary {digest(binary)}"
    if other:
        builds += f" against {digest(other.binary)}{' tuned' if other.is_tuned else ''}"
    return f"{machine.describe()}; {builds}; {sizes.rate_seconds:g} s a rate"


def measure(arguments: argparse.Namespace, out: Path, copies: Path) -> Results:
    binary = private_copy(arguments.binary, copies / "own")
    other = None
    if arguments.against:
        other = Build(private_copy(arguments.against, copies / "other"), arguments.against_tuned)
    keys = (arguments.keys or out / "keys").resolve()
    keys.mkdir(parents=True, exist_ok=True)
    for name in ("hub", "acme", "bolt", "tls"):
        make_key(binary, keys / name)
    sizes = QUICK if arguments.quick else FULL
    sizes = replace(sizes, rate_seconds=arguments.seconds or sizes.rate_seconds)
    conditions = describe(binary, other, sizes)

    results = Results.read(out) if arguments.add else Results()
    if arguments.peer_url:
        results.peer_name = arguments.peer_name
    for number in range(1, (arguments.rounds or (1 if arguments.quick else 3)) + 1):
        with scratch.for_round(out) as directory:
            figures = results.round(number)
            setup = Setup(
                binary, Build(binary), keys, directory, sizes, figures, arguments.peer_url
            )
            for name in run_round(number, wanted_workloads(arguments), setup, other, out):
                results.conditions[number - 1][name] = conditions
                results.write(out)
    return results


def main() -> None:
    arguments = parse_arguments()
    scratch.clean_up_on_signals()
    out = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix="binaries-") as copies:
        results = measure(arguments, out, Path(copies))
    print(f"{results.text()}\nThe table, the chart and all figures are in {out}")
    sys.exit(1 if results.failures() else 0)


main()
