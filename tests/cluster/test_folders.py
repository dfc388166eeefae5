"""A folder must be shared by all nodes, or be tied to one."""

import os
from functools import partial
from pathlib import Path

from nodes import FILE_WRITER, Cluster, Json, Node, everything_to, start_all
from servers import eventually

POLLER = {
    "type": "file-poller",
    "directory": "outbox",
    "from": "hub",
    "to": "acme",
    "interval": "100ms",
    "min_age": "0s",
}


def configure(cluster: Cluster, **tie: str) -> Path:
    """Puts the folders under one directory, and returns it."""
    share = cluster.directory / "share"
    (share / "outbox").mkdir(parents=True)
    poller: Json = POLLER | {"directory": "share/outbox"} | tie
    writer: Json = FILE_WRITER | {"directory": "share/inbox"} | tie
    cluster.configure(everything_to(writer) | {"sources": {"outbox": poller}})
    return share


def start_apart(cluster: Cluster, share: Path) -> tuple[Node, Path]:
    """Starts a node that has a directory of its own in the place of `share`. Returns both."""
    own = cluster.directory / "own"
    (own / "outbox").mkdir(parents=True)
    node = cluster.add_node()
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
    node.command = [*unshare, "sh", "-c", script, "sh", own, share, *node.command]
    return start_all([node])[0], own


def drop(folder: Path, name: str) -> None:
    hidden = folder / "outbox" / f".{name}"
    hidden.write_text(name)
    hidden.rename(hidden.with_name(name))


def written(folder: Path) -> set[str]:
    return {file.name for file in folder.glob("inbox/[!.]*")}


def submit_to_each(nodes: list[Node]) -> set[str]:
    names = {f"{node.name}-{number}": node for node in nodes for number in range(4)}
    for name, node in names.items():
        node.submit(b"an order", file_name=name)
    return set(names)


def test_a_node_that_does_not_share_a_folder_is_reported_and_left_out(cluster: Cluster) -> None:
    share = configure(cluster)
    [sharing] = cluster.start(1)
    eventually(lambda: len(list(share.glob("*/.consign.shared.*"))) == 2, "the folders' markers")
    apart, own = start_apart(cluster, share)
    drop(own, "unshared")
    drop(share, "shared")
    names = submit_to_each([sharing, apart]) | {"shared"}

    eventually(lambda: written(share) == names, "all files to be in the shared folder")
    for kind in ("source_failed", "target_failed"):
        [alert] = eventually(partial(sharing.alerts, kind), kind)
        assert apart.name in alert["text"]
    assert not written(own)
    assert (own / "outbox/unshared").exists()


def test_a_folder_that_is_tied_to_a_node_is_used_only_there(cluster: Cluster) -> None:
    share = configure(cluster, node="node-2")
    [other] = cluster.start(1)
    tied, own = start_apart(cluster, share)
    drop(share, "elsewhere")
    drop(own, "tied")
    names = submit_to_each([other, tied]) | {"tied"}

    eventually(lambda: written(own) == names, "all files to be in the tied node's folder")
    assert "poller:outbox" in other.members()[tied.name]["leases"]
    assert not written(share)
    assert (share / "outbox/elsewhere").exists()
    assert not other.alerts("source_failed") + other.alerts("target_failed")


# Fifty of these in a row take longer than a folder may before it counts as hung.
SLOW_FOLDER_RECORDS = """
    CREATE FUNCTION consign.delay() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(0.4); RETURN NEW; END';
    CREATE TRIGGER delay AFTER UPDATE ON consign.records FOR EACH ROW
        WHEN (NEW.collection = 'folders') EXECUTE FUNCTION consign.delay()
"""
FOLDER_WRITES = "SELECT version FROM consign.versions WHERE name = 'folders'"
BLOCKED_BY_DELAY = """
    SELECT count(*) FROM pg_stat_activity blocked, pg_stat_activity delayed
    WHERE (delayed.wait_event, delayed.datname) = ('PgSleep', current_catalog)
        AND delayed.pid = ANY (pg_blocking_pids(blocked.pid))
"""


def test_a_slow_database_is_not_blamed_on_the_folders(cluster: Cluster) -> None:
    pollers = {f"out-{n}": POLLER | {"directory": f"out-{n}", "interval": "5s"} for n in range(50)}
    cluster.configure({"sources": pollers})
    cluster.start(1)
    eventually(lambda: cluster.sql(FOLDER_WRITES) == "50", "the folders to be registered")
    cluster.sql(SLOW_FOLDER_RECORDS)
    [joining] = cluster.start(1)
    blocked: set[str] = set()

    def has_seen_all() -> bool:
        blocked.add(cluster.sql(BLOCKED_BY_DELAY))
        return cluster.sql(FOLDER_WRITES) == "100"

    eventually(has_seen_all, "the second node to see every folder")
    assert not joining.items("/alerts")
    assert not any("has not answered" in node.log.read_text() for node in cluster.nodes)
    # The checks take turns on one connection, and leave the others to deliveries.
    assert blocked == {"0"}
