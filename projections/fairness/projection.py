"""Feed each round to its table's fairness monitor as it ends.

A monitor depends on the order of its rounds, so one cannot be taken out of it: it has to take all
of its table's later rounds again. A correction therefore only marks the monitor as stale, and
`clear_backlog` makes up for any number of corrections in one pass.

A late part of a round is a correction too, and a live table sends hundreds for each round. So the
backlog is not due until the table's next round, and the digests of such rounds are kept: clearing
it reads only the rounds that have changed.

The closing of an alarm goes the same way. It restarts the tests from where its approver saw them,
and the monitor may have taken more rounds since.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, bindparam, delete, select

from domain.errors import DamagedJournalError
from domain.rounds.fold import fold
from domain.rounds.versions import first_openings
from domain.times import to_microseconds
from journal.reader import Reader
from journal.round_versions import read_round_versions
from projections.db.bulk import delete_at, in_chunks, insert_rows, rows_where
from projections.db.columns import AnyRow, Position, Text, as_json, from_json
from projections.db.worklist import Worklist, worklist_table
from projections.fairness import feeding, monitors, numbering
from projections.fairness.feeding import RoundToFeed
from projections.fairness.tables import METADATA, ROUND_DIGESTS, ROUNDS_TO_RETEST, STALE_MONITORS
from projections.projection import Projection
from projections.results import EndedRound, Results
from projections.rounds.tables import ROUNDS
from replay.fairness.digest import digest_of_round

PLAYERS_WORTH_A_DIGEST = 20

_TO_FEED = worklist_table("rounds_to_feed", ended_at=Position, position=Position, stream=Text)
_stale, _queued = STALE_MONITORS.c, ROUNDS_TO_RETEST.c
_STALE = select(_stale.key, _stale.since).where(_stale.is_due >= bindparam("is_due"))


class FairnessProjection(Projection):
    """Besides its own tables, this reads that of rounds, to clear its backlog."""

    name = "fairness"
    version = 4
    metadata = METADATA

    def flush(self) -> None:
        monitors.create_missing(self.connection, monitors.subjects_in(self.step.runs))
        for key, closing in monitors.closings_in(self.step.runs):
            since = monitors.add_closing(self.connection, key, closing)
            _mark_stale(self.connection, [(key, since)])
            _mark_due(self.connection, [key])

    def take_results(self, results: Results) -> None:
        """Feed the rounds that have ended, and put the corrected ones in the backlog."""
        connection, journal = self.connection, self.step.journal
        if results.just_ended:
            rounds = [round_to_feed(journal, round_) for round_ in results.just_ended]
            feeding.feed(connection, journal, rounds)
            keep_digests(connection, rounds)
            _mark_due(connection, {round_.key for round_ in rounds if round_.is_kept})
        if corrected := results.corrected:
            keyed = [(monitors.key_for(round_.opened), round_) for round_ in corrected]
            _mark_stale(connection, [(key, round_.since) for key, round_ in keyed])
            _queue_for_retest(connection, [(round_.position, key) for key, round_ in keyed])
            positions = Counter(round_.position for round_ in corrected)
            delete_at(connection, ROUND_DIGESTS, positions)
            # A round that may have moved is listed for both monitors, to be rewound together.
            _mark_due(connection, {key for key, round_ in keyed if positions[round_.position] > 1})

    @classmethod
    def has_backlog(cls, connection: Connection, only_due: bool) -> bool:
        return bool(_stale_monitors(connection, only_due))

    @classmethod
    def clear_backlog(
        cls, connection: Connection, journal: Reader, stop: int, only_due: bool
    ) -> None:
        """Rewind the stale monitors, and feed them their rounds again in the order they ended."""
        rounds, to_feed = ROUNDS.c, Worklist(connection, _TO_FEED)
        ended = select(rounds.ended_at, rounds.position, rounds.stream).where(
            rounds.ended_at.is_not(None)
        )
        while stale := _stale_monitors(connection, only_due):
            for key, since in stale.items():
                for forgotten in monitors.rewind(connection, key, since):
                    _queue_for_retest(connection, [(position, key) for position in forgotten])
            for keys in in_chunks(stale):
                queued = select(_queued.position).where(_queued.key.in_(keys))
                to_feed.add_from(ended.where(rounds.position.in_(queued)))
                for table in STALE_MONITORS, ROUNDS_TO_RETEST:
                    connection.execute(delete(table).where(table.c.key.in_(keys)))
            for chunk in to_feed.drain():
                feeding.feed(connection, journal, _load(connection, journal, chunk, stop))
            # Under a new number a monitor may alarm at other looks, so it starts again.
            renumbered = numbering.renumber(connection, journal)
            _mark_stale(connection, renumbered.items())
            _mark_due(connection, renumbered)


def round_to_feed(journal: Reader, ended: EndedRound) -> RoundToFeed:
    opened, record = ended.opened, ended.record
    return RoundToFeed(
        ended.position,
        ended.ended_at,
        monitors.key_for(opened),
        to_microseconds(record.time or opened.recorded_at),
        digest_of_round(record, journal.ruleset(opened.ruleset)),
        is_kept=record.is_partial or record.player_count >= PLAYERS_WORTH_A_DIGEST,
    )


def keep_digests(connection: Connection, rounds: Iterable[RoundToFeed]) -> None:
    rows = [(round_.position, as_json(round_)) for round_ in rounds if round_.is_kept]
    insert_rows(
        connection, ROUND_DIGESTS, rows, "(position) DO UPDATE SET digest = excluded.digest"
    )


def _stale_monitors(connection: Connection, only_due: bool) -> dict[str, int]:
    """Return by key the position since which each stale monitor is out of date."""
    return {row.key: row.since for row in connection.execute(_STALE, {"is_due": int(only_due)})}


def _mark_stale(connection: Connection, changes: Iterable[tuple[str, int]]) -> None:
    """Note that monitors are out of date, each given by its key and the position since when."""
    rows = [(key, since, 0) for key, since in dict(sorted(changes, reverse=True)).items()]
    if_earlier = "SET since = excluded.since WHERE excluded.since < stale_monitors.since"
    insert_rows(connection, STALE_MONITORS, rows, f"(key) DO UPDATE {if_earlier}")


def _mark_due(connection: Connection, keys: Iterable[str]) -> None:
    for chunk in in_chunks(keys):
        connection.execute(STALE_MONITORS.update().where(_stale.key.in_(chunk)).values(is_due=1))


def _queue_for_retest(connection: Connection, rounds: Sequence[tuple[int, str]]) -> None:
    """Queue rounds, each given by its position and its monitor's key."""
    insert_rows(connection, ROUNDS_TO_RETEST, rounds, "DO NOTHING")


def _load(
    connection: Connection, journal: Reader, rows: Sequence[AnyRow], stop: int
) -> list[RoundToFeed]:
    """Return the rounds in rows of `_TO_FEED`. Only those with no digest are read again."""
    positions = [row.position for row in rows]
    kept = rows_where(connection, select(ROUND_DIGESTS), ROUND_DIGESTS.c.position, positions)
    rounds = {row.position: from_json(row.digest, RoundToFeed) for row in kept}
    to_read = {row.stream: row for row in rows if row.position not in rounds}
    for streams in journal.in_portions(list(to_read)):
        versions = read_round_versions(journal, streams, stop)
        group = [to_read[stream] for stream in streams]
        for ended_at, position, stream in group:
            if (version := versions.get(stream)) is None:
                raise DamagedJournalError(f"The first events of {stream} are missing.")
            opened = first_openings(version)[-1]  # A further part keeps it in its monitor.
            ended = EndedRound(position, ended_at, opened, fold(version.events))
            rounds[position] = round_to_feed(journal, ended)
        keep_digests(connection, (rounds[row.position] for row in group))
    return [rounds[position] for position in positions]
