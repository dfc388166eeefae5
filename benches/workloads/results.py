"""The files that a run leaves: all figures, the table and the chart."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from .chart import chart
from .setup import Figures
from .table import table


@dataclass
class Results:
    rounds: list[Figures] = field(default_factory=list)
    #: For each round, the machine, binaries and time that each workload ran with.
    conditions: list[dict[str, str]] = field(default_factory=list)
    peer_name: str = "peer"

    @classmethod
    def read(cls, out: Path) -> Self:
        path = out / "figures.json"
        return cls(**json.loads(path.read_text())) if path.exists() else cls()

    def round(self, number: int) -> Figures:
        while len(self.rounds) < number:
            self.rounds.append({})
            self.conditions.append({})
        return self.rounds[number - 1]

    def heading(self) -> str:
        """If runs were added to each other, it says which figures came from which."""
        runs: dict[str, dict[str, list[str]]] = {}
        for number, conditions in enumerate(self.conditions, start=1):
            for workload, text in conditions.items():
                runs.setdefault(text, {}).setdefault(workload, []).append(str(number))
        if len(runs) == 1:
            return f"{next(iter(runs))}; rounds: {len(self.rounds)}"
        lines = []
        for text, workloads in runs.items():
            names = (f"{name} ({', '.join(rounds)})" for name, rounds in workloads.items())
            lines.append(f"- {text}: {', '.join(names)}")
        return "\n".join(lines)

    def failures(self) -> list[str]:
        return [
            f"{name.removesuffix('.failed')} in round {number}"
            for number, figures in enumerate(self.rounds, start=1)
            for name in figures
            if name.endswith(".failed")
        ]

    def text(self) -> str:
        failures = self.failures()
        warning = f"\n**Failed, and not in the table:** {', '.join(failures)}\n" if failures else ""
        return f"{self.heading()}\n\n{table(self.rounds)}{warning}"

    def write(self, out: Path) -> None:
        (out / "figures.json").write_text(json.dumps(asdict(self), indent=1))
        (out / "table.md").write_text(self.text())
        (out / "chart.svg").write_text(chart(self.rounds, self.peer_name))
