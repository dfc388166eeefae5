"""A hub under test, and `consign bench` against it or a peer."""

import itertools
import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from . import machine

TOKEN = "benchmark"
WAIT_SECONDS_MAX = 900
#: For a minute, ext4 without a journal steps over each freed inode whenever it creates a file.
FREED_INODE_SECONDS = 65
INBOX = '[targets.inbox]\ntype = "file-writer"\ndirectory = "inbox"\nconcurrency = 1024\n'
ROUTE = '[[routes]]\nname = "all"\ntargets = ["inbox"]\n'
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Setup:
    binary: Path
    keys: Path
    scratch: Path
    seconds: float
    io: str = "auto"

    def start_bench(self, url: str, *options: object) -> subprocess.Popen[str]:
        keys = ["--key", "acme.key", "--cert", "acme.crt", "--server-cert", "hub.crt"]
        command = [
            self.binary,
            "bench",
            url,
            "--from",
            "ACME",
            "--to",
            "HUB",
            "--json",
            *keys,
            *options,
        ]
        return subprocess.Popen(
            list(map(str, command)), cwd=self.keys, stdout=subprocess.PIPE, text=True
        )

    def bench(self, url: str, *options: object) -> Any:
        return finish(self.start_bench(url, *options))


def finish(bench: subprocess.Popen[str]) -> Any:
    """The report of a run in which every message got a good receipt."""
    output = bench.communicate()[0]
    if bench.returncode:
        raise RuntimeError(f"consign bench failed: {output}")
    return json.loads(output)


def partner(keys: Path, name: str = "acme", profile: str = "") -> str:
    certificate = keys / f"{name.rstrip('0123456789')}.crt"
    return (
        f'[partners.{name}]\nas2_id = "{name.upper()}"\ncertificates = ["{certificate}"]\n'
        f"require_signature = false\nrequire_encryption = false\n{profile}\n"
    )


class Hub:
    """Runs with default logging, in a directory that goes when the `with` block ends."""

    def __init__(
        self, setup: Setup, config: str, *, station: str = "hub", shards: int | None = None
    ):
        self.setup, self.station, self.shards = setup, station, shards
        self.directory = Path(tempfile.mkdtemp(dir=setup.scratch))
        self.api_port, self.as2_port = machine.free_port(), machine.free_port()
        self.as2_url = f"http://127.0.0.1:{self.as2_port}/as2"
        self.configure(config)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        # Small files stay until the round is over; see FREED_INODE_SECONDS.
        if any(itertools.islice(self.directory.glob("inbox/*"), 1000, None)):
            (self.directory / "inbox").rename(self.directory.with_suffix(".inbox"))
        shutil.rmtree(self.directory)
        os.sync()

    def configure(self, config: str) -> None:
        key = self.setup.keys / self.station
        (self.directory / "consign.toml").write_text(
            f'[api]\nlisten = "127.0.0.1:{self.api_port}"\n'
            f'[stations.{self.station}]\nas2_id = "{self.station.upper()}"\n'
            f'keys = [{{ certificate = "{key}.crt", private_key = "{key}.key" }}]\n'
            f'[sources.as2]\ntype = "as2-receiver"\nlisten = "127.0.0.1:{self.as2_port}"\n{config}'
        )

    def start(self) -> float:
        """Returns the seconds until it was ready."""
        shards = ["--shards", str(self.shards)] if self.shards else []
        command = [str(self.setup.binary), "serve", "--data", str(self.directory), *shards]
        started = time.perf_counter()
        with (self.directory / "log.txt").open("ab") as log:
            environment = {"CONSIGN_ADMIN_TOKEN": TOKEN, "CONSIGN_IO": self.setup.io}
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        while self.process.poll() is None:
            try:
                OPENER.open(
                    f"http://127.0.0.1:{self.api_port}/readyz", timeout=WAIT_SECONDS_MAX
                ).close()
                return time.perf_counter() - started
            except OSError:
                time.sleep(0.005)
        raise RuntimeError(
            f"the hub did not start: {(self.directory / 'log.txt').read_text()[-2000:]}"
        )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def cpu_seconds(self) -> float:
        return machine.cpu_seconds(self.process.pid)

    def memory_bytes(self, field: str = "VmRSS") -> int:
        return machine.memory_bytes(self.process.pid, field)

    def settled_heap_bytes(self) -> int:
        """The allocator returns free memory every five seconds."""
        time.sleep(6)
        return self.memory_bytes("RssAnon")

    def get(self, path: str) -> Any:
        url = f"http://127.0.0.1:{self.api_port}/api/v1{path}"
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})
        with OPENER.open(request, timeout=WAIT_SECONDS_MAX) as answer:
            return json.load(answer)

    def wait_for(self, count: int, *statuses: str) -> None:
        """The summary answers only once the catalog has caught up, so that work is waited for too."""
        deadline = time.monotonic() + WAIT_SECONDS_MAX
        while True:
            counts = self.get("/summary")["statuses"]
            if sum(counts[status] for status in statuses) >= count:
                return
            if counts["error"] or time.monotonic() > deadline:
                raise RuntimeError(
                    f"expected {count} messages to be {statuses}, and there are {counts}"
                )
            time.sleep(0.05)

    def load(self, *options: object, until: str = "delivered") -> Any:
        """A run whose rate and CPU time last until every message has that status."""
        before, cpu = self.get("/summary")["statuses"][until], self.cpu_seconds()
        report = self.setup.bench(self.as2_url, *options)
        ended = time.perf_counter()
        self.wait_for(before + report["ok"], until)
        report["seconds"] += time.perf_counter() - ended
        report["per_second"] = report["ok"] / report["seconds"]
        report["cpu_ms"] = (self.cpu_seconds() - cpu) * 1000 / report["ok"]
        return report
