"""The files that `sftp-writer` leaves, on sound servers and on those that lack something."""

import os
import random
import threading
from collections.abc import Iterator
from pathlib import Path

import pytest
from paramiko.sftp import SFTP_FAILURE

from hub import Hub
from scripted_sftp import ScriptedSftp
from servers import WAIT_SECONDS_MAX, eventually
from sftp_client import ONE_ATTEMPT, deliver, files_in, line_of, writing_to
from sshd import Sshd

LARGE = random.Random(1).randbytes(3_000_001)


@pytest.fixture
def server(tmp_path: Path) -> Iterator[ScriptedSftp]:
    with ScriptedSftp(tmp_path / "server") as running:
        yield running


def remove(folder: Path, pattern: str) -> None:
    for path in folder.glob(pattern):
        path.unlink()


def test_files_arrive_whole_in_their_folder_and_replace_nothing(hub: Hub, sshd: Sshd) -> None:
    hub.serve(writing_to(sshd.client_settings("in"), file_name="{to}/new/{file_name}"))
    said = deliver(hub, LARGE, "a.edi")
    assert said.endswith(f"wrote {sshd.root}/in/acme/new/a.edi on 127.0.0.1:{sshd.port}")
    second = hub.submit(b"second", file_name="a.edi")
    hub.wait_for_status(second)
    deliver(hub, b"outside", "../../../ü b.edi")
    assert files_in(sshd.root) == {
        "in/acme/new/a.edi": LARGE,
        f"in/acme/new/a-{second}.edi": b"second",
        "in/acme/new/ü b.edi": b"outside",
    }
    assert sshd.logins() == 1
    assert hub.metric("transfer_bytes_total", direction="out") == len(LARGE) + 13
    assert hub.metric("transfer_sessions", name="out") == 1


def test_a_missing_folder_is_reported_and_not_made(hub: Hub, sshd: Sshd) -> None:
    hub.serve(writing_to(sshd.client_settings("in") | {"url": home_url(sshd, "typo")}))
    message = hub.submit(b"order", file_name="a.edi")
    assert line_of(hub, message, "attempt_failed")["error_code"] == "directory_missing"
    folder = sshd.folder("typo")
    hub.wait_for_status(message)
    assert files_in(folder) == {"a.edi": b"order"}


def home_url(sshd: Sshd, folder: str) -> str:
    return f"sftp://{sshd.user}@127.0.0.1:{sshd.port}/~/{folder}"


@pytest.mark.parametrize(
    ("refused", "remark"),
    [
        ("fsync", "has not synced it"),
        ("rename", "could be seen before it was whole"),
        ("stat,lstat", "does not show its files"),
        ("rename,stat,lstat", "could be seen before it was whole"),
    ],
)
def test_the_history_says_what_is_weaker(hub: Hub, sshd: Sshd, refused: str, remark: str) -> None:
    sshd.restart(f"-P {refused}")
    hub.serve(writing_to(sshd.client_settings("in"), retry=ONE_ATTEMPT))
    assert remark in deliver(hub, LARGE, "a.edi")
    assert remark in deliver(hub, b"second", "a.edi")
    files = files_in(sshd.folder("in"))
    assert files.pop("a.edi") == LARGE
    assert list(files.values()) == [b"second"]


def test_a_server_that_cannot_remove_is_left_one_temporary_file(hub: Hub, sshd: Sshd) -> None:
    sshd.restart("-P remove")
    hub.serve(writing_to(sshd.client_settings("in")))
    assert "could not be removed" in deliver(hub, b"a", "a.edi")
    assert "could not be removed" not in deliver(hub, b"b", "b.edi")
    assert sorted(files_in(sshd.root).values()) == [b"", b"a", b"b"]


def test_a_rename_that_would_overwrite_is_not_given_a_taken_name(
    hub: Hub, server: ScriptedSftp
) -> None:
    (server.root / "a.edi").write_bytes(b"theirs")
    hub.serve(writing_to(server.client_settings(), enabled=False))
    payloads = [str(number).encode() for number in range(20)]
    messages = [hub.submit(it, file_name="ab"[n % 2] + ".edi") for n, it in enumerate(payloads)]
    hub.reload(writing_to(server.client_settings()))
    for message in messages:
        hub.wait_for_status(message)
    assert sorted(files_in(server.root).values()) == sorted([b"theirs", *payloads])


@pytest.mark.parametrize("request_name", ["write", "close", "rename"])
def test_an_error_fails_the_attempt_and_leaves_nothing(
    hub: Hub, server: ScriptedSftp, request_name: str
) -> None:
    server.hooks[request_name] = lambda: SFTP_FAILURE
    hub.serve(writing_to(server.client_settings(), retry=ONE_ATTEMPT))
    failure = line_of(hub, hub.submit(b"order"), "attempts_exhausted")
    assert failure["error_code"] == "sftp_failed"
    assert f"cannot {request_name} /." in failure["text"]
    assert files_in(server.root) == {}


def test_a_file_that_the_server_refuses_and_drops_is_written_again(
    hub: Hub, server: ScriptedSftp
) -> None:
    def refuse() -> int:
        remove(server.root, ".*.0.tmp")
        return SFTP_FAILURE

    server.hooks["rename"] = refuse
    hub.serve(writing_to(server.client_settings()))
    deliver(hub, b"order", "a.edi")
    assert files_in(server.root) == {"a.edi": b"order"}


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("is_collected", [False, True])
def test_a_lost_answer_to_the_rename_makes_no_second_copy(
    hub: Hub, server: ScriptedSftp, is_collected: bool, is_killed: bool
) -> None:
    lost = threading.Event()

    def lose_answer() -> None:
        if is_killed:
            hub.kill()
        if is_collected:
            (server.root / "a.edi").unlink()
        server.cut()
        lost.set()

    server.hooks["renamed"] = lose_answer
    hub.serve(writing_to(server.client_settings(), retry=ONE_ATTEMPT))
    message = hub.submit(b"order", file_name="a.edi")
    assert lost.wait(WAIT_SECONDS_MAX)
    if is_killed:
        hub.serve()
    said = line_of(hub, message, "delivered")["text"]
    assert ("counts as renamed and collected" if is_collected else "then found there") in said
    assert files_in(server.root) == ({} if is_collected else {"a.edi": b"order"})


def test_a_rename_that_stopped_after_its_link_is_not_repeated(
    hub: Hub, server: ScriptedSftp
) -> None:
    def link_and_die() -> int:
        os.link(next(server.root.glob(".*.0.tmp")), server.root / "a.edi")
        server.cut()
        return SFTP_FAILURE

    server.hooks["rename"] = link_and_die
    hub.serve(writing_to(server.client_settings()))
    deliver(hub, b"order", "a.edi")
    assert files_in(server.root) == {"a.edi": b"order"}


@pytest.mark.parametrize(("removed", "is_cut"), [(".*", True), (".*.0.tmp", False)])
def test_a_temporary_file_that_the_server_clears_away_needs_a_person(
    hub: Hub, server: ScriptedSftp, removed: str, is_cut: bool
) -> None:
    def clear() -> None:
        remove(server.root, removed)
        if is_cut:
            server.cut()

    server.hooks["rename"] = clear
    hub.serve(writing_to(server.client_settings()))
    message = hub.submit(b"order", file_name="a.edi")
    assert line_of(hub, message, "failed")["error_code"] == "file_outcome_unknown"
    assert files_in(server.root) == {}
    assert "second copy" in hub.run("messages", "redeliver", message).stderr
    hub.call("POST", f"/messages/{message}/redeliver", {"confirm": True})
    hub.wait_for_status(message)
    assert files_in(server.root) == {"a.edi": b"order"}


@pytest.mark.parametrize("rename", [True, False])
def test_an_upload_that_a_kill_interrupts_is_finished(
    hub: Hub, server: ScriptedSftp, rename: bool
) -> None:
    server.hooks["write"] = hub.kill
    hub.serve(writing_to(server.client_settings(), rename=rename, enabled=False))
    message = hub.submit(LARGE, file_name="a.edi")
    hub.stop()
    hub.configure(writing_to(server.client_settings(), rename=rename))
    hub.start()
    eventually(lambda: not hub.is_running(), "the kill")
    eventually(lambda: not any(it.is_active() for it in server.transports), "the session's end")
    assert ("a.edi" in files_in(server.root)) != rename
    hub.serve()
    hub.wait_for_status(message)
    assert files_in(server.root) == {"a.edi": LARGE}


def test_a_file_without_rename_that_is_taken_unfinished_needs_a_person(
    hub: Hub, server: ScriptedSftp
) -> None:
    def take_and_cut() -> None:
        remove(server.root, "*")
        server.cut()

    server.hooks["write"] = take_and_cut
    hub.serve(writing_to(server.client_settings(), rename=False))
    failure = line_of(hub, hub.submit(LARGE), "failed")
    assert "may have all of it or a part" in failure["text"]
    assert files_in(server.root) == {}
