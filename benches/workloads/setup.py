"""What a workload is run with: the binaries, the keys, the sizes, and `consign bench`."""

import hashlib
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

#: A workload's results by name. In a round's figures, each name starts with its workload and a dot.
Figures = dict[str, float]
CONNECTIONS = 64
#: What the benchmark of commit 7660845 set, since that build is slow with its defaults.
TUNED_CONCURRENCY = {"file-writer": 1024, "as2-sender": 256, "http-poster": 128}


class LeftOut(Exception):
    """This machine cannot take a measurement. The run goes on without it."""


@dataclass(frozen=True)
class Sizes:
    rate_seconds: float
    full_load_seconds: float
    folder_files: int
    #: For the stopped backlog, and for growth.
    many_messages: int
    backlog_watch_seconds: float


FULL = Sizes(20, 60, 100_000, 1_000_000, 60)
QUICK = Sizes(4, 6, 5_000, 20_000, 12)


@dataclass(frozen=True)
class Build:
    binary: Path
    is_tuned: bool = False


@dataclass(frozen=True)
class Setup:
    #: The binary under test. It makes the load and plays the other hub, whichever build is measured.
    binary: Path
    measured: Build
    keys: Path
    scratch: Path
    sizes: Sizes
    #: The round's figures so far and the latest limits, from which some workloads size their load.
    known: Figures
    peer_url: str = ""
    io: str = "auto"

    def target(self, kind: str, settings: str = "") -> str:
        """The configuration of the one target, and of the route that gives it everything."""
        tuning = f"concurrency = {TUNED_CONCURRENCY[kind]}\n" if self.measured.is_tuned else ""
        return (
            f'[targets.inbox]\ntype = "{kind}"\n{tuning}{settings}\n'
            '[[routes]]\nname = "all"\ntargets = ["inbox"]\n'
        )

    def file_writer(self, settings: str = "") -> str:
        return self.target("file-writer", f'directory = "inbox"\n{settings}')

    def partner(self, name: str = "acme", settings: str = "") -> str:
        certificate = self.keys / f"{name.rstrip('0123456789')}.crt"
        return (
            f'[partners.{name}]\nas2_id = "{name.upper()}"\ncertificates = ["{certificate}"]\n'
            f"require_signature = false\nrequire_encryption = false\n{settings}\n"
        )

    def busy(self, connections: int = CONNECTIONS) -> tuple[object, ...]:
        return "--connections", connections, "--seconds", self.sizes.rate_seconds

    def start_bench(
        self, url: str, *options: object, parties: tuple[str, str] = ("ACME", "HUB")
    ) -> subprocess.Popen[str]:
        keys = ["--key", "acme.key", "--cert", "acme.crt", "--server-cert", "hub.crt"]
        names = ["--from", parties[0], "--to", parties[1]]
        command = [self.binary, "bench", url, "--json", *names, *keys, *options]
        return subprocess.Popen(
            list(map(str, command)), cwd=self.keys, stdout=subprocess.PIPE, text=True
        )

    def bench(self, url: str, *options: object) -> Any:
        return finish(self.start_bench(url, *options))


def finish(bench: subprocess.Popen[str]) -> Any:
    """The report of a run in which every message got a good answer."""
    try:
        output = bench.communicate()[0]
    finally:
        bench.kill()
    if bench.returncode:
        raise RuntimeError(f"consign bench failed: {output}")
    return json.loads(output)


def make_key(binary: Path, path: Path, key_type: str = "rsa2048") -> None:
    """Writes PATH.key and PATH.crt, unless they exist."""
    if not path.with_suffix(".key").exists():
        command = [str(binary), "cert", "new", str(path), "--key-type", key_type]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def private_copy(binary: Path, directory: Path) -> Path:
    """A build during the run must not change what is measured, or the symbols that perf reads."""
    directory.mkdir()
    return Path(shutil.copy(binary, directory / "consign"))


def digest(binary: Path) -> str:
    return hashlib.sha256(binary.read_bytes()).hexdigest()[:8]
