"""The table and the chart. Each ratio is taken within one round, and the median over the rounds."""

import statistics
from collections.abc import Callable
from html import escape
from typing import NamedTuple

from .rates import Figures

Formula = Callable[[Figures], float]


class Row(NamedTuple):
    work: str
    figure: str
    unit: str
    #: What the target is about; the figure itself if None.
    ratio: Formula | None = None
    against: str = ""
    at_most: float | None = None
    at_least: float | None = None


def over(figure: str, *base: str) -> Formula:
    return lambda figures: figures[figure] / sum(figures[name] for name in base)


def ratio_row(work: str, figure: str, unit: str, base: str, against: str, **target: float) -> Row:
    return Row(work, figure, unit, over(figure, *base.split("+")), against, **target)


BEST = "floor_ms+sync_ms"
ROWS = [
    Row("floor: two RSA-2048 private operations", "floor_ms", "ms"),
    ratio_row("the same, with every core at it", "busy_floor_ms", "ms", "floor_ms", "floor"),
    Row("one synced write", "sync_ms", "ms"),
    Row("the same, p99", "sync_p99_ms", "ms"),
    Row("peer, secure", "peer_secure_rate", "/s"),
    Row("peer, plain", "peer_plain_rate", "/s"),
    Row("peer, 100 MiB", "peer_large_seconds", "s"),
    ratio_row("secure in, CPU per message", "secure_cpu_ms", "ms", "floor_ms", "floor", at_most=1.5),
    ratio_row("secure in, rate", "secure_rate", "/s", "peer_secure_rate", "peer", at_least=5),
    ratio_row("plain in, to a file writer", "plain_rate", "/s", "peer_plain_rate", "peer", at_least=2),
    ratio_row("secure in, on epoll", "epoll_secure_rate", "/s", "secure_rate", "io_uring", at_least=0.8),
    ratio_row("plain in, to a file writer, on epoll", "epoll_plain_rate", "/s", "plain_rate", "io_uring"),
    ratio_row("plain in, target stopped", "intake_rate", "/s", "peer_plain_rate", "peer", at_least=10),
    Row("the same, CPU per message", "intake_cpu_ms", "ms"),
    ratio_row("secure out, sender's CPU per message", "outbound_cpu_ms", "ms", "floor_ms", "floor", at_most=1),
    ratio_row("one connection, median", "single_p50_ms", "ms", BEST, "floor + sync", at_most=1.5),
    ratio_row("half the peak, p99", "half_p99_ms", "ms", BEST, "floor + sync", at_most=10),
    ratio_row("the same, with checkpoints and retention", "housekeeping_p99_ms", "ms", BEST, "floor + sync", at_most=20),
    ratio_row("the same, beside 1 GiB messages", "beside_large_p99_ms", "ms", BEST, "floor + sync", at_most=20),
    Row("100 MiB, time to the receipt", "large_seconds", "s", over("peer_large_seconds", "large_seconds"), "as fast as the peer", at_least=5),
    Row("100 MiB, time until it is written", "large_delivered_seconds", "s"),
    Row("100 MiB, peak memory", "large_mib", "MiB", at_most=100),
    Row("one shard, secure", "one_shard_rate", "/s", over("secure_rate", "one_shard_rate"), "with all shards", at_least=1.7),
    ratio_row("1,000 partners, 2,000 connections", "partners_rate", "/s", "secure_rate", "one partner", at_least=0.8),
    ratio_row("offered twice the peak, accepted", "overload_rate", "/s", "secure_rate", "peak", at_least=0.9),
    Row("the same, memory at the end over midway", "overload_growth", "×", at_most=1.1),
    ratio_row("1,000,000 stored, rate", "many_rate", "/s", "few_rate", "100,000", at_least=0.9),
    Row("1,000,000 stored, slowest first page", "slowest_page_ms", "ms", lambda it: it["page_ratio"], "100,000, worst filter", at_most=2),
    Row("1,000,000 stored, slowest search for a part", "part_search_ms", "ms", at_most=1000),
    ratio_row("1,000,000 stored, restart after a crash", "many_restart_seconds", "s", "few_restart_seconds", "100,000", at_most=3),
    Row("memory per finished message in the window", "key_bytes", "B", at_most=40),
    Row("memory with 1,000,000 beyond the window", "beyond_window_mib", "MiB", at_most=50),
    Row("memory per waiting delivery", "waiting_bytes", "B", at_most=500),
    Row("idle, memory", "idle_mib", "MiB", at_most=50),
    Row("idle, CPU", "idle_percent", "% of a core", at_most=1),
]  # fmt: skip


def values(formula: Formula, rounds: list[Figures]) -> list[float]:
    """From the rounds that have all the figures needed."""
    found = []
    for figures in rounds:
        try:
            found.append(formula(figures))
        except KeyError:
            continue
    return found


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def spread(samples: list[float], unit: str) -> str:
    span = f" ({number(min(samples))}–{number(max(samples))})" if len(samples) > 1 else ""
    return f"{number(statistics.median(samples))}{span} {unit}"


def table(rounds: list[Figures]) -> str:
    lines = ["| work | median (range) | ratio | target | |", "|---|---|---|---|---|"]
    for row in ROWS:
        own = [figures[row.figure] for figures in rounds if row.figure in figures]
        if not own:
            continue
        judged = values(row.ratio, rounds) if row.ratio else own
        ratio = spread(judged, f"× {row.against}") if row.ratio and judged else ""
        target = verdict = ""
        if judged and row.at_most is not None:
            target, verdict = (
                f"≤ {row.at_most:g}",
                "holds" if statistics.median(judged) <= row.at_most else "**missed**",
            )
        if judged and row.at_least is not None:
            target, verdict = (
                f"≥ {row.at_least:g}",
                "holds" if statistics.median(judged) >= row.at_least else "**missed**",
            )
        lines.append(f"| {row.work} | {spread(own, row.unit)} | {ratio} | {target} | {verdict} |")
    return "\n".join(lines) + "\n"


def chart(rounds: list[Figures], peer: str) -> str:
    """Messages a second as bars, ours in blue and the peer's in grey."""
    bars = [
        ("secure, Consign", "secure_rate"),
        (f"secure, {peer}", "peer_secure_rate"),
        ("plain, Consign, intake alone", "intake_rate"),
        ("plain, Consign, to files", "plain_rate"),
        (f"plain, {peer}", "peer_plain_rate"),
    ]
    samples = [(label, key, [it[key] for it in rounds if key in it]) for label, key in bars]
    rates = [(label, key, statistics.median(found)) for label, key, found in samples if found]
    longest = max((rate for _, _, rate in rates), default=1)
    shapes = []
    for line, (label, key, rate) in enumerate(rates):
        y, width, colour = (
            12 + 30 * line,
            380 * rate / longest,
            "#9aa3ad" if key.startswith("peer") else "#2563eb",
        )
        shapes.append(
            f'<text x="200" y="{y + 15}" text-anchor="end">{escape(label)}</text>'
            f'<rect x="210" y="{y}" width="{width:.0f}" height="20" fill="{colour}"/>'
            f'<text x="{216 + width:.0f}" y="{y + 15}">{number(rate)}/s</text>\n'
        )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{14 + 30 * len(rates)}" font-family="sans-serif" '
        f'font-size="13"><rect width="100%" height="100%" fill="#fff"/>\n{"".join(shapes)}</svg>\n'
    )
