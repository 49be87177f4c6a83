"""The geometry of the page's line charts, which parts.html draws as SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil, floor, log10
from typing import NamedTuple

# The plot's edges, in a picture of 400 by 230.
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 376, 12, 186


class Point(NamedTuple):
    x: float
    y: float
    low: float | None = None
    high: float | None = None


class Line(NamedTuple):
    name: str
    style: str
    """A class of page.css."""
    points: Sequence[Point]


@dataclass(frozen=True)
class Chart:
    """Everything is in the picture's coordinates."""

    title: str
    axis: str
    lines: list[Line]
    across: list[tuple[float, str]]
    up: list[tuple[float, str]]


def round_ticks(most: float) -> list[float]:
    """Up to six round numbers, from 0 to `most` or just beyond it."""
    most = most or 1
    scale = 10.0 ** floor(log10(most / 5))
    step = next(scale * factor for factor in (1, 2, 5, 10) if 5 * scale * factor >= most)
    return [step * count for count in range(ceil(round(most / step, 9)) + 1)]


def chart(title: str, axis: str, lines: Sequence[Line], ticks: Mapping[float, str], top: float = 0) -> Chart:
    """`ticks` labels places on the x axis, and spans it. The y axis runs from 0 to at least `top`."""
    lines = [line for line in lines if line.points]
    heights = round_ticks(max([top, *(point.high or point.y for line in lines for point in line.points)]))
    first, last = min(ticks), max(ticks)

    def x(value: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * ((value - first) / (last - first) if last > first else 0.5), 1)

    def y(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * value / heights[-1], 1)

    # Intervals at one place are set a little apart, so that none hides another.
    ranged = [line.name for line in lines if line.points[0].low is not None]
    drawn = []
    for line in lines:
        aside = 5 * (ranged.index(line.name) - (len(ranged) - 1) / 2) if line.name in ranged else 0
        points = [Point(x(p.x) + aside, *(y(v) for v in p[1:] if v is not None)) for p in line.points]
        drawn.append(line._replace(points=points))
    labelled = list(ticks.items())[:: ceil(len(ticks) / 8)]
    return Chart(title, axis, drawn, [(x(at), text) for at, text in labelled], [(y(h), f"{h:g}") for h in heights])
