"""Marshmallow fields for addresses and forms, each with what OpenAPI says of it."""

import re
from collections.abc import Callable, Collection
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from marshmallow.fields import Field, String

from importers.parsing.fields import (
    MAX_TEXT_LENGTH,
    Choice,
    Part,
    Source,
    Text,
    WholeNumber,
    quoted,
    read_decimal,
)

MAX_NUMBER = 2**62
MAX_REFERENCE_LENGTH = 2 * MAX_TEXT_LENGTH + 1  # SOURCE/ID

_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?", re.ASCII)


class Verbatim(String):
    """Text exactly as it was sent, for a use case that checks it and words its own error."""

    def __init__(self, default: str | None = "") -> None:
        super().__init__(load_default=default)


class Checkbox(Field[bool]):
    """True if the form has the field at all, since a browser leaves out a box with no tick."""

    def __init__(self) -> None:
        super().__init__(load_default=False)

    def _deserialize(self, value: Any, attr: Any, data: Any, **kwargs: Any) -> bool:
        return True


def _options(description: str, required: bool = False, **openapi: Any) -> dict[str, Any]:
    """Return the arguments of a field that is required, or else None when it is left out."""
    described = {"description": description} if description else {}
    metadata = {"type": "string", **described, **openapi}
    return {"metadata": metadata} | ({"required": True} if required else {"load_default": None})


def text(description: str = "", *, limit: int = MAX_TEXT_LENGTH, required: bool = False) -> Text:
    return Text(limit, **_options(description, required))


def source(description: str = "") -> Source:
    return Source(**_options(description))


def choice(choices: Collection[str], description: str = "", *, required: bool = False) -> Choice:
    return Choice(tuple(choices), **_options(description, required, enum=list(choices)))


def number(description: str = "", *, low: int = 1, required: bool = False) -> WholeNumber:
    options = _options(description, required, type="integer", minimum=low)
    return WholeNumber(low, MAX_NUMBER, **options)


def parsed(
    read: Callable[[str], object],
    description: str = "",
    *,
    required: bool = False,
    data_key: str | None = None,
) -> Part:
    """Make a field from a function that reads text, and raises ValueError with the cause."""
    return Part(read, data_key=data_key, **_options(description, required))


def cursor(length: int) -> Part:
    """Make a field for a list's cursor: the `length` numbers that the list is sorted by."""

    def read(value: str) -> tuple[int, ...]:
        if not re.fullmatch("_".join(["-?[0-9]{1,18}"] * length), value):
            raise ValueError("is not one that was given out")
        return tuple(map(int, value.split("_")))

    return parsed(read, "The `next` of the page before.")


def cursor_text(key: tuple[int, ...]) -> str:
    """Write a sort key as `cursor` reads it."""
    return "_".join(map(str, key))


def read_time(value: str) -> date | datetime:
    """Read a day, or a time that may name no zone. `inputs.to_utc` then places it in one."""
    value = value.strip().upper()
    try:
        if not _TIME.fullmatch(value):
            raise ValueError
        time = datetime.fromisoformat(value) if value[10:] else date.fromisoformat(value)
    except ValueError:
        raise ValueError(
            f"must be like 2026-03-01 or 2026-03-01T21:00, not {quoted(value)}"
        ) from None
    if not 1970 <= time.year <= 2200:
        raise ValueError("must be in the years 1970 to 2200")
    return time


def read_day(value: str) -> date:
    if isinstance(day := read_time(value), datetime):
        raise ValueError("must be a day, like 2026-03-01")
    return day


def read_amount(value: str) -> Decimal:
    amount = read_decimal(value)
    if amount.adjusted() > 15:
        raise ValueError("is too large")
    return amount


def read_stake(value: str) -> Decimal:
    if (stake := read_amount(value)) < 0:
        raise ValueError("is below zero")
    return stake
