"""One workload's run: what it is given, and where its figures go."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from servers import Minio, ServerError

from .setup import Figures, LeftOut, Setup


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

    def attempt(self, workload: Callable[..., None], *arguments: object) -> bool:
        """Tells whether it ran without a failure. What it had recorded by then is kept."""
        started = time.monotonic()
        try:
            workload(self, *arguments)
        except LeftOut as reason:
            print(f"{self.workload} is left out: {reason}", file=sys.stderr)
            return True
        except (RuntimeError, OSError, ServerError, subprocess.SubprocessError) as error:
            print(f"{self.workload} FAILED: {error}", file=sys.stderr)
            return False
        print(f"{self.workload} took {time.monotonic() - started:.0f} s", file=sys.stderr)
        return True
