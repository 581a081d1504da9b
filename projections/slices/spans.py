"""Sets of positions in the journal, and how they are cut into slices."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement

EVENTS_PER_SLICE = 32_768  # A whole number of the seal's tiles.
_MOST_SCATTERED_EVENTS = 1000  # In a slice of several spans. A query lists their positions.


class Span(NamedTuple):
    """The positions after one, up to and including another."""

    after: int
    stop: int


Slice = Sequence[Span]  # In order, and apart.


class Scope(NamedTuple):
    """What to derive views from."""

    spans: Sequence[Span]  # They hold every event that the rows of their rounds depend on.
    stop: int  # The views are as they were when the journal ended here.
    after: int = 0  # The spans hold every event after this position.

    @classmethod
    def whole(cls, stop: int) -> "Scope":
        return cls([Span(0, stop)], stop)


def size_of(spans: Iterable[Span]) -> int:
    return sum(stop - after for after, stop in spans)


def joined(spans: Iterable[Span], gap: int = 0) -> list[Span]:
    """Put spans in order, and make one of any that have at most `gap` positions between them."""
    result: list[Span] = []
    for after, stop in sorted(spans):
        if result and after <= result[-1].stop + gap:
            result[-1] = Span(result[-1].after, max(stop, result[-1].stop))
        elif after < stop:
            result.append(Span(after, stop))
    return result


def contains(spans: Sequence[Span], position: int) -> bool:
    """Return whether a position is in one of these spans, which are in order and apart."""
    index = bisect_left(spans, position, key=attrgetter("stop"))
    return index < len(spans) and spans[index].after < position


def slices_of(spans: Iterable[Span]) -> Iterator[Slice]:
    """Cut long spans into slices, and gather short ones. They have to be in order."""
    scattered: list[Span] = []
    room = most = min(_MOST_SCATTERED_EVENTS, EVENTS_PER_SLICE)
    for after, stop in spans:
        if scattered and stop - after > room:
            yield scattered
            scattered, room = [], most
        if stop - after <= room:
            scattered.append(Span(after, stop))
            room -= stop - after
        else:
            starts = range(after, stop, EVENTS_PER_SLICE)
            yield from ([Span(start, min(start + EVENTS_PER_SLICE, stop))] for start in starts)
    if scattered:
        yield scattered


def split_at(slice_: Slice, position: int) -> tuple[Slice, Slice]:
    """Return the part of a slice up to and including a position, and the rest."""
    return (
        [Span(after, min(stop, position)) for after, stop in slice_ if after < position],
        [Span(max(after, position), stop) for after, stop in slice_ if stop > position],
    )


def within(position: ColumnElement[int], slice_: Slice) -> ColumnElement[bool]:
    """Return the condition that a position is in a slice."""
    if len(slice_) == 1:
        return position.between(slice_[0].after + 1, slice_[0].stop)
    # With several ranges, SQLite would scan the whole table in order.
    return position.in_([at for after, stop in slice_ for at in range(after + 1, stop + 1)])
