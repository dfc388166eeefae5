"""What partners fetch from /out of the hub's SFTP server."""

import random
from pathlib import Path

import pytest

from hub import Hub
from partner import Partner, get

LARGE = random.Random(2).randbytes(3_000_000)


@pytest.fixture
def acme(hub: Hub, tmp_path: Path) -> Partner:
    partner = Partner(tmp_path, "acme")
    hub.serve(partner.config())
    return partner


def status(hub: Hub, message: str) -> str:
    return str(hub.get(f"/messages/{message}")["status"])


def test_a_delivery_is_delivered_when_its_file_is_deleted(hub: Hub, acme: Partner) -> None:
    files = {"empty.edi": b"", "rechnung ü.edi": b"a\r\nb\0", "large.bin": LARGE}
    messages = [hub.submit(content, file_name=name) for name, content in files.items()]
    acme.sftp("get out/*")
    assert {it.name: it.read_bytes() for it in acme.home.iterdir()} == files
    late = hub.submit(LARGE, file_name="../late")
    hub.kill_and_restart()
    assert {status(hub, it) for it in messages} == {"in_progress"}

    assert "Permission denied" in acme.sftp("-rm out/late")
    acme.sftp("-rm out/*.*")
    hub.kill_and_restart()
    assert {status(hub, it) for it in messages} == {"delivered"}
    history = [it["text"] for it in hub.history(messages[2])]
    assert "pickup: acme downloaded /out/large.bin over SFTP from 127.0.0.1" in history
    assert "pickup: delivered: acme deleted /out/large.bin over SFTP from 127.0.0.1" in history

    with acme.session() as sftp:
        assert [(it.filename, it.st_size) for it in sftp.listdir_attr("out")] == [("late", 3e6)]
        with sftp.open("out/late", bufsize=0) as file:
            for offset in (1_000_000, 5, 2_000_000, 1_500_000):
                file.seek(offset)
                assert file.read(1000) == LARGE[offset : offset + 1000]
        with pytest.raises(PermissionError, match="not been downloaded"):
            sftp.remove("out/late")
        sftp.get("out/late", str(acme.home / "late"))
        assert (acme.home / "late").read_bytes() == LARGE
        moved = hub.request("POST", f"/messages/{late}/move?to_target=received")
        assert moved.status == 409, moved
        sftp.remove("out/late")
        assert status(hub, late) == "delivered"
        assert sftp.listdir("out") == []
    assert hub.metric("transfer_bytes_total", direction="out") >= len(LARGE)


def test_a_partner_sees_nothing_of_another(hub: Hub, acme: Partner, tmp_path: Path) -> None:
    bolt = Partner(tmp_path, "bolt", acme.port)
    hub.reload(acme.config(bolt))
    secret = hub.submit(b"for acme", file_name="a.edi")
    hub.submit(b"for bolt", file_name="b.edi", to="bolt")
    with acme.session() as ours, bolt.session() as theirs:
        get(ours, "out/a.edi")
        ours.open("in/x.tmp", "w").close()
        assert (theirs.listdir("out"), theirs.listdir("in")) == (["b.edi"], [])
        for name in ("out/a.edi", f"out/a-{secret}-0.edi", "../acme/out/a.edi", "in/x.tmp"):
            for call in (theirs.stat, theirs.open, theirs.remove):
                with pytest.raises(FileNotFoundError):
                    call(name)
        assert get(ours, f"out/a-{secret}-0.edi") == b"for acme"
    assert status(hub, secret) == "in_progress"


def test_files_with_one_name_are_told_apart_and_a_repeated_delete_loses_none(
    hub: Hub, acme: Partner
) -> None:
    first = hub.submit(b"1", file_name="a.edi")
    second = hub.submit(b"2", file_name="A.edi")
    third = hub.submit(b"3", file_name="a.edi")
    unnamed = hub.submit(b"4")
    with acme.session() as sftp:
        names = ["a.edi", f"A-{second}-0.edi", f"a-{third}-0.edi", unnamed]
        assert sftp.listdir("out") == names
        assert [get(sftp, f"out/{name}") for name in names[:2]] == [b"1", b"2"]
        sftp.remove("out/a.edi")
    with acme.session() as sftp:
        sftp.remove(f"out/{names[1]}")
        # As a client would that has lost the answer. The name is now that of the third.
        with pytest.raises(PermissionError):
            sftp.remove("out/a.edi")
        assert get(sftp, "out/a.edi") == b"3"
    statuses = [status(hub, it) for it in (first, second, third)]
    assert statuses == ["delivered", "delivered", "in_progress"]


def test_every_attachment_must_be_deleted(hub: Hub, acme: Partner) -> None:
    part = '--b\r\nContent-Disposition: form-data; name="file"; filename="{0}"\r\n\r\n{0}!\r\n'
    form = f"{part.format('a')}{part.format('b')}--b--\r\n".encode()
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    message = hub.request("POST", "/messages?from=hub&to=acme", form, headers).json()["id"]
    acme.sftp("get out/b", "rm out/b")
    hub.kill_and_restart()
    assert status(hub, message) == "in_progress"
    with acme.session() as sftp:
        assert sftp.listdir("out") == ["a"]
        assert get(sftp, "out/a") == b"a!"
        sftp.remove("out/a")
    assert status(hub, message) == "delivered"


def test_out_follows_the_mailbox_and_its_operators(hub: Hub, acme: Partner) -> None:
    config = acme.config()
    config["targets"]["pickup"]["queue"] = "sequential"
    hub.reload(config)
    messages = [hub.submit(name.encode(), file_name=name) for name in "abcd"]
    with acme.session() as sftp:
        assert sftp.listdir("out") == ["a"]
        with pytest.raises(FileNotFoundError):
            sftp.open("out/b")
        get(sftp, "out/a")
        hub.call("POST", "/services/pickup/stop")
        sftp.remove("out/a")
        assert sftp.listdir("out") == []
        hub.call("POST", "/services/pickup/start")

        with sftp.open("out/b") as file:
            hub.call("POST", f"/messages/{messages[1]}/discard?reason=wrong")
            with pytest.raises(FileNotFoundError):
                file.read()
        [claimed] = hub.call("POST", "/mailboxes/pickup/claim")["items"]
        assert sftp.listdir("out") == []
        hub.call("POST", "/mailboxes/pickup/acknowledge", {"leases": [claimed["lease"]]})
        assert sftp.listdir("out") == ["d"]
