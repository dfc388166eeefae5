"""OpenSSH's `sftp` as the client of either server."""

import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self


class Login(NamedTuple):
    user: str
    port: int
    key: Path


class Session:
    """A context manager. It has logged in once it is entered, so that no timing includes that."""

    def __init__(self, login: Login, cipher: str) -> None:
        command = ["sftp", "-q", "-b", "-", "-F", "none", "-c", cipher, "-P", str(login.port)]
        command += ["-i", str(login.key), "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none"]
        # Both servers are on loopback, with a host key that was made for this run.
        command += ["-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"]
        command += ["-o", "ServerAliveInterval=60", f"{login.user}@127.0.0.1"]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __enter__(self) -> Self:
        self.run(["pwd"])
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type:
            self.process.kill()
        self.process.communicate()

    def run(self, commands: Sequence[str]) -> str:
        """Returns what they print, once the last has ended. `sftp` exits if one fails."""
        assert self.process.stdin and self.process.stdout
        # `@` turns the echo off. The answer to `lpwd` marks the end, and needs no request.
        self.process.stdin.write("".join(f"@{command}\n" for command in [*commands, "lpwd"]))
        self.process.stdin.flush()
        printed = ""
        for line in self.process.stdout:
            if line.startswith("Local working directory"):
                return printed
            printed += line
        raise RuntimeError(f"sftp has failed in the commands that start with `{commands[0]}`")


def seconds_for(sessions: Sequence[Session], commands: Sequence[Sequence[str]]) -> float:
    """Runs each session's commands, all at the same time."""
    with ThreadPoolExecutor(len(sessions)) as threads:
        started = time.perf_counter()
        list(threads.map(Session.run, sessions, commands))
        return time.perf_counter() - started
