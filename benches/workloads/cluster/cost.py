"""What a message costs one node and its database, beside the embedded hub of the same binary."""

from dataclasses import replace
from functools import partial

from .. import machine
from ..hub import Hub, other_hub
from ..rates import OUTBOUND_FLOORS, REST_CONNECTIONS
from ..run import Run
from . import database, nodes
from .load import Load, on_cluster, on_hub

#: These open connections, prepare statements and fill caches before the first turn.
WARM_UP = ("--connections", 16, "--count", 200)


def compare(run: Run, config: str, load: Load, profile: tuple[str, ...] = ()) -> None:
    """The database's total also covers the embedded hub's turns, in which it may work on."""
    warm_up = replace(load, options=(*profile, *WARM_UP))
    load = replace(load, options=(*profile, *load.options))
    with Hub(run.setup, config) as hub, nodes.running(run.setup, run.minio, config) as cluster:
        postgres = cluster.postgres
        on_hub(hub, warm_up)
        on_cluster(cluster, warm_up)
        stored_before = database.stored_bytes(postgres)
        logged_before = database.logged_bytes(postgres)
        cpu_before = database.cpu_seconds(postgres)
        run.in_turns(
            {"embedded": partial(on_hub, hub, load), "node": partial(on_cluster, cluster, load)}
        )
        database.do_deferred_work(postgres)
        database_seconds = database.cpu_seconds(postgres) - cpu_before
        count = run.total("node", "count")
        totals = {
            "cpu_ms": run.total("node", "cpu_seconds") * 1000 / count,
            "database_ms": database_seconds * 1000 / count,
            "database_core_rate": count / database_seconds,
            "stored_bytes": (database.stored_bytes(postgres) - stored_before) / count,
            "logged_bytes": (database.logged_bytes(postgres) - logged_before) / count,
        }
        run.record("total", totals)


def secure_in(run: Run) -> None:
    compare(run, run.setup.partner() + run.setup.file_writer(), Load(run.setup.busy()))


def secure_out(run: Run) -> None:
    """Both send the same count. REST is quicker than sending, so a time would not bound it."""
    setup = run.setup
    milliseconds = setup.sizes.rate_seconds * 1000 * machine.cores()
    count = int(milliseconds / (OUTBOUND_FLOORS * setup.known["floor_ms"])) + 1
    options = ("--connections", REST_CONNECTIONS, "--count", count)
    with other_hub(setup, "acme") as acme:
        config = setup.partner(settings=f'url = "{acme.as2_url}"') + setup.target("as2-sender")
        compare(run, config, Load(options, is_outbound=True, meters={"partner": acme.cpu_seconds}))


def intake(run: Run) -> None:
    """With no cryptography and no delivery, the database has the largest share that it can have."""
    config = run.setup.partner() + run.setup.file_writer("enabled = false")
    compare(run, config, Load(run.setup.busy(), is_target_stopped=True), ("--profile", "plain"))
