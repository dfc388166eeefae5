"""A running hub, and what it reports of itself."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.request
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from . import machine, scratch
from .setup import Build, Setup

TOKEN = "benchmark"
WAIT_SECONDS_MAX = 900
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Hub:
    """Runs with default logging, in a directory that goes when the `with` block ends."""

    host = "127.0.0.1"

    def __init__(
        self, setup: Setup, config: str, *, station: str = "hub", shards: int | None = None
    ):
        self.setup, self.station, self.shards = setup, station, shards
        self.directory = Path(tempfile.mkdtemp(dir=setup.scratch))
        self.api_port, self.as2_port = machine.free_port(), machine.free_port()
        self.configure(config)

    @property
    def as2_url(self) -> str:
        return f"http://{self.host}:{self.as2_port}/as2"

    @property
    def api_url(self) -> str:
        return f"http://{self.host}:{self.api_port}"

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        for name in ("inbox", "outbox"):
            scratch.keep_if_crowded(self.directory / name, self.directory.with_suffix(f".{name}"))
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

    def environment(self) -> dict[str, str]:
        return {"CONSIGN_ADMIN_TOKEN": TOKEN, "CONSIGN_IO": self.setup.io}

    def start(self) -> float:
        """Returns the seconds until it was ready."""
        shards = ["--shards", str(self.shards)] if self.shards else []
        command = [str(self.setup.measured.binary), "serve", "--data", str(self.directory), *shards]
        started = time.perf_counter()
        with (self.directory / "log.txt").open("ab") as log:
            self.process = subprocess.Popen(command, env=self.environment(), stdout=log, stderr=log)
        while self.process.poll() is None and time.perf_counter() - started < WAIT_SECONDS_MAX:
            try:
                OPENER.open(f"{self.api_url}/readyz", timeout=WAIT_SECONDS_MAX).close()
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

    def read(self, path: str) -> bytes:
        url = self.api_url + path
        request = urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})
        with OPENER.open(request, timeout=WAIT_SECONDS_MAX) as answer:
            return bytes(answer.read())

    def get(self, path: str) -> Any:
        return json.loads(self.read(f"/api/v1{path}"))

    def metric(self, name: str, label: str = "") -> float:
        """The sum of the series with that label. A counter has no series until its first event."""
        text = self.read("/metrics").decode()
        starts = (f"consign_{name} ", f"consign_{name}{{")
        series = (line for line in text.splitlines() if line.startswith(starts) and label in line)
        return sum(float(line.rsplit(" ", 1)[1]) for line in series)

    def delivered(self) -> float:
        """The shards' own count, which does not wait for the catalog."""
        return self.metric("deliveries_total", 'outcome="delivered"')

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

    def wait_until_accepted(self, count: int) -> None:
        deadline = time.monotonic() + WAIT_SECONDS_MAX
        while self.metric("intake_total", 'outcome="accepted"') < count:
            if time.monotonic() > deadline:
                raise RuntimeError(f"fewer than {count} messages were accepted")
            time.sleep(0.05)

    def wait_until_delivered(self, count: int) -> None:
        """For long waits on a hub that has not been restarted: asks seldom, until the end is near."""
        deadline = time.monotonic() + WAIT_SECONDS_MAX
        done, step = self.delivered(), 0.0
        while done + 2 * step < count:
            if time.monotonic() > deadline:
                raise RuntimeError(f"only {done:.0f} of {count} messages were delivered")
            time.sleep(0.25)
            step = self.delivered() - done
            done += step
        self.wait_for(count, "delivered")

    def load(self, *options: object, until: str = "delivered", url: str = "") -> Any:
        """A run whose rate and CPU time last until every message has that status."""
        before, cpu = self.get("/summary")["statuses"][until], self.cpu_seconds()
        report = self.setup.bench(url or self.as2_url, *options)
        ended = time.perf_counter()
        self.wait_for(before + report["ok"], until)
        report["seconds"] += time.perf_counter() - ended
        report["per_second"] = report["ok"] / report["seconds"]
        report["cpu_ms"] = (self.cpu_seconds() - cpu) * 1000 / report["ok"]
        return report


def inbound(
    setup: Setup, *, settings: str = "", target: str = "", shards: int | None = None
) -> Hub:
    """Takes messages from ACME, and writes them to files."""
    return Hub(setup, settings + setup.partner() + setup.file_writer(target), shards=shards)


def other_hub(setup: Setup, station: str) -> Hub:
    """Takes what the measured hub sends. It is the same for both builds, so that only one varies."""
    setup = replace(setup, measured=Build(setup.binary))
    return Hub(setup, setup.partner("hub") + setup.file_writer(), station=station)
