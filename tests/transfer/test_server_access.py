"""Who gets into the hub's SFTP server, and what they can do there."""

import base64
import contextlib
import os
import socket
import struct
from pathlib import Path

import paramiko
import pytest

from hub import Hub
from partner import BROKEN, Partner, open_for_writing, put
from servers import eventually, run
from sshd import make_ssh_key


@pytest.fixture
def acme(tmp_path: Path) -> Partner:
    return Partner(tmp_path, "acme")


def lets_in(partner: Partner, user: str, password: str) -> bool:
    with partner.transport() as transport, contextlib.suppress(paramiko.AuthenticationException):
        transport.auth_password(user, password, fallback=False)
        return True
    return False


def test_keys_of_each_kind_and_form_log_in_until_they_are_removed(
    hub: Hub, acme: Partner, tmp_path: Path
) -> None:
    rsa, ecdsa = make_ssh_key(tmp_path / "r", "rsa"), make_ssh_key(tmp_path / "e", "ecdsa")
    block = run("ssh-keygen", "-e", "-f", rsa.public).replace("\n", "\r\n")
    keys = f"# ours\r\n{block}\r\n{ecdsa.public.read_text()}"
    (tmp_path / "several").write_bytes(keys.encode("utf-16"))
    config = acme.config()
    config["partners"]["acme"]["ssh_keys"].append(str(tmp_path / "several"))
    hub.serve(config)
    for acme.key in (rsa, ecdsa):
        acme.sftp("ls")
    with acme.session() as sftp:
        sftp.listdir()
        config["partners"]["acme"]["ssh_keys"].pop()
        hub.reload(config)
        with pytest.raises(BROKEN):
            put(sftp, "in/late", b"x")
    assert "Permission denied" in acme.openssh("sftp", "hub").stderr
    eventually(lambda: "`ssh_keys`" in hub.output(), "the cause in the log")
    assert hub.metric("transfer_logins_total", outcome="accepted") == 3
    assert hub.metric("transfer_logins_total", outcome="refused") == 1
    assert hub.messages() == []


def test_a_bad_key_file_or_mailbox_is_named(hub: Hub, acme: Partner, tmp_path: Path) -> None:
    line = acme.key.public.read_text()
    run("ssh-keygen", "-q", "-t", "rsa", "-b", "1024", "-N", "", "-f", tmp_path / "weak")
    for content, cause in [
        (acme.key.private.read_text(), "holds a private key"),
        (f'from="192.0.2.1" {line}', "options of authorized_keys"),
        (f"{line[:40]}\n{line[40:]}", "broken over lines"),
        ((tmp_path / "weak.pub").read_text(), "RSA-1024"),
        ("", "holds no key"),
    ]:
        acme.key.public.write_text(content)
        config = acme.config(mailbox="folder")
        config["targets"]["folder"] = {"type": "file-writer", "directory": "folder"}
        hub.configure(config)
        checked = hub.run("check", "--config", hub.config)
        assert checked.returncode != 0
        assert cause in checked.stderr and "`folder` is not a mailbox" in checked.stderr


def test_passwords_are_throttled_and_a_shared_one_lets_nobody_in(hub: Hub, acme: Partner) -> None:
    config = acme.config()
    partners = config["partners"]
    partners["acme"]["require_auth"] = {"username": "edi", "password": "acme's secret"}
    for name in ("bolt", "cog"):
        partners[name] = {"as2_id": name, "require_auth": {"username": "all", "password": "same"}}
    hub.serve(config)
    assert lets_in(acme, "acme", "acme's secret") and lets_in(acme, "edi", "acme's secret")
    assert not lets_in(acme, "bolt", "same") and not lets_in(acme, "nobody", "acme's secret")

    def is_throttled() -> float:
        assert not lets_in(acme, "acme", "guess")
        return hub.metric("transfer_logins_total", outcome="throttled")

    eventually(is_throttled, "a wait")
    assert hub.metric("transfer_logins_total", outcome="refused") >= 7
    acme.sftp("ls")
    assert "secret" not in hub.output() and "guess" not in hub.output()


def test_there_is_no_shell_forwarding_or_real_path(hub: Hub, acme: Partner) -> None:
    hub.serve(acme.config())
    for arguments in (["id"], [], ["-W", f"127.0.0.1:{hub.api_port}"], ["-s", "other"]):
        done = acme.openssh("ssh", "hub", *arguments)
        assert done.returncode == 255 and done.stdout == "", done
    with acme.transport() as transport:
        acme.log_in(transport)
        with pytest.raises(paramiko.SSHException):
            transport.request_port_forward("127.0.0.1", 0)
    with acme.session() as sftp:
        assert sftp.normalize("../../..") == "/"
        for path in (str(hub.config), "in/../../escaped", "out/x", "in/sub/x", "in/a\nb", "in/.."):
            for mode in "rw":
                with pytest.raises((FileNotFoundError, PermissionError)):
                    sftp.open(path, mode)
        with pytest.raises(PermissionError):
            sftp.symlink("/etc", "in/link")
        with pytest.raises(PermissionError):
            sftp.mkdir("in/sub")
    assert hub.messages() == []


def test_connections_handles_packets_and_idle_time_are_limited(hub: Hub, acme: Partner) -> None:
    hub.serve(acme.config(max_partner_connections=2))
    with contextlib.ExitStack() as stack:
        sftp, other = (stack.enter_context(acme.session()) for _ in range(2))
        assert "you have 2 connections" in acme.openssh("sftp", "hub").stderr
        assert hub.metric("transfer_sessions") == 2
        for number in range(32):
            open_for_writing(sftp, f"in/{number}")
        with pytest.raises(OSError, match="32 files are open"):
            open_for_writing(sftp, "in/more")
        other.sock.sendall(struct.pack(">I", 1 << 30))
        assert other.sock.recv(1) == b""

        address = ("127.0.0.1", acme.port)
        silent = [stack.enter_context(socket.create_connection(address, 20)) for _ in range(300)]
        assert silent[0].makefile("rb").read() in (b"", b"SSH-2.0-Consign\r\n")
        eventually(lambda: hub.metric("transfer_sessions") == 1, "the second to end")
        acme.sftp("ls")

        hub.reload(acme.config(idle_timeout="500ms"))
        sftp.sock.get_transport().set_keepalive(0.1)
        with contextlib.suppress(*BROKEN):
            sftp.stat("/")
        eventually(lambda: hub.metric("transfer_sessions") == 0, "the idle one to end")
    assert hub.messages() == []


def test_one_partner_cannot_use_up_the_open_files(hub: Hub, acme: Partner, tmp_path: Path) -> None:
    bolt = Partner(tmp_path, "bolt", acme.port)
    hub.serve(acme.config(bolt))
    with contextlib.ExitStack() as stack:
        with pytest.raises(OSError, match="too many files are open"):
            for sftp in (stack.enter_context(acme.session()) for _ in range(9)):
                for number in range(32):
                    open_for_writing(sftp, f"in/{number}")
        with bolt.session() as sftp:
            put(sftp, "in/a", b"1")


def test_its_threads_are_not_tied_to_the_core_of_the_shard_that_started_them(
    hub: Hub, acme: Partner
) -> None:
    hub.serve(acme.config())
    assert hub.process
    tasks = Path(f"/proc/{hub.process.pid}/task").iterdir()
    remote = [int(it.name) for it in tasks if (it / "comm").read_text() == "remote\n"]
    assert remote and all(os.sched_getaffinity(it) == os.sched_getaffinity(0) for it in remote)


def test_the_host_key_outlasts_a_restart_and_a_restore_or_is_brought_along(
    hub: Hub, acme: Partner, tmp_path: Path
) -> None:
    def host_key() -> paramiko.PKey:
        with acme.transport() as transport:
            return transport.get_remote_server_key()

    hub.serve(acme.config())
    first = host_key()
    assert first.fingerprint in hub.run("services", "test", "sftp").stdout
    hub.kill_and_restart()
    assert host_key() == first
    assert hub.run("backup", "--to", tmp_path / "backup").returncode == 0
    hub.stop()
    hub.data.rename(tmp_path / "old")
    restored = hub.run("restore", "--from", tmp_path / "backup", "--data", hub.data)
    assert restored.returncode == 0, restored.stderr
    hub.serve()
    assert host_key() == first

    old = make_ssh_key(tmp_path / "ssh_host_rsa_key", "rsa")
    hub.reload(acme.config(host_keys=[str(old.private)]))
    assert host_key().asbytes() == base64.b64decode(old.public.read_text().split()[1])


def test_a_partner_logs_in_only_from_its_addresses_also_behind_a_proxy(
    hub: Hub, acme: Partner
) -> None:
    config = acme.config(proxy_protocol=True)
    config["api"] = {"trusted_proxies": "127.0.0.1"}
    login = {"username": "acme", "password": "the right one"}
    config["partners"]["acme"] |= {"allow_from": "192.0.2.0/24", "require_auth": login}
    hub.serve(config)

    def lets_in_from(client: str, password: str | None = None) -> bool:
        header = f"PROXY TCP4 {client} 127.0.0.1 5120 22\r\n".encode()
        with (
            acme.transport(preamble=header) as transport,
            contextlib.suppress(paramiko.AuthenticationException),
        ):
            if password:
                transport.auth_password("acme", password, fallback=False)
            else:
                acme.log_in(transport)
            return True
        return False

    assert not lets_in_from("198.51.100.1")
    assert not lets_in_from("198.51.100.1", "the right one")
    assert not any(lets_in_from("192.0.2.6", "a wrong one") for _ in range(6))
    assert lets_in_from("192.0.2.7", "the right one")
    assert lets_in_from("192.0.2.7")
    assert acme.openssh("sftp", "hub").returncode != 0
    eventually(lambda: "PROXY header" in hub.output(), "the cause in the log")

    def entries() -> list[tuple[str, str, str]]:
        return sorted((it["action"], it["user"], it["address"]) for it in hub.items("/audit"))

    failed = [("sftp_login_failed", "sftp:acme", it) for it in ("192.0.2.6", "198.51.100.1")]
    expected = [("sftp_login", "sftp:acme", "192.0.2.7"), *[failed[0]] * 6, *[failed[1]] * 2]
    eventually(lambda: entries() == expected, "each login in the audit list")
