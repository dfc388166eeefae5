"""One workload's run: what it is given, and where its figures go."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tests.cluster.servers import Minio

from ..setup import Figures, Setup


@dataclass(frozen=True)
class Run:
    workload: str
    setup: Setup
    minio: Minio
    #: The figures of all workloads, for each turn. A figure that is taken once is in the first.
    turns: list[Figures]

    def record(self, side: str, figures: Figures, turn: int = 0) -> None:
        for name, value in figures.items():
            self.turns[turn][f"{self.workload}.{side}.{name}"] = value

    def total(self, side: str, name: str) -> float:
        return sum(figures[f"{self.workload}.{side}.{name}"] for figures in self.turns)

    def in_turns(self, sides: Mapping[str, Callable[[], Figures]]) -> None:
        """A shared machine's speed drifts, so each turn reverses the order of the one before."""
        order = list(sides)
        for turn in range(len(self.turns)):
            for side in order:
                self.record(side, sides[side](), turn)
            order.reverse()
