"""How long the faults of a run held things up. These are reported, and never asserted."""

from collections.abc import Iterable

from faults import Faults
from ledger import Ledger, Period


def describe(ledger: Ledger, faults: Faults) -> list[str]:
    """Only faults of one node count, and only while nothing else was wrong."""

    def node_faults(period: Period, bystander: str | None = None) -> list[str]:
        during = [outage for outage in faults.outages if outage.period.overlaps(period)]
        if any(outage.node in (None, bystander) for outage in during):
            return []
        return [outage.kind for outage in during]

    arrived_at = {arrival.name: arrival.at for arrival in reversed(ledger.arrivals)}
    intakes = []
    calm_intakes = []
    deliveries = []
    for name, document in ledger.documents.items():
        if document.acknowledged_at and document.only_node:
            intake = Period(document.sent_at, document.acknowledged_at)
            intakes += [(intake, kind) for kind in node_faults(intake, document.only_node)[:1]]
            if not any(outage.period.overlaps(intake) for outage in faults.outages):
                calm_intakes.append((intake, "no fault"))
        if name in arrived_at:
            delivery = Period(document.acknowledged_at or document.sent_at, arrived_at[name])
            # A wait that spans two faults says nothing of either.
            if len(kinds := node_faults(delivery)) == 1:
                deliveries.append((delivery, kinds[0]))
    moves = [(move.period, move.kind) for move in faults.moves if node_faults(move.period)]
    return [
        f"longest intake on a healthy node: {_longest(intakes)}, against {_longest(calm_intakes)}",
        f"longest move of a failed node's leases: {_longest(m for m in moves if m[1] != 'stop')}",
        f"longest move of a stopping node's leases: {_longest(m for m in moves if m[1] == 'stop')}",
        f"longest wait from acknowledgement to arrival: {_longest(deliveries)}",
    ]


def _longest(periods: Iterable[tuple[Period, str]]) -> str:
    lengths = [(period.end - period.start, kind) for period, kind in periods]
    return "{:.2f} s ({})".format(*max(lengths)) if lengths else "not measured"
