"""Remember large rounds that are still getting parts, so that each new part is read only once.

Without this, a round whose players come one by one would be read and joined again for each. It
only saves time: a round that is not remembered is read whole.
"""

import threading
from collections import OrderedDict

from msgspec import Struct
from msgspec.structs import replace

from domain import stored
from domain.cards import Card
from domain.events import ImportRetracted, RoundOpened
from domain.rounds.cards import cards_as_dealt, common_row, has_a_known_order
from domain.rounds.parts import JoinedRound
from domain.rounds.record import BoxRecord
from domain.rounds.versions import (
    RoundVersion,
    are_only_parts,
    first_openings,
    imports_in,
    parts_in,
)
from domain.streams import RoundKey
from journal.reader import Reader
from journal.round_versions import read_retractions

MIN_PLAYERS = 20  # A smaller round is quick enough to read whole.
MAX_PLAYERS_REMEMBERED = 25_000  # In all rounds together. The round used longest ago goes first.


class GrowingRound(Struct):
    """The standing version of a round in parts, as it was at some position of the journal."""

    stream: str
    opened: RoundOpened  # As its first part in force gave it.
    joined: JoinedRound
    row: list[Card]  # Of a shared hand: the start of its common row, on which every box agrees.
    length: int  # Of its stream.
    position: int


class GrowingRounds:
    """Some rounds in parts. Threads may share it."""

    def __init__(self, journal: Reader) -> None:
        self._journal = journal
        self._rounds: OrderedDict[RoundKey, GrowingRound] = OrderedDict()
        self._lock = threading.Lock()

    def remember(self, version: RoundVersion, stop: int) -> None:
        """Keep a version that was read up to position `stop`, if it is large and may still grow."""
        joined = version.joined
        if joined is None or joined.player_count < MIN_PLAYERS or version.state != "stands":
            return
        if version.has_replaced_parts:  # A further part has to allow for those too.
            return
        opened = first_openings(version)[-1]
        boxes = joined.record().boxes
        row = _as_far_as_agreed(common_row(boxes), boxes)
        growing = GrowingRound(
            version.stream, opened, joined.fork(), row, len(version.stored), stop
        )
        with self._lock:
            self._rounds[opened.source, opened.round] = growing
            self._rounds.move_to_end((opened.source, opened.round))
            self._forget_the_oldest()

    def get(
        self, key: RoundKey, stop: int | None = None, length: int | None = None
    ) -> GrowingRound | None:
        """Return a remembered round as it is now, or at `stop`, when its stream had `length`.

        It is None if anything but further parts has happened to it, or any import was retracted.
        The caller may add to it. Parts that another thread reads later show through in `joined`.
        That is safe, since an append at the returned `length` then fails as stale.
        """
        with self._lock:
            if (growing := self._rounds.pop(key, None)) is None:
                return None
            stop = self._journal.last_position() if stop is None else stop
            players = growing.joined.player_count
            if growing.position > stop or not self._advance(growing, stop, length):
                return None
            self._rounds[key] = growing
            if growing.joined.player_count > players:
                self._forget_the_oldest()
            return replace(growing, joined=growing.joined.fork())

    def _forget_the_oldest(self) -> None:
        players = sum(each.joined.player_count for each in self._rounds.values())
        while players > MAX_PLAYERS_REMEMBERED:
            players -= self._rounds.popitem(last=False)[1].joined.player_count

    def _advance(self, growing: GrowingRound, stop: int, length: int | None) -> bool:
        """Add the parts that were recorded since. Return False if it has to be read again."""
        journal = self._journal
        if journal.has_event(ImportRetracted, growing.position, stop):
            return False
        rows = journal.stream_rows(growing.stream, gt=growing.length, lte=length)
        events = stored.decode_all([row for row in rows if row[0] <= stop])
        if not are_only_parts(events) or read_retractions(journal, imports_in(events), stop):
            return False
        for _, record in parts_in(growing.opened, events) if events else ():
            if not growing.joined.agrees(record):
                return False
            growing.joined.add(record)
            growing.row = _as_far_as_agreed(growing.row, record.boxes)
        growing.length, growing.position = growing.length + len(events), stop
        return True


def _as_far_as_agreed(row: list[Card], boxes: list[BoxRecord]) -> list[Card]:
    """Cut a row before the first card in whose place some box has another."""
    for box in filter(has_a_known_order, boxes):
        pairs = enumerate(zip(row, cards_as_dealt(box), strict=False))
        row = row[: next((index for index, (ours, its) in pairs if ours != its), None)]
    return row
