"""The geometry of the charts, in a box of 1000 by 100 that the page stretches."""

from collections.abc import Sequence
from math import floor
from typing import NamedTuple

from replay.fairness.returns import Return

WIDTH, HEIGHT = 1000, 100

_MIN_BAR_HEIGHT = 3  # One fault among a million has to show.
_MAX_POINTS = 500


class Bar(NamedTuple):
    x: float
    width: float
    height: float


class Line(NamedTuple):
    points: str
    low: int
    high: int
    zero: float | None  # Its height, where the line crosses it.


class Funnel(NamedTuple):
    points: str
    band: str
    low: float
    high: float
    expected: float | None  # Its height.
    first: int  # How many bets the chart starts at.


def bars(values: Sequence[int]) -> list[Bar]:
    slot, most = WIDTH / len(values), max(values) or 1
    heights = (value and max(HEIGHT * value / most, _MIN_BAR_HEIGHT) for value in values)
    return [
        Bar(round(n * slot, 1), round(slot * 0.85, 1), round(h, 1)) for n, h in enumerate(heights)
    ]


def line(values: Sequence[int]) -> Line:
    low, high = min(values), max(values)

    def y(value: int) -> float:
        return round(HEIGHT * (high - value) / (high - low), 1) if high > low else HEIGHT / 2

    every, last = len(values) // _MAX_POINTS + 1, len(values) - 1
    shown = sorted({*range(0, last, every), last, values.index(low), values.index(high)})
    points = " ".join(f"{round(WIDTH * n / max(last, 1), 1)},{y(values[n])}" for n in shown)
    return Line(points, low, high, y(0) if low < 0 < high else None)


def funnel(course: Sequence[Return]) -> Funnel:
    """A return as it settles, in a band around what is expected, or else around itself."""
    first, last, expected = course[0].bets, course[-1].bets, course[-1].expected
    middles = [x.actual if expected is None else expected for x in course]
    upper, lower = (
        [middle + side * (x.margin or 0) for middle, x in zip(middles, course, strict=True)]
        for side in (1, -1)
    )
    actual = [x.actual for x in course]
    low, high = floor(100 * min(*lower, *actual)) / 100, floor(100 * max(*upper, *actual) + 1) / 100

    def y(value: float) -> float:
        return round(HEIGHT * (high - value) / (high - low), 1)

    def along(values: Sequence[float]) -> list[str]:
        xs = (round(WIDTH * (x.bets - first) / (last - first), 1) for x in course)
        return [f"{x},{y(value)}" for x, value in zip(xs, values, strict=True)]

    band = " ".join(along(upper) + along(lower)[::-1])
    return Funnel(" ".join(along(actual)), band, low, high, expected and y(expected), first)
