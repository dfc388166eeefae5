"""How the shared poller claims files, on a server that can rename."""

import os
from pathlib import Path

from hub import Hub
from nodes import Json
from servers import eventually
from sftp_client import files_in, polling
from sshd import Sshd


def put(folder: Path, name: str, content: bytes) -> None:
    """Always with the same time of modification, as `put -p` of one file would."""
    (folder / ".new").write_bytes(content)
    os.utime(folder / ".new", (1_000_000, 1_000_000))
    (folder / ".new").rename(folder / name)


def wait_until_taken(hub: Hub, folder: Path, expected: list[bytes]) -> None:
    eventually(lambda: len(hub.messages()) >= len(expected), "the messages")
    eventually(lambda: not os.listdir(folder), "the files to be removed")  # noqa: PTH208
    assert sorted(hub.payload(it["id"]) for it in hub.messages()) == sorted(expected)


def held_file(hub: Hub, reason: str) -> Json:
    def held() -> list[Json]:
        return [it for it in hub.get("/held-files")["items"] if it["reason"] == reason]

    return eventually(held, f"a file to be held as {reason}")[0]


def test_the_very_same_file_sent_again_is_a_new_message(hub: Hub, sshd: Sshd) -> None:
    folder = sshd.folder("out")
    hub.serve(polling(sshd.client_settings("out")))
    for count in range(1, 4):
        put(folder, "a.edi", b"same")
        wait_until_taken(hub, folder, [b"same"] * count)


def test_in_place_other_content_with_the_same_size_and_time_is_a_new_message(
    hub: Hub, sshd: Sshd
) -> None:
    sshd.restart("-P rename")
    folder = sshd.folder("out")
    hub.serve(polling(sshd.client_settings("out")))
    put(folder, "a.edi", b"first")
    wait_until_taken(hub, folder, [b"first"])
    put(folder, "a.edi", b"other")
    wait_until_taken(hub, folder, [b"first", b"other"])


def test_a_file_that_grows_after_it_was_taken_is_kept_and_held(hub: Hub, sshd: Sshd) -> None:
    # The refusal keeps the claim there for the producer's late write.
    sshd.restart("-P remove")
    folder = sshd.folder("out")
    with (folder / "a.txt").open("wb", buffering=0) as producer:
        producer.write(b"begun")
        hub.serve(polling(sshd.client_settings("out")))
        message = eventually(hub.messages, "the message")[0]["id"]
        producer.write(b" and ended")
    sshd.restart("")
    hub.restart()
    held = held_file(hub, "changed")
    assert list(files_in(folder).values()) == [b"begun and ended"]
    assert "was written to after it had been taken" in str(hub.history(message))
    hub.call("POST", f"/held-files/{held['id']}/release")
    wait_until_taken(hub, folder, [b"begun", b"begun and ended"])


def test_an_unfinished_interchange_gets_its_name_back(hub: Hub, sshd: Sshd) -> None:
    folder = sshd.folder("out")
    start, end = b"UNB+UNOA:3+ACME+HUB+270102:1200+1'", b"UNZ+0+1'"
    put(folder, "a.edi", start)
    hub.serve(polling(sshd.client_settings("out")))
    assert held_file(hub, "incomplete")["path"].endswith("/a.edi")
    with (folder / "a.edi").open("r+b") as producer:
        producer.write(start + end)
    wait_until_taken(hub, folder, [start + end])


def test_the_claim_of_a_renamed_source_waits_for_a_person(hub: Hub, sshd: Sshd) -> None:
    sshd.restart("-P remove")
    folder = sshd.folder("out")
    put(folder, "a.edi", b"once")
    config = polling(sshd.client_settings("out"))
    hub.serve(config)
    hub.wait_for_alert("source_failed")
    hub.reload(config | {"sources": {"renamed": config["sources"]["bank"]}})
    sshd.restart("")
    hub.call("POST", f"/held-files/{held_file(hub, 'orphaned')['id']}/release")
    wait_until_taken(hub, folder, [b"once"])
