"""Write recorded rounds out as round history."""

import codecs
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import IO, Any, Literal, NamedTuple

from domain.events import Book, RoundOpened, RoundTagged
from domain.progress import Progress
from domain.rounds.fold import fold
from domain.rounds.versions import RoundVersion
from domain.times import to_microseconds
from importers.history.json_format import history_json
from importers.sheets.columns import EXPORTED, EXPORTED_WITH_TAGS
from importers.sheets.export import rows_of
from importers.sheets.writing import CsvWriter, Worksheet, write_workbook
from journal.journal import Journal
from journal.reader import Reader
from journal.reveals import read_reveals
from journal.round_versions import read_round_versions
from projections.db.rollups import Period
from projections.rounds.lookup import streams_in_period
from projections.runner.views import position_of
from replay.shuffles.seeds import revealed_seed
from service.core.erasable_reasons import events_with_reason
from service.core.home import Home
from service.core.workbooks import write_saved

Format = Literal["jsonl", "csv", "xlsx"]


def export(
    home: Home,
    book: Book | None,
    conflicts: bool,
    progress: Progress | None,
    books_seen: set[Book],
    period: Period | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield the rounds in force in the order recorded, or with `conflicts` their other versions.

    The book of each round is added to `books_seen`.
    """
    journal = home.journal
    states = ("contests", "replaced") if conflicts else ("stands",)
    # The views have only the versions that stand.
    batches = _streams_in(home, period) if period and not conflicts else _all_streams(journal)
    for position, stop, batch in batches:
        for streams in journal.in_portions(batch):
            versions = read_round_versions(journal, streams, stop)
            wanted = [
                version
                for version in filter(None, map(versions.get, streams))
                if version.state in states and book in (None, version.opened.book)
            ]
            if period and conflicts:
                wanted = [version for version in wanted if _is_in(period, version)]
            books_seen.update(version.opened.book for version in wanted)
            yield from _as_history(home, wanted, stop)
        if progress:
            progress(min(position, stop), stop)


class _Batch(NamedTuple):
    """The streams of some versions of rounds, in the order recorded."""

    position: int  # How far into the journal they reach.
    stop: int  # They are read as they were when the journal ended here.
    streams: list[str]


def _all_streams(journal: Journal) -> Iterator[_Batch]:
    stop = journal.last_position()
    for position, entries in journal.entries_of_type(RoundOpened):
        yield _Batch(position, stop, [entry.originator_id for entry in entries])


def _streams_in(home: Home, period: Period) -> Iterator[_Batch]:
    """Yield the period's rounds from the views, so that no other round has to be read."""
    with home.views.current() as connection:
        stop = position_of(connection)
        for rows in streams_in_period(connection, period):
            yield _Batch(rows[-1].position, stop, [row.stream for row in rows])


def _is_in(period: Period, version: RoundVersion) -> bool:
    """Whether it was played in the period, or recorded then if it has no time."""
    start, end = period
    return start <= to_microseconds(fold(version.events).time or version.opened.recorded_at) < end


def _as_history(
    home: Home, versions: Sequence[RoundVersion], stop: int
) -> Iterator[dict[str, Any]]:
    """Yield each version as round history, with its server seed if that has been revealed."""
    journal = home.journal
    records = [fold(events_with_reason(home.private, version.events)) for version in versions]
    commitments = {record.seeds.commitment for record in records if record.seeds}
    reveals = read_reveals(journal, commitments, stop)
    for version, record in zip(versions, records, strict=True):
        in_force = reveals[record.seeds.commitment].in_force if record.seeds else []
        seed = revealed_seed(record, in_force)
        yield history_json(record, journal.ruleset(version.opened.ruleset), seed)


def columns_of(journal: Reader) -> Sequence[str]:
    """Return a sheet's columns. A home that uses no tags keeps those of earlier releases."""
    has_tags = journal.has_event(RoundTagged, 0, journal.last_position())
    return EXPORTED_WITH_TAGS if has_tags else EXPORTED


def write(
    rounds: Iterable[dict[str, Any]], file_format: Format, file: IO[bytes], columns: Sequence[str]
) -> None:
    rows = (rows_of(round_, columns) for round_ in rounds)
    if file_format == "xlsx":
        write_saved(file, lambda path: write_workbook(path, [Worksheet("Rounds", columns, rows)]))
    elif file_format == "jsonl":
        file.writelines(json.dumps(round_).encode() + b"\n" for round_ in rounds)
    else:
        writer = CsvWriter(codecs.getwriter("utf-8")(file))
        writer.write(columns)
        for row in chain.from_iterable(rows):
            writer.write(row)
