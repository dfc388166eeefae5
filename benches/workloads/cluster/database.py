"""What PostgreSQL uses of the machine."""

import contextlib
import os
from pathlib import Path

from servers import Postgres, children_of

DATABASE = "consign"


def processes(postgres: Postgres) -> list[int]:
    """The postmaster, and then the backends, the checkpointer, autovacuum and the other workers."""
    assert postgres.primary.process
    return [postgres.primary.process.pid, *children_of(postgres.primary.process.pid)]


def process_seconds(pid: int) -> float:
    """Each has one thread. Clock ticks would round too much away from so many small processes."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def exited_children_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def cpu_seconds(postgres: Postgres) -> float:
    """Of every process that the server has had. It counts again if one exits meanwhile."""
    while True:
        pids = processes(postgres)
        exited = exited_children_seconds(pids[0])
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            living = sum(map(process_seconds, pids))
            if exited == exited_children_seconds(pids[0]):
                return exited + living
        assert postgres.primary.process
        if postgres.primary.process.poll() is not None:
            raise RuntimeError(
                f"PostgreSQL has stopped: {postgres.primary.log.read_text()[-2000:]}"
            )


def do_deferred_work(postgres: Postgres) -> None:
    """Autovacuum and the checkpointer start by the minute, so a short run would leave them out."""
    postgres.sql(
        "SELECT format('VACUUM (ANALYZE) %s', oid::regclass) FROM pg_class "
        "WHERE relnamespace = 'consign'::regnamespace AND relkind = 'r' \\gexec\nCHECKPOINT",
        DATABASE,
    )


def stored_bytes(postgres: Postgres) -> int:
    """Consign's tables with their indexes, and without the write-ahead log."""
    query = (
        "SELECT sum(pg_total_relation_size(oid)) FROM pg_class "
        "WHERE relnamespace = 'consign'::regnamespace AND relkind = 'r'"
    )
    return int(postgres.sql(query, DATABASE))


def logged_bytes(postgres: Postgres) -> int:
    return int(postgres.sql("SELECT pg_current_wal_lsn() - '0/0'"))
