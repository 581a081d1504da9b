"""Find where each round of the built-in table stands in the shuffle that was committed to."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from domain.rounds.versions import RoundVersion
from domain.streams import Placed, shoe_stream
from journal.reader import Reader
from projections.db.bulk import rows_where
from projections.judging.tables import DEALT
from replay.shuffles.dealing import Dealing, dealing_of, dealings_of
from replay.shuffles.shoe import CommittedShoe

_dealt = DEALT.c


class ShoeInUse(NamedTuple):
    """A table's latest committed shoe, before and after some new rounds."""

    before: str | None
    after: str | None


def read_dealings(
    connection: Connection, journal: Reader, versions: Sequence[RoundVersion], stop: int
) -> dict[str, Dealing]:
    """Return, by stream, the dealing of each of these rounds that came from a committed shoe.

    Every other round up to `stop` has to be in the views.
    """
    rounds: dict[str, dict[str, list[Placed]]] = {}  # By shoe and stream.
    dealt = [version for version in versions if version.opened.committed_shoe]
    for version in dealt:
        rounds.setdefault(version.opened.committed_shoe or "", {})[version.stream] = version.placed
    stored = journal.read_placed(list(map(shoe_stream, rounds)), stop)
    shoes = {name: CommittedShoe(stored.get(shoe_stream(name), [])) for name in rounds}
    retired = [name for name, shoe in shoes.items() if shoe.retired]
    found = rows_where(connection, select(_dealt.stream, _dealt.shoe), _dealt.shoe, retired)
    others = {stream: name for stream, name in found if stream not in rounds[name]}
    for stream, placed in journal.read_placed(list(others), stop).items():
        rounds[others[stream]][stream] = placed
    in_use = {shoe.after for shoe in shoes_in_use(connection, dealt)}
    by_stream: dict[str, Dealing] = {}
    for name, shoe in shoes.items():
        in_order = sorted(rounds[name].items(), key=lambda item: item[1][0].position)
        if shoe.retired:
            streams, events = zip(*in_order, strict=True)
            by_stream.update(zip(streams, dealings_of(shoe, events), strict=True))
        else:
            for stream, placed in in_order:
                by_stream[stream] = dealing_of(shoe, placed, name not in in_use)
    return by_stream


def shoes_in_use(connection: Connection, versions: Sequence[RoundVersion]) -> list[ShoeInUse]:
    """Return the shoe in use at each table of these rounds, which the views may not have yet."""
    latest: dict[str | None, RoundVersion] = {}
    for version in sorted(versions, key=lambda version: version.position):
        latest[version.opened.table] = version
    shoes = []
    for table, version in latest.items():
        query = select(_dealt.position, _dealt.shoe).filter_by(table_name=table)
        query = query.order_by(_dealt.position.desc()).limit(1)
        position, old = connection.execute(query).first() or (0, None)
        is_later = version.position > position
        shoes.append(ShoeInUse(old, version.opened.committed_shoe if is_later else old))
    return shoes
