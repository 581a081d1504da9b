"""Read a sheet of control totals: what a supplier says was played in each period."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from typing import Any

from marshmallow import EXCLUDE, Schema, ValidationError

from domain.feeds.totals import ControlTotals
from domain.money import Currency
from domain.streams import DEFAULT_SOURCE
from importers.files.place import Place
from importers.files.spool import UnreadableFileError
from importers.parsing import fields
from importers.parsing.amounts import read_amount
from importers.reading import Cell, Item, Options, Reading, ReadTotals, Rejection
from importers.sheets.cells import read_id
from importers.sheets.data_row import DataRow
from importers.sheets.grid import text_of
from importers.sheets.sheet import Sheet

MAX_ROWS = 100_000
MAX_ROUNDS = 10**12

_DAY = timedelta(days=1)
_CLOCK = re.compile(r"\d:\d\d|\dT\d|\d{9}", re.IGNORECASE)
_COUNT = Currency("rounds", 0)


def read_control_totals(sheet: Sheet, reading: Reading, options: Options) -> Iterator[Item]:
    """Return the totals, or a rejection, for each row. Raises UnreadableFileError."""
    if sheet.row_count > MAX_ROWS:
        raise UnreadableFileError(
            f"{reading.name} has more than the limit of {MAX_ROWS:,} rows of control totals."
        )
    return _TotalsReader(sheet, reading, options).read()


class _TotalsReader:
    def __init__(self, sheet: Sheet, reading: Reading, options: Options) -> None:
        self._sheet = sheet
        self._reading = reading
        self._options = options
        # The first row for each source, period, table and currency.
        self._earlier: dict[tuple[object, ...], tuple[Place, ControlTotals]] = {}
        self._schema = Schema.from_dict(
            {
                "start": fields.Part(sheet.times.read, required=True),
                "end": fields.Part(sheet.times.read, required=True),
                "currency": fields.CurrencyCode(required=True),
                "currency_digits": fields.CurrencyDigits(load_default=None),
                "rounds": fields.Part(self._read_count, required=True),
                # These two are read afterwards, once their currency is known.
                "staked": fields.Value(required=True),
                "paid": fields.Value(required=True),
                "table": fields.Part(read_id, load_default=None),
                "source": fields.Source(load_default=None),
            }
        )(unknown=EXCLUDE)

    def read(self) -> Iterator[Item]:
        sheet = self._sheet
        for row in sheet.rows():
            self._reading.place = row.place
            try:
                yield ReadTotals(row.place, sheet.as_sent([row]), self._totals_in(row))
            except ValidationError as error:
                yield Rejection(row.place, sheet.as_sent([row]), sheet.causes_of(row, error))

    def _totals_in(self, row: DataRow) -> ControlTotals:
        """Read one row. Raises ValidationError."""
        if row.problem:
            raise ValidationError(row.problem)
        loaded = self._schema.load(row.fields)
        currency = self._sheet.currency_in(loaded)
        staked, paid = (self._amount(loaded, column, currency) for column in ("staked", "paid"))
        if self._sheet.mapping.net_payout:
            paid += staked
        totals = ControlTotals(
            source=self._options.source or loaded["source"] or DEFAULT_SOURCE,
            start=loaded["start"],
            end=self._end_of(row, loaded["start"], loaded["end"]),
            table=loaded["table"],
            currency=currency,
            rounds=loaded["rounds"],
            staked=staked,
            paid=paid,
        )
        key = totals.source, totals.start, totals.end, totals.table, currency.code
        place, first = self._earlier.setdefault(key, (row.place, totals))
        if first != totals:
            raise ValidationError(f"{place} has other totals for this period, currency and table")
        return totals

    def _read_count(self, cell: Any) -> int:
        try:
            count = read_amount(cell, _COUNT, self._sheet.mark)
        except ValueError:  # With no decimal mark known, 1,250 can still only be a whole number.
            is_grouped = re.fullmatch(r"[0-9]{1,3}([.,][0-9]{3})+", text_of(cell))
            count = Decimal(re.sub("[.,]", "", text_of(cell)) if is_grouped else -1)
        if not 0 <= count <= MAX_ROUNDS or count != int(count):
            raise ValueError(f"{fields.quoted(cell)} is not a whole number up to {MAX_ROUNDS:,}")
        return int(count)

    def _amount(self, loaded: dict[str, Any], column: str, currency: Currency) -> int:
        try:
            amount = currency.to_minor(self._sheet.amount(loaded[column], currency))
        except ValueError as error:
            raise fields.error_at(column, str(error)) from None
        if amount < 0 and not (column == "paid" and self._sheet.mapping.net_payout):
            raise fields.error_at(column, "is below zero")
        return amount

    def _end_of(self, row: DataRow, start: datetime, end: datetime) -> datetime:
        """Return the first moment after the period, which may be written as its last one."""
        zone = self._options.zone or UTC
        if _is_a_date(row.fields["end"]) and end.astimezone(zone).time() == time():
            end = self._end_of_days(
                start.astimezone(zone).date(), end.astimezone(zone).date(), zone
            )
        elif _includes_its_minute(row.text("end"), end, zone):
            self._reading.note("An end such as 23:59 or 23:59:59 was taken to include that minute.")
            end = end.replace(second=0, microsecond=0) + timedelta(minutes=1)
        if end <= start:
            raise fields.error_at("end", "is not after the start")
        return end

    def _end_of_days(self, first: date, written: date, zone: tzinfo) -> datetime:
        """Decide whether a period includes the day that it ends on, by the length that gives."""
        if not _is_a_usual_period(first, written):
            if not _is_a_usual_period(first, written + _DAY) and written > first:
                raise fields.error_at(
                    "end",
                    f"does not say whether {written} is included: "
                    f"write {written} 00:00 or {written} 23:59:59",
                )
            self._reading.note("A period was taken to include the date that it ends on.")
            written += _DAY
        return datetime.combine(written, time(), zone).astimezone(UTC)


def _is_a_date(cell: Cell) -> bool:
    """Whether a cell may have a date and no time. A worksheet's date does not tell."""
    return isinstance(cell, datetime) or not _CLOCK.search(text_of(cell))


def _includes_its_minute(written: str, end: datetime, zone: tzinfo) -> bool:
    """Whether an end is the last second of a minute, or the last minute of an hour.

    The hour is that of the writer's clock, which may be 30 minutes off UTC.
    """
    is_last_minute = ":59" in written or end.astimezone(zone).minute == 59
    return end.second == 59 or (end.second == 0 and is_last_minute)


def _is_a_usual_period(first: date, after: date) -> bool:
    """Whether the days from `first` until just before `after` are a day, a week or whole months."""
    return (after - first).days in (1, 7) or (first < after and first.day == after.day == 1)
