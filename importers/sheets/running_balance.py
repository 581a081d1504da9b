"""Read a statement's `balance` column, on all of its rows: those of other games move it too."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from marshmallow import ValidationError

from domain.feeds.events import BalanceRow
from domain.money import Currency
from domain.times import to_microseconds
from importers.files.scratch import scratch_database
from importers.parsing.fields import CurrencyCode, CurrencyDigits
from importers.reading import Reading
from importers.sheets.cells import read_id
from importers.sheets.data_row import DataRow
from importers.sheets.sheet import Sheet

_CODE, _DIGITS = CurrencyCode(), CurrencyDigits()


class Movement(NamedTuple):
    """What a row did to its player's balance."""

    id: str  # It tells the row from any other of that player at that time.
    change: int
    bet: int


def read_balances(
    sheet: Sheet,
    reading: Reading,
    source_of: Callable[[DataRow], str],
    movement_of: Callable[[DataRow, Currency], Movement | None],
) -> Iterator[BalanceRow]:
    """Yield the rows account by account, oldest first, or none if no row has a balance.

    `source_of` and `movement_of` raise ValidationError or ValueError for a broken row.
    """
    with scratch_database(reading.name) as database:
        database.execute("CREATE TABLE data (account TEXT, at_us INTEGER, content BLOB)")
        has_a_balance = False
        for row in sheet.rows_with_those_left_out():
            if row.left_out == "total" or row.problem:
                continue
            with suppress(ValidationError, ValueError):  # Its account or time cannot be read.
                read = _balance_row(row, sheet, reading, source_of(row), movement_of)
                if read is None:
                    continue
                has_a_balance |= read.balance is not None
                account = ascii((read.source, read.player, read.currency))
                values = account, to_microseconds(read.at), pickle.dumps(read)
                database.execute("INSERT INTO data VALUES (?, ?, ?)", values)
        if not has_a_balance:
            return
        first, last = (
            database.execute(f"SELECT at_us FROM data ORDER BY rowid {order} LIMIT 1").fetchone()
            for order in ("ASC", "DESC")
        )
        # Rows with the same time keep the file's order, which may be the newest first.
        ties = "DESC" if first > last else "ASC"
        rows = database.execute(f"SELECT content FROM data ORDER BY account, at_us, rowid {ties}")
        for (content,) in rows:
            yield pickle.loads(content)


def _balance_row(
    row: DataRow,
    sheet: Sheet,
    reading: Reading,
    source: str,
    movement_of: Callable[[DataRow, Currency], Movement | None],
) -> BalanceRow | None:
    """Read a row, or return None if it is still open and will come again with its whole change.

    Raises ValidationError or ValueError unless the row's account and time can be read.
    """
    digits = None
    if "currency_digits" in row.fields:
        digits = _DIGITS.deserialize(row.fields["currency_digits"])
    currency = sheet.mapping.currency(_CODE.deserialize(row.fields.get("currency", "")), digits)
    player = read_id(row.fields.get("player", ""))
    at = sheet.times.read(row.fields.get("time", ""))
    balance = None
    if "balance" in row.fields:
        try:
            balance = currency.to_minor(sheet.amount(row.fields["balance"], currency))
        except ValueError:
            reading.place = row.place
            reading.warn("a balance is not an amount in its row's currency, and is not checked")
    # A row that the mapping skips may have failed, and so have moved nothing.
    if not row.left_out:
        with suppress(ValidationError, ValueError):
            if (movement := movement_of(row, currency)) is None:
                return None
            id_, change, bet = movement
            return BalanceRow(source, player, *currency, at, id_, change, balance, bet)
    return BalanceRow(source, player, *currency, at, id=f"unread {balance}", balance=balance)
