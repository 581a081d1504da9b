"""Survey a slice for all that bears on other slices. None of it depends on a verdict."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from domain import stored
from domain.events import Event, RoundOpened
from domain.rounds.versions import first_openings
from domain.streams import ROUND_PREFIX
from domain.times import to_microseconds
from journal.reader import Reader, Run
from journal.tables import Row
from projections.fairness.feeding import RoundToFeed
from projections.fairness.monitors import closings_in, subjects_in
from projections.fairness.projection import round_to_feed
from projections.fairness.tables import Closing
from projections.judging.card_counts import ShoePart, parts_by_shoe
from projections.judging.places import place_of
from projections.judging.tables import DEALT, SEEDED, SHOES
from projections.results import EndedRound
from projections.slices import spans
from projections.slices.reading import SliceEvents
from projections.slices.scratch import Rows, rows_of
from projections.wallet.filing import bears_on_filing
from replay.judging import RoundInput

_pack = msgspec.msgpack.encode
_DECKS, _EXCESS = attrgetter("decks"), attrgetter("excess")


class Feed(NamedTuple):
    """Rounds of one slice that one fairness monitor takes in the same window of positions."""

    key: str  # The monitor's.
    window_number: int
    began_at: int  # Where the first of them ended.
    rounds: int
    shoes: bytes  # Their names, packed.
    packed: bytes  # Each `RoundToFeed`.


class Needs(Struct):
    """What to look up in order to judge a slice's rounds."""

    rounds: dict[str, list[str]]  # The ids of real-money rounds, by source.
    played: dict[str, tuple[int, int]]  # When the first and the last of those were played.
    nonce_keys: set[str]
    committed_shoes: set[str]
    tables: set[str | None]  # Those that dealt from the committed shoes.


class Survey(Struct):
    """What one slice tells the first process."""

    # How many events of rounds the slice has, and how many the rounds that open in it have. Over
    # all slices they must come to the same, or the index of streams has hidden some.
    events_seen: int
    events_of_its_rounds: int
    seeded: Rows
    dealt: Rows
    # Each shoe, the fewest decks that its rounds' rules have, and whether it has a card too many.
    shoes: list[tuple[str, int, bool]]
    shoe_counts: Rows
    feeds: list[Feed]
    closings: list[tuple[str, Closing]]  # Of fairness alarms, each with its monitor's key.
    # What waits on disk for a later step: the `events` that projections follow apart from judging,
    # the shoes' `parts`, the `needs`, and the `subjects` of fairness monitors.
    packed: dict[str, bytes]


def survey_slice(
    connection: Connection,
    events: SliceEvents,
    rounds: Sequence[RoundInput],
    parts: Sequence[ShoePart],
    to_feed: Sequence[RoundToFeed],
    followed: Collection[type[Event]],
    after: int,
) -> Survey:
    """Survey a slice whose rounds are indexed. Events up to position `after` are not counted."""
    seeded, dealt, shoe_counts = (rows_of(connection, select(x)) for x in (SEEDED, DEALT, SHOES))
    by_shoe = parts_by_shoe(parts)
    return Survey(
        events_seen=sum(
            run.end - max(after, run.position - 1)
            for run in events.runs
            if run.end > after and run.stream.startswith(ROUND_PREFIX)
        ),
        events_of_its_rounds=sum(
            len(version.stored)
            if version.position > after
            else sum(entry.position > after for entry in version.stored)
            for version in events.versions
        ),
        seeded=seeded,
        dealt=dealt,
        shoes=_shoes_of(by_shoe),
        shoe_counts=shoe_counts,
        feeds=list(_feeds(to_feed)),
        closings=closings_in(events.runs),
        packed={
            "events": _pack(list(_other_events(events.runs, frozenset(followed)))),
            "parts": _pack(by_shoe),
            "needs": _pack(_needs(rounds, seeded, dealt)),
            "subjects": _pack(list(subjects_in(events.runs))),
        },
    )


def rounds_to_feed(journal: Reader, rounds: Sequence[RoundInput], stop: int) -> list[RoundToFeed]:
    """Return the rounds that have ended, as their fairness monitors take them."""
    return [
        round_to_feed(
            journal,
            EndedRound(
                round_.position, ended_at, first_openings(round_.version)[-1], round_.record
            ),
        )
        for round_ in rounds
        if (ended_at := place_of(journal, round_.version, stop).ended_at)
    ]


def _other_events(runs: Sequence[Run], followed: frozenset[type[Event]]) -> Iterator[Row]:
    for run in runs:
        if type(first := run.events[0]) is RoundOpened and bears_on_filing(first):
            yield run.position, run.stream, run.version, *stored.encode(first)
        if not followed.isdisjoint(map(type, run.events)):
            for index, event in enumerate(run.events):
                if type(event) in followed:
                    yield (
                        run.position + index,
                        run.stream,
                        run.version + index,
                        *stored.encode(event),
                    )


def _shoes_of(by_shoe: dict[str, list[ShoePart]]) -> list[tuple[str, int, bool]]:
    return [
        (shoe, min(map(_DECKS, parts)), any(map(_EXCESS, parts))) for shoe, parts in by_shoe.items()
    ]


def _needs(rounds: Sequence[RoundInput], seeded: Rows, dealt: Rows) -> Needs:
    records: dict[str, list[RoundInput]] = {}
    for round_ in rounds:
        if round_.version.opened.book == "real":
            records.setdefault(round_.record.source, []).append(round_)
    return Needs(
        rounds={source: [one.record.round for one in group] for source, group in records.items()},
        played={
            source: (to_microseconds(min(times)), to_microseconds(max(times)))
            for source, group in records.items()
            if (times := [one.record.time for one in group if one.record.time])
        },
        nonce_keys={nonce_key for *_, nonce_key in seeded if nonce_key},
        committed_shoes={shoe for *_, shoe in dealt},
        tables={table for *_, table, _ in dealt},
    )


def _feeds(rounds: Sequence[RoundToFeed]) -> Iterator[Feed]:
    groups: dict[tuple[str, int], list[RoundToFeed]] = defaultdict(list)
    for round_ in rounds:
        groups[round_.key, round_.ended_at // spans.EVENTS_PER_SLICE].append(round_)
    for (key, window), group in groups.items():
        began_at = min([round_.ended_at for round_ in group])
        shoes = {round_.digest.shoe for round_ in group} - {None}
        yield Feed(key, window, began_at, len(group), _pack(shoes), _pack(group))
