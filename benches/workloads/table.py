"""The table. Each ratio is taken within one round, and the median over the rounds."""

import statistics

from .rows import ROWS, SINGLE_THREADS, THREAD_PERCENT_MAX, THREAD_WORKLOADS, Row
from .setup import Figures

HEADING = "| work | median (range) | compared with | ratio | target | |\n|---|---|---|---|---|---|"
#: Any other thread gets a row from this share on.
THREAD_PERCENT_SHOWN = 1


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(samples: list[float], unit: str) -> str:
    if not samples:
        return ""
    span = f" ({number(min(samples))}–{number(max(samples))})" if len(samples) > 1 else ""
    return f"{number(statistics.median(samples))}{span} {unit}"


def values(name: str, rounds: list[Figures]) -> list[float]:
    return [figures[name] for figures in rounds if name in figures]


def with_limits(figures: Figures) -> Figures:
    """Each workload has its own sample of the machine's limits. This adds the round's medians."""
    medians = {}
    for limit in {row.figure for row in ROWS if "." not in row.figure}:
        if samples := [value for name, value in figures.items() if name.endswith(f".{limit}")]:
            medians[limit] = statistics.median(samples)
    return figures | medians


def judge(row: Row, samples: list[float]) -> tuple[str, str]:
    """The target and the verdict."""
    if row.at_most is not None:
        target = f"≤ {row.at_most:g}"
        holds = samples and statistics.median(samples) <= row.at_most
    elif row.at_least is not None:
        target = f"≥ {row.at_least:g}"
        holds = samples and statistics.median(samples) >= row.at_least
    else:
        return "", ""
    if not samples:
        return target, "not judged"
    return target, "holds" if holds else "**missed**"


def cells(row: Row, rounds: list[Figures]) -> list[str]:
    own = values(row.figure, rounds)
    work = row.work
    if row.size:
        work = work.format(f"{statistics.median(values(row.size, rounds)):,.0f}")
    if not row.over:
        return [work, spread(own, row.unit), "", "", *judge(row, own)]
    whole = [it for it in rounds if all(name in it for name in (row.figure, *row.over))]
    bases = [sum(figures[name] for name in row.over) for figures in whole]
    ratios = [figures[row.figure] / base for figures, base in zip(whole, bases, strict=True)]
    ratio = spread(ratios, f"× {row.against}") or f"no figure for {row.against}"
    return [work, spread(own, row.unit), spread(bases, row.unit), ratio, *judge(row, ratios)]


def thread_cells(workload: str, rounds: list[Figures]) -> list[list[str]]:
    """For each group of threads, the share of its busiest, and how many share the work."""
    prefix = f"{workload}.thread_percent."
    groups = {name.removeprefix(prefix) for it in rounds for name in it if name.startswith(prefix)}
    lines = []
    for group in sorted(groups):
        shares = values(prefix + group, rounds)
        if group not in SINGLE_THREADS and statistics.median(shares) < THREAD_PERCENT_SHOWN:
            continue
        count = statistics.median_low(values(f"{workload}.threads.{group}", rounds))
        which = f"busiest of {count:g} `{group}` threads" if count > 1 else f"the `{group}` thread"
        row = Row(f"{THREAD_WORKLOADS[workload]}, {which}", "", "", at_most=THREAD_PERCENT_MAX)
        target, verdict = judge(row, shares)
        if count > 1 and verdict != "holds":
            verdict = "spreads"
        earlier = spread(values(f"{workload}.before.thread_percent.{group}", rounds), "% before")
        share = spread(shares, "% of the CPU")
        lines.append([row.work, share, earlier, "", f"{target}, or spreads", verdict])
    return lines


def table(rounds: list[Figures]) -> str:
    rounds = [with_limits(figures) for figures in rounds]
    lines = [cells(row, rounds) for row in ROWS if values(row.figure, rounds)]
    for workload in THREAD_WORKLOADS:
        lines += thread_cells(workload, rounds)
    return "\n".join([HEADING, *(f"| {' | '.join(line)} |" for line in lines), ""])
