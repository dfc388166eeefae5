"""The tables. Each ratio is taken within one turn, and the median over the turns."""

import statistics

from ..setup import Figures
from ..table import HEADING, cells, values
from .rows import PROCESSES, ROWS, SIDES

SHARED_CORES = """
With two cores, PostgreSQL, MinIO, the load and the receiver share the nodes' cores in the RSA-4096 rows:
everything runs on one core for one node, and on two for two. A node alone has all the others on the second core.
"""


def line(texts: list[str]) -> str:
    return f"| {' | '.join(texts)} |"


def share_cells(side: str, turns: list[Figures]) -> list[str]:
    samples = (values(f"{side}.percent.{process}", turns) for process in PROCESSES)
    return [SIDES[side], *(f"{statistics.median(it):.0f}" if it else "" for it in samples)]


def tables(turns: list[Figures]) -> str:
    rows = [row for row in ROWS if all(values(name, turns) for name in (row.figure, *row.over))]
    lines = [HEADING, *(line(cells(row, turns)) for row in rows), ""]
    lines += [line(["CPU, % of a core", *PROCESSES.values()]), "|---" * (len(PROCESSES) + 1) + "|"]
    lines += [line(share_cells(side, turns)) for side in SIDES if values(f"{side}.rate", turns)]
    shares_cores = any(".alone." in name for name in turns[0])
    return "\n".join([*lines, SHARED_CORES if shares_cores else ""])
