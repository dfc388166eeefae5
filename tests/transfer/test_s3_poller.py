"""`s3-poller` against MinIO, and with it the poller that all remote folders share."""

import random
import re

import pytest

import wire
from bucket import Bucket
from hub import Hub
from nodes import FILE_WRITER, Json, everything_to
from proxy import Proxy
from s3_entries import checks_of, objects_in, polling, s3_poller, wait_for_line
from s3_gateway import Gateway, Request, refusal
from servers import eventually

LISTING = "max-keys=1000"


def interchange(receiver: str, number: int = 1) -> bytes:
    return f"UNB+UNOA:3+HUB+{receiver}+270102:1200+{number}'UNZ+0+{number}'".encode()


def payloads(hub: Hub) -> list[bytes]:
    """Oldest first."""
    return [hub.payload(id_) for id_ in sorted(it["id"] for it in hub.messages())]


def wait_until_taken(hub: Hub, bucket: Bucket, count: int, left: int = 0) -> None:
    eventually(lambda: len(hub.messages()) >= count, f"{count} messages")
    eventually(lambda: len(bucket.keys()) == left, "the objects to be removed")


def wait_for_looks(gateway: Gateway) -> None:
    before = gateway.count(LISTING)
    eventually(lambda: gateway.count(LISTING) > before + 3, "further looks")


def held_files(hub: Hub) -> dict[str, Json]:
    return {it["path"].rpartition("/")[2]: it for it in hub.get("/held-files")["items"]}


def test_takes_the_objects_of_its_prefix_oldest_first(hub: Hub, bucket: Bucket) -> None:
    large = random.Random(1).randbytes(5 << 20)
    taken = {"z.edi": b"z", "m.edi": large, " a+%41 ü&<.edi": b"a", "bell\a.edi": b"b"}
    left = ["in/.x.edi", "in/x.edi.tmp", "in/x.txt", "in/sub/x.edi", "inner.edi", "x.edi"]
    for key in left:
        bucket.put(key, b"left")
    for name, content in taken.items():
        bucket.put(f"in/{name}", content)
    hub.serve(polling(bucket.settings("in"), file_name="*.edi*", group="orders"))
    wait_until_taken(hub, bucket, len(taken), len(left))
    assert payloads(hub) == list(taken.values())
    assert sorted(bucket.keys()) == sorted(left)
    first = min(hub.messages(), key=lambda it: str(it["id"]))
    assert (first["file_name"], first["group"]) == ("z.edi", "orders")
    wait_for_line(hub, first["id"], f"took the file s3://{bucket.name}/in/z.edi")
    received = hub.metric("transfer_bytes_total", name="lake", direction="in")
    assert received == sum(map(len, taken.values()))
    assert {it["result"] for it in checks_of(hub, "lake").values()} == {"passed"}


def test_the_same_object_sent_again_is_a_new_message(
    hub: Hub, bucket: Bucket, gateway: Gateway
) -> None:
    def in_whole_seconds(request: Request) -> wire.Reply:
        status, (headers, body) = request.forward()
        return wire.Reply(status, wire.Entity(headers, re.sub(rb"\.\d{3}Z<", b".000Z<", body)))

    # Amazon's times are no finer.
    gateway.rules["list-type"] = in_whole_seconds
    hub.serve(polling(bucket.settings("", gateway.server_port)))
    for count in range(1, 4):
        bucket.put("a.edi", b"same")
        wait_until_taken(hub, bucket, count)
    assert payloads(hub) == [b"same"] * 3


@pytest.mark.parametrize("second", [b"first", b"other"])
def test_an_object_that_is_replaced_after_the_read_is_taken_too(
    hub: Hub, bucket: Bucket, gateway: Gateway, second: bytes
) -> None:
    def replace(request: Request) -> wire.Reply:
        reply = request.forward()
        bucket.put("a.edi", second)
        return reply

    gateway.once(r"^GET \S+/a\.edi", replace)
    bucket.put("a.edi", b"first")
    hub.serve(polling(bucket.settings("", gateway.server_port)))
    wait_until_taken(hub, bucket, 2)
    assert payloads(hub) == [b"first", second]


def test_the_removal_names_the_version_that_was_read(
    hub: Hub, bucket: Bucket, gateway: Gateway
) -> None:
    def replace_and_check(request: Request) -> wire.Reply | None:
        new = bucket.client.put_object(Bucket=bucket.name, Key="a.edi", Body=b"other")["ETag"]
        # As Amazon does.
        if request.headers.get("if-match", new) != new:
            return refusal(412, "PreconditionFailed")(request)
        return request.forward()

    gateway.once("^DELETE", replace_and_check)
    bucket.put("a.edi", b"first")
    hub.serve(polling(bucket.settings("", gateway.server_port)))
    wait_until_taken(hub, bucket, 2)
    assert payloads(hub) == [b"first", b"other"]


def test_an_object_that_cannot_be_removed_is_taken_once_even_after_the_repeat_window(
    hub: Hub, bucket: Bucket, gateway: Gateway
) -> None:
    gateway.rules["^DELETE"] = refusal(403, "AccessDenied")
    bucket.put("a.edi", b"a")
    config = polling(bucket.settings("", gateway.server_port))
    hub.serve(config | {"settings": {"repeat_window": "1ms"}})
    assert "s3:DeleteObject" in hub.wait_for_alert("source_failed")["text"]
    assert checks_of(hub, "lake")["remove"]["result"] == "failed"
    hub.kill_and_restart()
    bucket.put("b.edi", b"b")
    wait_until_taken(hub, bucket, 2, left=2)
    wait_for_looks(gateway)
    assert hub.service("lake")["state"] == "failed"
    gateway.rules.clear()
    hub.restart()
    wait_until_taken(hub, bucket, 2)
    eventually(lambda: hub.service("lake")["state"] == "running", "the fault to end")
    assert payloads(hub) == [b"a", b"b"]
    assert gateway.count(r"^GET \S+/a\.edi") == 1


def test_bad_objects_are_held_and_block_no_other(
    hub: Hub, bucket: Bucket, gateway: Gateway
) -> None:
    gateway.rules[r"^GET \S+/denied"] = refusal(403, "AccessDenied")
    gateway.rules[r"^GET \S+/breaks"] = lambda _: None
    cut = interchange("HUB")[:-8]
    objects = {"denied": b"d", "breaks": bytes(5 << 20), "cut": cut, "empty": b"", "good": b"good"}
    for key, content in objects.items():
        bucket.put(key, content)
    hub.serve(polling(bucket.settings("", gateway.server_port)))
    wait_until_taken(hub, bucket, 1, left=4)
    eventually(lambda: len(held_files(hub)) == 4, "the others to be held")
    held = held_files(hub)
    reasons = [held[name]["reason"] for name in list(objects)[:4]]
    assert reasons == ["unreadable", "unreadable", "incomplete", "empty"]
    for name in ("cut", "empty"):
        hub.call("POST", f"/held-files/{held[name]['id']}/release")
    wait_until_taken(hub, bucket, 3, left=2)
    assert sorted(payloads(hub)) == [b"", cut, b"good"]


def test_a_full_queue_leaves_the_objects(hub: Hub, bucket: Bucket, gateway: Gateway) -> None:
    contents = [b"%d" % number for number in range(6)]
    for content in contents:
        bucket.put(content.decode(), content)
    config = polling(bucket.settings("", gateway.server_port))
    target = FILE_WRITER | {"high_threshold": 2}
    hub.serve(config | everything_to(target | {"enabled": False}))
    eventually(lambda: "high_threshold" in str(hub.service("lake")), "the push-back")
    wait_until_taken(hub, bucket, 2, left=4)
    reads = gateway.count(r"^GET [^?]+$")
    wait_for_looks(gateway)
    assert gateway.count(r"^GET [^?]+$") == reads
    hub.reload(config | everything_to(target))
    wait_until_taken(hub, bucket, 6)
    assert payloads(hub) == contents


def test_an_object_is_split_once_across_a_crash(hub: Hub, bucket: Bucket, gateway: Gateway) -> None:
    pieces = [interchange("ACME", 1) + b" " * 70_000, interchange("BOLT", 2)]
    bucket.put("mixed.edi", b"".join(pieces))
    gateway.once("^DELETE", lambda _: hub.kill())
    plain = {"require_signature": False, "require_encryption": False}
    partners = {it.lower(): {"as2_id": it, "edi_ids": [it]} | plain for it in ("ACME", "BOLT")}
    parties = {"from": "hub", "to": "{edi_receiver}"}
    hub.configure(
        polling(bucket.settings("", gateway.server_port) | parties) | {"partners": partners}
    )
    hub.start()
    eventually(lambda: not hub.is_running(), "the kill")
    hub.serve()
    wait_until_taken(hub, bucket, 2)
    assert payloads(hub) == pieces
    assert sorted(it["to"] for it in hub.messages()) == ["acme", "bolt"]


def test_a_hung_store_holds_up_only_its_own_source(hub: Hub, bucket: Bucket) -> None:
    with Proxy(bucket.minio.port) as proxy, proxy.silenced():
        sources = {
            "hung": s3_poller(bucket.settings("hung", proxy.port), timeout="1h"),
            "impatient": s3_poller(bucket.settings("impatient", proxy.port), timeout="1s"),
            "healthy": s3_poller(bucket.settings("healthy")),
        }
        for name in sources:
            bucket.put(f"{name}/a.edi", name.encode())
        hub.serve({"sources": sources} | everything_to(FILE_WRITER))
        wait_until_taken(hub, bucket, 1, left=2)
        assert "impatient" in hub.wait_for_alert("source_failed")["text"]
        hub.call("POST", "/services/hung/stop")
        proxy.flowing.set()
        wait_until_taken(hub, bucket, 2, left=1)
        eventually(lambda: hub.service("impatient")["state"] == "running", "the fault to end")
    assert objects_in(bucket) == {"hung/a.edi": b"hung"}
