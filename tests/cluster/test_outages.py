"""What a node answers and shows while a server or another node is away."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from nodes import FILE_WRITER, LARGE_CONTENT, Cluster, Node, everything_to, start_all
from proxy import Proxy
from servers import Minio, Postgres, eventually
from wire import Endpoint, Reply, exchange


def assert_all_delivered(node: Node, count: int) -> None:
    eventually(lambda: len(node.items("/messages", status="delivered")) >= count, "deliveries")
    assert len(list(node.cluster.directory.glob("inbox/[!.]*"))) == count


def assert_strangers_do_not_learn(place: str, node: Node, *paths: str) -> None:
    for path in paths:
        reply = exchange("GET", node.api + path)
        assert reply.status == 503
        assert place.encode() not in reply.entity.body


def test_without_the_database_a_node_answers_503_and_then_recovers(cluster: Cluster) -> None:
    cluster.configure(everything_to(FILE_WRITER))
    with Proxy(cluster.postgres.primary.port) as proxy:
        url = cluster.postgres.url(cluster.database, [proxy.port])
        [node] = start_all([cluster.add_node(CONSIGN_CLUSTER=url)])
        node.submit(b"before", "before")
        with proxy.refusing():
            eventually(lambda: not node.is_ready(), "the node not to be ready")
            for reply in [
                node.post_as2(b"by AS2", "during"),
                node.post_document(b"by REST", "during"),
                node.request("GET", "/messages"),
            ]:
                assert reply.status == 503
                assert reply.entity.header("Retry-After")
            assert exchange("GET", f"{node.api}/healthz").status == 200
            eventually(lambda: str(proxy.port) in node.get("/cluster")["database_trouble"], "cause")
            assert_strangers_do_not_learn(str(proxy.port), node, "/readyz", "/api/v1/messages")
        node.wait_until_ready()
        assert node.post_as2(b"by AS2", "during").status == 200
        node.submit(b"by REST", "during")
        assert_all_delivered(node, 3)
        assert cluster.postgres.password not in node.output()


def test_without_the_bucket_a_node_takes_only_small_documents(cluster: Cluster) -> None:
    cluster.configure(everything_to(FILE_WRITER))
    with Proxy(cluster.minio.port) as proxy:
        [node] = start_all([cluster.add_node(**cluster.minio.environment(proxy.port))])
        stored = node.submit(LARGE_CONTENT)
        with proxy.refusing():
            assert node.post_as2(LARGE_CONTENT, "large").status == 503
            assert node.post_document(LARGE_CONTENT, "large").status == 503
            assert node.request("GET", f"/messages/{stored}/payload").status == 503
            eventually(lambda: not node.is_ready(), "the node not to be ready")
            assert "s3://" in node.get("/cluster")["blob_trouble"]
            assert_strangers_do_not_learn("s3://", node, "/readyz")
            node.wait_for_status(node.submit(b"small"))
        node.wait_until_ready()
        assert node.post_as2(LARGE_CONTENT, "large").status == 200
        node.submit(LARGE_CONTENT, "large")
        node.call("POST", "/messages/redeliver?status=retrying")
        assert_all_delivered(node, 4)


@pytest.mark.parametrize("kind", ["file-writer", "http-poster", "as2-sender"])
def test_an_outage_of_the_bucket_uses_up_no_attempts(kind: str, cluster: Cluster) -> None:
    with Proxy(cluster.minio.port) as proxy, Endpoint(lambda _: Reply(200)) as endpoint:
        place = {"file-writer": FILE_WRITER, "http-poster": {"url": endpoint.url}}.get(kind, {})
        retry = {"attempts": 1, "interval": "100ms"}
        target = {"type": kind, "retry": retry, "enabled": False, **place}
        acme = {"as2_id": "ACME", "url": endpoint.url, "receipt": "none"}
        acme |= {"sign": "none", "encrypt": "none"}
        layers = {"require_signature": False, "require_encryption": False}
        cluster.configure(everything_to(target) | {"partners": {"acme": acme | layers}})
        [node] = start_all([cluster.add_node(**cluster.minio.environment(proxy.port))])
        message_id = node.submit(LARGE_CONTENT)

        def attempts() -> int:
            return int(node.get(f"/messages/{message_id}")["deliveries"][0]["attempts"])

        with proxy.refusing():
            node.call("POST", "/services/out/start")
            eventually(lambda: attempts() >= 3, "attempts", 30)
        node.wait_for_status(message_id)
        assert not node.alerts("partner_down")


def test_a_search_that_the_database_ends_is_no_outage(cluster: Cluster) -> None:
    """A cancellation has the code of the time limit, which would take millions of messages to reach."""
    [node] = cluster.start(1)
    waiting = "FROM pg_locks WHERE relation = 'consign.words'::regclass AND NOT granted"
    locked = "SELECT count(*) FROM pg_locks WHERE relation = 'consign.words'::regclass"
    hold_and_cancel = f"""DO $$ BEGIN
        LOCK consign.words;
        FOR i IN 1..600 LOOP
            PERFORM pg_cancel_backend(pid) {waiting};
            EXIT WHEN FOUND;
            PERFORM pg_sleep(0.05);
        END LOOP;
        PERFORM pg_sleep(0.5);
    END $$"""
    with ThreadPoolExecutor() as pool:
        holding = pool.submit(cluster.sql, hold_and_cancel)
        eventually(lambda: cluster.sql(f"{locked} AND mode LIKE 'AccessEx%'") == "1", "the lock")
        reply = node.request("GET", "/messages?q=order")
        holding.result()
    assert reply.status == 503
    assert "`since`" in reply.json()["detail"]
    assert node.is_ready()


def test_a_lost_node_raises_an_alert_until_it_is_back_or_forgotten(cluster: Cluster) -> None:
    witness, returning, gone, stopped = cluster.start(4)
    stopped.stop()
    returning.kill()
    gone.kill()

    def subjects() -> set[str]:
        return {alert["subject"] for alert in witness.alerts("node_lost")}

    eventually(lambda: subjects() == {returning.name, gone.name}, "node_lost for both")
    states = [member["state"] for member in witness.members().values()]
    assert states == ["running", "lost", "lost", "stopped"]

    start_all([returning])
    eventually(lambda: subjects() == {gone.name}, "the alert of the node that is back to close")
    witness.call("DELETE", f"/cluster/nodes/{gone.name}")
    eventually(lambda: not subjects(), "the alert of the forgotten node to close")
    assert gone.name not in returning.members()


def test_the_status_says_whether_commits_wait_for_a_standby(tmp_path: Path, minio: Minio) -> None:
    with Postgres(standby=True) as postgres, Cluster(tmp_path, postgres, minio) as cluster:
        [node] = cluster.start(1)

        def wait_until_shown(expected: bool) -> None:
            what = f"synchronous_standby to be {expected}"
            eventually(lambda: node.get("/cluster")["synchronous_standby"] == expected, what)

        wait_until_shown(True)
        # In both cases the standby is still there, and commits no longer wait for it.
        postgres.set("synchronous_commit", "local")
        wait_until_shown(False)
        postgres.set("synchronous_commit", "on")
        wait_until_shown(True)
        postgres.set("synchronous_standby_names", "")
        wait_until_shown(False)
