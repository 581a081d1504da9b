"""Work out what importing or retracting a statement does to the adjustments that are to be paid.

A line that the wallet has paid, and that stays on the sheet to pay or returns to it, is easily
paid twice. So staff are told of each case.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import datetime

from sqlalchemy import Connection

from domain.events import TransactionRecorded
from domain.fold import fold
from domain.money import Currency
from domain.record import RoundRecord
from domain.streams import Entry, RoundKey
from domain.wallet import Transaction
from domain.words import counted
from journal.reader import Reader
from journal.tellings import read_tellings
from projections import wallet
from projections.adjustments import Line, unpaid_lines
from projections.keyed import in_chunks
from projections.views import position_of
from replay.wallet import Wallet, hold
from service.home import Home

Covers = Mapping[str, tuple[datetime, datetime]]  # By source.
Amendment = Callable[[RoundKey, RoundRecord | None, Wallet], None]


class PaymentForecast:
    """Follows one statement, in an import or a dry run, for the rows that bear on unpaid lines."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lines: dict[str, Line] = {}  # By the id that the wallet is asked to pay under.
        self._by_round: dict[str, list[Line]] = {}  # By the round's id, of whatever source.
        self._rows: dict[RoundKey, list[Transaction]] = {}
        self._strays: list[tuple[TransactionRecorded, Line]] = []
        with home.views.current() as connection:
            self._position = position_of(connection)
            for line in unpaid_lines(connection):
                self._lines[line.id] = line
                self._by_round.setdefault(line.round, []).append(line)

    @property
    def waiting(self) -> int:
        """How many lines were to be paid before the statement."""
        return len(self._lines)

    def follow(self, entries: Iterable[Entry]) -> None:
        """Take note of a batch that the statement records."""
        for entry in entries if self._lines else ():
            row = entry.event
            if not isinstance(row, TransactionRecorded) or row.contests or not row.round:
                continue
            self._position += 1
            if row.round in self._by_round:
                rows = self._rows.setdefault((row.source, row.round), [])
                rows.append(_as_transaction(row, self._position))
            if row.type == "adjustment" and (line := self._line_missed_by(row)):
                self._strays.append((row, line))

    def _line_missed_by(self, row: TransactionRecorded) -> Line | None:
        """Return the line that a row seems meant to pay, if the row does not count for any."""
        of_its_round = self._by_round.get(row.round or "", [])
        if any(not _differences(row, line) for line in of_its_round):
            return None
        with_its_id = self._lines.get(row.transaction.partition(".")[0])
        alike = (line for line in of_its_round if len(_differences(row, line)) == 1)
        return with_its_id or next((line for line in alike if line.unpaid == row.amount), None)

    def settled(self, covers: Covers, import_id: str | None) -> int:
        """Return how many of the lines the statement leaves with nothing more to pay."""

        def with_the_statement(key: RoundKey, record: RoundRecord | None, known: Wallet) -> None:
            others = [row for row in known.rows if row.import_id != import_id]
            known.rows = others + self._rows.get(key, [])
            if record and record.time and (span := covers.get(record.source)):
                known.covers_its_time |= span[0] <= record.time <= span[1]

        keys = {(line.source, line.round) for line in self._lines.values()}
        keys = {key for key in keys if key in self._rows or key[0] in covers}
        with self._home.views.current() as connection:
            unpaid = dict(_unpaid_if(connection, self._home.journal, keys, with_the_statement))
        return sum(unpaid.get(line.position) == 0 for line in self._lines.values())

    def warning(self) -> str | None:
        """Return a warning if some rows seem meant to pay a line, and do not count for it."""
        if not self._strays:
            return None
        row, line = self._strays[0]
        return (
            f"{counted(len(self._strays), 'row')} may have paid an adjustment, and cannot count "
            f"for it: {row.transaction} has {' and '.join(_differences(row, line))}. Those "
            "players stay on the sheet to pay, so do not pay them again. Correct the statement, "
            "and if it was imported, retract it first"
        )


def lines_paid_by(connection: Connection, journal: Reader, import_id: str) -> int:
    """Return how many lines of adjustments would have more to pay without an import's rows."""

    def without_it(_: RoundKey, __: RoundRecord | None, known: Wallet) -> None:
        known.rows = [row for row in known.rows if row.import_id != import_id]

    keys = wallet.adjusted_rounds_in(connection, import_id)
    now = dict(_unpaid_if(connection, journal, keys, lambda *_: None))
    without = _unpaid_if(connection, journal, keys, without_it)
    return sum(abs(unpaid) > abs(now[position]) for position, unpaid in without)


def unpaid_again_in_words(lines: int) -> str:
    """Return the warning that goes with the retraction of a statement which paid these lines."""
    return (
        f"This statement paid {counted(lines, 'line')} of adjustments. Without it, those players "
        "are on the sheet to pay again. If the wallet did pay them, import a corrected statement "
        "before anyone fetches the sheet."
    )


def _unpaid_if(
    connection: Connection, journal: Reader, keys: Collection[RoundKey], amend: Amendment
) -> Iterator[tuple[int, int]]:
    """Yield each approved line's position, and what it would have to pay with amended rows."""
    for some in in_chunks(keys):
        statements = wallet.Statements(connection, set(some))
        streams = wallet.streams_of(connection, set(some))
        tellings = read_tellings(journal, list(streams.values()), position_of(connection))
        for key in some:
            record = fold(tellings[streams[key]].events) if key in streams else None
            known = (record and statements.on(record)) or statements.without_a_record(key)
            amend(key, record, known)
            for position, payment in hold(record, known).payments.items():
                yield position, payment.unpaid


def _differences(row: TransactionRecorded, line: Line) -> list[str]:
    compared = (
        ("source", row.source, line.source),
        ("round", row.round, line.round),
        ("player", row.player, line.player),
        ("currency", row.currency, line.currency.code),
    )
    return [
        f"the {name} {its!r} where line {line.id} has {ours!r}"
        for name, its, ours in compared
        if its != ours
    ]


def _as_transaction(row: TransactionRecorded, position: int) -> Transaction:
    return Transaction(
        row.source,
        row.transaction,
        row.type,
        row.player,
        Currency(row.currency, row.digits),
        row.amount,
        row.at,
        row.round,
        position,
        row.origin.import_id,
    )
