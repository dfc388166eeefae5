#!/usr/bin/env python3
"""A real PostgreSQL and a real MinIO on loopback, for tests and benchmarks.

    servers.py -- COMMAND...

runs a command beside one of each, with CONSIGN_TEST_POSTGRES (a URL whose user may create
databases), CONSIGN_TEST_BLOBS (an empty bucket) and the AWS_* variables set.

PostgreSQL is looked for in CONSIGN_POSTGRES_BIN, on the PATH and where Debian puts it. MinIO is
looked for at CONSIGN_MINIO, on the PATH and where `run` installs it.
"""

import contextlib
import hashlib
import hmac
import http.client
import os
import random
import secrets
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, Self, TypeVar
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

WAIT_SECONDS_MAX = 90
# Below the kernel's ephemeral ports, so no connection takes a port while its server restarts.
PORTS = range(10_000, 20_000)
TARGET = Path(os.environ.get("CARGO_TARGET_DIR") or Path(__file__).resolve().parents[2] / "target")

T = TypeVar("T")
_port_claims: list[socket.socket] = []


class ServerError(Exception):
    """A server is not installed, or did not do what it was told."""


def eventually(look: Callable[[], T | None], what: str, seconds: float = WAIT_SECONDS_MAX) -> T:
    """Returns the first true result of `look`."""
    deadline = time.monotonic() + seconds
    pause = 0.02
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"timed out waiting for {what}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.25)
    return found


def free_port() -> int:
    """A port that is free on every address, and that no other user of this module will get."""
    for port in random.SystemRandom().sample(PORTS, 1000):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0consign-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("", port))
        except OSError:
            claim.close()
            continue
        _port_claims.append(claim)
        return port
    raise ServerError(f"no port in {PORTS} is free")


def run(*command: str | Path, stdin: str = "") -> str:
    done = subprocess.run(
        command, input=stdin, capture_output=True, text=True, cwd="/", timeout=WAIT_SECONDS_MAX
    )
    if done.returncode:
        raise ServerError(f"{' '.join(map(str, command))} failed: {done.stderr.strip()}")
    return done.stdout


class Tls(NamedTuple):
    """A server's key and certificate for 127.0.0.1 and localhost, and the authority behind it."""

    authority: Path
    certificate: Path
    key: Path


def make_tls(directory: Path) -> Tls:
    directory.mkdir(parents=True, exist_ok=True)
    tls = Tls(directory / "authority.crt", directory / "server.crt", directory / "server.key")
    authority_key = directory / "authority.key"
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec"]
    request += ["-pkeyopt", "ec_paramgen_curve:P-256"]
    run(*request, "-subj", "/CN=authority", "-keyout", authority_key, "-out", tls.authority)
    run(
        *request,
        *("-subj", "/CN=localhost", "-keyout", tls.key, "-out", tls.certificate),
        *("-CA", tls.authority, "-CAkey", authority_key),
        *("-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"),
        *("-addext", "basicConstraints=CA:FALSE"),
    )
    return tls


def postgres_programs() -> Path:
    if named := os.environ.get("CONSIGN_POSTGRES_BIN"):
        return Path(named)
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    if installed := list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return max(installed, key=lambda path: float(path.parts[-3])).parent
    raise ServerError("PostgreSQL is not installed; install it, or set CONSIGN_POSTGRES_BIN")


def minio_program() -> Path:
    installed = TARGET / "minio/bin/minio"
    program = Path(os.environ.get("CONSIGN_MINIO") or shutil.which("minio") or installed)
    if not program.is_file():
        raise ServerError("MinIO is not installed; run tests/cluster/run, or set CONSIGN_MINIO")
    return program


def _as_server_user(program: str) -> list[str]:
    """The start of a command line. PostgreSQL refuses to run as root."""
    drop = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
    return [*(drop if os.getuid() == 0 else []), str(postgres_programs() / program)]


def _give_to_server_user(path: Path) -> None:
    if os.getuid() == 0:
        shutil.chown(path, "nobody", "nogroup")


class PostgresServer:
    """One server process and its data directory."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.port = free_port()
        self.data = home / f"data-{self.port}"
        self.log = home / f"postgres-{self.port}.log"
        self.process: subprocess.Popen[bytes] | None = None

    def admin_options(self) -> list[str]:
        """What a client program needs to connect as the superuser."""
        return ["-h", str(self.home), "-p", str(self.port), "-U", "postgres"]

    def start(self) -> None:
        command = [*_as_server_user("postgres"), "-D", str(self.data), "-p", str(self.port)]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd="/")
        eventually(self._is_ready, "PostgreSQL to start")

    def stop(self, mode: str = "fast") -> None:
        """The modes are pg_ctl's `fast` and `immediate`. The second is followed by recovery."""
        if self.process:
            self.process.send_signal({"fast": signal.SIGINT, "immediate": signal.SIGQUIT}[mode])
            self.process.wait(WAIT_SECONDS_MAX)
            self.process = None

    def destroy(self) -> None:
        """Kills every process of the server and removes its data, like the loss of its machine."""
        assert self.process
        pid = self.process.pid
        shared_memory = (self.data / "postmaster.pid").read_text().splitlines()[6].split()[1]
        self.process.send_signal(signal.SIGSTOP)
        for child in children_of(pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        self.process.kill()
        self.process.wait()
        self.process = None
        run("ipcrm", "--shmem-id", shared_memory)
        shutil.rmtree(self.data)

    def sql(self, statements: str, database: str = "postgres") -> str:
        """Runs as the superuser, and returns one line for each row, with `|` between columns."""
        options = ["-XAtq", "-v", "ON_ERROR_STOP=1", "-d", database, *self.admin_options()]
        return run(postgres_programs() / "psql", *options, stdin=statements).strip()

    def _is_ready(self) -> bool:
        assert self.process
        if self.process.poll() is not None:
            raise ServerError(f"PostgreSQL has stopped: {self.log.read_text()[-2000:]}")
        with contextlib.suppress(FileNotFoundError, IndexError):
            lines = (self.data / "postmaster.pid").read_text().splitlines()
            return lines[0] == str(self.process.pid) and lines[7].strip() == "ready"
        return False


def children_of(pid: int) -> list[int]:
    children = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                children.append(int(stat.parent.name))
    return children


class Postgres:
    """A context manager: a primary with fsync on, and a synchronous standby if asked for.

    `user` is no superuser, as on a managed service, but may create databases. It owns the
    database `consign`. With `tls`, connections without it are refused.
    """

    user = "consign"

    def __init__(
        self,
        *,
        standby: bool = False,
        tls: Tls | None = None,
        settings: Mapping[str, str | int] | None = None,
    ) -> None:
        self.password = secrets.token_hex(12)
        self.tls = tls
        self.settings = dict(settings or {})
        # Not under the repository, which the server's user may be unable to reach.
        self.home = Path(tempfile.mkdtemp(prefix="consign-postgres-"))
        self.primary = PostgresServer(self.home)
        self.standby = PostgresServer(self.home) if standby else None
        self.servers = [self.primary, *([self.standby] if self.standby else [])]

    def __enter__(self) -> Self:
        try:
            self._initialize()
            self.primary.start()
            self.sql(f"CREATE ROLE {self.user} LOGIN CREATEDB PASSWORD '{self.password}'")
            self.create_database("consign")
            if self.standby:
                # The standby inherits this, so once promoted it too waits for a standby.
                self.set("synchronous_standby_names", "*")
                self.build_standby()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for server in self.servers:
            server.stop("immediate")
        shutil.rmtree(self.home)

    def url(self, database: str = "consign", ports: list[int] | None = None) -> str:
        """Names every server, or else `ports`, which may be those of proxies."""
        ports = ports or [server.port for server in self.servers]
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
        query = f"?sslmode=verify-full&sslrootcert={self.tls.authority}" if self.tls else ""
        return f"postgres://{self.user}:{self.password}@{hosts}/{database}{query}"

    def sql(self, statements: str, database: str = "postgres") -> str:
        return self.primary.sql(statements, database)

    def create_database(self, name: str) -> None:
        self.sql(f"CREATE DATABASE {name} OWNER {self.user}")

    def dump(self, database: str = "consign") -> str:
        return run(postgres_programs() / "pg_dump", *self.primary.admin_options(), database)

    def set(self, name: str, value: str) -> None:
        """Changes a setting of the primary that needs no restart."""
        self.sql(f"ALTER SYSTEM SET {name} = '{value}'; SELECT pg_reload_conf()")
        eventually(lambda: self.sql(f"SHOW {name}") == value, f"{name} to be {value}")

    def restart(self, mode: str = "fast") -> None:
        self.primary.stop(mode)
        self.primary.start()
        if self.standby:
            self._wait_for_standby()

    def stall_replication(self) -> None:
        """Nothing more reaches the standby. Only `fail_over` ends this."""
        sender = int(self.sql("SELECT pid FROM pg_stat_replication WHERE sync_state = 'sync'"))
        os.kill(sender, signal.SIGSTOP)

    def fail_over(self) -> None:
        """Destroys the primary and promotes the standby. Commits wait until `build_standby`."""
        assert self.standby
        self.primary.destroy()
        self.primary, self.standby = self.standby, self.primary
        if self.sql(f"SELECT pg_promote(true, {WAIT_SECONDS_MAX})") != "t":
            raise ServerError(f"the standby was not promoted: {self.primary.log.read_text()}")

    def build_standby(self) -> None:
        assert self.standby
        options = ["--checkpoint=fast", "--no-sync", "--no-manifest", "--write-recovery-conf"]
        source = self.primary.admin_options()
        run(*_as_server_user("pg_basebackup"), *source, *options, "-D", self.standby.data)
        self.standby.start()
        self._wait_for_standby()

    def _wait_for_standby(self) -> None:
        query = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"
        eventually(lambda: self.sql(query), "the standby to be synchronous")

    def _initialize(self) -> None:
        _give_to_server_user(self.home)
        data = self.primary.data
        options = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        run(*_as_server_user("initdb"), *options, "-D", data)
        settings: dict[str, str | int] = {
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": str(self.home),
            "fsync": "on",
            # A server that is killed then leaves nothing in /dev/shm.
            "dynamic_shared_memory_type": "mmap",
            "wal_retrieve_retry_interval": "100ms",
        }
        if self.standby:
            # What the standby may still need after a restart of the primary.
            settings["wal_keep_size"] = "64MB"
        if self.tls:
            settings["ssl"] = "on"
            for name, source in (
                ("server.crt", self.tls.certificate),
                ("server.key", self.tls.key),
            ):
                shutil.copy(source, data / name)
                _give_to_server_user(data / name)
        with (data / "postgresql.conf").open("a") as file:
            file.writelines(f"{k} = '{v}'\n" for k, v in (settings | self.settings).items())
        (data / "pg_hba.conf").write_text(
            "local all all trust\n"
            "local replication all trust\n"
            f"{'hostssl' if self.tls else 'host'} all all 127.0.0.0/8 scram-sha-256\n"
        )


class Minio:
    """A context manager: one server, with the empty bucket `bucket`."""

    bucket = "consign"
    region = "us-east-1"
    access_key = "consign"

    def __init__(self, *, tls: Tls | None = None) -> None:
        self.secret_key = secrets.token_hex(16)
        self.tls = tls
        self.port = free_port()
        self.home = Path(tempfile.mkdtemp(prefix="consign-minio-"))
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        try:
            (self.home / "certs").mkdir()
            if self.tls:
                shutil.copy(self.tls.certificate, self.home / "certs/public.crt")
                shutil.copy(self.tls.key, self.home / "certs/private.key")
            self.start()
            self.request("PUT", f"/{self.bucket}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.home)

    def start(self) -> None:
        command: list[str | Path] = [minio_program(), "server", self.home / "data", "--quiet"]
        command += ["--address", f"127.0.0.1:{self.port}", "--certs-dir", self.home / "certs"]
        environment = {
            "HOME": str(self.home),
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        with (self.home / "minio.log").open("a") as log:
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        eventually(self._is_ready, "MinIO to start")

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def environment(self, port: int | None = None) -> dict[str, str]:
        """The AWS_* variables that lead here, or to a proxy on `port`."""
        scheme = "https" if self.tls else "http"
        return {
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_REGION": self.region,
            "AWS_ENDPOINT_URL": f"{scheme}://127.0.0.1:{port or self.port}",
        } | ({"AWS_CA_BUNDLE": str(self.tls.authority)} if self.tls else {"AWS_ALLOW_HTTP": "true"})

    def client_settings(self, bucket: str, prefix: str, port: int | None = None) -> dict[str, str]:
        """The keys of a source or target that lead here, or through a proxy on `port`."""
        return {
            "url": f"s3://{bucket}/{prefix}",
            "endpoint": self.environment(port)["AWS_ENDPOINT_URL"],
            "access_key": self.access_key,
            "secret_key": self.secret_key,
        }

    def keys(self, prefix: str = "") -> list[str]:
        """The first thousand names in the bucket that start with `prefix`."""
        listing = self.request("GET", f"/{self.bucket}", {"list-type": "2", "prefix": prefix})
        return [key.text or "" for key in ElementTree.fromstring(listing).iterfind(".//{*}Key")]

    def request(self, method: str, path: str, query: Mapping[str, str] | None = None) -> bytes:
        """An S3 request without a body."""
        query_text = urlencode(sorted((query or {}).items()), quote_via=quote)
        if self.tls:
            trust = ssl.create_default_context(cafile=self.tls.authority)
            connection: http.client.HTTPConnection = http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=WAIT_SECONDS_MAX, context=trust
            )
        else:
            connection = http.client.HTTPConnection("127.0.0.1", self.port, WAIT_SECONDS_MAX)
        with contextlib.closing(connection):
            headers = self._signed_headers(method, path, query_text)
            connection.request(method, f"{path}?{query_text}", headers=headers)
            reply = connection.getresponse()
            body = reply.read()
        if reply.status >= 300:
            raise ServerError(f"MinIO answered {method} {path} with {reply.status}: {body!r}")
        return body

    def _signed_headers(self, method: str, path: str, query: str) -> dict[str, str]:
        """AWS Signature Version 4."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        no_body = hashlib.sha256().hexdigest()
        headers = {
            "host": f"127.0.0.1:{self.port}",
            "x-amz-content-sha256": no_body,
            "x-amz-date": now,
        }
        names = ";".join(headers)
        lines = "".join(f"{name}:{value}\n" for name, value in headers.items())
        request = "\n".join([method, path, query, lines, names, no_body])
        scope = f"{now[:8]}/{self.region}/s3/aws4_request"
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        signature = f"AWS4{self.secret_key}".encode()
        for part in [*scope.split("/"), text]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        return headers | {
            "authorization": f"AWS4-HMAC-SHA256 Credential={self.access_key}/{scope}, "
            f"SignedHeaders={names}, Signature={signature.hex()}"
        }

    def _is_ready(self) -> bool:
        assert self.process
        if self.process.poll() is not None:
            raise ServerError(f"MinIO has stopped: {(self.home / 'minio.log').read_text()}")
        with contextlib.suppress(OSError, ServerError):
            return bool(self.request("GET", "/"))
        return False


def main(arguments: list[str]) -> int:
    if len(arguments) < 2 or arguments[0] != "--":
        print(__doc__, file=sys.stderr)
        return 2
    # Leaving by an exception stops the command and the servers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with Postgres(settings={"max_connections": 400}) as postgres, Minio() as minio:
            environment = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")}
            environment |= minio.environment()
            environment["CONSIGN_TEST_POSTGRES"] = postgres.url()
            environment["CONSIGN_TEST_BLOBS"] = f"s3://{minio.bucket}"
            status = subprocess.call(arguments[1:], env=environment)
    except (ServerError, OSError) as error:
        print(f"servers.py: {error}", file=sys.stderr)
        return 1
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
