"""Write recorded rounds out as round history."""

import codecs
import json
import shutil
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any, Literal

from domain.events import Book, RoundOpened
from domain.progress import Progress
from domain.rounds.fold import fold
from importers.history.json_format import history_json
from importers.sheets.columns import ROUNDS
from importers.sheets.export import rows_of
from importers.sheets.writing import CsvWriter, Worksheet, write_workbook
from journal.reveals import read_reveals
from journal.round_versions import read_tellings
from replay.shuffles.seeds import revealed_seed
from service.core.home import Home, scratch_folder

Format = Literal["jsonl", "csv", "xlsx"]


def export(
    home: Home, book: Book | None, conflicts: bool, progress: Progress | None, met: set[Book]
) -> Iterator[dict[str, Any]]:
    """The rounds that stand, in the order recorded; or else their other versions.

    `met` gains the book of each.
    """
    journal, stop = home.journal, home.journal.last_position()
    states = ("contests", "replaced") if conflicts else ("stands",)
    for position, entries in journal.each_of(RoundOpened):
        streams = [entry.originator_id for entry in entries]
        tellings = read_tellings(journal, streams, stop)
        wanted = [
            (fold(telling.events), telling.opened)
            for telling in filter(None, map(tellings.get, streams))
            if telling.state in states and book in (None, telling.opened.book)
        ]
        commitments = {record.seeds.commitment for record, _ in wanted if record.seeds}
        reveals = read_reveals(journal, commitments, stop)
        for record, opened in wanted:
            met.add(opened.book)
            in_force = reveals[record.seeds.commitment].in_force if record.seeds else []
            seed = revealed_seed(record, in_force)
            yield history_json(record, journal.ruleset(opened.ruleset), seed)
        if progress:
            progress(min(position, stop), stop)


def write(rounds: Iterable[dict[str, Any]], form: Format, file: IO[bytes]) -> None:
    if form == "xlsx":
        with scratch_folder() as folder:
            worksheet = Worksheet("Rounds", ROUNDS.columns, map(rows_of, rounds))
            write_workbook(folder / "rounds.xlsx", [worksheet])
            with (folder / "rounds.xlsx").open("rb") as workbook:
                shutil.copyfileobj(workbook, file)
    elif form == "jsonl":
        file.writelines(json.dumps(round_).encode() + b"\n" for round_ in rounds)
    else:
        writer = CsvWriter(codecs.getwriter("utf-8")(file))
        writer.write(ROUNDS.columns)
        for row in chain.from_iterable(map(rows_of, rounds)):
            writer.write(row)
