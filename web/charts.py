"""The geometry of the charts, in a box of 1000 by 100 that the page stretches."""

from collections.abc import Sequence
from typing import NamedTuple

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
