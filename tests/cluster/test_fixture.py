"""What a cluster of each format has stored opens whole, and its work goes on.

A release with a new format adds its fixture, and writes it again for as long as it is unreleased:

    CONSIGN_WRITE_FIXTURE=tests/fixtures/format-N tests/cluster/run test_fixture.py
"""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from nodes import LARGE_CONTENT, Cluster, everything_to
from test_import import lasting_parts
from wire import Endpoint, Entity, Reply

ROOT = Path(__file__).resolve().parents[2]
WAITING = [b"first", LARGE_CONTENT, b"third"]


def use_fixed_settings(cluster: Cluster) -> Path:
    """Those that a stored configuration ties a cluster to. Returns the directory of blobs."""
    blobs = cluster.directory / "content"
    cluster.api_port, cluster.as2_port = 9481, 9480
    cluster.environment["CONSIGN_BLOBS"] = blobs.as_uri()
    cluster.environment["CONSIGN_CLUSTER_SECRET"] = "the secret of the fixtures"
    return blobs


def write_fixture(cluster: Cluster, fixture: Path) -> None:
    blobs = use_fixed_settings(cluster)
    blobs.mkdir()
    with Endpoint(lambda request: Reply(400 if request.body == b"bad" else 200)) as endpoint:
        poster = {"type": "http-poster", "url": endpoint.url, "queue": "sequential"}
        for_ever = {"retention": "36500d", "repeat_window": "36500d"}
        cluster.configure(everything_to(poster) | {"settings": for_ever})
        [node] = cluster.start(1)
        receipt = node.post_as2(b"an order", "order")
        node.wait_for_status(node.submit(b"delivered", "key", reference="po-4711"))
        node.wait_for_status(node.submit(b"bad", group="other"), "error")
    node.call("POST", "/services/out/stop")
    for content in WAITING:
        node.submit(content)
    node.call("POST", "/users", {"name": "clerk", "password": "a long one", "role": "viewer"})
    messages = [node.get(f"/messages/{item['id']}") for item in node.items("/messages")]
    expected = {
        "messages": [lasting_parts(message) for message in messages],
        "receipt": receipt.entity.body.decode(),
        "audit": node.items("/audit"),
    }
    node.kill()
    shutil.rmtree(fixture, ignore_errors=True)
    shutil.copytree(blobs, fixture / "content")
    dump = cluster.postgres.dump(cluster.database)
    # Commands for psql differ between its versions.
    dump = "".join(line for line in dump.splitlines(True) if "restrict " not in line[:12])
    (fixture / "dump.sql.gz").write_bytes(gzip.compress(dump.encode()))
    (fixture / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


def test_a_fixture_can_be_written(cluster: Cluster) -> None:
    named = os.environ.get("CONSIGN_WRITE_FIXTURE")
    fixture = ROOT / named / "cluster" if named else cluster.directory / "fixture"
    write_fixture(cluster, fixture)
    assert len(list(fixture.glob("content/blobs/*"))) == 1


@pytest.mark.parametrize("name", ["format-2"])
def test_a_stored_cluster_opens_whole_and_its_work_goes_on(name: str, cluster: Cluster) -> None:
    fixture = ROOT / "tests/fixtures" / name / "cluster"
    shutil.copytree(fixture / "content", use_fixed_settings(cluster))
    cluster.sql(gzip.decompress((fixture / "dump.sql.gz").read_bytes()).decode())
    expected = json.loads((fixture / "expected.json").read_text())
    first, second = cluster.start(2)

    def without_age(message: dict[str, object]) -> object:
        """A delivery that has waited since the fixture was written may have stalled."""
        lasting = ("id", "from", "to", "reference", "group", "size", "created_at")
        return [message[field] for field in lasting]

    listed = [first.get(f"/messages/{item['id']}") for item in second.items("/messages")]
    assert list(map(without_age, listed)) == list(map(without_age, expected["messages"]))
    for found, stored in zip(listed, expected["messages"], strict=True):
        assert found["history"][: len(stored["history"])] == stored["history"]
    assert first.items("/audit") == expected["audit"]
    assert len(first.items("/messages", q="po-4711")) == 1
    assert len(first.alerts("message_failed")) == 1
    second.log_in("clerk", "a long one")
    assert second.post_as2(b"an order", "order").entity.body.decode() == expected["receipt"]

    arrivals: list[bytes] = []

    def answer(request: Entity) -> Reply:
        arrivals.append(request.body)
        return Reply(200)

    with Endpoint(answer) as endpoint:
        first.call("PUT", "/targets/out", first.get("/targets/out") | {"url": endpoint.url})
        first.call("POST", "/services/out/start")
        second.wait_for_status(listed[0]["id"])
    assert arrivals == WAITING
