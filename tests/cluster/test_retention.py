"""Old messages and unnamed blobs go, so the database and the bucket do not grow for ever."""

import os
import secrets
import time

from nodes import FILE_WRITER, LARGE_CONTENT, Cluster, Node, everything_to, start_all
from servers import eventually


def blobs(cluster: Cluster) -> list[str]:
    return cluster.minio.keys(f"{cluster.database}/blobs/")


def row_counts(cluster: Cluster) -> dict[str, int]:
    tables = cluster.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'consign'").split()
    counts = cluster.sql("".join(f'SELECT count(*) FROM consign."{table}";' for table in tables))
    return dict(zip(tables, map(int, counts.split()), strict=True))


def wait_until_only(node: Node, ids: list[str]) -> None:
    eventually(lambda: [item["id"] for item in node.items("/messages")] == ids, "retention")


def test_an_old_message_goes_and_its_repeats_are_still_known(cluster: Cluster) -> None:
    tables = {
        "settings": {"retention": "1s", "repeat_window": "1h"},
        "targets": {"out": FILE_WRITER},
        "routes": [{"group": "default", "targets": ["out"]}],
    }
    cluster.configure(tables)
    first, second = cluster.start(2)
    unrouted = first.submit(LARGE_CONTENT, group="other")
    kept_blobs = blobs(cluster)
    receipt = first.post_as2(LARGE_CONTENT, "order")
    posted = first.submit(LARGE_CONTENT, "key")

    wait_until_only(second, [unrouted])
    eventually(lambda: blobs(cluster) == kept_blobs, "the blobs to go")
    assert second.request("GET", f"/messages/{posted}").status == 404
    assert second.payload(unrouted) == LARGE_CONTENT

    assert second.post_as2(LARGE_CONTENT, "order").entity.body == receipt.entity.body
    repeat = second.post_document(LARGE_CONTENT, "key")
    assert repeat.status == 409
    assert posted in repeat.json()["detail"]
    wait_until_only(second, [unrouted])
    assert len(list(cluster.directory.glob("inbox/[!.]*"))) == 2


def test_every_table_stays_level(cluster: Cluster) -> None:
    settings = {"retention": "1s", "repeat_window": "1s"}
    cluster.configure(everything_to(FILE_WRITER) | {"settings": settings})
    nodes = cluster.start(2)
    before = row_counts(cluster)
    rounds = 20
    for number in range(rounds):
        node = nodes[number % 2]
        content = LARGE_CONTENT if number % 5 == 0 else b"an order"
        node.submit(content, f"key-{number}", reference=f"order-{number}")
        # The second is a repeat, which is recorded as refused.
        assert node.post_as2(content, f"order-{number}").status == 200
        assert node.post_as2(content, f"order-{number}").status == 200
    wait_until_only(nodes[0], [])

    def grown() -> dict[str, int]:
        """A table may gain a few rows once, such as counters, but none for each message."""
        return {k: v for k, v in row_counts(cluster).items() if v - before[k] >= rounds / 2}

    eventually(lambda: not grown(), f"the tables to shrink from {grown()}")
    eventually(lambda: not blobs(cluster), "the blobs to go")


def test_the_sweep_removes_only_blobs_that_are_old_and_unnamed(cluster: Cluster) -> None:
    store = cluster.directory / "store"
    store.mkdir()
    cluster.environment["CONSIGN_BLOBS"] = store.as_uri()
    [node] = cluster.start(1)
    message_id = node.submit(LARGE_CONTENT)
    node.stop()

    [named] = (store / "blobs").iterdir()
    of_no_message = named.with_name(f"{message_id[:-8]}00000000-{secrets.token_hex(8)}")
    of_that_message = named.with_name(f"{message_id}-{secrets.token_hex(8)}")
    young = named.with_name(f"{message_id[:-8]}00000000-{secrets.token_hex(8)}")
    for blob in (of_no_message, of_that_message, young):
        blob.write_bytes(LARGE_CONTENT)
    two_days_ago = time.time() - 2 * 24 * 3600
    for blob in (named, of_no_message, of_that_message):
        os.utime(blob, (two_days_ago, two_days_ago))

    # A node sweeps when it gets the lease for retention.
    start_all([node])
    eventually(lambda: not of_no_message.exists() and not of_that_message.exists(), "the sweep")
    node.stop()
    assert set((store / "blobs").iterdir()) == {named, young}
