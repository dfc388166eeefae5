"""Two nodes on a core each against one, with RSA-4096 keys, so that the nodes are the limit.

PostgreSQL, MinIO, the load generators and the partner need CPU too. With more than two cores they
get the others. With only two they share the nodes' cores: both beside two nodes, and the same one
beside a single node, so that each node gives up the same share. The side `alone` then shows a
single node with all of them on the second core, which flatters it.
"""

from dataclasses import replace
from functools import partial

from ..endpoint import quick_endpoint
from ..run import Run
from ..setup import Figures, LeftOut, Setup, make_key
from . import affinity, database, nodes, partner
from .load import Load, on_cluster, process_meter
from .nodes import Cluster

#: For each node. The pool is small, so that both generators have packed theirs at about the same time.
GENERATOR = ("--connections", 32, "--pool", 8)
WARM_UP_MESSAGES = 32
#: What a node takes to send with RSA-4096, in floors. It only sizes the load.
SENDING_FLOORS = 4


def with_large_keys(setup: Setup) -> Setup:
    keys = setup.keys / "rsa4096"
    keys.mkdir(exist_ok=True)
    for name in ("hub", "acme"):
        make_key(setup.binary, keys / name, "rsa4096")
    return replace(setup, keys=keys)


def turn(cluster: Cluster, load: Load, helpers: list[int], helper_cores: set[int]) -> Figures:
    affinity.move([*database.processes(cluster.postgres), *helpers], helper_cores)
    with affinity.starting_on(helper_cores):
        return on_cluster(cluster, load)


def compare(run: Run, setup: Setup, config: str, load: Load, helpers: list[int]) -> None:
    cores = affinity.allowed()
    if len(cores) < 2:
        raise LeftOut("it needs two cores")
    # The first and the last are the least likely to be two threads of one core.
    first, second = {min(cores)}, {max(cores)}
    spare = cores - first - second
    assert run.minio.process
    helpers = [*helpers, run.minio.process.pid]
    with (
        nodes.running(setup, run.minio, config, [first]) as one,
        nodes.running(setup, run.minio, config, [first, second]) as two,
    ):
        for cluster in (one, two):
            on_cluster(cluster, replace(load, options=(*GENERATOR, "--count", WARM_UP_MESSAGES)))
        sides = {
            "one": partial(turn, one, load, helpers, spare or first),
            "two": partial(turn, two, load, helpers, spare or cores),
        }
        if not spare:
            sides["alone"] = partial(turn, one, load, helpers, second)
        try:
            run.in_turns(sides)
        finally:
            affinity.move(helpers, cores)


def taking(run: Run) -> None:
    """A node decrypts, signs the receipt and writes a file. The requests are packed ahead."""
    setup = with_large_keys(run.setup)
    load = Load((*GENERATOR, "--seconds", setup.sizes.rate_seconds))
    compare(run, setup, setup.partner() + setup.file_writer(), load, [])


def sending(run: Run) -> None:
    """A node signs and encrypts. It asks for no receipt, so the partner needs no RSA."""
    setup = with_large_keys(run.setup)
    count = int(setup.sizes.rate_seconds * 1000 / (SENDING_FLOORS * setup.known["floor_ms"])) + 1
    with quick_endpoint(partner.serve) as endpoint:
        profile = setup.partner(settings=f'url = "{endpoint.url}"\nreceipt = "none"')
        meters = {"partner": process_meter(endpoint.pid)}
        load = Load((*GENERATOR, "--count", count), is_outbound=True, meters=meters)
        compare(run, setup, profile + setup.target("as2-sender"), load, [endpoint.pid])
