"""What the tests of `sftp-writer` and `sftp-poller` share."""

from collections.abc import Mapping
from pathlib import Path

from hub import Hub
from nodes import Json, everything_to
from servers import eventually

QUICK_RETRIES = {"attempts": 1000, "interval": "100ms", "max_interval": "200ms"}
ONE_ATTEMPT = {"attempts": 1}


def writer(server: Mapping[str, object], **settings: object) -> Json:
    return {"type": "sftp-writer", "retry": QUICK_RETRIES, **server, **settings}


def writing_to(server: Mapping[str, object], **settings: object) -> Json:
    return everything_to(writer(server, **settings))


def poller(server: Mapping[str, object], **settings: object) -> Json:
    usual = {"from": "acme", "to": "hub", "interval": "100ms", "min_age": "100ms"}
    return {"type": "sftp-poller", **usual, **server, **settings}


def polling(server: Mapping[str, object], **settings: object) -> Json:
    inbox = {"type": "file-writer", "directory": "inbox"}
    return {"sources": {"bank": poller(server, **settings)}} | everything_to(inbox)


def files_in(folder: Path) -> dict[str, bytes]:
    """Hidden ones too, by their paths below `folder`."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def line_of(hub: Hub, message: str, code: str) -> Json:
    """Waits for a line of the history."""

    def lines() -> list[Json]:
        return [line for line in hub.history(message) if line["code"] == code]

    return eventually(lines, f"{message} to have the line {code}")[0]


def deliver(hub: Hub, payload: bytes, file_name: str) -> str:
    """Returns what the history says of the delivery."""
    return str(line_of(hub, hub.submit(payload, file_name=file_name), "delivered")["text"])
