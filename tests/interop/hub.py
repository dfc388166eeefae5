"""A running `consign serve` with the station HUB, an AS2 receiver and sender, and an inbox."""

import contextlib
import json
import os
import secrets
import socket
import subprocess
import time
from urllib.parse import urlencode

import tomli_w

import wire

WAIT_SECONDS_MAX = 30
UNSETTLED = {"received", "in_progress", "awaiting_receipt"}


def eventually(look, what):
    """Returns the first true result of `look`."""
    deadline = time.monotonic() + WAIT_SECONDS_MAX
    while not (found := look()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return found


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [held.getsockname()[1] for held in sockets]


def station(as2_id, key):
    keys = [{"certificate": str(key.cert), "private_key": str(key.key)}] if key else []
    return {"as2_id": as2_id, "keys": keys}


class Hub:
    """A context manager. `stations` and `partners` are those tables of the configuration."""

    def __init__(self, directory, stations, partners):
        api_port, as2_port = free_ports(2)
        self.directory = directory
        self.api = f"http://127.0.0.1:{api_port}"
        self.url = f"http://127.0.0.1:{as2_port}/as2"
        self.token = secrets.token_hex()
        config = {
            "api": {"listen": f"127.0.0.1:{api_port}"},
            "settings": {"min_free_space": "1MiB"},
            "stations": stations,
            "partners": partners,
            "sources": {"as2": {"type": "as2-receiver", "listen": f"127.0.0.1:{as2_port}"}},
            "targets": {
                "inbox": {
                    "type": "file-writer",
                    "directory": "inbox",
                    "file_name": "{id}/{file_name}",
                },
                "partners": {"type": "as2-sender"},
            },
            "routes": [
                {"direction": "inbound", "targets": ["inbox"]},
                {"direction": "outbound", "targets": ["partners"]},
            ],
        }
        (directory / "consign.toml").write_text(tomli_w.dumps(config))

    def __enter__(self):
        command = [os.environ["CONSIGN_BIN"], "serve", "--data", self.directory, "--shards", "2"]
        environment = os.environ | {"CONSIGN_ADMIN_TOKEN": self.token}
        with (self.directory / "output.txt").open("w") as output:
            self.process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
        try:
            eventually(self._is_ready, "the hub to start")
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            assert self.process.wait(WAIT_SECONDS_MAX) == 0, self._output()
        finally:
            self.process.kill()

    def send(self, partner, payload, file_name, content_type, station="hub"):
        """Posts a document to the REST API, and returns its message once it has settled."""
        query = urlencode({"from": station, "to": partner, "file_name": file_name})
        posted = self._call("POST", f"/messages?{query}", {"Content-Type": content_type}, payload)
        return self._settled(posted["id"])

    def received(self, **filters):
        """Returns the one inbound message that `filters` select, once it has settled."""
        path = f"/messages?{urlencode(filters | {'direction': 'inbound'})}"
        [listed] = eventually(lambda: self._call("GET", path)["items"], f"a message {filters}")
        return self._settled(listed["id"])

    def written(self, message):
        """The names and contents of the files that the file writer made of a message."""
        files = (self.directory / "inbox" / message["id"]).glob("*")
        return {file.name: file.read_bytes() for file in files}

    def _settled(self, message_id):
        def look():
            message = self._call("GET", f"/messages/{message_id}")
            return message["status"] not in UNSETTLED and message

        return eventually(look, f"message {message_id} to settle")

    def _call(self, method, path, headers=None, body=None):
        headers = {"Authorization": f"Bearer {self.token}"} | (headers or {})
        status, reply = wire.exchange(method, f"{self.api}/api/v1{path}", headers, body)
        assert status in (200, 201), reply.body
        return json.loads(reply.body)

    def _is_ready(self):
        assert self.process.poll() is None, self._output()
        with contextlib.suppress(ConnectionError):
            return wire.exchange("GET", f"{self.api}/readyz")[0] == 200

    def _output(self):
        return (self.directory / "output.txt").read_text()


def history(message):
    return "\n".join(line["text"] for line in message["history"])


def assert_delivered(message):
    assert message["status"] == "delivered", history(message)
