"""Parse the JSON text of one round exactly."""

import json
import re
from decimal import Decimal
from itertools import accumulate
from typing import Any, NamedTuple

from marshmallow import ValidationError

from importers.files.place import Place

MAX_NESTING = 32
MAX_VALUES = 2_000_000  # Each takes some 100 bytes once it is parsed, however short its text.

TOO_DEEP = f"nested too deeply: the limit is {MAX_NESTING} levels"
REST_NOT_READ = "so the rest of the file was not read"
STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_NOT_BRACKETS = re.compile(rf'{STRING}|".*|[^"\[\]{{}}]+')


class Piece(NamedTuple):
    """The JSON text of one value that was cut out of a file, and is yet to be parsed."""

    place: Place
    text: str
    problem: str | None  # Why it must be rejected without being parsed.


def parse(text: str) -> Any:
    """Parse JSON, with every fraction as a Decimal. Raises ValidationError."""
    brackets = text.count("[") + text.count("{")
    if len(text) > MAX_VALUES and brackets + text.count(",") > MAX_VALUES:
        raise ValidationError(f"has more than the limit of {MAX_VALUES:,} values")
    if brackets > MAX_NESTING:
        steps = (1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", text))
        if any(depth > MAX_NESTING for depth in accumulate(steps)):
            raise ValidationError(TOO_DEEP)
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").lower()
        line = f"its line {error.lineno}, " if error.lineno > 1 else ""
        raise ValidationError(f"broken JSON: {cause} at {line}column {error.colno}") from None
    except RecursionError:
        raise ValidationError(TOO_DEEP) from None
    except (ValueError, ArithmeticError):
        raise ValidationError("broken JSON: a number is too large") from None


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object, and refuse a repeated key: JSON parsers differ on which value counts."""
    data = dict(pairs)
    if len(data) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValidationError({key: ["is given twice in one object"]})
            seen.add(key)
    return data


_decode = json.JSONDecoder(
    parse_float=Decimal, parse_constant=Decimal, object_pairs_hook=_without_repeated_keys
).decode
