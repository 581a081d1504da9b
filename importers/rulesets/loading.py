"""Read rulesets: the games that ship with Cutcard, and a user's own TOML files."""

import os
import tomllib
from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import msgspec
from marshmallow import ValidationError
from msgspec.structs import replace

from domain.errors import CutcardError
from domain.rules import Ruleset
from importers.files.toml_files import parse_toml, read_toml, require_known
from importers.parsing.fields import problems
from importers.rulesets import paytables
from importers.rulesets.settings import RULESET_SCHEMA, conflict_in

MAX_EXTENDS_DEPTH = 10

_TYPED_RULESET = "The ruleset"  # In messages, in place of a file's name.
_GAMES = files("importers") / "games"
_SUPPLIERS = files("importers") / "suppliers"


@cache
def game_names() -> list[str]:
    """Return the names of the games that the built-in table offers."""
    return list(_rulesets_in(_GAMES))


@cache
def _shipped_files() -> dict[str, Traversable]:
    return _rulesets_in(_GAMES) | _rulesets_in(_SUPPLIERS)


def _rulesets_in(folder: Traversable) -> dict[str, Traversable]:
    found = sorted(folder.iterdir(), key=lambda file: file.name.removesuffix(".toml"))
    return {file.name.removesuffix(".toml"): file for file in found if file.name.endswith(".toml")}


def shipped_names() -> list[str]:
    """Return the names of all rulesets that ship with Cutcard: its games, then suppliers'."""
    return list(_shipped_files())


@cache
def game(name: str) -> Ruleset:
    """Return the ruleset of this name that ships with Cutcard."""
    return Ruleset(**RULESET_SCHEMA.load(_shipped_settings(name)))


def is_shipped(rules: Ruleset) -> bool:
    """Return whether these are exactly the rules that ship under their name."""
    return rules.name in _shipped_files() and game(rules.name) == rules


def load_ruleset(name_or_file: str, folder: Path = Path()) -> Ruleset:
    """Return a shipped ruleset, or read a file relative to `folder`. Raises CutcardError."""
    if name_or_file in shipped_names():
        return game(name_or_file)
    return _validated(name_or_file, _settings(name_or_file, folder, depth=0))


def ruleset_of_file(file: str, own: dict[str, Any]) -> Ruleset:
    """Build a ruleset from the settings that were read from a file. A pipe cannot be read again."""
    return _validated(file, _extended(Path(file), own, depth=0))


def typed_ruleset(text: str) -> Ruleset:
    """Read a ruleset that was typed into a form. It may extend a game, but never a file."""
    own = parse_toml(text.encode(errors="replace"), _TYPED_RULESET)
    if own.get("extends") not in (None, *game_names()):
        raise CutcardError(f"{_TYPED_RULESET}: extends must be {' or '.join(game_names())}.")
    if "name" not in own:
        raise CutcardError(f'{_TYPED_RULESET}: give it a name, such as name = "house".')
    return ruleset_of_file(_TYPED_RULESET, own)


def _validated(name_or_file: str, settings: dict[str, Any]) -> Ruleset:
    """Build the ruleset, or raise one CutcardError that names the file and all that is wrong."""
    if "schedule" in settings:
        raise CutcardError(f"{name_or_file} is a schedule, and one ruleset is needed here.")
    try:
        return ruleset_from(settings)
    except ValidationError as error:
        found = list(problems(error.messages))
        causes = [f"{key} {cause}".strip() for key, cause in found if cause != "is missing"]
        if missing := [key for key, cause in found if cause == "is missing"]:
            causes.append(f'missing {", ".join(missing)} (or start from extends = "five-box")')
        raise CutcardError(f"{name_or_file}: {'; '.join(causes)}.") from None


def ruleset_from(settings: Mapping[str, Any]) -> Ruleset:
    """Build a ruleset from its settings. Raises ValidationError, with every one that is wrong."""
    require_known(settings, RULESET_SCHEMA.fields, "a setting")
    rules = Ruleset(**RULESET_SCHEMA.load(settings))
    if conflict := conflict_in(rules):
        raise ValidationError(conflict)
    if rules.name.lower() in game_names() and not is_shipped(rules):
        # A verdict "under five-box" must mean the five-box that everyone knows.
        return replace(rules, name=f"{rules.name} (altered)")
    return rules


def settings_of(rules: Ruleset) -> dict[str, Any]:
    """Return the settings from which `ruleset_from` builds these rules."""
    settings: dict[str, Any] = msgspec.to_builtins(rules)
    settings["pairs"] = settings["pairs"] or False
    if rules.side_bets:
        settings["side_bets"] = paytables.side_bet_settings(rules.side_bets)
    return settings


def _shipped_settings(name: str) -> dict[str, Any]:
    own = tomllib.loads(_shipped_files()[name].read_text("utf-8"), parse_float=Decimal)
    return _extended(Path(name), own, depth=0)


def _settings(name_or_file: str, folder: Path, depth: int) -> dict[str, Any]:
    if name_or_file in shipped_names():
        return _shipped_settings(name_or_file)
    path = ruleset_file(name_or_file, folder)
    if depth > MAX_EXTENDS_DEPTH:
        raise CutcardError(f"{path}: extends leads back to itself.")
    return _extended(path, read_toml(path), depth)


def _extended(path: Path, own: dict[str, Any], depth: int) -> dict[str, Any]:
    """Return a file's own settings, laid over those of the ruleset that it extends."""
    if "extends" not in own:
        return own
    parent = own.pop("extends")
    if not isinstance(parent, str):
        raise CutcardError(f"{path}: extends must be the name or file of a ruleset.")
    inherited = _settings(parent, path.parent, depth + 1)
    # Changed rules must not pass under their parent's name, or be tested against its return.
    inherited.pop("expected_rtp", None)
    return _merged(inherited | {"name": path.stem}, own)


def _merged(inherited: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Lay `own` over `inherited`, key by key within tables, so that one payout can be changed."""
    if "kind" in own and own["kind"] != inherited.get("kind"):
        return inherited | own  # Another kind of side bet has other outcomes.
    merged = dict(inherited)
    for key, value in own.items():
        is_table = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if is_table else value
    return merged


def ruleset_file(name: str, folder: Path) -> Path:
    """Return the path of a user's own ruleset. Raises CutcardError if there is no such file."""
    path = folder / name
    if not os.path.lexists(path):
        raise CutcardError(
            f"Unknown ruleset {str(path)!r}: it is not a file, "
            f"nor one of {', '.join(shipped_names())}."
        )
    return path
