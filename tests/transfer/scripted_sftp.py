"""An SFTP server on paramiko, for the habits and faults that OpenSSH cannot be made to show."""

import contextlib
import os
import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import paramiko
from paramiko import common, sftp
from paramiko.server import InteractiveQuery

from servers import free_port
from sshd import make_ssh_key

PASSWORD = "correct horse"
Hook = Callable[[], int | None]


class ScriptedSftp:
    """A context manager. The user `edi` logs in with `PASSWORD`, and sees `root` as `/`.

    Like several real servers, it lets a rename replace a file, cannot sync, gives handles that are
    not text, and answers a read with less than was asked for.
    """

    def __init__(self, home: Path) -> None:
        self.root = home / "root"
        self.root.mkdir(parents=True)
        self.host_key = make_ssh_key(home / "host_key")
        self.port = free_port()
        self.listener = socket.create_server(("127.0.0.1", self.port))
        self.transports: list[paramiko.Transport] = []
        self.methods = "password"
        self.password = PASSWORD
        self.passwords_seen: list[str] = []
        # Each runs once, at the next request of its kind: `write`, `close` of a file with content,
        # `rename`, or `renamed` after that. What it returns replaces the answer.
        self.hooks: dict[str, Hook] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.cut()

    def client_settings(self) -> dict[str, str]:
        url = f"sftp://edi@127.0.0.1:{self.port}/"
        return {"url": url, "host_key": self.host_key.fingerprint, "password": PASSWORD}

    def cut(self) -> None:
        for transport in list(self.transports):
            with contextlib.suppress(OSError):
                transport.sock.shutdown(socket.SHUT_RDWR)

    def run_hook(self, name: str) -> int | None:
        return self.hooks.pop(name, lambda: None)()

    def _accept(self) -> None:
        key = paramiko.Ed25519Key.from_private_key_file(str(self.host_key.private))
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self.listener.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                transport = paramiko.Transport(connection)
                self.transports.append(transport)
                transport.add_server_key(key)
                transport.set_subsystem_handler("sftp", _Subsystem, _Files)
                transport.start_server(threading.Event(), _Login(self))


class _Login(paramiko.ServerInterface):
    def __init__(self, server: ScriptedSftp) -> None:
        self.server = server

    def get_allowed_auths(self, username: str) -> str:
        return self.server.methods

    def check_auth_password(self, username: str, password: str) -> int:
        self.server.passwords_seen.append(password)
        is_right = password == self.server.password
        return common.AUTH_SUCCESSFUL if is_right else common.AUTH_FAILED

    def check_auth_interactive(self, username: str, submethods: str) -> InteractiveQuery:
        return InteractiveQuery("", "", ("Password: ", False))

    def check_auth_interactive_response(self, responses: list[str]) -> int:
        return self.check_auth_password("edi", responses[0])

    def check_channel_request(self, kind: str, chanid: int) -> int:
        return common.OPEN_SUCCEEDED


class _Subsystem(paramiko.SFTPServer):
    def _send_handle_response(self, request: int, handle: Any, folder: bool = False) -> None:
        if isinstance(handle, int):
            return self._send_status(request, handle)  # type: ignore[attr-defined,no-any-return]
        name = b"\xff" + os.urandom(7)
        (self.folder_table if folder else self.file_table)[name] = handle
        self._response(request, sftp.CMD_HANDLE, name)  # type: ignore[attr-defined]

    def _process(self, kind: int, request: int, message: paramiko.Message) -> None:
        if kind == sftp.CMD_CLOSE:
            handle: Any = self.file_table.get(
                paramiko.Message(message.get_remainder()).get_binary()
            )
            if handle and handle.is_written and (status := handle.server.run_hook("close")):
                return self._send_status(request, status)  # type: ignore[attr-defined,no-any-return]
        super()._process(kind, request, message)  # type: ignore[misc]


class _Handle(paramiko.SFTPHandle):
    def __init__(self, server: ScriptedSftp, descriptor: int) -> None:
        super().__init__()
        self.server = server
        self.descriptor = descriptor
        self.is_written = False

    def read(self, offset: int, length: int) -> bytes:
        return os.pread(self.descriptor, min(length, 20_000), offset)

    def write(self, offset: int, data: Any) -> int:
        self.is_written = True
        os.pwrite(self.descriptor, data, offset)
        return self.server.run_hook("write") or sftp.SFTP_OK

    def close(self) -> None:
        os.close(self.descriptor)


class _Files(paramiko.SFTPServerInterface):
    def __init__(self, login: _Login) -> None:
        self.server = login.server

    def _do(self, path: str, action: Callable[[Path], Any]) -> Any:
        try:
            result = action(self.server.root / path.lstrip("/"))
        except OSError as error:
            return paramiko.SFTPServer.convert_errno(error.errno or 0)
        return sftp.SFTP_OK if result is None else result

    def open(self, path: str, flags: int, attr: object) -> Any:
        return self._do(path, lambda it: _Handle(self.server, os.open(it, flags, 0o644)))

    def stat(self, path: str) -> Any:
        return self._do(path, _attributes)

    lstat = stat

    def list_folder(self, path: str) -> Any:
        return self._do(path, lambda folder: [_attributes(it) for it in folder.iterdir()])

    def chattr(self, path: str, attr: paramiko.SFTPAttributes) -> Any:
        return self._do(path, lambda it: paramiko.SFTPServer.set_file_attr(str(it), attr))

    def remove(self, path: str) -> Any:
        return self._do(path, Path.unlink)

    def rename(self, oldpath: str, newpath: str) -> Any:
        if status := self.server.run_hook("rename"):
            return status
        status = self._do(oldpath, lambda it: os.replace(it, self.server.root / newpath[1:]))
        return self.server.run_hook("renamed") or status


def _attributes(path: Path) -> paramiko.SFTPAttributes:
    return paramiko.SFTPAttributes.from_stat(path.stat(), path.name)
