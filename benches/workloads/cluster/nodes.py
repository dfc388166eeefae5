"""A running cluster: its nodes, and a PostgreSQL server of its own."""

import contextlib
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.error import HTTPError

from servers import Minio, Postgres

from ..hub import Hub
from ..setup import Setup
from . import affinity


class Node(Hub):
    """The first node stores the configuration. Node N listens on 127.0.0.N, on the same ports."""

    def __init__(self, setup: Setup, config: str, servers: dict[str, str], earlier: list[Hub]):
        super().__init__(setup, config)
        self.servers = servers
        self.name = f"node{len(earlier) + 1}"
        self.host = f"127.0.0.{len(earlier) + 1}"
        if earlier:
            (self.directory / "consign.toml").unlink()
            self.api_port = earlier[0].api_port
            self.as2_port = earlier[0].as2_port

    def environment(self) -> dict[str, str]:
        own = {"CONSIGN_NODE": self.name, "CONSIGN_BIND": self.host}
        return super().environment() | self.servers | own


@dataclass(frozen=True)
class Cluster:
    nodes: list[Hub]
    postgres: Postgres
    minio: Minio


def check_members(nodes: list[Hub]) -> None:
    """A release that knows no cluster would ignore the variables, and run as an embedded hub."""
    try:
        members = nodes[-1].get("/cluster")["nodes"]
    except HTTPError as error:
        raise RuntimeError(f"the binary does not run as a node: GET /cluster: {error}") from None
    if sum(member["alive"] for member in members) != len(nodes):
        raise RuntimeError(f"{len(nodes)} nodes were started, and the cluster has {members}")


@contextlib.contextmanager
def running(
    setup: Setup, minio: Minio, config: str, cores: Sequence[set[int]] = ()
) -> Iterator[Cluster]:
    """Has a node on each set of `cores`, or else one node that may use all."""
    with Postgres() as postgres, contextlib.ExitStack() as stack:
        servers = minio.environment() | {
            "CONSIGN_CLUSTER": postgres.url(),
            "CONSIGN_BLOBS": f"s3://{minio.bucket}/{secrets.token_hex(4)}",
            "CONSIGN_CLUSTER_SECRET": secrets.token_hex(16),
        }
        nodes: list[Hub] = []
        for allowed in cores or [affinity.allowed()]:
            with affinity.starting_on(allowed):
                nodes.append(stack.enter_context(Node(setup, config, servers, nodes)))
        check_members(nodes)
        yield Cluster(nodes, postgres, minio)
