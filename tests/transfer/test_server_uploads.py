"""What partners put into /in of the hub's SFTP server."""

import random
from pathlib import Path

import pytest
from paramiko import SFTPClient

from hub import Hub
from partner import Partner, close, open_for_writing, put, write

LARGE = random.Random(1).randbytes(700_000)


@pytest.fixture
def acme(hub: Hub, tmp_path: Path) -> Partner:
    partner = Partner(tmp_path, "acme")
    hub.serve(partner.config(max_size="1MB", temporary_names=["tmp_*"]))
    return partner


def accepted(hub: Hub) -> list[tuple[str, bytes]]:
    """Each name with its content, oldest first."""
    messages = reversed(hub.messages(status="in_progress", direction="inbound"))
    return [(it["file_name"], hub.payload(it["id"])) for it in messages]


def test_openssh_and_paramiko_upload_files_that_outlast_a_kill(hub: Hub, acme: Partner) -> None:
    files = {"empty.edi": b"", "bestellung ü.edi": b"a\r\nb\0", "large.bin": LARGE}
    for name, content in files.items():
        (acme.home / name).write_bytes(content)
    acme.sftp("cd in", *(f'put -fp "{name}"' for name in files))
    assert acme.openssh("scp", "large.bin", "hub:in/by-scp").returncode == 0
    with acme.session() as sftp:
        assert sorted(sftp.listdir("/")) == ["in", "out"]
        # It asks for the size afterwards, and fails unless that is right.
        sftp.put(str(acme.home / "large.bin"), "/in/by-paramiko")
        assert sftp.listdir("/in") == []
    hub.kill_and_restart()
    assert accepted(hub) == [*files.items(), ("by-scp", LARGE), ("by-paramiko", LARGE)]
    newest = hub.messages()[0]
    assert (newest["from"], newest["to"], newest["source"]) == ("acme", "hub", "sftp")
    assert "over SFTP from 127.0.0.1" in hub.history(newest["id"])[0]["text"]


def test_a_temporary_name_waits_for_its_rename(hub: Hub, acme: Partner) -> None:
    with acme.session() as sftp:
        for name in ("a.filepart", ".b", "tmp_c", "removed.tmp", "forgotten.PART"):
            put(sftp, f"in/{name}", LARGE + name.encode())
        sftp.remove("in/removed.tmp")
        assert sorted(sftp.listdir("in")) == [".b", "a.filepart", "forgotten.PART", "tmp_c"]
        with pytest.raises(OSError, match="cannot be added to"):
            sftp.open("in/a.filepart", "a")
        assert hub.messages() == []
        sftp.rename("in/a.filepart", "in/a")
        sftp.rename("in/.b", "in/b.tmp")
        with pytest.raises(PermissionError):
            sftp.rename("in/b.tmp", "out/b")
    acme.sftp("rename in/b.tmp in/b", "rename in/tmp_c in/c")
    hub.restart()
    expected = [("a", LARGE + b"a.filepart"), ("b", LARGE + b".b"), ("c", LARGE + b"tmp_c")]
    assert sorted(accepted(hub)) == expected
    [forgotten] = hub.messages(status="refused")
    assert hub.payload(forgotten["id"]) == LARGE + b"forgotten.PART"
    assert "never renamed" in str(hub.history(forgotten["id"]))
    assert len(list((hub.data / "blobs").iterdir())) == 4


def test_a_broken_upload_is_never_a_message(hub: Hub, acme: Partner) -> None:
    def fails(
        sftp: SFTPClient, writes: list[tuple[int, bytes]], match: str, size: int | None = None
    ) -> None:
        handle = open_for_writing(sftp, "in/broken", size)
        for offset, data in writes:
            try:
                write(sftp, handle, offset, data)
            except OSError as error:
                assert match in str(error)
        with pytest.raises(OSError, match=match):
            close(sftp, handle)

    with acme.session() as sftp:
        fails(sftp, [(0, b"a"), (2, b"c")], "cannot be resumed")
        fails(sftp, [(0, b"ab"), (1, b"c"), (2, b"d")], "cannot be resumed")
        fails(sftp, [(2**64 - 1, b"ab")], "over the limit")
        fails(sftp, [(n * 200_000, LARGE[:200_000]) for n in range(6)], "limit of 1000000 bytes")
        fails(sftp, [(0, b"abc")], "3 bytes have come of a file of 5", size=5)
        handle = open_for_writing(sftp, "in/given-up")
        write(sftp, handle, 0, b"half")
        sftp.remove("in/given-up")
        with pytest.raises(OSError, match="removed"):
            close(sftp, handle)

        handle = open_for_writing(sftp, "in/shuffled")
        for offset in (200_000, 0, 600_000, 400_000):
            write(sftp, handle, offset, LARGE[offset : offset + 200_000])
        close(sftp, handle)
        write(sftp, open_for_writing(sftp, "in/cut"), 0, LARGE[:200_000])
    hub.stop()
    assert len(list((hub.data / "blobs").iterdir())) == 1
    hub.serve()
    assert len(hub.messages()) == 1
    assert accepted(hub) == [("shuffled", LARGE)]


@pytest.mark.parametrize("content", [b"small", LARGE], ids=["small", "large"])
def test_only_the_same_name_with_the_same_content_is_a_repeat(
    hub: Hub, acme: Partner, content: bytes
) -> None:
    distinct = [("a", content), ("a", content + b"more"), ("b", content)]
    renamed = [("c", content), ("d", content), ("c", content + b"more")]
    for number in range(2):
        with acme.session() as sftp:
            for name, data in distinct:
                put(sftp, f"in/{name}", data)
            for name, data in renamed:
                put(sftp, f"in/.try-{number}", data)
                sftp.rename(f"in/.try-{number}", f"in/{name}")
        hub.kill_and_restart()
    assert accepted(hub) == distinct + renamed
    repeats = hub.messages(status="refused")
    assert [hub.history(it["id"])[-1]["code"] for it in repeats] == ["repeat_refused"] * 6

    with acme.session() as sftp:
        hub.reload(acme.config(accept_repeats=True))
        put(sftp, "in/a", content)
    assert accepted(hub) == [*distinct, *renamed, ("a", content)]


def test_a_full_queue_or_disk_fails_the_upload(hub: Hub, acme: Partner) -> None:
    config = acme.config()
    config["targets"]["received"]["high_threshold"] = 1
    hub.reload(config)
    with acme.session() as sftp:
        put(sftp, "in/first", b"1")
        with pytest.raises(OSError, match="again later"):
            put(sftp, "in/second", LARGE)
        put(sftp, "in/.kept", LARGE)
        with pytest.raises(OSError, match="again later"):
            sftp.rename("in/.kept", "in/kept")
        assert sftp.listdir("in") == [".kept"]
        hub.reload(acme.config() | {"settings": {"min_free_space": "1000TiB"}})
        with pytest.raises(OSError, match="short of space"):
            put(sftp, "in/third", b"3")
        hub.reload(acme.config())
        sftp.rename("in/.kept", "in/kept")
    assert accepted(hub) == [("first", b"1"), ("kept", LARGE)]
