"""A partner of the hub's SFTP server, with paramiko and with OpenSSH's clients."""

import contextlib
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

import paramiko

from nodes import Json
from servers import WAIT_SECONDS_MAX, free_port
from sshd import make_ssh_key

# What paramiko raises when its connection breaks.
BROKEN = (OSError, EOFError, paramiko.SSHException, paramiko.SFTPError)


class Partner:
    def __init__(self, directory: Path, name: str, port: int | None = None) -> None:
        self.name = name
        self.port = port or free_port()
        self.home = directory / name
        self.home.mkdir()
        self.key = make_ssh_key(directory / f"{name}_key")

    def profile(self) -> Json:
        return {"as2_id": self.name.upper(), "ssh_keys": [str(self.key.public)]}

    def config(self, *others: "Partner", **server: object) -> Json:
        """Uploads wait in the mailbox `received`, and outbound messages in `pickup`."""
        listen = f"127.0.0.1:{self.port}"
        source = {"type": "sftp-server", "listen": listen, "to": "hub", "mailbox": "pickup"}
        return {
            "partners": {it.name: it.profile() for it in (self, *others)},
            "sources": {"sftp": source | server},
            "targets": {"pickup": {"type": "mailbox"}, "received": {"type": "mailbox"}},
            "routes": [
                {"direction": "outbound", "targets": ["pickup"]},
                {"direction": "inbound", "targets": ["received"]},
            ],
        }

    @contextlib.contextmanager
    def transport(
        self, host: str = "127.0.0.1", port: int = 0, preamble: bytes = b""
    ) -> Iterator[paramiko.Transport]:
        """A connection that has not logged in."""
        connection = socket.create_connection((host, port or self.port), WAIT_SECONDS_MAX)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(preamble)
        with connection, paramiko.Transport(connection) as transport:
            transport.start_client(timeout=WAIT_SECONDS_MAX)
            yield transport

    def log_in(self, transport: paramiko.Transport) -> None:
        transport.auth_publickey(self.name, paramiko.PKey.from_path(self.key.private))

    @contextlib.contextmanager
    def session(self, host: str = "127.0.0.1", port: int = 0) -> Iterator[paramiko.SFTPClient]:
        with self.transport(host, port) as transport:
            self.log_in(transport)
            channel = transport.open_session(timeout=WAIT_SECONDS_MAX)
            channel.settimeout(WAIT_SECONDS_MAX)
            channel.invoke_subsystem("sftp")
            yield paramiko.SFTPClient(channel)

    def openssh(
        self, program: str, *arguments: str, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Runs in `home`, where the host is `hub`. A changed host key fails it."""
        options = {
            "HostName": "127.0.0.1",
            "Port": self.port,
            "User": self.name,
            "IdentityFile": self.key.private,
            "IdentitiesOnly": "yes",
            "BatchMode": "yes",
            "UserKnownHostsFile": self.home.parent / "known_hosts",
            "StrictHostKeyChecking": "accept-new",
        }
        command = [program, "-F", "none", *(f"-o{key}={value}" for key, value in options.items())]
        return subprocess.run(
            [*command, *arguments],
            cwd=self.home,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=WAIT_SECONDS_MAX,
        )

    def sftp(self, *commands: str) -> str:
        """Each of OpenSSH's commands must succeed, unless it starts with a dash."""
        done = self.openssh("sftp", "-b", "-", "hub", stdin="\n".join(commands))
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr


def put(sftp: paramiko.SFTPClient, path: str, content: bytes) -> None:
    """Unlike paramiko's own `close`, this raises when the close fails."""
    handle = open_for_writing(sftp, path)
    for offset in range(0, len(content), 32768):
        write(sftp, handle, offset, content[offset : offset + 32768])
    close(sftp, handle)


def open_for_writing(sftp: paramiko.SFTPClient, path: str, size: int | None = None) -> bytes:
    attributes = paramiko.SFTPAttributes()
    attributes.st_size = size
    flags = paramiko.sftp.SFTP_FLAG_WRITE | paramiko.sftp.SFTP_FLAG_CREATE
    flags |= paramiko.sftp.SFTP_FLAG_TRUNC
    return bytes(request(sftp, paramiko.sftp.CMD_OPEN, path, flags, attributes).get_binary())


def write(sftp: paramiko.SFTPClient, handle: bytes, offset: int, data: bytes) -> None:
    request(sftp, paramiko.sftp.CMD_WRITE, handle, paramiko.sftp.int64(offset), data)


def close(sftp: paramiko.SFTPClient, handle: bytes) -> None:
    request(sftp, paramiko.sftp.CMD_CLOSE, handle)


def request(sftp: paramiko.SFTPClient, kind: int, *fields: object) -> paramiko.Message:
    answer: paramiko.Message = sftp._request(kind, *fields)[1]  # type: ignore[attr-defined]
    return answer


def get(sftp: paramiko.SFTPClient, path: str) -> bytes:
    """paramiko takes a connection that breaks under a request for the end of the file."""
    with sftp.open(path, bufsize=32768) as file:
        content = file.read()
        # This fails if it has broken.
        file.stat()
        return content
