"""Shorthands that the queries share."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, func

from domain.errors import DamagedViewsError
from domain.money import Currency
from domain.times import from_microseconds
from projections.db.columns import SPLIT, AnyRow, from_json
from projections.db.rollups import Period
from replay.reasons import Reason


def within(time_us: ColumnElement[int], period: Period) -> ColumnElement[bool]:
    """Return the condition that a time is in a period, which does not include its end."""
    start, end = period
    return time_us.between(start, end - 1)


def sum_in_parts(*amounts: ColumnElement[int]) -> list[ColumnElement[int]]:
    """Return two sums for each amount, a high and a low part, so that neither can overflow."""
    return [func.sum(part) for amount in amounts for part in (amount // SPLIT, amount % SPLIT)]


def join_parts(parts: Sequence[int]) -> list[int]:
    """Turn high and low parts, such as `sum_in_parts` gives, into one total for each amount."""
    for part in parts:
        if not isinstance(part, int):
            raise DamagedViewsError(f"{part!r:.40} is not an amount")
    return [high * SPLIT + low for high, low in zip(parts[::2], parts[1::2], strict=True)]


def currency_of(row: AnyRow) -> Currency:
    return Currency(row.currency, row.digits)


def optional_time(time_us: int | None) -> datetime | None:
    return None if time_us is None else from_microseconds(time_us)


def reasons_of(row: AnyRow) -> list[Reason]:
    """Return why a row of `rounds` is unverifiable. With another verdict it has no reasons."""
    return from_json(row.reasons, list[Reason]) if row.reasons else []
