"""The connection test, through the API and the command line."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import pytest

from bucket import Bucket
from hub import Hub
from nodes import FILE_WRITER, Json, everything_to
from proxy import Proxy
from servers import eventually
from sshd import Sshd, make_ssh_key
from wire import Reply

TESTS_MAX = 16
PARTIES = {"from": "acme", "to": "hub"}
QUICK_RETRY = {"retry": {"attempts": 1000, "interval": "200ms", "backoff": 1}}


def post(hub: Hub, path: str, fields: Json, token: str | None = None) -> Reply:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token or hub.token}"}
    return hub.request("POST", path, json.dumps(fields).encode(), headers)


def failed_steps(report: Json) -> list[str]:
    steps = [check["step"] for check in report["checks"] if check["result"] == "failed"]
    assert report["has_failed"] == bool(steps)
    return steps


def without(table: Json, key: str) -> Json:
    return {name: value for name, value in table.items() if name != key}


def test_every_kind_with_a_server_passes_and_moves_nothing(
    hub: Hub, sshd: Sshd, bucket: Bucket
) -> None:
    (sshd.folder("files") / "order.edi").write_text("order")
    bucket.put("files/order.edi", b"order")
    places: Json = {"sftp": sshd.client_settings("files"), "s3": bucket.settings("files")}
    poller = PARTIES | {"enabled": False}
    sources = {name: {"type": f"{name}-poller"} | keys | poller for name, keys in places.items()}
    targets = {name: {"type": f"{name}-writer"} | keys for name, keys in places.items()}
    hub.serve({"sources": sources, "targets": targets | {"inbox": FILE_WRITER}})

    for name in places:
        for role in ("source", "target"):
            done = hub.run("services", "test", name, "--role", role)
            assert done.returncode == 0, done
            assert "passed" in done.stdout
        assert "both a source and a target" in hub.run("services", "test", name).stderr
    assert "has no connection test" in hub.run("services", "test", "inbox").stderr
    assert "there is no service nobody" in hub.run("services", "test", "nobody").stderr
    assert [file.name for file in sshd.folder("files").iterdir()] == ["order.edi"]
    assert bucket.keys() == ["files/order.edi"]
    assert hub.messages() == []

    schemas = hub.get("/openapi.json")["components"]["schemas"]
    kinds = schemas["SourceConfig"]["oneOf"] + schemas["TargetConfig"]["oneOf"]
    in_console = {kind["x-kind"] for kind in kinds if kind.get("x-connection-test")}
    clients = {it["type"] for it in [*sources.values(), *targets.values()]}
    assert in_console == clients | {"sftp-server"}


def test_a_changed_host_key_leads_from_its_alert_to_a_delivery(hub: Hub, sshd: Sshd) -> None:
    hub.serve(everything_to({"type": "sftp-writer"} | sshd.client_settings("in") | QUICK_RETRY))
    old, new = sshd.fingerprint, sshd.change_host_key()
    message = hub.submit(b"order")
    hub.wait_for_alert("target_failed")
    [group] = hub.get("/alerts/groups?kind=target_failed")["items"]
    assert group["remedies"][0] == {"action": "test_target", "name": "out"}

    offered = hub.run("services", "test", "out")
    assert offered.returncode == 1
    assert f"consign services test out --accept {new}" in offered.stdout
    assert "another fingerprint" in hub.run("services", "test", "out", "--accept", old).stderr
    assert old in hub.config.read_text()
    assert sshd.logins() == 0

    for _ in range(2):
        accepted = hub.run("services", "test", "out", "--accept", new)
        assert accepted.returncode == 0, accepted
    assert hub.get("/targets/out")["host_key"] == new
    hub.wait_for_status(message)
    assert hub.alerts("target_failed") == []


@pytest.mark.parametrize("role", ["source", "target"])
def test_a_fault_outlasts_a_restart_and_ends_with_its_service(
    hub: Hub, sshd: Sshd, role: str
) -> None:
    keys = sshd.client_settings("in")
    sshd.change_host_key()
    broken = everything_to({"type": "sftp-writer"} | keys | QUICK_RETRY)
    if role == "source":
        broken = {"sources": {"out": {"type": "sftp-poller"} | keys | PARTIES}}
    hub.serve(broken)
    hub.submit(b"order")
    alert = hub.wait_for_alert(f"{role}_failed")
    hub.restart()
    assert [it["id"] for it in hub.alerts(f"{role}_failed")] == [alert["id"]]
    eventually(lambda: hub.service("out")["state"] == "failed", "the fault to show")
    hub.reload(broken | {"partners": {"bolt": {"as2_id": "BOLT"}}})
    assert hub.service("out")["state"] == "failed"
    assert [it["id"] for it in hub.alerts(f"{role}_failed")] == [alert["id"]]

    ends: list[Callable[[], object]] = [
        lambda: hub.call("POST", "/services/out/stop"),
        lambda: hub.reload({}),
    ]
    for end in ends:
        hub.call("POST", "/services/out/start")
        hub.wait_for_alert(f"{role}_failed")
        end()
        eventually(lambda: not hub.alerts(f"{role}_failed"), "the alert to close")


def test_a_form_is_tested_with_an_uploaded_key_and_not_saved(hub: Hub, sshd: Sshd) -> None:
    hub.serve({})
    before = hub.config.read_text()
    upload = hub.request("POST", "/certificates?name=bank", sshd.client_key.private.read_bytes())
    form = {"type": "sftp-writer"} | sshd.client_settings("in")
    form["private_key"] = upload.json()["path"]

    unknown = hub.call("POST", "/targets/bank/test", without(form, "host_key"))
    assert failed_steps(unknown) == ["host_key"]
    assert unknown["offer"] == {"setting": "host_key", "value": sshd.fingerprint}
    assert sshd.logins() == 0
    assert failed_steps(hub.call("POST", "/targets/bank/test", form)) == []
    stranger = {"private_key": str(make_ssh_key(hub.directory / "stranger").private)}
    assert failed_steps(hub.call("POST", "/targets/bank/test", form | stranger)) == ["login"]
    mistake = post(hub, "/targets/bank/test", form | {"url": "ftp://127.0.0.1/"})
    assert [it["key"] for it in mistake.json()["errors"]] == ["targets.bank.url"]

    assert hub.config.read_text() == before
    latest = hub.items("/audit")[0]
    assert (latest["action"], latest["subject"]) == ("connection_tested", "target bank")
    assert latest["details"] == [f"sftp://127.0.0.1:{sshd.port}", "not saved"]

    # The user name is no secret, so the folder can be changed in what the form was given.
    hub.call("PUT", "/targets/bank", form)
    assert hub.get("/targets/bank")["url"] == form["url"]


def test_a_saved_secret_goes_only_to_the_saved_server(hub: Hub, bucket: Bucket) -> None:
    hub.serve(everything_to({"type": "s3-writer"} | bucket.settings("a")))
    form = hub.get("/targets/out")
    assert bucket.minio.secret_key not in json.dumps(form)
    other_folder = form | {"url": bucket.settings("b")["url"]}
    assert failed_steps(hub.call("POST", "/targets/out/test", other_folder)) == []

    with Proxy(bucket.minio.port) as proxy:
        elsewhere = form | {"endpoint": bucket.settings("a", proxy.port)["endpoint"]}
        request = proxy.lose_answer()
        refusal = post(hub, "/targets/out/test", elsewhere)
        assert "targets.out.secret_key" in [it["key"] for it in refusal.json()["errors"]]
        assert post(hub, "/targets/other/test", elsewhere | {"name": "other"}).status == 422
        assert not request.caught.is_set()

        proxy.interception = None
        typed = elsewhere | bucket.settings("a", proxy.port)
        assert failed_steps(hub.call("POST", "/targets/out/test", typed)) == []
    wrong = hub.call("POST", "/targets/out/test", form | {"secret_key": "wrong-secret"})
    assert failed_steps(wrong)
    assert "wrong-secret" not in json.dumps(wrong) + hub.output()


def test_hung_tests_are_bounded_and_hold_nothing_up(hub: Hub, sshd: Sshd) -> None:
    with Proxy(sshd.port) as proxy, ThreadPoolExecutor(TESTS_MAX) as threads:
        bank = {"type": "sftp-writer"} | sshd.client_settings("in", proxy.port)
        hub.serve({"targets": {"bank": bank, "out": FILE_WRITER}, "routes": [{"targets": ["out"]}]})
        with proxy.silenced():
            hung = [threads.submit(post, hub, "/services/bank/test", {}) for _ in range(TESTS_MAX)]
            eventually(lambda: len(proxy.connections) == TESTS_MAX, "all tests to connect")
            assert post(hub, "/services/bank/test", {}).status == 503
            hub.wait_for_status(hub.submit(b"order"))
            hub.stop()
            assert {it.result().status for it in hung} == {503}
