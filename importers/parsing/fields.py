"""Marshmallow fields for the values that files hold, with messages that name the cause."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from marshmallow import ValidationError, fields

from domain.money import MAX_DIGITS, Currency, currency_named, currency_of

MAX_TEXT_LENGTH = 200

_DECIMAL = re.compile(r"[+-]?[0-9]{1,40}(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,3})?")
_WHOLE = re.compile(r"([0-9]{1,18})(\.0+)?")
_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")
_HEX = re.compile("[0-9a-fA-F]+")
_DECLARED_CODE = re.compile("[A-Z0-9]{2,10}")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def quoted(value: object) -> str:
    """A value as its file had it, cut short enough for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    text = repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 50 else f"{text[:47]}..."


@lru_cache(maxsize=64)  # An unknown key usually comes on every line of its file.
def nearest(word: str, known: tuple[str, ...]) -> str:
    close = get_close_matches(word.lower(), known, n=1)
    return f" (did you mean {close[0]}?)" if close else ""


def problems(messages: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Marshmallow's nested messages as (field, cause), with fields like `boxes[0].bet`."""
    if not isinstance(messages, Mapping):
        yield path, messages if isinstance(messages, str) else messages[0]
        return
    for key, inner in messages.items():
        step = "" if key == "_schema" else f"[{key}]" if isinstance(key, int) else f".{key}"
        yield from problems(inner, (path + step).lstrip("."))


def read_text(value: object, limit: int = MAX_TEXT_LENGTH) -> str:
    # An accent has two encodings, and one player must not become two.
    text = unicodedata.normalize("NFC", _as_text(value).strip())
    if not text:
        raise ValidationError("is empty")
    return _storable(text, limit)


def _as_text(value: object) -> str:
    if not isinstance(value, str) and type(value) is not int:
        raise ValidationError(f"must be text, not {quoted(value)}")
    return str(value)


def _storable(text: str, limit: int) -> str:
    if len(text) > limit:
        raise ValidationError(f"is longer than the limit of {limit} characters")
    if _UNSTORABLE.search(text):
        raise ValidationError("holds a character that is not valid text")
    return text


def read_source(value: object) -> str:
    source = read_text(value)
    if "/" in source:
        raise ValidationError("cannot hold a slash, which parts it from a round's id")
    return source


def read_decimal(value: object) -> Decimal:
    if isinstance(value, str) and _DECIMAL.fullmatch(value.strip()):
        return Decimal(value)
    if type(value) is int or (isinstance(value, Decimal) and value.is_finite()):
        return Decimal(value)
    raise ValidationError(f"{quoted(value)} is not an amount such as 12.50")


def read_exact_text(value: object) -> str:
    """Read a seed as it is. Trimming it, or normalising an accent, would change the cards."""
    return _storable(_as_text(value), MAX_TEXT_LENGTH)


def read_commitment(value: object) -> str:
    text = read_text(value)
    return text.lower() if _HEX.fullmatch(text) else text


def read_currency_code(value: object) -> str:
    return unicodedata.normalize("NFKC", read_text(value)).upper()


def read_currency(value: object, digits: int | None = None) -> Currency:
    """Raises ValueError or ValidationError. With `digits`, the code need not be a known one."""
    return currency_for(read_currency_code(value), digits)


def currency_for(code: str, digits: int | None) -> Currency:
    """Raises ValueError."""
    if digits is None:
        return currency_named(code)
    if not _DECLARED_CODE.fullmatch(code):
        raise ValueError(f"{quoted(code)} is not a currency's code of 2 to 10 letters or digits")
    return currency_of(code, digits)


def read_yes_or_no(text: str) -> bool:
    """Raises ValueError."""
    if (word := text.strip().lower()) not in _YES + _NO:
        raise ValueError(f"must be true or false, not {quoted(text)}")
    return word in _YES


def read_choice(value: object, choices: Sequence[str]) -> Any:
    if isinstance(value, str) and (choice := value.strip().lower()) in choices:
        return choice
    raise ValidationError(f"must be one of {', '.join(choices)}, not {quoted(value)}")


class Value(fields.Field[Any]):
    """A field that is read by one method. If it is optional, empty text leaves it out."""

    default_error_messages = {"required": "is missing", "null": "is null"}  # noqa: RUF012

    def _deserialize(self, value: Any, attr: Any, data: Any, **kwargs: Any) -> Any:
        if type(value) is str and not value and self.load_default is None:
            return None
        try:
            return self.read(value)
        except ValueError as error:
            raise ValidationError(str(error)) from None

    def read(self, value: Any) -> Any:
        raise NotImplementedError


class Text(Value):
    def __init__(self, limit: int = MAX_TEXT_LENGTH, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._limit = limit

    def read(self, value: Any) -> str:
        return read_text(value, self._limit)


class Source(Value):
    def read(self, value: Any) -> str:
        return read_source(value)


class WholeNumber(Value):
    def __init__(self, low: int, high: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._low, self._high = low, high

    def read(self, value: Any) -> int:
        if isinstance(value, str | Decimal) and (whole := _WHOLE.fullmatch(str(value).strip())):
            value = int(whole[1])
        if type(value) is not int or not self._low <= value <= self._high:
            raise ValueError(
                f"must be a whole number from {self._low} to {self._high}, not {quoted(value)}"
            )
        return value


class Flag(Value):
    def read(self, value: Any) -> bool:
        if not isinstance(value, bool):
            raise ValueError(f"must be true or false, not {quoted(value)}")
        return value


class Choice(Value):
    def __init__(self, choices: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._choices = choices

    def read(self, value: Any) -> Any:
        return read_choice(value, self._choices)


class CurrencyCode(Value):
    """The code alone. `currency_for` joins it to the digits that may be declared beside it."""

    def read(self, value: Any) -> str:
        return read_currency_code(value)


class CurrencyDigits(WholeNumber):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(0, MAX_DIGITS, **kwargs)


class Items(Value):
    """A list of limited length, whose items are read by a function."""

    def __init__(self, read_item: Any, most: int, least: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._read_item, self._least, self._most = read_item, least, most

    def read(self, value: Any) -> list[Any]:
        if not isinstance(value, list):
            raise ValueError(f"must be a list, not {quoted(value)}")
        if len(value) < self._least:
            raise ValueError("is empty")
        if len(value) > self._most:
            raise ValueError(f"has {len(value)} items, and the limit is {self._most}")
        items: list[Any] = []
        try:
            for item in value:
                items.append(self._read_item(item))
        except ValidationError as error:
            raise ValidationError({len(items): error.messages}) from None
        return items


class Part(Value):
    """A nested object, which is read by a function."""

    def __init__(self, read_part: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._read_part = read_part

    def read(self, value: Any) -> Any:
        return self._read_part(value)
