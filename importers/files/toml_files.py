"""Read the small TOML files that users write: rulesets, schedules and mappings."""

import tomllib
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from marshmallow import ValidationError

from domain.errors import CutcardError
from importers.files.encoding import decode_text
from importers.files.spool import unreadable
from importers.parsing import fields as f

MAX_TOML_BYTES = 262_144


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TOML_BYTES + 1)
    except OSError as error:
        raise unreadable(path, error) from None
    return parse_toml(content, str(path))


def parse_toml(content: bytes, name: str) -> dict[str, Any]:
    if len(content) > MAX_TOML_BYTES:
        raise CutcardError(f"{name} is larger than the limit of {MAX_TOML_BYTES:,} bytes.")
    try:
        return tomllib.loads(decode_text(content), parse_float=Decimal)
    except UnicodeError:
        raise CutcardError(f"{name}: not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise CutcardError(f"{name}: not valid TOML: {error!s:.200}.") from None


def require_known(table: Mapping[str, Any], known: Iterable[str], what: str) -> None:
    """Raises ValidationError. A misspelt key that was passed over would change a verdict."""
    names = tuple(known)
    if unknown := [key for key in table if key not in names]:
        raise ValidationError({key: [f"is not {what}{f.nearest(key, names)}"] for key in unknown})


def refusal(path: Path, error: ValidationError) -> CutcardError:
    causes = (f"{key} {cause}".strip() for key, cause in f.problems(error.messages))
    return CutcardError(f"{path}: {'; '.join(causes)}.")
