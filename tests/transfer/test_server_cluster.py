"""The hub's SFTP server on two nodes of a cluster."""

import random
from pathlib import Path

import pytest

from nodes import Cluster
from partner import Partner, get, put
from servers import Minio, Postgres

LARGE = random.Random(3).randbytes(300_000)


def test_every_node_has_the_same_key_the_same_files_and_the_same_repeats(
    tmp_path: Path, minio: Minio
) -> None:
    acme = Partner(tmp_path, "acme")
    with Postgres() as postgres, Cluster(tmp_path / "cluster", postgres, minio) as cluster:
        cluster.configure(acme.config())
        first, second = cluster.start(2)
        with acme.transport("127.0.0.1") as one, acme.transport("127.0.0.2") as other:
            assert one.get_remote_server_key() == other.get_remote_server_key()

        message = second.submit(LARGE, file_name="invoice")
        files = [("small", b"1"), ("large", LARGE), ("large", LARGE + b"more")]
        with acme.session("127.0.0.1") as sftp:
            assert get(sftp, "out/invoice") == LARGE
            for name, content in files:
                put(sftp, f"in/{name}", content)
        first.kill()
        with acme.session("127.0.0.2") as sftp:
            for name, content in files:
                put(sftp, f"in/{name}", content)
            sftp.remove("out/invoice")
            with pytest.raises(FileNotFoundError):
                sftp.stat("out/invoice")

        assert second.get(f"/messages/{message}")["status"] == "delivered"
        accepted = reversed(second.items("/messages", status="in_progress"))
        assert [(it["file_name"], second.payload(it["id"])) for it in accepted] == files
        assert len(second.items("/messages", status="refused")) == 3
