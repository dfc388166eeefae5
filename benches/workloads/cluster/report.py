"""A month's report on one node. Nothing is vacuumed or analysed by hand before it."""

from ..endpoint import quick_endpoint
from ..report import config, measure
from ..run import Run
from . import nodes


def report(run: Run) -> None:
    with (
        quick_endpoint() as endpoint,
        nodes.running(run.setup, run.minio, config(run.setup, endpoint.url)) as cluster,
    ):
        run.record("node", measure(cluster.nodes[0]))
