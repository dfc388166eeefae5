"""What `sftp-poller` takes from a server, and what it leaves."""

import os
import random
from pathlib import Path

import pytest

from hub import Hub
from scripted_sftp import ScriptedSftp
from servers import eventually
from sftp_client import files_in, polling
from sshd import Sshd

LARGE = random.Random(2).randbytes(3_000_001)


def wait_for_inbox(hub: Hub, expected: dict[str, bytes]) -> None:
    count = len(expected)
    eventually(lambda: len(hub.messages(status="delivered")) >= count, f"{count} messages")
    assert files_in(hub.directory / "inbox") == expected


@pytest.mark.parametrize(("options", "rename"), [("", True), ("-P rename", True), ("", False)])
def test_only_whole_regular_files_are_taken(
    hub: Hub, sshd: Sshd, options: str, rename: bool
) -> None:
    sshd.restart(options)
    folder = sshd.folder("out")
    taken = {"large.bin": LARGE, "ü b.edi": b"order"}
    for name, content in (taken | {".hidden": b"a", "b.filepart": b"b"}).items():
        (folder / name).write_bytes(content)
    (sshd.folder("out/below") / "c.edi").write_bytes(b"c")
    (folder / "link.edi").symlink_to("below/c.edi")
    hub.serve(polling(sshd.client_settings("out"), rename=rename))
    wait_for_inbox(hub, taken)
    is_claimed = rename and not options
    assert ("taken in place" in str(hub.history(hub.messages()[0]["id"]))) != is_claimed
    left = {".hidden", "b.filepart", "below", "link.edi"}
    eventually(lambda: {it.name for it in folder.iterdir()} == left, "the removals")
    assert hub.metric("transfer_bytes_total", name="bank", direction="in") == len(LARGE) + 5


def test_a_file_that_cannot_be_removed_is_taken_once(hub: Hub, sshd: Sshd) -> None:
    sshd.restart("-P rename,remove")
    (sshd.folder("out") / "a.edi").write_bytes(b"a")
    hub.serve(polling(sshd.client_settings("out")))
    assert "cannot remove" in hub.wait_for_alert("source_failed")["text"]
    hub.kill_and_restart()
    (sshd.folder("out") / "b.edi").write_bytes(b"b")
    wait_for_inbox(hub, {"a.edi": b"a", "b.edi": b"b"})


def test_a_name_that_is_not_utf_8_is_held(hub: Hub, sshd: Sshd) -> None:
    (sshd.folder("out") / os.fsdecode(b"M\xfcller.edi")).write_bytes(b"a")
    (sshd.folder("out") / "b.edi").write_bytes(b"b")
    hub.serve(polling(sshd.client_settings("out")))
    wait_for_inbox(hub, {"b.edi": b"b"})
    eventually(lambda: "is not UTF-8" in str(hub.get("/held-files")), "the file to be held")


def test_short_reads_and_a_lost_answer_to_the_claim_change_nothing(
    hub: Hub, tmp_path: Path
) -> None:
    with ScriptedSftp(tmp_path / "server") as server:
        (server.root / "large.bin").write_bytes(LARGE)
        server.hooks["renamed"] = server.cut
        hub.serve(polling(server.client_settings()))
        eventually(lambda: not list(server.root.iterdir()), "the removal")
        wait_for_inbox(hub, {"large.bin": LARGE})
