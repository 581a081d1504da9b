"""Work out what importing or retracting a statement does to the adjustments that are to be paid.

A line that the wallet has paid, and that stays on the sheet to pay or returns to it, is easily
paid twice. So staff are told of each case.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from itertools import chain

from msgspec.structs import replace
from sqlalchemy import Connection

from domain.events import TimeCovered, WalletRowRecorded
from domain.money import Currency
from domain.rounds.fold import fold
from domain.rounds.record import RoundRecord
from domain.streams import Entry, RoundKey
from domain.wallet import Transaction, round_ids_meant_by
from domain.words import counted
from journal.reader import Reader
from journal.round_versions import each_round_version
from projections.adjustments.queries import Line, unpaid_lines
from projections.db.bulk import in_chunks
from projections.judging.statements import Statements, recorded_rounds
from projections.runner.views import position_of
from projections.wallet.queries import approved_lines_with_rows_from, unpaid_rounds_between
from replay.wallet.digits import NO_CURRENCY, code_in_wallet
from replay.wallet.reconcile import Wallet, reconcile_round
from service.core.home import Home

# Changes what the statements say of a round, in place, to see what would then be left to pay.
_WhatIf = Callable[[RoundKey, RoundRecord | None, Wallet], None]


class PaymentForecast:
    """Works out which unpaid lines of adjustments are paid by one command's statements.

    It keeps the rows that matter itself, since in a dry run they never reach the views.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lines: dict[str, Line] = {}  # By the id that the wallet is asked to pay under.
        # By the round's id, of whatever source, and then by player.
        self._by_round: dict[str, dict[str, list[Line]]] = {}
        # By source, round and amount, and then the first in each currency.
        self._by_amount: dict[tuple[str, str | None, Decimal], dict[str, Line]] = {}
        self._codes: dict[tuple[str, str | None, str], set[str]] = {}  # Of each player's rows.
        self._rows: dict[RoundKey, list[Transaction]] = {}
        self._imports: set[str] = set()
        self._periods: dict[str, list[tuple[datetime, datetime]]] = {}  # Covered, by source.
        with home.views.current() as connection:
            self._position = position_of(connection)
            for line in unpaid_lines(connection):
                self._lines[line.id] = line
                self._by_round.setdefault(line.round, {}).setdefault(line.player, []).append(line)
                amount = line.source, line.round, line.currency.to_major(line.unpaid)
                self._by_amount.setdefault(amount, {}).setdefault(line.currency.code, line)
            # Only these lines can be paid in another code than their own.
            unnamed = (line for line in self._lines.values() if line.currency.code == NO_CURRENCY)
            for chunk in in_chunks({(line.source, line.round) for line in unnamed}):
                statements = Statements(connection, set(chunk))
                for key in chunk:
                    for row in statements.unmatched(key).wallet.rows:
                        self._note_currency(self._under_its_lines(row))

    def _note_currency(self, row: Transaction) -> None:
        if not row.is_bonus:
            self._codes.setdefault((row.source, row.round, row.player), set()).add(
                row.currency.code
            )

    def observe(self, entries: Iterable[Entry]) -> None:
        """Take note of a batch that a statement records."""
        if not self._lines:
            return
        for entry in entries:
            event = entry.event
            if isinstance(event, TimeCovered):
                self._periods.setdefault(event.source, []).append((event.start, event.end))
            elif isinstance(event, WalletRowRecorded) and not event.contests:
                self._position += 1
                self._imports.add(event.origin.import_id)
                row = self._under_its_lines(_as_transaction(event, self._position))
                if row.round in self._by_round:
                    self._rows.setdefault((row.source, row.round), []).append(row)
                    self._note_currency(row)

    def _under_its_lines(self, row: Transaction) -> Transaction:
        """Return the row with the shared round's id, if the lines have that and not its own."""
        with_lines = (
            each for each in round_ids_meant_by(row.round or "") if each in self._by_round
        )
        return replace(row, round=next(with_lines, row.round))

    def count_unpaid_lines(self) -> int:
        """Return how many of the lines are still to be paid after the statements so far."""
        with self._home.views.current() as connection:
            keys = set(self._rows)
            for source in {line.source for line in self._lines.values()} & self._periods.keys():
                for start, end in self._periods[source]:
                    keys |= unpaid_rounds_between(connection, source, start, end)
            unpaid = dict(_unpaid_if(connection, self._home.journal, keys, self._add_statements))
        return sum(unpaid.get(line.position) != 0 for line in self._lines.values())

    def _add_statements(self, key: RoundKey, record: RoundRecord | None, wallet: Wallet) -> None:
        """Add the observed rows and periods, in place of any of them that the views have."""
        others = [row for row in wallet.all_rows if row.import_id not in self._imports]
        wallet.set_rows(others + self._rows.get(key, []))
        if record and record.time:
            periods = self._periods.get(record.source, ())
            wallet.covers_its_time |= any(start <= record.time <= end for start, end in periods)

    def mismatch_of(self, row: Transaction) -> str | None:
        """If a row seems meant to pay a line but does not match it, say how they differ."""
        row = self._under_its_lines(row)
        of_its_player = self._by_round.get(row.round or "", {}).get(row.player, [])
        if any(not self._differences(row, line) for line in of_its_player):
            return None
        amount = row.currency.to_major(row.amount)
        of_its_amount = self._by_amount.get((row.source, row.round, amount), {}).values()
        near_misses = (
            line
            for line in (*of_its_player, *of_its_amount)
            if row.type == "adjustment"
            and len(self._differences(row, line)) == 1
            and (row.source != line.source or amount == line.currency.to_major(line.unpaid))
        )
        line = self._lines.get(row.id.partition(".")[0]) or next(near_misses, None)
        return f"{row.id} has {' and '.join(self._differences(row, line))}" if line else None

    def _differences(self, row: Transaction, line: Line) -> list[str]:
        own = line.currency.code
        in_wallet = self._codes.get((line.source, line.round, line.player), set())
        code = code_in_wallet(own, {own}, {*in_wallet, row.currency.code})
        compared = (
            ("source", row.source, line.source),
            ("round", row.round or "", line.round),
            ("player", row.player, line.player),
            ("currency", row.currency.code, own if row.currency.code == own else code),
        )
        return [
            f"the {name} {in_row!r} where line {line.id} has {in_line!r}"
            for name, in_row, in_line in compared
            if in_row != in_line
        ]


def count_lines_paid_by(connection: Connection, journal: Reader, import_id: str) -> int:
    """Return how many lines of adjustments would have more to pay without an import's rows."""

    def drop_its_rows(key: RoundKey, record: RoundRecord | None, wallet: Wallet) -> None:
        wallet.set_rows([row for row in wallet.all_rows if row.import_id != import_id])

    lines = approved_lines_with_rows_from(connection, import_id)
    unpaid_now = {line.position: line.unpaid for line in lines}
    keys = {(line.source, line.round) for line in lines}
    without = _unpaid_if(connection, journal, keys, drop_its_rows)
    return sum(abs(unpaid) > abs(unpaid_now[position]) for position, unpaid in without)


def unpaid_again_in_words(lines: int) -> str:
    """Return the warning that goes with the retraction of a statement which paid these lines."""
    return (
        f"This statement paid {counted(lines, 'line')} of adjustments. Without it, those players "
        "are on the sheet to pay again. If the wallet did pay them, import a corrected statement "
        "before anyone fetches the sheet."
    )


def _unpaid_if(
    connection: Connection, journal: Reader, keys: Collection[RoundKey], what_if: _WhatIf
) -> Iterator[tuple[int, int]]:
    """Yield the position of each of the rounds' approved lines, and what it would have to pay."""
    for chunk in in_chunks(keys):
        statements = Statements(connection, set(chunk))
        rounds = recorded_rounds(connection, set(chunk))
        key_of = {row.stream: key for key, row in rounds.items()}
        versions = each_round_version(journal, list(key_of), position_of(connection))
        recorded = ((key_of[version.stream], fold(version.events)) for version in versions)
        unrecorded = ((key, None) for key in chunk if key not in rounds)
        for key, record in chain(recorded, unrecorded):
            wallet = (record and statements.wallet_for(record)) or statements.unmatched(key).wallet
            what_if(key, record, wallet)
            for position, payment in reconcile_round(record, wallet).payments.items():
                yield position, payment.unpaid


def _as_transaction(row: WalletRowRecorded, position: int) -> Transaction:
    return Transaction(
        source=row.source,
        id=row.transaction,
        type=row.type,
        player=row.player,
        currency=Currency(row.currency, row.digits),
        amount=row.amount,
        at=row.at,
        round=row.round,
        position=position,
        import_id=row.origin.import_id,
    )
