"""A single hub of the real binary."""

import os
import re
import secrets
import subprocess
import tomllib
from pathlib import Path
from typing import Self

import tomli_w

import wire
from nodes import HubProcess, Json
from servers import WAIT_SECONDS_MAX, eventually, free_port

INHERITED_VARIABLES = ("PATH", "CONSIGN_IO", "RUST_LOG")


class Hub(HubProcess):
    """A context manager. Relative paths in its configuration start at `directory`.

    It has the station `hub` and the partner `acme`, unless the configuration has entries of those
    names. `HubProcess` has `kill`, `stop`, `submit` and the calls of the API.
    """

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.name = directory.name
        self.config = directory / "consign.toml"
        self.data = directory / "data"
        self.log = directory / "hub.log"
        self.api_port = free_port()
        self.api = f"http://127.0.0.1:{self.api_port}"
        self.token = secrets.token_hex()
        self.command = [os.environ["CONSIGN_BIN"], "serve", "--shards", "2"]
        self.command += ["--data", self.data, "--config", self.config]
        self.environment = {k: v for k, v in os.environ.items() if k in INHERITED_VARIABLES}
        self.environment["CONSIGN_ADMIN_TOKEN"] = self.token

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        # pytest shows this if the test fails.
        print(f"--- {self.log}", *self.output().splitlines()[-30:], sep="\n")
        assert "panicked at" not in self.output()

    def configure(self, config: str | Json) -> None:
        """Writes the file. `config` is TOML or its tables, and adds to the usual ones."""
        tables = tomllib.loads(config) if isinstance(config, str) else config
        acme = {"as2_id": "ACME", "require_signature": False, "require_encryption": False}
        usual: Json = {
            "api": {"listen": f"127.0.0.1:{self.api_port}"},
            "settings": {"min_free_space": "1MiB"},
            "stations": {"hub": {"as2_id": "HUB"}},
            "partners": {"acme": acme},
        }
        merged = {name: table | tables.get(name, {}) for name, table in usual.items()}
        self.config.write_text(tomli_w.dumps(tables | merged))

    def serve(self, config: str | Json | None = None) -> None:
        """Starts it, with a new configuration if one is given, and waits until it is ready."""
        if config is not None:
            self.configure(config)
        self.start()
        self.wait_until_ready()

    def restart(self) -> None:
        self.stop()
        self.serve()

    def kill_and_restart(self) -> None:
        self.kill()
        self.serve()

    def reload(self, config: str | Json) -> None:
        self.configure(config)
        self.call("POST", "/config/reload")

    def run(self, *arguments: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        """Runs the command line against this hub."""
        return subprocess.run(
            [self.command[0], *arguments],
            env=self.environment | {"CONSIGN_URL": self.api, "CONSIGN_TOKEN": self.token},
            cwd=self.directory,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=WAIT_SECONDS_MAX,
        )

    def messages(self, **filters: str) -> list[Json]:
        return self.items("/messages", **filters)

    def history(self, message_id: str) -> list[Json]:
        return list(self.get(f"/messages/{message_id}")["history"])

    def service(self, name: str) -> Json:
        services: list[Json] = self.get("/services")["items"]
        return next(it for it in services if it["name"] == name)

    def wait_for_alert(self, kind: str) -> Json:
        return eventually(lambda: self.alerts(kind), f"an alert {kind}")[0]

    def metric(self, metric: str, /, **labels: str) -> float:
        """The sum of the series that have these labels. The name is given without `consign_`."""
        request = wire.Entity({"Authorization": f"Bearer {self.token}"}, b"")
        text = wire.exchange("GET", f"{self.api}/metrics", request).entity.body.decode()
        series = re.findall(rf"^consign_{metric}(\{{.*\}})? (\S+)$", text, re.MULTILINE)
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for own, value in series if all(it in own for it in wanted))
