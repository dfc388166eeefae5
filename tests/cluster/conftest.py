import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from nodes import Cluster
from servers import Minio, Postgres


def pytest_configure() -> None:
    # As after Ctrl-C, the servers are then stopped and their data is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    """Shows what tests have measured, whether or not they passed."""
    for report in terminalreporter.getreports("passed") + terminalreporter.getreports("failed"):
        for _, line in report.user_properties:
            terminalreporter.write_line(line)


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session")
def minio() -> Iterator[Minio]:
    with Minio() as running:
        yield running


@pytest.fixture
def cluster(tmp_path: Path, postgres: Postgres, minio: Minio) -> Iterator[Cluster]:
    with Cluster(tmp_path, postgres, minio) as empty:
        yield empty
