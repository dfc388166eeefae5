"""OpenSSH's sshd on loopback, for tests and benchmarks."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple, Self

from servers import WAIT_SECONDS_MAX, ServerError, children_of, eventually, free_port, run


class SshKey(NamedTuple):
    private: Path
    public: Path
    # As `ssh-keygen -l` shows it: `SHA256:…`.
    fingerprint: str


def make_ssh_key(path: Path, kind: str = "ed25519", passphrase: str = "") -> SshKey:
    public = path.with_name(f"{path.name}.pub")
    path.unlink(missing_ok=True)
    run("ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", path.name, "-f", path)
    return SshKey(path, public, run("ssh-keygen", "-l", "-f", public).split()[1])


class Sshd:
    """A context manager: a server that offers only SFTP, to this process's user with `client_key`.

    Sessions start in the empty directory `root`, and see the machine's real paths. A change of
    `host_keys`, `sftp_options` or `settings` applies from the next `start` or `restart`.
    """

    user = pwd.getpwuid(os.getuid()).pw_name

    def __init__(self, home: Path) -> None:
        self.home = home
        self.root = home / "root"
        self.root.mkdir(parents=True)
        self.log = home / "sshd.log"
        self.port = free_port()
        self.client_key = make_ssh_key(home / "client_key")
        self.authorized_keys = home / "authorized_keys"
        shutil.copy(self.client_key.public, self.authorized_keys)
        self.host_keys = [make_ssh_key(home / "host_key")]
        # Those of sftp-server(8), such as `-P fsync,rename` to refuse these requests.
        self.sftp_options = ""
        # Keywords of sshd_config(5).
        self.settings: dict[str, str] = {}
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def fingerprint(self) -> str:
        return self.host_keys[0].fingerprint

    def folder(self, name: str) -> Path:
        """A directory below `root`, which is made if need be."""
        (self.root / name).mkdir(parents=True, exist_ok=True)
        return self.root / name

    def client_settings(self, folder: str, port: int | None = None) -> dict[str, str]:
        """The keys of a source or target that lead to `folder`, or through a proxy on `port`."""
        return {
            "url": f"sftp://{self.user}@127.0.0.1:{port or self.port}{self.folder(folder)}",
            "host_key": self.fingerprint,
            "private_key": str(self.client_key.private),
        }

    def start(self) -> None:
        program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            raise ServerError("sshd is not installed; run tests/transfer/run")
        if os.getuid() == 0:
            # Started by root, sshd needs this empty directory, which its service would make.
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)
        config = self.home / "sshd_config"
        config.write_text(self._config())
        with self.log.open("a") as log:
            self.process = subprocess.Popen([program, "-D", "-e", "-f", config], stderr=log)
        eventually(self._is_ready, "sshd to start")

    def stop(self) -> None:
        """Kills the server and its sessions."""
        if self.process:
            self.process.send_signal(signal.SIGSTOP)
            self.kill_sessions()
            self.process.kill()
            self.process.wait()
            self.process = None

    def restart(self, sftp_options: str | None = None) -> None:
        if sftp_options is not None:
            self.sftp_options = sftp_options
        self.stop()
        self.start()

    def change_host_key(self, kind: str = "ed25519") -> str:
        """Restarts with a new key, and returns its fingerprint."""
        self.host_keys = [make_ssh_key(self.home / "host_key", kind)]
        self.restart()
        return self.fingerprint

    def kill_sessions(self) -> None:
        assert self.process
        descendants = children_of(self.process.pid)
        for pid in descendants:
            descendants += children_of(pid)
        for pid in descendants:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def logins(self) -> int:
        """How many have succeeded, over all restarts."""
        return self.log.read_text().count("Accepted publickey")

    def _config(self) -> str:
        sftp = f"internal-sftp -d {self.root} {self.sftp_options}"
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "PidFile": "none",
            "AllowUsers": self.user,
            "AuthorizedKeysFile": str(self.authorized_keys),
            "PermitRootLogin": "prohibit-password",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "UsePAM": "no",
            "StrictModes": "no",
            "MaxStartups": "200",
            "DisableForwarding": "yes",
            "Subsystem": f"sftp {sftp}",
            "ForceCommand": sftp,
        } | self.settings
        lines = [f"{keyword} {value}\n" for keyword, value in settings.items()]
        return "".join(lines + [f"HostKey {key.private}\n" for key in self.host_keys])

    def _is_ready(self) -> bool:
        assert self.process
        if self.process.poll() is not None:
            raise ServerError(f"sshd has stopped: {self.log.read_text()[-2000:]}")
        address = ("127.0.0.1", self.port)
        with (
            contextlib.suppress(OSError),
            socket.create_connection(address, WAIT_SECONDS_MAX) as to,
        ):
            return to.recv(4) == b"SSH-"
        return False
