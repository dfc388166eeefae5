"""Measures the SFTP and S3 connectors, and writes the figures and a table.

It needs OpenSSH and MinIO, which tests/transfer/run installs. MinIO's data goes under TMPDIR. That
and --out each need room for four times the large file.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from servers import Minio, ServerError
from sshd import Sshd

from .. import machine, scratch
from ..run import Run
from ..setup import FULL, Build, Figures, Setup, digest, make_key, private_copy
from . import clients, server
from .rows import table
from .site import Site, make_file

#: The small files come first, since the large ones leave the disk busy for a while.
WORKLOADS: dict[str, Callable[[Run, Site], None]] = {
    "small": server.small_uploads,
    "large_chacha": lambda run, site: server.large_upload(run, site, server.CHACHA),
    "large_aes": lambda run, site: server.large_upload(run, site, server.AES),
    "download": server.large_download,
    "sftp_client": clients.sftp,
    "s3": clients.s3,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/run --transfer", description=__doc__)
    add = parser.add_argument
    add("--binary", type=Path, required=True, help="runs with default settings")
    add("--out", type=Path, required=True, help="for the results and the hubs' data")
    add("--only", nargs="+", choices=WORKLOADS, metavar="WORKLOAD", help=", ".join(WORKLOADS))
    add("--turns", type=int, default=3, help="of each side of a comparison: %(default)s")
    add("--large-mib", type=int, default=2048, help="the large file's size: %(default)s")
    add("--sessions", type=int, default=32, help="that upload small files: %(default)s")
    add("--files", type=int, default=300, help="of each session in a turn: %(default)s")
    return parser.parse_args()


def prepare(binary: Path, directory: Path) -> Setup:
    binary = private_copy(binary, directory / "binary")
    make_key(binary, directory / "hub")
    limits = machine.limits(binary, directory)
    return Setup(binary, Build(binary), directory, directory, FULL, limits)


def describe(setup: Setup, arguments: argparse.Namespace) -> str:
    openssh = subprocess.run(["ssh", "-V"], capture_output=True, text=True).stderr.split()[0]
    return (
        f"{machine.describe()}; binary {digest(setup.binary)}; {openssh}; "
        f"one synced write {setup.known['sync_ms']:.3g} ms; turns: {arguments.turns}; "
        f"large: {arguments.large_mib} MiB; "
        f"small: {arguments.files} files on each of {arguments.sessions} sessions"
    )


def main() -> None:
    arguments = parse_arguments()
    scratch.clean_up_on_signals()
    out = arguments.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    names = [name for name in WORKLOADS if name in (arguments.only or WORKLOADS)]
    if "small" in names:
        scratch.wait_for_freed_inodes(out)
    turns: list[Figures] = [{} for _ in range(arguments.turns)]
    failures = []
    with scratch.for_round(out) as directory, Minio() as minio, Sshd(directory / "sshd") as sshd:
        setup = prepare(arguments.binary, directory)
        large = make_file(directory / "large.bin", arguments.large_mib << 20)
        small = make_file(directory / "small.bin", 4096)
        site = Site(sshd, large, small, arguments.sessions, arguments.files)
        for name in names:
            if not Run(name, setup, minio, turns).attempt(WORKLOADS[name], site):
                failures.append(name)
        text = f"{describe(setup, arguments)}\n\n{table(turns)}"
    if failures:
        text += f"\n**Failed:** {', '.join(failures)}\n"
    (out / "transfer.md").write_text(text)
    (out / "transfer.json").write_text(json.dumps(turns, indent=1))
    print(f"{text}\nThe table and all figures are in transfer.md and transfer.json in {out}")
    sys.exit(1 if failures else 0)


try:
    main()
except ServerError as error:
    sys.exit(f"benches/run: {error}")
