"""Count the cards of each shoe across its rounds, to find any that the decks cannot hold.

Cards are counted in the order recorded, so the round with one too many is the one blamed.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from sqlalchemy import Connection, select

from domain.cards import Card
from domain.events import RoundContinued, RoundOpened
from domain.rounds.versions import RoundVersion
from journal.reader import Reader
from projections.db.bulk import delete_at, delete_rows, insert_rows, is_empty, rows_where
from projections.db.columns import Position, Text, as_json, from_json, key_of
from projections.db.worklist import Worklist, worklist_table
from projections.judging.places import place_of
from projections.judging.tables import SHOE_PARTS, SHOES
from replay.referee.card_count import (
    CardCounts,
    Excess,
    cards_in,
    cards_shown,
    count_cards,
    surely_fit,
)

# Up to this many cards, a shoe's counts are not stored. Many games have a new shoe for each round.
SMALL_SHOE_CARDS = 52

_COUNTED = worklist_table("shoes_counted", shoe=Text)
_PARTS_TO_COUNT = worklist_table("parts_to_count", place=Position, position=Position)
_part = SHOE_PARTS.c


class ShoePart(Struct, gc=False, array_like=True):
    """The cards that a round's opening, or one of its continuations, took from its shoe."""

    position: int  # The round's.
    place: int
    shoe: str
    decks: int
    cards: list[Card]
    excess: Sequence[Excess] = ()


def shoe_key_of(opened: RoundOpened) -> str:
    """Return the key of a round's shoe. Its name alone will not do, since tables reuse names."""
    return key_of(opened.book, opened.source, opened.table, opened.shoe)


def shoe_parts_of(
    journal: Reader, version: RoundVersion, stop: int, skip: int = 0
) -> list[ShoePart]:
    """Return what a round took from its shoe, leaving out its first `skip` events.

    That is nothing if its shoe is not named, or the number of decks is infinite.
    """
    opened, events, position = version.opened, version.events, version.position
    # A round that gets a further partial record is counted again from its start.
    if opened.shoe is None or (skip and version.is_in_parts):
        return []
    rules = journal.ruleset(opened.ruleset)
    if (decks := rules.deck_count) is None:
        return []
    shoe = shoe_key_of(opened)
    place = place_of(journal, version, stop).position if opened.contests else position
    if RoundContinued not in map(type, events):
        return [ShoePart(position, place, shoe, decks, cards_shown(events, rules, skip))]
    starts = [index for index, event in enumerate(events) if type(event) is RoundContinued]
    return [
        ShoePart(
            position,
            version.placed[start].position if start else place,
            shoe,
            decks,
            cards_shown(events[:end], rules, max(start, skip)),
        )
        for start, end in pairwise([0, *starts, len(events)])
        if end > skip
    ]


def add_parts(connection: Connection, parts: Sequence[ShoePart], known: Collection[int]) -> None:
    """Count new cards into their shoes. Rounds at the `known` positions may have parts already."""
    _count_new(connection, parts)
    merged = {(part.position, part.place): part for part in _read_parts(connection, known)}
    for part in parts:
        if (earlier := merged.setdefault((part.position, part.place), part)) is not part:
            earlier.cards += part.cards
            earlier.excess = [*earlier.excess, *part.excess]
    delete_at(connection, SHOE_PARTS, known)
    _insert(connection, merged.values())


def replace_parts(
    connection: Connection, positions: Collection[int], parts: Sequence[ShoePart]
) -> set[str]:
    """Replace the parts of the rounds at these positions. Return the shoes to `recount`."""
    old = rows_where(connection, select(_part.shoe).distinct(), _part.position, positions)
    shoes = {row.shoe for row in old} | {part.shoe for part in parts}
    delete_at(connection, SHOE_PARTS, positions)
    _insert(connection, parts)
    return shoes


def recount(connection: Connection, shoes: Worklist) -> Iterator[list[int]]:
    """Count shoes from their start. Yield the positions of the rounds whose blame has changed."""
    to_count, counted = Worklist(connection, _PARTS_TO_COUNT), Worklist(connection, _COUNTED)
    for chunk in shoes.drain():
        counted.add([(row.shoe,) for row in chunk])
        delete_rows(connection, SHOES, ["shoe"], [(row.shoe,) for row in chunk])
        in_the_shoes = _part.shoe.in_([row.shoe for row in chunk])
        to_count.add_from(select(_part.place, _part.position).where(in_the_shoes))
    for chunk in to_count.drain():
        stored = _read_parts(connection, {row.position for row in chunk})
        by_key = {(part.place, part.position): part for part in stored}
        parts = [by_key[row.place, row.position] for row in chunk]
        before = [part.excess for part in parts]
        count_into_shoes(connection, parts)
        changed = [
            part for part, old in zip(parts, before, strict=True) if [*part.excess] != [*old]
        ]
        keys = [(part.position, part.place) for part in changed]
        delete_rows(connection, SHOE_PARTS, ["position", "place"], keys)
        _insert(connection, changed)
        if changed:
            yield [part.position for part in changed]
    for chunk in counted.drain():
        forget_small_shoes(connection, [row.shoe for row in chunk])


def read_excess(connection: Connection, positions: Iterable[int]) -> dict[int, list[Excess]]:
    """Return, by position, the cards that were one too many, for the rounds that have any."""
    has_excess = _part.excess.is_not(None)
    found: dict[int, list[Excess]] = {}
    if not is_empty(connection, SHOE_PARTS, has_excess):
        query = select(_part.position, _part.excess).where(has_excess)
        query = query.order_by(_part.position, _part.place)
        for row in rows_where(connection, query, _part.position, positions):
            found.setdefault(row.position, []).extend(from_json(row.excess, list[Excess]))
    return found


def parts_by_shoe(parts: Iterable[ShoePart]) -> dict[str, list[ShoePart]]:
    by_shoe: dict[str, list[ShoePart]] = defaultdict(list)
    for part in parts:
        by_shoe[part.shoe].append(part)
    return by_shoe


def count_into_shoes(connection: Connection, parts: Sequence[ShoePart]) -> None:
    """Add the parts to their shoes' rows, and set the `excess` of each.

    Even a small shoe gets a row, so call `forget_small_shoes` after its last part.
    """
    counts = _take_counts(connection, {part.shoe for part in parts})
    for part in parts:
        part.excess = count_cards(counts.setdefault(part.shoe, {}), part.cards, part.decks)
    _store(connection, counts)


def forget_small_shoes(connection: Connection, shoes: Iterable[str]) -> None:
    counts = _take_counts(connection, shoes)
    _store(connection, {shoe: cards for shoe, cards in counts.items() if not _is_small(cards)})


def _count_new(connection: Connection, parts: Sequence[ShoePart]) -> None:
    """Count parts that are not stored yet. Most small shoes need no counting at all."""
    by_shoe, counts = parts_by_shoe(parts), {}
    if not is_empty(connection, SHOE_PARTS):
        counts = _take_counts(connection, by_shoe)
        query = select(_part.shoe, _part.cards)
        for shoe, cards in rows_where(connection, query, _part.shoe, by_shoe.keys() - counts):
            count_cards(counts.setdefault(shoe, {}), cards.split(), decks=1)
    for shoe, (first, *others) in by_shoe.items():
        is_small = not others and shoe not in counts and len(first.cards) <= SMALL_SHOE_CARDS
        if not (is_small and surely_fit(first.cards, first.decks)):
            for part in first, *others:
                part.excess = count_cards(counts.setdefault(shoe, {}), part.cards, part.decks)
    _store(connection, {shoe: cards for shoe, cards in counts.items() if not _is_small(cards)})


def _take_counts(connection: Connection, shoes: Iterable[str]) -> dict[str, CardCounts]:
    """Remove the rows of these shoes, and return their counts."""
    rows = rows_where(connection, select(SHOES), SHOES.c.shoe, shoes)
    counts = {row.shoe: from_json(row.counts, CardCounts) for row in rows}
    delete_rows(connection, SHOES, ["shoe"], list(zip(counts)))
    return counts


def _store(connection: Connection, counts: dict[str, CardCounts]) -> None:
    insert_rows(connection, SHOES, [(shoe, as_json(cards)) for shoe, cards in counts.items()])


def _is_small(counts: CardCounts) -> bool:
    return cards_in(counts) <= SMALL_SHOE_CARDS


def _read_parts(connection: Connection, positions: Iterable[int]) -> list[ShoePart]:
    rows = rows_where(connection, select(SHOE_PARTS), _part.position, positions)
    return [
        ShoePart(
            position, place, shoe, decks, cards.split(), from_json(excess or "[]", list[Excess])
        )
        for position, place, shoe, decks, cards, excess in rows
    ]


def _insert(connection: Connection, parts: Iterable[ShoePart]) -> None:
    rows = [
        (
            part.position,
            part.place,
            part.shoe,
            part.decks,
            " ".join(part.cards),
            as_json(part.excess) if part.excess else None,
        )
        for part in parts
    ]
    insert_rows(connection, SHOE_PARTS, rows)
