"""One hub's `sftp-writer` and `sftp-poller` against another hub's `sftp-server`."""

import random
from pathlib import Path

from hub import Hub
from partner import Partner
from servers import eventually
from sftp_client import ONE_ATTEMPT, files_in, line_of, poller, writer

LARGE = random.Random(5).randbytes(1_000_001)


def test_files_go_both_ways(hub: Hub, tmp_path: Path) -> None:
    partner = Partner(tmp_path, "acme")
    with Hub(tmp_path / "other") as other:
        other.serve(partner.config())
        url = f"sftp://acme@127.0.0.1:{partner.port}"
        login = {"url": f"{url}/in", "private_key": str(partner.key.private)}
        hub.serve({"targets": {"out": writer(login)}})
        login["host_key"] = hub.call("POST", "/services/out/test")["offer"]["value"]
        targets = {
            "out": writer(login, retry=ONE_ATTEMPT),
            "inbox": {"type": "file-writer", "directory": "inbox"},
        }
        routes = [
            {"direction": "outbound", "targets": ["out"]},
            {"direction": "inbound", "targets": ["inbox"]},
        ]
        sources = {"bank": poller(login, url=f"{url}/out")}
        hub.reload({"targets": targets, "routes": routes, "sources": sources})
        assert not hub.call("POST", "/services/out/test")["has_failed"]

        files = {f"{number}.edi": b"order %d" % number for number in range(30)} | {"large": LARGE}
        for message in [hub.submit(content, file_name=name) for name, content in files.items()]:
            assert ";" not in line_of(hub, message, "delivered")["text"]
        arrived = {it["file_name"]: other.payload(it["id"]) for it in other.messages()}
        assert arrived == files

        for message in [other.submit(content, file_name=name) for name, content in files.items()]:
            other.wait_for_status(message)
        eventually(lambda: len(hub.messages(status="delivered")) == 2 * len(files), "the inbox")
        assert sorted(files_in(hub.directory / "inbox").values()) == sorted(files.values())
