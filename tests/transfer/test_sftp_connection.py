"""Host keys, logins and connections of the SFTP client."""

import shutil
from pathlib import Path

import pytest

from hub import Hub
from proxy import Proxy
from scripted_sftp import PASSWORD, ScriptedSftp
from servers import eventually, run
from sftp_client import ONE_ATTEMPT, deliver, files_in, line_of, poller, writer, writing_to
from sshd import Sshd, make_ssh_key


def open_alerts(hub: Hub, kind: str) -> list[str]:
    return [alert["text"] for alert in hub.alerts(kind) if not alert.get("closed_at")]


def test_a_changed_host_key_stops_the_work_until_the_setting_is_mended(
    hub: Hub, sshd: Sshd
) -> None:
    def configuration(*host_key: str) -> dict[str, object]:
        source = poller(sshd.client_settings("out"), host_key=host_key)
        target = writing_to(sshd.client_settings("in"), host_key=host_key, retry=ONE_ATTEMPT)
        return target | {"sources": {"bank": source}}

    old = sshd.fingerprint
    hub.serve(configuration(old))
    deliver(hub, b"first", "first.edi")
    new = sshd.change_host_key()
    logins = sshd.logins()
    messages = [hub.submit(b"order", file_name=f"{number}.edi") for number in range(20)]
    for kind in ("target_failed", "source_failed"):
        alert = hub.wait_for_alert(kind)["text"]
        assert old in alert and new in alert and "set `host_key`" in alert
    assert "has changed" in line_of(hub, messages[0], "progress_saved")["text"]
    assert hub.service("out")["state"] == "failed"
    hub.kill_and_restart()
    eventually(lambda: hub.service("out")["state"] == "failed", "the fault to show again")
    assert sshd.logins() == logins

    hub.reload(configuration(old, new))
    for message in messages:
        hub.wait_for_status(message)
    assert len(files_in(sshd.folder("in"))) == 21
    assert open_alerts(hub, "target_failed") == open_alerts(hub, "source_failed") == []


def test_any_host_key_of_a_server_can_be_the_pinned_one(hub: Hub, sshd: Sshd) -> None:
    sshd.host_keys += [make_ssh_key(sshd.home / kind, kind) for kind in ("ecdsa", "rsa")]
    sshd.restart()
    hub.serve({})
    for key in sshd.host_keys:
        hub.reload(writing_to(sshd.client_settings("in"), host_key=key.fingerprint))
        deliver(hub, b"order", key.private.name)
    assert len(files_in(sshd.root)) == 3


def test_private_keys_work_as_people_save_them(hub: Hub, sshd: Sshd, tmp_path: Path) -> None:
    rsa = make_ssh_key(tmp_path / "rsa", "rsa")
    ecdsa = make_ssh_key(tmp_path / "ecdsa", "ecdsa")
    with sshd.authorized_keys.open("a") as authorized:
        authorized.write(rsa.public.read_text() + ecdsa.public.read_text())
    forms = [(rsa, "PEM", "open sesame"), (ecdsa, "PKCS8", ""), (sshd.client_key, "RFC4716", "x y")]
    hub.serve({})
    for key, form, passphrase in forms:
        path = Path(shutil.copy(key.private, hub.directory / form))
        run("ssh-keygen", "-p", "-a", "1", "-m", form, "-N", passphrase, "-f", path)
        path.write_text(path.read_text().replace("\n", " \r\n"), encoding="utf-16")
        settings = sshd.client_settings("in") | {"private_key": form}
        if passphrase:
            for wrong, remedy in (({}, "give its"), ({"passphrase": "no"}, "correct")):
                hub.configure(writing_to(settings | wrong))
                assert f"{remedy} `passphrase`" in hub.run("check", "--config", hub.config).stderr
            settings["passphrase"] = passphrase
        hub.reload(writing_to(settings))
        deliver(hub, b"order", form)
        shown = str(hub.get("/targets/out")) + hub.output()
        assert "open sesame" not in shown and settings["url"] in shown
    hub.configure(writing_to(sshd.client_settings("in"), private_key=str(rsa.public)))
    assert "is a public key" in hub.run("check", "--config", hub.config).stderr


@pytest.mark.parametrize("methods", ["password,keyboard-interactive", "keyboard-interactive"])
def test_a_wrong_password_is_sent_once(hub: Hub, tmp_path: Path, methods: str) -> None:
    with ScriptedSftp(tmp_path / "server") as server:
        server.methods = methods

        def configuration(password: str) -> dict[str, object]:
            settings = server.client_settings() | {"password": password}
            source = poller(settings, file_name="*.none")
            return writing_to(settings, retry=ONE_ATTEMPT, file_name="{id}") | {
                "sources": {"bank": source}
            }

        hub.serve(configuration("mistyped"))
        messages = [hub.submit(b"order") for _ in range(5)]
        for kind in ("target_failed", "source_failed"):
            assert "does not accept the password" in hub.wait_for_alert(kind)["text"]
        assert server.passwords_seen == ["mistyped"]
        hub.reload(configuration(PASSWORD))
        for message in messages:
            hub.wait_for_status(message)
        assert "mistyped" not in hub.output() + str(hub.history(messages[0]))


def test_all_shards_share_the_connections_and_a_stale_one_costs_no_attempt(
    hub: Hub, sshd: Sshd
) -> None:
    with Proxy(sshd.port) as proxy:
        settings = sshd.client_settings("in", proxy.port)
        options = {"connections": 2, "retry": ONE_ATTEMPT}
        hub.serve(writing_to(settings, **options))
        with proxy.silenced():
            messages = [hub.submit(b"order") for _ in range(60)]
        for message in messages:
            hub.wait_for_status(message)
        eventually(lambda: hub.metric("transfer_sessions") == 2, "the second connection")
        assert sshd.logins() == 2
        proxy.reset_connections()
        deliver(hub, b"order", "after-a-reset.edi")
        proxy.lose_answer()
        deliver(hub, b"order", "after-an-unnoticed-reset.edi")


def test_a_hung_server_holds_up_only_its_own_queue(hub: Hub, sshd: Sshd) -> None:
    with Proxy(sshd.port) as proxy:
        limits = {"timeout": "2s", "connect_timeout": "2s"}
        targets = {
            "hung": writer(sshd.client_settings("hung", proxy.port), **limits),
            "sound": writer(sshd.client_settings("sound")),
        }
        hub.serve({"targets": targets, "routes": [{"targets": ["hung", "sound"]}]})
        hub.wait_for_status(hub.submit(b"order"))
        with proxy.silenced():
            messages = [hub.submit(b"order") for _ in range(40)]
            sound = sshd.folder("sound")
            eventually(lambda: len(list(sound.glob("[!.]*"))) == 41, "the sound target's files")
            assert line_of(hub, messages[0], "attempt_failed")["error_code"].endswith("_timeout")
        for message in messages:
            hub.wait_for_status(message)
        assert len(list(sshd.folder("hung").glob("[!.]*"))) == 41
