"""What the referee needs from beyond a round: its shoe's count, and its place in the shuffle."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from domain import events as e
from domain.streams import Placed, shoe_stream
from journal.reader import Reader
from projections import tables as t
from projections.keyed import rows_where
from replay.card_count import Excess, Tally
from replay.dealing import Dealing, dealing_alone, dealings
from replay.shoe import CommittedShoe

_decode_excess = msgspec.json.Decoder(list[Excess]).decode
_decode_tally = msgspec.json.Decoder(Tally).decode


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def read_excess(shoe: str | None, stored: str | None) -> list[Excess] | None:
    """A round's part in the count of its shoe, or None if it names no shoe."""
    return None if shoe is None else _decode_excess(stored or "[]")


def tally_key(opened: e.RoundOpened) -> str | None:
    """Two tables may well both have a shoe called 1."""
    if opened.shoe is None:
        return None
    return as_json([opened.book, opened.source, opened.table, opened.shoe])


def read_tallies(connection: Connection, keys: Iterable[str]) -> dict[str, Tally]:
    rows = rows_where(connection, select(t.shoes), t.shoes.c.shoe, keys)
    return {row.shoe: _decode_tally(row.tally) for row in rows}


def read_shoes(journal: Reader, names: Iterable[str], stop: int) -> dict[str, CommittedShoe]:
    streams = {name: shoe_stream(name) for name in names}
    placed = journal.read_placed(list(streams.values()), stop)
    return {name: CommittedShoe(placed.get(stream, [])) for name, stream in streams.items()}


def rounds_from(connection: Connection, shoes: Iterable[str]) -> list[str]:
    """The streams of the rounds that were dealt from these committed shoes."""
    column = t.rounds.c.committed_shoe
    return [row.stream for row in rows_where(connection, select(t.rounds.c.stream), column, shoes)]


def place_rounds(shoe: CommittedShoe, rounds: Mapping[str, Sequence[Placed]]) -> dict[str, Dealing]:
    """By stream. Of a retired shoe, `rounds` has to hold every round."""
    if shoe.retired is None:
        return {stream: dealing_alone(shoe, round_) for stream, round_ in rounds.items()}
    streams = sorted(rounds, key=lambda stream: rounds[stream][0].position)
    return dict(zip(streams, dealings(shoe, [rounds[stream] for stream in streams]), strict=True))
