"""The chart of the README."""

import statistics
from html import escape

from .setup import Figures
from .table import number


def chart(rounds: list[Figures], peer: str) -> str:
    """Messages a second as bars, ours in blue and the peer's in grey."""
    bars = [
        ("secure, Consign", "secure.rate"),
        (f"secure, {peer}", "peer.secure_rate"),
        ("plain, Consign, intake alone", "intake.rate"),
        ("plain, Consign, to files", "plain.rate"),
        (f"plain, {peer}", "peer.plain_rate"),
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
