"""Read the small TOML files that users write: rulesets, schedules and mappings."""

import tomllib
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from marshmallow import ValidationError

from domain.errors import CutcardError
from importers.files.encoding import decode_text
from importers.files.spool import cannot_read
from importers.parsing.fields import nearest, problems

MAX_TOML_BYTES = 262_144


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_toml_bytes(path), str(path))


def read_toml_bytes(path: Path) -> bytes:
    """Return a file's bytes, or enough of them for `parse_toml` to refuse it as too large."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_TOML_BYTES + 1)
    except OSError as error:
        raise cannot_read(path, error) from None


def parse_toml(content: bytes, name: str) -> dict[str, Any]:
    """Parse TOML, with every fraction as a Decimal. `name` is for the message of an error."""
    if len(content) > MAX_TOML_BYTES:
        raise CutcardError(f"{name} is larger than the limit of {MAX_TOML_BYTES:,} bytes.")
    try:
        return tomllib.loads(decode_text(content), parse_float=Decimal)
    except UnicodeError:
        raise CutcardError(f"{name}: not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise CutcardError(f"{name}: not valid TOML: {error!s:.200}.") from None


def require_known(table: Mapping[str, Any], known: Iterable[str], what: str) -> None:
    """Raise ValidationError, saying that it "is not `what`", for each key that is not known.

    Ignoring a misspelt key would change a verdict.
    """
    names = tuple(known)
    if unknown := [key for key in table if key not in names]:
        raise ValidationError({key: [f"is not {what}{nearest(key, names)}"] for key in unknown})


def error_in_file(path: Path, error: ValidationError) -> CutcardError:
    """Return one error that names the file and everything that is wrong in it."""
    causes = (f"{key} {cause}".strip() for key, cause in problems(error.messages))
    return CutcardError(f"{path}: {'; '.join(causes)}.")
