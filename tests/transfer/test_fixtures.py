"""The other tests rely on these fixtures failing in the ways that they promise."""

import contextlib
from collections.abc import Iterator

import paramiko
import pytest

import wire
from bucket import Bucket
from hub import Hub
from nodes import FILE_WRITER, everything_to
from proxy import Proxy
from servers import eventually
from sshd import Sshd


@contextlib.contextmanager
def session(sshd: Sshd) -> Iterator[paramiko.SFTPClient]:
    with paramiko.Transport(("127.0.0.1", sshd.port)) as transport:
        key = paramiko.Ed25519Key.from_private_key_file(str(sshd.client_key.private))
        transport.connect(username=sshd.user, pkey=key)
        assert transport.get_remote_server_key().fingerprint == sshd.fingerprint
        client = paramiko.SFTPClient.from_transport(transport)
        assert client
        yield client


def test_sshd_changes_its_host_key_and_refuses_requests(sshd: Sshd) -> None:
    (sshd.root / "a").write_text("a")
    with session(sshd) as client:
        client.rename("a", "b")
    before = sshd.fingerprint
    sshd.sftp_options = "-P rename"
    assert sshd.change_host_key() != before
    with session(sshd) as client, pytest.raises(PermissionError):
        client.rename("b", "c")
    assert [file.name for file in sshd.root.iterdir()] == ["b"]
    assert sshd.logins() == 2


def test_the_proxy_loses_answers_to_requests_that_arrive() -> None:
    arrived: list[bytes] = []

    def answer(request: wire.Entity) -> wire.Reply:
        arrived.append(request.body)
        return wire.Reply(200)

    with wire.Endpoint(answer) as server, Proxy(server.server_port) as proxy:

        def post(path: str, timeout: float = wire.TIMEOUT_SECONDS) -> int:
            url = f"http://127.0.0.1:{proxy.port}/{path}"
            return wire.exchange("POST", url, wire.Entity({}, path.encode()), timeout).status

        proxy.lose_answer("^POST /second")
        assert post("first") == 200
        with pytest.raises(wire.NO_ANSWER):
            post("second")
        with proxy.losing_answers():
            with pytest.raises(wire.NO_ANSWER):
                post("third", timeout=1)
            eventually(lambda: len(arrived) == 3, "the request to arrive")
        assert post("second") == 200
    assert arrived == [b"first", b"second", b"third", b"second"]


def test_a_bucket_keeps_objects(bucket: Bucket) -> None:
    bucket.put("in/a", b"a")
    bucket.put("in/b", b"b")
    bucket.delete("in/b")
    assert {key: bucket.get(key) for key in bucket.keys("in/")} == {"in/a": b"a"}


def test_a_hub_keeps_its_data_across_a_kill(hub: Hub) -> None:
    hub.serve({})
    hub.reload(everything_to(FILE_WRITER))
    message = hub.submit(b"order")
    hub.wait_for_status(message)
    assert hub.metric("deliveries_total", target="out", outcome="delivered") == 1
    hub.kill_and_restart()
    hub.wait_for_status(message)
    assert hub.history(message)[0]["code"] == "received"
    assert hub.service("out")["state"] == "running"
    assert message in hub.run("messages", "list").stdout
