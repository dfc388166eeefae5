"""How nodes join a cluster, and what keeps one out."""

from pathlib import Path

import pytest

from nodes import FILE_WRITER, LARGE_CONTENT, Cluster, everything_to
from servers import Minio, Postgres, free_port, make_tls


def test_nodes_that_start_at_once_on_an_empty_database_form_one_cluster(cluster: Cluster) -> None:
    cluster.configure(everything_to(FILE_WRITER))
    nodes = cluster.start(4)
    message_id = nodes[0].submit(LARGE_CONTENT)
    for node in nodes:
        assert sorted(node.members()) == [other.name for other in nodes]
        assert node.payload(message_id) == LARGE_CONTENT
    assert len({node.get("/config")["text"] for node in nodes}) == 1
    assert sum("with the password" in node.output() for node in nodes) == 1


def test_a_later_node_needs_no_configuration(cluster: Cluster) -> None:
    cluster.configure(everything_to(FILE_WRITER))
    cluster.start(1)
    cluster.config.unlink()
    later = cluster.add_node()
    later.command = later.command[: later.command.index("--config")]
    later.start()
    later.wait_until_ready()
    later.wait_for_status(later.submit(b"an order", file_name="order"))
    assert (cluster.directory / "inbox/order").read_bytes() == b"an order"


def test_a_wrong_database_is_refused(cluster: Cluster) -> None:
    url = cluster.environment["CONSIGN_CLUSTER"]
    unused_port = free_port()
    for wrong, cause in [
        (url.replace("postgres://", "mysql://"), "postgres://"),
        (cluster.postgres.url(cluster.database, [unused_port]), str(unused_port)),
        (cluster.postgres.url("absent"), "absent"),
        (url.replace("@", "-wrong@"), "password"),
    ]:
        assert cause in cluster.add_node(CONSIGN_CLUSTER=wrong).refusal()


def test_a_wrong_bucket_is_refused(cluster: Cluster) -> None:
    wrong_key = f"{cluster.minio.secret_key}-wrong"
    assert "s3://" in cluster.add_node(CONSIGN_BLOBS="ftp://127.0.0.1/blobs").refusal()
    assert "absent" in cluster.add_node(CONSIGN_BLOBS="s3://absent/prefix").refusal()
    assert "AWS_" in cluster.add_node(AWS_SECRET_ACCESS_KEY=wrong_key).refusal()
    # None of them has left anything behind that keeps out a node with the right one.
    cluster.start(1)


def test_a_wrong_secret_is_refused(cluster: Cluster) -> None:
    cluster.start(1)
    for wrong in [None, "too-short", "another-secret-of-good-length"]:
        assert "CONSIGN_CLUSTER_SECRET" in cluster.add_node(CONSIGN_CLUSTER_SECRET=wrong).refusal()


def test_the_blobs_of_another_cluster_are_refused(cluster: Cluster) -> None:
    cluster.start(1)
    with Cluster(cluster.directory / "other", cluster.postgres, cluster.minio) as other:
        taken = cluster.environment["CONSIGN_BLOBS"]
        assert "another cluster" in other.add_node(CONSIGN_BLOBS=taken).refusal()


def test_a_node_with_other_blobs_than_its_cluster_is_refused(cluster: Cluster) -> None:
    cluster.start(1)
    elsewhere = cluster.environment["CONSIGN_BLOBS"] + "-elsewhere"
    assert "blobs" in cluster.add_node(CONSIGN_BLOBS=elsewhere).refusal()


def test_a_newer_schema_is_refused(cluster: Cluster) -> None:
    [node] = cluster.start(1)
    node.stop()
    cluster.sql("UPDATE consign.cluster SET schema_version = 99")
    assert "99" in node.refusal()


def test_the_name_of_a_live_node_is_refused(cluster: Cluster) -> None:
    [first] = cluster.start(1)
    assert first.name in cluster.add_node(CONSIGN_NODE=first.name).refusal()
    assert first.is_ready()
    first.submit(b"an order")


@pytest.mark.parametrize("setting", ["fsync", "synchronous_commit"])
def test_a_database_that_may_lose_commits_is_refused(setting: str, cluster: Cluster) -> None:
    [running] = cluster.start(1)
    cluster.postgres.set(setting, "off")
    try:
        assert setting in cluster.add_node().refusal()
        assert running.post_document(b"an order").status == 503
    finally:
        cluster.postgres.set(setting, "on")


def test_both_servers_are_reached_by_tls_if_their_certificates_are_trusted(tmp_path: Path) -> None:
    tls = make_tls(tmp_path / "tls")
    stranger = str(make_tls(tmp_path / "stranger").authority)
    with (
        Postgres(tls=tls) as postgres,
        Minio(tls=tls) as minio,
        Cluster(tmp_path, postgres, minio) as cluster,
    ):
        untrusting = cluster.environment["CONSIGN_CLUSTER"].replace(str(tls.authority), stranger)
        assert "certificate" in cluster.add_node(CONSIGN_CLUSTER=untrusting).refusal()
        assert "certificate" in cluster.add_node(AWS_CA_BUNDLE=stranger).refusal()

        first, second = cluster.start(2)
        assert second.payload(first.submit(LARGE_CONTENT)) == LARGE_CONTENT
        assert minio.keys(f"{cluster.database}/blobs/")
