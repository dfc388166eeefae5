"""Starts a hub on loopback, gives it messages in several statuses, and runs the two checkers."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

TOKEN = secrets.token_hex(16)
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
START_SECONDS_MAX = 60

# It has no target that connects anywhere, and its directories are inside the data directory.
CONFIG = """
[api]
listen = "127.0.0.1:{port}"

[stations.hub]
as2_id = "HUB"
keys = [{{ certificate = "hub.crt", private_key = "hub.key" }}]

[partners.acme]
as2_id = "ACME"
certificates = ["hub.crt"]

[targets.inbox]
type = "file-writer"
directory = "inbox"

[targets.stopped]
type = "file-writer"
directory = "stopped"
enabled = false
queue = "sequential"
exception_target = "inbox"

[targets.failing]
type = "file-writer"
directory = "failing"
stage = "headers"
"""
GROUPS = ["inbox", "stopped", "failing"]
ROUTE = '\n[[routes]]\nname = "{0}"\ngroup = "{0}"\ntargets = ["{0}"]\n'

# Streams never end, and generated settings could aim the hub at any address or directory.
STREAMS = {"/api/v1/events", "/api/v1/logs"}
AIMING = {"config", "partners", "sources", "targets", "settings", "smtp"}
CONNECTING = {
    "/api/v1/partners/{name}/test",
    "/api/v1/partners/{name}/diagnose",
    "/api/v1/services/{name}/accept",
    "/api/v1/services/{name}/test",
    "/api/v1/sources/{name}/test",
    "/api/v1/targets/{name}/test",
}


def is_excluded(method, path):
    resource = path.removeprefix("/api/v1/").split("/")[0]
    return path in STREAMS | CONNECTING or (method == "put" and resource in AIMING)


def call(url, body=None):
    request = urllib.request.Request(url, body, {"Authorization": f"Bearer {TOKEN}"})
    with OPENER.open(request, timeout=30) as answer:
        return answer.read()


def start_hub(data):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    make_key = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=hub -keyout hub.key -out hub.crt"
    )
    subprocess.run(make_key.split(), cwd=data, check=True, capture_output=True)
    routes = "".join(ROUTE.format(group) for group in GROUPS)
    (data / "consign.toml").write_text(CONFIG.format(port=port) + routes)
    command = [os.environ["CONSIGN_BIN"], "serve", "--data", data, "--shards", "2"]
    environment = os.environ | {"CONSIGN_ADMIN_TOKEN": TOKEN, "RUST_LOG": "error"}
    return subprocess.Popen(command, env=environment), f"http://127.0.0.1:{port}"


def wait_until_ready(hub, url):
    deadline = time.monotonic() + START_SECONDS_MAX
    while True:
        try:
            return call(f"{url}/readyz")
        except OSError:
            if hub.poll() is not None or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def document_with_examples(url):
    """The served document, with names and IDs that exist as examples, or most answers would be 404."""
    post = f"{url}/api/v1/messages?from=hub&to=acme&file_name=order.edi&group="
    ids = [json.loads(call(post + group, b"order"))["id"] for group in [*GROUPS, "unrouted"]]
    examples = {
        ("messages", "id"): ids,
        ("messages", "from"): ["hub"],
        ("messages", "to"): ["acme"],
        ("messages", "dry_run"): [True],
        ("deliveries", "id"): [f"{id}-0" for id in ids[:3]],
        ("alerts", "id"): [json.loads(call(f"{url}/api/v1/alerts"))["items"][0]["id"]],
        ("queues", "target"): GROUPS,
        ("services", "name"): ["failing"],
        ("route-test", "message_id"): ids[:1],
        ("reconciliation", "kind"): ["ready"],
    }
    document = json.loads(call(f"{url}/api/v1/openapi.json"))
    for path, operations in document["paths"].items():
        resource = path.removeprefix("/api/v1/").split("/")[0]
        for parameter in (p for it in operations.values() for p in it.get("parameters", [])):
            if values := examples.get((resource, parameter["name"])):
                parameter["examples"] = {str(n): {"value": it} for n, it in enumerate(values)}
    return document


def check(url, data):
    document = document_with_examples(url)
    subprocess.run(["promtool", "check", "metrics"], input=call(f"{url}/metrics"), check=True)
    print("promtool: the metrics pass", flush=True)

    for path, operations in document["paths"].items():
        for method in [method for method in operations if is_excluded(method, path)]:
            del operations[method]
    (data / "openapi.json").write_text(json.dumps(document))
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    checks += ",response_headers_conformance,response_schema_conformance"
    command = ["schemathesis", "run", "openapi.json", "--url", url, "--checks", checks]
    command += ["--header", f"Authorization: Bearer {TOKEN}", "--seed", "1", "--max-examples", "15"]
    # The coverage phase would also try the methods that were just taken out.
    command += ["--phases", "examples,fuzzing", "--suppress-health-check", "all"]
    subprocess.run(command, cwd=data, check=True, env=os.environ | {"NO_PROXY": "127.0.0.1"})


def main():
    with tempfile.TemporaryDirectory(dir=sys.argv[1]) as directory:
        hub, url = start_hub(Path(directory))
        try:
            wait_until_ready(hub, url)
            check(url, Path(directory))
        except subprocess.CalledProcessError as error:
            sys.exit(f"{error.cmd[0]} failed")
        finally:
            hub.terminate()
            status = hub.wait()
        sys.exit(status)


if __name__ == "__main__":
    main()
