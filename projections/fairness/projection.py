"""Feed each round to its table's fairness monitor as it ends.

A monitor depends on the order of its rounds, so one cannot be taken out of it: it has to take all
of its table's later rounds again. A correction therefore only marks the monitor as stale, and
`clear_backlog` makes up for any number of corrections in one pass.
"""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, delete, select

from domain.errors import DamagedJournalError
from domain.rounds.fold import fold
from journal.reader import Reader
from journal.round_versions import read_round_versions
from projections.db.bulk import insert_rows, is_empty
from projections.db.columns import Position, Text
from projections.db.worklist import Worklist, worklist_table
from projections.fairness import monitors
from projections.fairness.tables import METADATA, ROUNDS_TO_RETEST, STALE_MONITORS
from projections.projection import Projection
from projections.results import CorrectedRound, EndedRound, Results
from projections.rounds.tables import ROUNDS

_TO_FEED = worklist_table("rounds_to_feed", ended_at=Position, position=Position, stream=Text)


class FairnessProjection(Projection):
    """Besides its own tables, this reads that of rounds, to clear its backlog."""

    name = "fairness"
    version = 1
    metadata = METADATA

    def take_results(self, results: Results) -> None:
        update_monitors(self.connection, self.step.journal, results.just_ended, results.corrected)

    @classmethod
    def has_backlog(cls, connection: Connection) -> bool:
        return not is_empty(connection, STALE_MONITORS)

    @classmethod
    def clear_backlog(cls, connection: Connection, journal: Reader, stop: int) -> None:
        """Rewind the stale monitors, and feed them their rounds again in the order they ended."""
        while stale := connection.execute(select(STALE_MONITORS)).all():
            for key, since in stale:
                for forgotten in monitors.rewind(connection, key, since):
                    _queue_for_retest(connection, forgotten)
            _retest(connection, journal, stop)
            for table in STALE_MONITORS, ROUNDS_TO_RETEST:
                connection.execute(delete(table))
            # Under a new number a monitor may alarm at other looks, so it starts again.
            _mark_stale(connection, [(key, 0) for key in monitors.renumber(connection, journal)])


def update_monitors(
    connection: Connection,
    journal: Reader,
    ended: Sequence[EndedRound],
    corrected: Sequence[CorrectedRound],
) -> None:
    """Feed the rounds that have ended to their monitors, and put corrected ones in the backlog."""
    if ended:
        monitors.feed(connection, journal, ended)
    if corrected:
        # Now, so that a monitor's id does not depend on when the backlog is cleared.
        monitors.create_missing(connection, (round_.opened for round_ in corrected))
        changes = [(monitors.key_for(round_.opened), round_.since) for round_ in corrected]
        _mark_stale(connection, changes)
        _queue_for_retest(connection, (round_.position for round_ in corrected))


def _mark_stale(connection: Connection, changes: Iterable[tuple[str, int]]) -> None:
    """Note that monitors are out of date, each given by its key and the position since when."""
    earliest = dict(sorted(changes, reverse=True))
    if_earlier = "SET since = excluded.since WHERE excluded.since < stale_monitors.since"
    insert_rows(connection, STALE_MONITORS, list(earliest.items()), f"(key) DO UPDATE {if_earlier}")


def _queue_for_retest(connection: Connection, positions: Iterable[int]) -> None:
    insert_rows(connection, ROUNDS_TO_RETEST, list(zip(positions)), "DO NOTHING")


def _retest(connection: Connection, journal: Reader, stop: int) -> None:
    """Feed the queued rounds that are in force and have ended."""
    rounds, to_feed = ROUNDS.c, Worklist(connection, _TO_FEED)
    is_queued = rounds.position.in_(select(ROUNDS_TO_RETEST)), rounds.ended_at.is_not(None)
    to_feed.add_from(select(rounds.ended_at, rounds.position, rounds.stream).where(*is_queued))
    for chunk in to_feed.drain():
        versions = read_round_versions(journal, [row.stream for row in chunk], stop)
        ended = []
        for ended_at, position, stream in chunk:
            if (version := versions.get(stream)) is None:
                raise DamagedJournalError(f"The first events of {stream} are missing.")
            ended.append(EndedRound(position, ended_at, version.opened, fold(version.events)))
        monitors.feed(connection, journal, ended)
