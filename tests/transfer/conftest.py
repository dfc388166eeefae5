import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from bucket import Bucket
from hub import Hub
from s3_gateway import Gateway
from servers import Minio
from sshd import Sshd


def pytest_configure() -> None:
    # As after Ctrl-C, the servers are then stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture
def hub(tmp_path: Path) -> Iterator[Hub]:
    """It runs once the test calls `serve`."""
    with Hub(tmp_path / "hub") as unstarted:
        yield unstarted


@pytest.fixture
def sshd(tmp_path: Path) -> Iterator[Sshd]:
    with Sshd(tmp_path / "sshd") as running:
        yield running


@pytest.fixture(scope="session")
def minio() -> Iterator[Minio]:
    with Minio() as running:
        yield running


@pytest.fixture
def bucket(minio: Minio) -> Bucket:
    return Bucket(minio)


@pytest.fixture
def gateway(minio: Minio) -> Iterator[Gateway]:
    with Gateway(minio) as running:
        yield running
