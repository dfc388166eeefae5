"""Nodes of the real binary, and the cluster that they share."""

import contextlib
import json
import os
import secrets
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

import tomli_w

import wire
from servers import WAIT_SECONDS_MAX, Minio, Postgres, eventually, free_port, run
from wire import Entity, Reply

Json = dict[str, Any]

# A node's session ends this long after its last heartbeat.
LEASE_SECONDS = 8
# Larger content goes to the bucket.
INLINE_BYTES_MAX = 64 * 1024

LARGE_CONTENT = bytes(range(256)) * (INLINE_BYTES_MAX // 128)
FILE_WRITER = {"type": "file-writer", "directory": "inbox"}


class Key(NamedTuple):
    key: Path
    cert: Path


def everything_to(target: Json) -> Json:
    """Tables of a configuration that route every message to one target, named `out`."""
    return {"targets": {"out": target}, "routes": [{"targets": ["out"]}]}


def make_key(directory: Path, name: str) -> Key:
    new = Key(directory / f"{name}.key", directory / f"{name}.crt")
    files: list[str | Path] = ["-keyout", new.key, "-out", new.cert]
    options = ["-x509", "-nodes", "-days", "365", "-subj", f"/CN={name}", "-newkey", "rsa:2048"]
    run("openssl", "req", *options, *files)
    return new


class Cluster:
    """A context manager: an empty database, a prefix in the bucket, and the nodes made on them.

    The configuration has the station `hub`, the partner `acme` and an AS2 receiver.
    """

    def __init__(self, directory: Path, postgres: Postgres, minio: Minio) -> None:
        directory.mkdir(exist_ok=True)
        self.directory = directory
        self.postgres = postgres
        self.minio = minio
        self.database = f"test_{secrets.token_hex(6)}"
        self.api_port = free_port()
        self.as2_port = free_port()
        self.token = secrets.token_hex()
        self.config = directory / "consign.toml"
        self.nodes: list[Node] = []
        self.environment = minio.environment() | {
            "CONSIGN_ADMIN_TOKEN": self.token,
            "CONSIGN_CLUSTER": postgres.url(self.database),
            "CONSIGN_BLOBS": f"s3://{minio.bucket}/{self.database}",
            "CONSIGN_CLUSTER_SECRET": secrets.token_hex(16),
        }
        postgres.create_database(self.database)
        self.configure({})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            node.kill()
            # pytest shows this if the test fails.
            print(f"--- {node.log}", *node.output().splitlines()[-30:], sep="\n")

    def configure(self, tables: Json) -> None:
        """Writes the file that the first node stores. `tables` add to the usual ones."""
        receiver = {
            "type": "as2-receiver",
            "listen": f"127.0.0.1:{self.as2_port}",
            "public_url": f"http://127.0.0.1:{self.as2_port}/as2",
        }
        acme = {"as2_id": "ACME", "require_signature": False, "require_encryption": False}
        usual: Json = {
            "api": {"listen": f"127.0.0.1:{self.api_port}"},
            "settings": {"min_free_space": "1MiB"},
            "stations": {"hub": {"as2_id": "HUB"}},
            "partners": {"acme": acme},
            "sources": {"as2": receiver},
        }
        merged = {name: table | tables.get(name, {}) for name, table in usual.items()}
        self.config.write_text(tomli_w.dumps(tables | merged))

    def add_node(self, **changes: str | None) -> "Node":
        """A node that is not started. `changes` set variables, or with None remove them."""
        node = Node(self, len(self.nodes) + 1, changes)
        self.nodes.append(node)
        return node

    def start(self, count: int) -> list["Node"]:
        """Adds nodes, and waits until they are ready."""
        return start_all([self.add_node() for _ in range(count)])

    def sql(self, statements: str) -> str:
        return self.postgres.sql(statements, self.database)


def start_all(nodes: list["Node"]) -> list["Node"]:
    for node in nodes:
        node.start()
    for node in nodes:
        node.wait_until_ready()
    return nodes


class HubProcess:
    """A process of the real binary, and its API. A subclass says how it is started."""

    name: str
    command: list[str | Path]
    environment: dict[str, str]
    log: Path
    api: str
    token: str
    process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdout=log, stderr=log
            )

    def wait_until_ready(self) -> None:
        eventually(self.is_ready, f"{self.name} to be ready")

    def is_ready(self) -> bool:
        assert self.is_running(), f"{self.name} has exited: {self.output()[-2000:]}"
        with contextlib.suppress(*wire.NO_ANSWER):
            return wire.exchange("GET", f"{self.api}/readyz").status == 200
        return False

    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def signal(self, number: int) -> None:
        assert self.process
        self.process.send_signal(number)

    def stop(self) -> None:
        assert self.process
        self.process.terminate()
        assert self.process.wait(WAIT_SECONDS_MAX) == 0, self.output()[-2000:]

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    def output(self) -> str:
        return self.log.read_text() if self.log.exists() else ""

    def request(
        self,
        method: str,
        path: str,
        body: bytes = b"",
        headers: Mapping[str, str] | None = None,
        timeout: float = wire.TIMEOUT_SECONDS,
    ) -> Reply:
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        return wire.exchange(method, f"{self.api}/api/v1{path}", Entity(headers, body), timeout)

    def call(self, method: str, path: str, fields: Json | None = None) -> Any:
        """A request that must succeed. Returns the JSON of its answer."""
        if fields is None:
            reply = self.request(method, path)
        else:
            headers = {"Content-Type": "application/json"}
            reply = self.request(method, path, json.dumps(fields).encode(), headers)
        assert reply.status < 300, f"{self.name}: {method} {path}: {reply}"
        return reply.json() if reply.entity.body else None

    def log_in(self, name: str, password: str) -> None:
        headers = {"Content-Type": "application/json", "X-Requested-With": "test"}
        login = Entity(headers, json.dumps({"name": name, "password": password}).encode())
        reply = wire.exchange("POST", f"{self.api}/api/v1/session", login)
        assert reply.status == 200, reply

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def items(self, path: str, **filters: str) -> list[Json]:
        """Every page of a list."""
        items: list[Json] = []
        query = filters | {"limit": "1000"}
        while True:
            page = self.get(f"{path}?{urlencode(query)}")
            items += page["items"]
            if not page["next_cursor"]:
                return items
            query["cursor"] = page["next_cursor"]

    def post_document(
        self,
        payload: bytes,
        key: str | None = None,
        timeout: float = wire.TIMEOUT_SECONDS,
        **fields: str,
    ) -> Reply:
        """Posts to the REST API, from `hub` to `acme` unless `fields` say otherwise."""
        query = urlencode({"from": "hub", "to": "acme"} | fields)
        headers = {"Idempotency-Key": key} if key else {}
        return self.request("POST", f"/messages?{query}", payload, headers, timeout)

    def submit(self, payload: bytes, key: str | None = None, **fields: str) -> str:
        """As `post_document`, but it must succeed. Returns the message's ID."""
        reply = self.post_document(payload, key, wire.TIMEOUT_SECONDS, **fields)
        assert reply.status in (200, 201), reply
        return str(reply.json()["id"])

    def payload(self, message_id: str) -> bytes:
        reply = self.request("GET", f"/messages/{message_id}/payload")
        assert reply.status == 200, f"{self.name}: payload of {message_id}: {reply}"
        return reply.entity.body

    def wait_for_status(self, message_id: str, status: str = "delivered") -> None:
        path = f"/messages/{message_id}"
        eventually(lambda: self.get(path)["status"] == status, f"{message_id} to be {status}")

    def alerts(self, kind: str) -> list[Json]:
        return self.items("/alerts", kind=kind)


class Node(HubProcess):
    def __init__(self, cluster: Cluster, number: int, changes: Mapping[str, str | None]) -> None:
        self.cluster = cluster
        self.token = cluster.token
        self.name = changes.get("CONSIGN_NODE") or f"node-{number}"
        self.data = cluster.directory / f"data-{number}"
        self.log = cluster.directory / f"node-{number}.log"
        address = f"127.0.0.{number}"
        self.api = f"http://{address}:{cluster.api_port}"
        self.as2_url = f"http://{address}:{cluster.as2_port}/as2"
        self.command = [os.environ["CONSIGN_BIN"], "serve", "--shards", "2"]
        self.command += ["--data", self.data, "--config", cluster.config]
        inherited = {k: v for k, v in os.environ.items() if k in ("PATH", "CONSIGN_IO", "RUST_LOG")}
        own = {"CONSIGN_NODE": self.name, "CONSIGN_BIND": address}
        variables = {**inherited, **cluster.environment, **own, **changes}
        self.environment = {name: value for name, value in variables.items() if value is not None}

    def refusal(self, *arguments: str | Path) -> str:
        """Runs `serve`, or else `consign` with `arguments`. It must fail, and say why in one line."""
        command = [self.command[0], *arguments] if arguments else self.command
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=WAIT_SECONDS_MAX
        )
        output = done.stdout + done.stderr
        said = [line for line in output.splitlines() if " INFO " not in line]
        assert done.returncode in (1, 2), output
        assert len(said) == 1, output
        assert said[0].startswith("error: "), output
        hidden = [self.cluster.postgres.password, self.cluster.minio.secret_key]
        hidden += [value for name, value in self.environment.items() if "SECRET" in name]
        assert not [secret for secret in hidden if secret in output], output
        return said[0]

    def post_as2(self, payload: bytes, message_id: str) -> Reply:
        """Posts a plain message from `acme` that asks for an unsigned receipt."""
        headers = {
            "AS2-From": "ACME",
            "AS2-To": "HUB",
            "Message-ID": f"<{message_id}@acme.example>",
            "Content-Type": "application/octet-stream",
            "Disposition-Notification-To": "edi@acme.example",
        }
        return wire.exchange("POST", self.as2_url, Entity(headers, payload))

    def members(self) -> dict[str, Json]:
        """The cluster's nodes by name, as this one sees them."""
        return {member["name"]: member for member in self.get("/cluster")["nodes"]}
