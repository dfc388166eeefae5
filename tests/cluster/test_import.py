"""`consign cluster import` moves an embedded hub into an empty cluster."""

import subprocess
from pathlib import Path

from nodes import FILE_WRITER, LARGE_CONTENT, Cluster, Json, Node, everything_to, start_all
from servers import WAIT_SECONDS_MAX, eventually
from wire import Endpoint, Entity, Reply

CLUSTER_VARIABLES = ["CLUSTER", "BLOBS", "CLUSTER_SECRET", "NODE", "BIND"]


def start_embedded(cluster: Cluster) -> Node:
    hub = cluster.add_node(**{f"CONSIGN_{name}": None for name in CLUSTER_VARIABLES})
    hub.command = hub.command[: hub.command.index("--config")]
    hub.data.mkdir()
    (hub.data / "consign.toml").write_text(cluster.config.read_text())
    return start_all([hub])[0]


def run_command(node: Node, *arguments: str | Path) -> None:
    command = [node.command[0], *arguments]
    subprocess.run(command, env=node.environment, check=True, timeout=WAIT_SECONDS_MAX)


def lasting_parts(message: Json) -> Json:
    """Without what depends on the moment and on the engine that answers."""
    deliveries = [(d["id"], d["state"], d["attempts"]) for d in message["deliveries"]]
    passing = ("advice", "actions")
    return {k: v for k, v in message.items() if k not in passing} | {"deliveries": deliveries}


def test_an_import_keeps_everything_and_the_work_goes_on(cluster: Cluster) -> None:
    arrivals: list[bytes] = []

    def answer(request: Entity) -> Reply:
        arrivals.append(request.body)
        return Reply(200)

    with Endpoint(answer) as endpoint:
        poster = {"type": "http-poster", "url": endpoint.url, "queue": "sequential"}
        cluster.configure(everything_to(poster))
        hub = start_embedded(cluster)
        receipt = hub.post_as2(LARGE_CONTENT, "order")
        posted = hub.submit(b"delivered before", "key", reference="po-4711")
        hub.wait_for_status(posted)
        hub.call("POST", "/services/out/stop")
        waiting = [b"waiting %d" % number for number in range(12)] + [LARGE_CONTENT]
        for content in waiting:
            hub.submit(content)
        hub.call("POST", "/users", {"name": "clerk", "password": "a long one", "role": "viewer"})
        token = hub.call("POST", "/tokens", {"name": "erp", "role": "viewer"})["token"]
        ids = [item["id"] for item in hub.items("/messages")]
        messages = [lasting_parts(hub.get(f"/messages/{each}")) for each in ids]
        payloads = [hub.payload(each) for each in ids]
        summary = hub.get("/summary")
        audit = hub.items("/audit")

        importer = cluster.add_node()
        arguments = ["cluster", "import", "--data", str(hub.data)]
        assert "stop" in importer.refusal(*arguments)
        hub.stop()
        run_command(importer, *arguments)
        assert "cluster" in hub.refusal()

        first, second = cluster.start(2)
        assert [item["id"] for item in first.items("/messages")] == ids
        assert [lasting_parts(second.get(f"/messages/{each}")) for each in ids] == messages
        assert [first.payload(each) for each in ids] == payloads
        assert first.get("/summary") == summary
        assert first.items("/audit")[-len(audit) :] == audit
        assert [item["id"] for item in first.items("/messages", q="po-4711")] == [posted]
        first.log_in("clerk", "a long one")
        as_erp = {"Authorization": f"Bearer {token}"}
        assert second.request("GET", "/summary", headers=as_erp).status == 200

        assert first.post_as2(LARGE_CONTENT, "order").entity.body == receipt.entity.body
        assert second.submit(b"delivered before", "key", reference="po-4711") == posted
        last = second.submit(b"sent to the cluster")
        assert arrivals == [LARGE_CONTENT, b"delivered before"]
        first.call("POST", "/services/out/start")
        first.wait_for_status(last)
        assert arrivals[2:] == [*waiting, b"sent to the cluster"]


def test_a_lease_outlasts_an_import_and_the_node_that_gave_it(cluster: Cluster) -> None:
    cluster.configure(everything_to({"type": "mailbox"}))
    hub = start_embedded(cluster)
    ids = [hub.submit(content) for content in (b"first", b"second")]
    claim = "/mailboxes/out/claim?limit=1&wait=30s&lease=1h"
    items = hub.call("POST", claim)["items"]
    hub.stop()
    run_command(cluster.add_node(), "cluster", "import", "--data", hub.data)

    first, second = cluster.start(2)
    items += first.call("POST", claim)["items"]
    first.stop()
    assert [item["message"]["id"] for item in items] == ids
    assert second.call("POST", "/mailboxes/out/claim")["items"] == []
    second.call("POST", "/mailboxes/out/acknowledge", {"leases": [it["lease"] for it in items]})
    for each in ids:
        second.wait_for_status(each)


def test_what_a_restore_holds_stays_held_on_every_node(cluster: Cluster) -> None:
    inbox = cluster.directory / "inbox"
    cluster.configure(everything_to(FILE_WRITER | {"directory": str(inbox)}))
    hub = start_embedded(cluster)
    backup, restored = cluster.directory / "backup", cluster.directory / "restored"
    run_command(hub, "backup", "--url", hub.api, "--token", cluster.token, "--to", backup)
    hub.stop()
    run_command(hub, "restore", "--from", backup, "--data", restored)
    run_command(cluster.add_node(), "cluster", "import", "--data", restored)

    nodes = cluster.start(2)
    ids = [node.submit(b"held") for node in nodes]
    eventually(lambda: nodes[0].alerts("restore_held"), "the alert")
    for node in nodes:
        node.stop()
        start_all([node])
        assert "target:out" in [hold["id"] for hold in node.get("/holds")["items"]]
    assert not list(inbox.glob("[!.]*"))

    nodes[0].call("POST", "/holds/all/release")
    for message_id in [*ids, nodes[1].submit(b"released")]:
        nodes[1].wait_for_status(message_id)
    eventually(lambda: not nodes[1].alerts("restore_held"), "the alert to close")


def test_a_cluster_that_is_not_empty_is_refused(cluster: Cluster) -> None:
    hub = start_embedded(cluster)
    message_id = hub.submit(b"in the hub")
    hub.stop()
    [node] = cluster.start(1)
    node.submit(b"in the cluster")
    node.stop()

    assert "empty" in node.refusal("cluster", "import", "--data", hub.data)
    start_all([hub])
    assert hub.payload(message_id) == b"in the hub"
