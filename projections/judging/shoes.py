"""What the referee needs from beyond a round: its shoe's count, and its place in the shuffle."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import Connection, select

from domain import events as e
from domain.streams import Placed, shoe_stream
from journal.reader import Reader
from projections.db.bulk import rows_where
from projections.db.columns import from_json, key_of
from projections.judging.tables import SHOES
from projections.rounds.tables import ROUNDS
from replay.referee.card_count import Excess, Tally
from replay.shuffles.dealing import Dealing, dealing_alone, dealings
from replay.shuffles.shoe import CommittedShoe


def read_excess(shoe: str | None, stored: str | None) -> list[Excess] | None:
    """A round's part in the count of its shoe, or None if it names no shoe."""
    return None if shoe is None else from_json(stored or "[]", list[Excess])


def tally_key(opened: e.RoundOpened, journal: Reader) -> str | None:
    """Return the key of the round's shoe, or None if its cards are not counted across rounds.

    Two tables may well both have a shoe called 1.
    """
    if opened.shoe is None or journal.ruleset(opened.ruleset).deck_count is None:
        return None
    return key_of(opened.book, opened.source, opened.table, opened.shoe)


def read_tallies(connection: Connection, keys: Iterable[str]) -> dict[str, Tally]:
    rows = rows_where(connection, select(SHOES), SHOES.c.shoe, keys)
    return {row.shoe: from_json(row.tally, Tally) for row in rows}


def read_shoes(journal: Reader, names: Iterable[str], stop: int) -> dict[str, CommittedShoe]:
    streams = {name: shoe_stream(name) for name in names}
    placed = journal.read_placed(list(streams.values()), stop)
    return {name: CommittedShoe(placed.get(stream, [])) for name, stream in streams.items()}


def rounds_from(connection: Connection, shoes: Iterable[str]) -> list[str]:
    """The streams of the rounds that were dealt from these committed shoes."""
    column = ROUNDS.c.committed_shoe
    return [row.stream for row in rows_where(connection, select(ROUNDS.c.stream), column, shoes)]


def latest_shoe(connection: Connection, table: str | None) -> str | None:
    """The committed shoe that the table's latest round was dealt from."""
    column = ROUNDS.c.committed_shoe
    query = select(column).where(ROUNDS.c.table_name == table, column.is_not(None))
    name: str | None = connection.scalar(query.order_by(ROUNDS.c.position.desc()).limit(1))
    return name


def place_rounds(
    shoe: CommittedShoe, rounds: Mapping[str, Sequence[Placed]], is_latest: bool
) -> dict[str, Dealing]:
    """By stream. Of a retired shoe, `rounds` has to hold every round."""
    if shoe.retired is None:
        return {s: dealing_alone(shoe, round_, not is_latest) for s, round_ in rounds.items()}
    streams = sorted(rounds, key=lambda stream: rounds[stream][0].position)
    return dict(zip(streams, dealings(shoe, [rounds[stream] for stream in streams]), strict=True))
