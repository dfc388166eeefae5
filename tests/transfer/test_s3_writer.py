"""`s3-writer` against MinIO."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import wire
from bucket import Bucket
from hub import Hub
from nodes import everything_to
from proxy import Proxy
from s3_entries import checks_of, objects_in, s3_writer, uploads_to, wait_for_line
from s3_gateway import Gateway, Request, refusal, without_conditions
from servers import Minio, eventually, make_tls

COMPLETION = r"^POST \S+/a\.edi\?uploadId"


def write(hub: Hub, content: bytes, name: str = "a.edi") -> str:
    """Returns what the history says of the delivery."""
    return wait_for_line(hub, hub.submit(content, file_name=name), "wrote s3://")


def serve_through(hub: Hub, bucket: Bucket, gateway: Gateway, **settings: object) -> None:
    hub.serve(everything_to(s3_writer(bucket.settings("", gateway.server_port), **settings)))


def test_objects_are_whole_and_stay_under_their_prefix(hub: Hub, bucket: Bucket) -> None:
    hub.serve(everything_to(s3_writer(bucket.settings("in/a b"), file_name="{to}/{file_name}")))
    large = random.Random(1).randbytes((16 << 20) + 1)
    written = {"empty": b"", "large": large, "ü +%41&=#.edi": b"odd", "../../up": b"up"}
    for name, content in written.items():
        assert "weaker" not in write(hub, content, name)
    assert objects_in(bucket) == {f"in/a b/acme/{Path(k).name}": v for k, v in written.items()}
    sent = hub.metric("transfer_bytes_total", name="out", direction="out")
    assert sent == sum(map(len, written.values()))
    assert hub.metric("transfer_connections_total", name="out", outcome="opened") > 0
    assert {it["result"] for it in checks_of(hub, "out").values()} == {"passed"}
    assert len(bucket.keys()) == len(written)
    assert bucket.minio.secret_key not in hub.output() + str(hub.get("/targets/out"))


@pytest.mark.parametrize("store", ["honours", "ignores", "rejects"])
def test_no_object_is_replaced(hub: Hub, bucket: Bucket, gateway: Gateway, store: str) -> None:
    def reject(request: Request) -> wire.Reply | None:
        has_condition = "if-none-match" in request.headers
        return refusal(501, "NotImplemented")(request) if has_condition else request.forward()

    def write_first(request: Request) -> wire.Reply:
        bucket.put("a.edi", b"theirs")
        return request.forward()

    gateway.once(r"^PUT \S+/a\.edi", write_first)
    rules = {"honours": Request.forward, "ignores": without_conditions, "rejects": reject}
    gateway.rules[""] = rules[store]
    serve_through(hub, bucket, gateway)
    assert ("weaker" in write(hub, b"ours")) == (store != "honours")
    assert uploads_to(bucket, "a.edi") == []
    contents = [b"%d" % number for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda content: write(hub, content, "b.edi"), contents))
    objects = objects_in(bucket)
    assert objects["a.edi"] == b"theirs"
    assert sorted(objects.values()) == [*contents, b"ours", b"theirs"]
    result = checks_of(hub, "out")["overwrite"]["result"]
    assert result == ("passed" if store == "honours" else "warning")


@pytest.mark.parametrize("case", ["kept", "consumed", "never_arrived", "taken", "error_in_200"])
def test_a_lost_answer_makes_one_object(
    hub: Hub, bucket: Bucket, gateway: Gateway, case: str
) -> None:
    consumed = []

    def lose(request: Request) -> wire.Reply | None:
        if case == "error_in_200":
            return refusal(200, "InternalError")(request)
        if case == "taken":
            bucket.put("a.edi", b"theirs")
        if case != "never_arrived":
            request.forward()
        if case == "consumed":
            consumed.append(bucket.get("a.edi"))
            bucket.delete("a.edi")
        return None

    gateway.once(COMPLETION, lose)
    serve_through(hub, bucket, gateway, retry={"attempts": 1})
    assert ("no longer there" in write(hub, b"ours")) == (case == "consumed")
    expected = [b"ours", b"theirs"] if case == "taken" else [b"ours"]
    assert sorted([*consumed, *objects_in(bucket).values()]) == expected
    assert uploads_to(bucket, "a.edi") == []


def test_minio_finishes_a_completion_whose_client_has_gone(
    hub: Hub, bucket: Bucket, gateway: Gateway
) -> None:
    chance = random.Random(3)
    gateway.rules[r"^POST \S+\.edi\?uploadId"] = lambda it: it.forward_and_hang_up(
        chance.uniform(0, 0.002)
    )
    # The hub learns nothing, and so does not try again.
    gateway.rules["part-number-marker"] = refusal(403, "AccessDenied")
    serve_through(hub, bucket, gateway, retry={"attempts": 1})
    for number in range(20):
        hub.submit(b"ours", file_name=f"{number}.edi")
    eventually(lambda: len(bucket.keys()) == 20, "all objects")


def test_a_weak_store_proves_nothing_by_a_missing_upload(
    hub: Hub, bucket: Bucket, gateway: Gateway
) -> None:
    def forget(request: Request) -> None:
        request._replace(method="DELETE", headers={}, body=b"").forward()

    gateway.once(COMPLETION, forget)
    gateway.rules[""] = without_conditions
    serve_through(hub, bucket, gateway)
    message = hub.submit(b"ours", file_name="a.edi")
    hub.wait_for_status(message, "error")
    wait_for_line(hub, message, "may have forgotten its upload")


def test_an_upload_that_has_lost_its_parts_is_made_again(
    hub: Hub, bucket: Bucket, gateway: Gateway
) -> None:
    no_parts = b"<ListPartsResult><IsTruncated>false</IsTruncated></ListPartsResult>"
    gateway.once(COMPLETION, lambda _: None)
    gateway.rules["part-number-marker"] = lambda _: wire.Reply(200, wire.Entity({}, no_parts))
    serve_through(hub, bucket, gateway, retry={"attempts": 1})
    write(hub, b"ours")
    assert (objects_in(bucket), uploads_to(bucket, "a.edi")) == ({"a.edi": b"ours"}, [])
    assert gateway.count(r"a\.edi\?uploads") == 2


@pytest.mark.parametrize("step", [r"^PUT \S+partNumber=2", COMPLETION])
def test_a_crash_leaves_no_upload(hub: Hub, bucket: Bucket, gateway: Gateway, step: str) -> None:
    killed = threading.Event()

    def kill(_: Request) -> None:
        hub.kill()
        killed.set()

    gateway.once(step, kill)
    serve_through(hub, bucket, gateway)
    content = random.Random(2).randbytes(9 << 20)
    message = hub.submit(content, file_name="a.edi")
    eventually(killed.is_set, "the request")
    assert (bucket.keys(), len(uploads_to(bucket, "a.edi"))) == ([], 1)
    hub.serve()
    hub.wait_for_status(message)
    assert (objects_in(bucket), uploads_to(bucket, "a.edi")) == ({"a.edi": content}, [])
    assert gateway.count(r"a\.edi\?uploads") == (1 if step == COMPLETION else 2)


def test_a_refused_upload_is_aborted_and_is_not_taken_for_written(
    hub: Hub, bucket: Bucket, gateway: Gateway
) -> None:
    gateway.rules[COMPLETION] = refusal(403, "AccessDenied")
    serve_through(hub, bucket, gateway, retry={"attempts": 2, "interval": "10ms"})
    message = hub.submit(b"ours", file_name="a.edi")
    hub.wait_for_status(message, "error")
    assert "s3:PutObject" in wait_for_line(hub, message, "AccessDenied")
    assert (bucket.keys(), uploads_to(bucket, "a.edi")) == ([], [])
    # These keys may now write, and do nothing else to objects.
    gateway.rules = {r"^HEAD|^DELETE [^?]+$": refusal(403, "AccessDenied")}
    bucket.put("a.edi", b"theirs")
    hub.call("POST", f"/messages/{message}/redeliver")
    hub.wait_for_status(message)
    assert objects_in(bucket) == {"a.edi": b"theirs", f"a-{message}.edi": b"ours"}


def test_a_person_decides_where_nothing_can_tell(
    hub: Hub, bucket: Bucket, gateway: Gateway
) -> None:
    gateway.rules[COMPLETION] = lambda _: None
    serve_through(hub, bucket, gateway)
    message = hub.submit(b"ours", file_name="a.edi")
    eventually(lambda: gateway.count(COMPLETION), "the request")
    hub.kill()
    other = Bucket(bucket.minio)
    hub.serve(everything_to(s3_writer(other.settings())))
    wait_for_line(hub, message, "cannot tell whether")
    assert other.keys() == []
    assert hub.request("POST", f"/messages/{message}/redeliver").status == 409
    hub.call("POST", f"/messages/{message}/redeliver?confirm=true")
    hub.wait_for_status(message)
    assert objects_in(other) == {"a.edi": b"ours"}


def test_errors_name_the_remedy(hub: Hub, bucket: Bucket, gateway: Gateway) -> None:
    moved = wire.Reply(301, wire.Entity({"x-amz-bucket-region": "eu-west-3"}, b""))
    gateway.rules = {"/moved/": lambda _: moved, "": lambda _: wire.Reply(200)}
    hub.serve({})
    for settings, step, remedy in [
        ({"secret_key": "wrong"}, "login", "check `secret_key`"),
        ({"access_key": "wrong"}, "login", "check `access_key`"),
        ({"url": "s3://no-such-bucket"}, "folder", "create the bucket"),
        (bucket.settings("moved", gateway.server_port), "connection", 'region = "eu-west-3"'),
        (bucket.settings("page", gateway.server_port), "connection", "is not that of S3"),
    ]:
        hub.reload(everything_to(s3_writer(bucket.settings() | settings, retry={"attempts": 1})))
        wait_for_line(hub, hub.submit(b"x"), remedy)
        check = checks_of(hub, "out")[step]
        assert (check["result"], remedy in check["detail"]) == ("failed", True)


def test_the_hubs_own_credentials_are_used_only_when_asked(hub: Hub, bucket: Bucket) -> None:
    store = bucket.settings()
    hub.environment["AWS_ACCESS_KEY_ID"] = store.pop("access_key")
    hub.environment["AWS_SECRET_ACCESS_KEY"] = store.pop("secret_key")
    hub.configure(everything_to(s3_writer(store)))
    refused = hub.run("check", "--config", hub.config)
    assert refused.returncode == 2
    assert "use_role" in refused.stdout + refused.stderr
    hub.serve(everything_to(s3_writer(store, use_role=True)))
    write(hub, b"ours")


def test_a_store_with_tls_must_be_trusted(hub: Hub, tmp_path: Path) -> None:
    tls = make_tls(tmp_path / "tls")
    with Minio(tls=tls) as minio:
        bucket = Bucket(minio)
        hub.serve(everything_to(s3_writer(bucket.settings())))
        message = hub.submit(b"ours", file_name="a.edi")
        wait_for_line(hub, message, "`tls.ca`")
        hub.reload(everything_to(s3_writer(bucket.settings(), tls={"ca": str(tls.authority)})))
        hub.wait_for_status(message)
        assert objects_in(bucket) == {"a.edi": b"ours"}


def test_a_hung_store_holds_up_only_its_own_queue(hub: Hub, bucket: Bucket) -> None:
    with Proxy(bucket.minio.port) as proxy:
        targets = {
            "hung": s3_writer(bucket.settings("hung", proxy.port), timeout="1h"),
            "impatient": s3_writer(bucket.settings("impatient", proxy.port), timeout="1s"),
            "healthy": s3_writer(bucket.settings("healthy")),
        }
        hub.serve({"targets": targets, "routes": [{"targets": list(targets)}]})
        with proxy.silenced():
            messages = [hub.submit(bytes(100_000)) for _ in range(20)]
            for message in messages:
                wait_for_line(hub, message, "/healthy/")
            eventually(lambda: "raise `timeout`" in str(hub.service("impatient")), "a time-out")
        for message in messages:
            hub.wait_for_status(message)
    assert len([key for key in objects_in(bucket) if "/." not in key]) == 60
