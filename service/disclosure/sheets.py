"""The files that hold a player's data, and a folder in which they are written side by side."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, NamedTuple

from importers.sheets.columns import EXPORTED_WITH_TAGS
from importers.sheets.writing import CsvWriter
from service.reports.downloads import FINDING_COLUMNS, Row


class File(NamedTuple):
    name: str
    about: str  # For the player.
    header: Row = ()  # Left out if the rows come with their own, or are not CSV.


def _file(name: str, columns: str, about: str) -> File:
    return File(name, about, columns.split())


ROUNDS = File(
    "rounds.csv",
    "Your rounds, with a row for each hand: the cards, choices, stakes and payments, and the tags "
    "under which we report them.",
    EXPORTED_WITH_TAGS,
)
ROUNDS_AS_JSON = File("rounds.jsonl", "The same rounds for a program, one to a line.")
OTHER_ROUNDS = File(
    "other-records.csv",
    "Records of your rounds that do not count. Each contests the one that does, or was replaced "
    "or retracted.",
    ("state", *EXPORTED_WITH_TAGS),
)
OTHER_ROUNDS_AS_JSON = File("other-records.jsonl", "The same records for a program, one to a line.")
WALLET = _file(
    "wallet.csv",
    "state source transaction time type currency amount round game",
    "Your rows in the wallet's statements: deposits, withdrawals, bets, wins, refunds, adjustments "
    "and bonuses. Only those whose state is “stands” count.",
)
BALANCES = _file(
    "stated-balances.csv",
    "state source row time currency change balance",
    "The balance that a statement gave after each of your rows, which may be of other games.",
)
REJECTED = _file(
    "rejected-rows.csv",
    "received source record field",
    "Records with your id that we were sent and could not read, with the first field at fault.",
)
FINDINGS = File(
    "findings.csv",
    "The faults that we have found in your rounds or your wallet, and what each left owed to you. "
    "An amount below zero was overpaid.",
    FINDING_COLUMNS,
)
ADJUSTMENTS = File("adjustments.csv", "Payments and deductions proposed to put a fault right.")
CASEWORK = _file(
    "casework.csv",
    "case time what",
    "What our staff did, and when: in your disputes, in your adjustments, and in accepting or "
    "writing off a fault.",
)
NOTES = _file(
    "notes.csv",
    "time about kind text",
    "Your complaints, and the notes and reasons that our staff wrote about you.",
)
ACCOUNT = _file(
    "account.csv",
    "time what subject detail",
    "Any mark as a test account, and any erasure. If a user of our dashboard has your id as their "
    "name: that user's settings, sign-ins, downloads, tables, seats and seeds.",
)

# In the order in which the index lists them, after the statements.
FILES = (
    *(ROUNDS, ROUNDS_AS_JSON, OTHER_ROUNDS, OTHER_ROUNDS_AS_JSON, WALLET, BALANCES, REJECTED),
    *(FINDINGS, ADJUSTMENTS, CASEWORK, NOTES, ACCOUNT),
)


class Folder(ExitStack):
    """Makes each file when its first row comes, and closes them all at the end of the block."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._files: dict[str, IO[str]] = {}
        self._writers: dict[str, CsvWriter] = {}
        self.rows: Counter[str] = Counter()  # By file name, without headers.

    def add(self, file: File, *rows: Row) -> None:
        for row in rows:
            if file.name not in self._writers:
                # Excel misreads accents without the byte-order mark.
                self._writers[file.name] = CsvWriter(self._open(file, "utf-8-sig"))
                self._writers[file.name].write(file.header)
            self._writers[file.name].write(row)
            self.rows[file.name] += 1

    def add_sheet(self, file: File, sheet: Iterable[Row]) -> None:
        """Add rows that come with their header."""
        rows = iter(sheet)
        file = file._replace(header=next(rows))
        for row in rows:
            self.add(file, row)

    def add_json(self, file: File, value: dict[str, Any]) -> None:
        self._open(file, "utf-8").write(json.dumps(value) + "\n")
        self.rows[file.name] += 1

    def _open(self, file: File, encoding: str) -> IO[str]:
        if file.name not in self._files:
            opened = (self._path / file.name).open("w", encoding=encoding, newline="")
            self._files[file.name] = self.enter_context(opened)
        return self._files[file.name]
