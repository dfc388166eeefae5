"""What the workloads share: OpenSSH's server, the files to move, and a hub's figures for one."""

import hashlib
import io
import os
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from sshd import Sshd

from ..hub import OPENER, TOKEN, WAIT_SECONDS_MAX, Hub
from ..setup import Figures

MIB = 1 << 20
PARTNER = '[partners.acme]\nas2_id = "ACME"\n'


@dataclass(frozen=True)
class File:
    path: Path
    size: int
    digest: bytes

    def check(self, copy: io.BufferedIOBase) -> None:
        if hashlib.file_digest(copy, "sha256").digest() != self.digest:
            raise RuntimeError(f"{self.path.name} has not arrived unchanged")


@dataclass(frozen=True)
class Site:
    sshd: Sshd
    large: File
    small: File
    sessions: int
    files_per_session: int


def make_file(path: Path, size: int) -> File:
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for start in range(0, size, MIB):
            chunk = os.urandom(min(MIB, size - start))
            digest.update(chunk)
            file.write(chunk)
    os.sync()
    return File(path, size, digest.digest())


def request(hub: Hub, method: str, path: str) -> urllib.request.Request:
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return urllib.request.Request(f"{hub.api_url}/api/v1{path}", headers=headers, method=method)


def start_service(hub: Hub, name: str) -> None:
    OPENER.open(request(hub, "POST", f"/services/{name}/start"), timeout=WAIT_SECONDS_MAX).close()


def submit(hub: Hub, file: File) -> None:
    """Posts it as a message to ACME."""
    post = request(hub, "POST", f"/messages?from=hub&to=acme&file_name={file.path.name}")
    post.add_header("Content-Length", str(file.size))
    post.add_header("Content-Type", "application/octet-stream")
    with file.path.open("rb") as content:
        OPENER.open(post, iter(lambda: content.read(MIB), b""), WAIT_SECONDS_MAX).close()


def check_only_message(hub: Hub, file: File) -> None:
    [message] = hub.get("/messages")["items"]
    download = request(hub, "GET", f"/messages/{message['id']}/payload")
    with OPENER.open(download, timeout=WAIT_SECONDS_MAX) as payload:
        file.check(payload)


def large_figures(hub: Hub, file: File, seconds: float) -> Figures:
    """The peak is that of the hub's whole life, so each large file gets a new hub."""
    return {"rate": file.size / MIB / seconds, "peak_mib": hub.memory_bytes("VmHWM") / MIB}
