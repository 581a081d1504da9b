"""Marshmallow fields for the values that files and requests hold, and the functions behind them.

Each field is a marshmallow `Field`, for use in any `Schema`. They stand in for marshmallow's
`Integer`, `Boolean`, `String` and the like, which would read 1.5 as 1 and 1 as true, and refuse an
id that is a number. Every message quotes the wrong value as its file had it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from marshmallow import ValidationError, fields

from domain.money import MAX_DIGITS, Currency, currency_named, currency_of

T = TypeVar("T")

MAX_TEXT_LENGTH = 200
PLAIN_DECIMAL = re.compile(r"[+-]?[0-9]{1,40}(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,3})?")

_WHOLE = re.compile(r"([0-9]{1,18})(\.0+)?")
_YES, _NO = ("true", "yes", "y", "1"), ("false", "no", "n", "0")
_HEX = re.compile("[0-9a-fA-F]+")
_DECLARED_CODE = re.compile("[A-Z0-9]{2,10}")
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def quoted(value: object) -> str:
    """Return a value as its file had it, cut short enough for a message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    text = repr(value) if isinstance(value, str) else str(value)
    return text if len(text) <= 50 else f"{text[:47]}..."


@lru_cache(maxsize=64)  # An unknown key usually comes on every line of its file.
def nearest(word: str, known: tuple[str, ...]) -> str:
    """Return a hint such as " (did you mean table?)", or nothing if no known word is close."""
    close = get_close_matches(word.lower(), known, n=1)
    return f" (did you mean {close[0]}?)" if close else ""


class Problem(NamedTuple):
    field: str  # Such as `boxes[0].bet`. It is empty if no one field is to blame.
    cause: str


def problems(messages: Any, path: str = "") -> Iterator[Problem]:
    """Flatten marshmallow's nested messages, to one problem for each field."""
    if not isinstance(messages, Mapping):
        yield Problem(path, messages if isinstance(messages, str) else messages[0])
        return
    for key, inner in messages.items():
        step = "" if key == "_schema" else f"[{key}]" if isinstance(key, int) else f".{key}"
        yield from problems(inner, (path + step).lstrip("."))


def error_at(path: str, cause: str) -> ValidationError:
    """Return an error that blames one field."""
    return ValidationError({path: [cause]})


def read_text(value: object, limit: int = MAX_TEXT_LENGTH) -> str:
    """Read text or a whole number as trimmed text in Unicode form NFC. Raises ValidationError.

    An accent can be written in two ways, and one player must not become two.
    """
    if type(value) is str and value.isascii() and "\0" not in value:
        text = value.strip()  # Most text is ASCII, which has no accents and no surrogates.
        if 0 < len(text) <= limit:
            return text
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
    if UNSTORABLE.search(text):
        raise ValidationError("holds a character that is not valid text")
    return text


def try_to_read(read: Callable[[Any], T], value: object) -> T | None:
    """Return what `read` makes of a value, or None if it is missing or cannot be read."""
    try:
        return None if value is None else read(value)
    except (ValidationError, ValueError):
        return None


def read_source(value: object) -> str:
    """Read the name of the system that a round or a transaction came from."""
    source = read_text(value)
    if "/" in source:
        raise ValidationError("cannot hold a slash, which parts it from a round's id")
    return source


def read_decimal(value: object) -> Decimal:
    """Read an exact number, with a decimal point and no separators. Raises ValidationError."""
    if isinstance(value, str) and PLAIN_DECIMAL.fullmatch(value.strip()):
        return Decimal(value)
    if type(value) is int or (isinstance(value, Decimal) and value.is_finite()):
        return Decimal(value)
    raise ValidationError(f"{quoted(value)} is not an amount such as 12.50")


def read_exact_text(value: object) -> str:
    """Read a seed as it is. Trimming it, or normalising an accent, would change the cards."""
    return _storable(_as_text(value), MAX_TEXT_LENGTH)


def read_commitment(value: object) -> str:
    """Read the hash of a server's seed. Only a hexadecimal one is put into lower case."""
    text = read_text(value)
    return text.lower() if _HEX.fullmatch(text) else text


def read_currency_code(value: object) -> str:
    return unicodedata.normalize("NFKC", read_text(value)).upper()


def read_currency(value: object, digits: int | None = None) -> Currency:
    """Read a currency's code, and return that currency. Raises ValueError or ValidationError."""
    return currency_for(read_currency_code(value), digits)


def read_known_currency(typed: str) -> str:
    """Return the code that was given to `--currency`. Raises ValueError if it is not known."""
    try:
        return currency_named(typed.strip().upper()).code
    except ValueError:
        raise ValueError(f"unknown currency {quoted(typed)}: write a code such as EUR") from None


def currency_for(code: str, digits: int | None) -> Currency:
    """Return the currency with this code. With `digits`, it need not be a known one.

    Raises ValueError.
    """
    if digits is None:
        return currency_named(code)
    if not _DECLARED_CODE.fullmatch(code):
        raise ValueError(f"{quoted(code)} is not a currency's code of 2 to 10 letters or digits")
    return currency_of(code, digits)


def read_yes_or_no(text: str) -> bool:
    """Read a cell such as `yes`, `N` or `1`. Raises ValueError."""
    if (word := text.strip().lower()) not in _YES + _NO:
        raise ValueError(f"must be true or false, not {quoted(text)}")
    return word in _YES


def read_choice(value: object, choices: Sequence[str]) -> Any:
    """Read one of the choices, in any case. Raises ValidationError."""
    if isinstance(value, str) and (choice := value.strip().lower()) in choices:
        return choice
    raise ValidationError(f"must be one of {', '.join(choices)}, not {quoted(value)}")


class Value(fields.Field[Any]):
    """The base of the fields here. With `load_default=None`, empty text counts as left out."""

    default_error_messages = {"required": "is missing", "null": "is null"}  # noqa: RUF012

    def _deserialize(self, value: Any, attr: Any, data: Any, **kwargs: Any) -> Any:
        if type(value) is str and not value and self.load_default is None:
            return None
        try:
            return self.read(value)
        except ValueError as error:
            raise ValidationError(str(error)) from None

    def read(self, value: Any) -> Any:
        """Convert a value that is present. Raises ValueError or ValidationError.

        This base takes any value as it is, for the caller to read once it knows more.
        """
        return value


class Text(Value):
    """Text that is not empty, as `read_text` reads it."""

    def __init__(self, limit: int = MAX_TEXT_LENGTH, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._limit = limit

    def read(self, value: Any) -> str:
        return read_text(value, self._limit)


class Source(Value):
    """The name of a source: text without a slash."""

    def read(self, value: Any) -> str:
        return read_source(value)


class WholeNumber(Value):
    """A number from `low` to `high`, both included. It may be text, and may end in `.0`."""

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
    """The `true` or `false` of JSON and TOML. No text or number stands for either."""

    def read(self, value: Any) -> bool:
        if not isinstance(value, bool):
            raise ValueError(f"must be true or false, not {quoted(value)}")
        return value


class Choice(Value):
    """One of some lower-case words, written in any case."""

    def __init__(self, choices: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._choices = choices

    def read(self, value: Any) -> Any:
        return read_choice(value, self._choices)


class CurrencyCode(Value):
    """A currency's code, in upper case. It is not looked up: `currency_for` does that."""

    def read(self, value: Any) -> str:
        return read_currency_code(value)


class CurrencyDigits(WholeNumber):
    """How many decimal places a currency has."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(0, MAX_DIGITS, **kwargs)


class Items(Value):
    """A list of limited length, whose items a function reads. The first wrong one is reported."""

    def __init__(
        self, read_item: Callable[[Any], Any], most: int, least: int = 0, **kwargs: Any
    ) -> None:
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
    """A value of any kind, such as a time or a nested object, that is read by a function."""

    def __init__(self, read_part: Callable[[Any], Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._read_part = read_part

    def read(self, value: Any) -> Any:
        return self._read_part(value)
