"""Read rulesets: the games that ship with Cutcard, and a user's own TOML files."""

import os
import re
import tomllib
from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, get_args

import msgspec
from marshmallow import Schema, ValidationError
from msgspec.structs import replace

from domain import rules as r
from domain.errors import CutcardError
from domain.side_bets import kind_of
from importers.files.toml_files import parse_toml, read_toml, require_known
from importers.parsing import fields as f
from importers.rulesets import paytables

_TYPED = "The ruleset"
MAX_EXTENDS_DEPTH = 10

_GAMES = files("importers") / "games"
_SUPPLIERS = files("importers") / "suppliers"
_TOTALS = re.compile(r"([0-9]{1,2})(?: *- *([0-9]{1,2}))?")


def _read_decks(value: Any) -> int | str:
    if isinstance(value, str) and value.strip().lower() == "infinite":
        return "infinite"
    try:
        return f.WholeNumber(1, 8).read(value)
    except ValueError as error:
        raise ValueError(f'{error}, or else "infinite"') from None


def _read_doubling(value: Any) -> str:
    word = str(value).strip().lower()
    if word in ("any-two", "none"):
        return word
    if totals := _TOTALS.fullmatch(word):
        low, high = int(totals[1]), int(totals[2] or totals[1])
        if 2 <= low <= high <= 21:
            return f"{low}-{high}"
    raise ValueError(
        f'must be any-two, none or a range of hard totals such as "9-11", not {f.quoted(value)}'
    )


def _read_share(value: Any) -> Decimal:
    share = f.read_decimal(value)
    if not 0 <= share <= 1 or share != round(share, 9):
        raise ValueError(f"must be a share from 0 to 1, such as 0.75, not {f.quoted(value)}")
    return _plain(share)


def _read_limit(value: Any) -> Decimal | None:
    if value is False:
        return None
    limit = f.read_decimal(value)
    if not 0 < limit < 10**15 or limit != round(limit, 9):
        raise ValueError(f"must be an amount above 0, or false for none, not {f.quoted(value)}")
    return _plain(limit)


def _read_return(value: Any) -> Decimal:
    figure = f.read_decimal(value.removesuffix("%") if isinstance(value, str) else value)
    share = figure / 100 if 50 <= figure <= 200 else figure
    if not 0.5 <= share <= 2 or share != round(share, 9):
        raise ValueError(f'must be a return such as 0.9948 or "99.48%", not {f.quoted(value)}')
    return _plain(share)


def _plain(number: Decimal) -> Decimal:
    """One spelling for one value, so that 20 and 20.00 make the same digest."""
    return Decimal(f"{abs(number).normalize():f}")


def _choice(literal: Any) -> f.Choice:
    return f.Choice(get_args(literal), required=True)


class _RulesetSchema(Schema):
    name = f.Text(required=True)
    decks = f.Part(_read_decks, required=True)
    cut_card = f.Part(_read_share, required=True)
    boxes = f.WholeNumber(1, 7, required=True)
    min_bet = f.Part(_read_limit)
    max_bet = f.Part(_read_limit)
    blackjack_pays = paytables.OddsField(required=True)
    ties = _choice(r.Ties)
    dealer = _choice(r.DealerRule)
    peek = _choice(r.Peek)
    dealer_blackjack_takes = _choice(r.BlackjackTakes)
    insurance = _choice(r.Insurance)
    insurance_pays = paytables.OddsField(required=True)
    insure_blackjack = f.Flag(required=True)
    double = f.Part(_read_doubling, required=True)
    double_after_split = f.Flag(required=True)
    split = _choice(r.Splitting)
    free_split = f.Flag(required=True)
    max_hands = f.WholeNumber(1, 8, required=True)
    resplit_aces = f.Flag(required=True)
    hit_split_aces = f.Flag(required=True)
    surrender = _choice(r.Surrender)
    pairs = f.Part(paytables.read_pairs, required=True)
    rounding = _choice(r.Rounding)
    table_currency = f.Part(lambda code: f.read_currency(code).code)
    expected_rtp = f.Part(_read_return)
    zero_bets = f.Flag()
    double_for_less = f.Flag()
    insure_for_less = f.Flag()
    even_money = f.Flag()
    play_split_21 = f.Flag()
    charlie = f.Part(paytables.read_charlie)
    side_bets = f.Part(paytables.read_side_bets)


_SCHEMA = _RulesetSchema()


@cache
def game_names() -> list[str]:
    """Return the names of the games that the built-in table offers."""
    return list(_rulesets_in(_GAMES))


@cache
def _shipped_files() -> dict[str, Traversable]:
    return _rulesets_in(_GAMES) | _rulesets_in(_SUPPLIERS)


def _rulesets_in(folder: Traversable) -> dict[str, Traversable]:
    found = sorted(folder.iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".toml"): file for file in found if file.name.endswith(".toml")}


def shipped_names() -> list[str]:
    """Return the names of all rulesets that ship with Cutcard: its games, then suppliers'."""
    return list(_shipped_files())


@cache
def game(name: str) -> r.Ruleset:
    """A ruleset that ships with Cutcard."""
    return r.Ruleset(**_SCHEMA.load(_game_settings(name)))


def is_shipped(rules: r.Ruleset) -> bool:
    return rules.name in _shipped_files() and game(rules.name) == rules


def load_ruleset(name_or_file: str, folder: Path = Path()) -> r.Ruleset:
    if name_or_file in shipped_names():
        return game(name_or_file)
    return _checked(name_or_file, _settings(name_or_file, folder, depth=0))


def ruleset_in(file: str, own: dict[str, Any]) -> r.Ruleset:
    """For a file that has been read already. A pipe cannot be read again."""
    return _checked(file, _extended(Path(file), own, depth=0))


def typed_ruleset(text: str) -> r.Ruleset:
    """From a form, so it may extend a game and never a file of the server's."""
    own = parse_toml(text.encode(errors="replace"), _TYPED)
    if own.get("extends") not in (None, *game_names()):
        raise CutcardError(f"{_TYPED}: extends must be {' or '.join(game_names())}.")
    if "name" not in own:
        raise CutcardError(f'{_TYPED}: give it a name, such as name = "house".')
    return ruleset_in(_TYPED, own)


def _checked(name_or_file: str, settings: dict[str, Any]) -> r.Ruleset:
    if "schedule" in settings:
        raise CutcardError(f"{name_or_file} is a schedule, and one ruleset is needed here.")
    try:
        return ruleset_from(settings)
    except ValidationError as error:
        found = list(f.problems(error.messages))
        causes = [f"{key} {cause}".strip() for key, cause in found if cause != "is missing"]
        if missing := [key for key, cause in found if cause == "is missing"]:
            causes.append(f'missing {", ".join(missing)} (or start from extends = "five-box")')
        raise CutcardError(f"{name_or_file}: {'; '.join(causes)}.") from None


def ruleset_from(settings: Mapping[str, Any]) -> r.Ruleset:
    """Raises ValidationError, with every setting that is wrong."""
    require_known(settings, _SCHEMA.fields, "a setting")
    rules = r.Ruleset(**_SCHEMA.load(settings))
    if mix := _impossible_mix(rules):
        raise ValidationError(mix)
    if rules.name.lower() in game_names() and not is_shipped(rules):
        # A verdict "under five-box" must mean the five-box that everyone knows.
        return replace(rules, name=f"{rules.name} (altered)")
    return rules


def settings_of(rules: r.Ruleset) -> dict[str, Any]:
    """The inverse of `ruleset_from`."""
    settings: dict[str, Any] = msgspec.to_builtins(rules)
    settings["pairs"] = settings["pairs"] or False
    if rules.side_bets:
        settings["side_bets"] = paytables.side_bet_settings(rules.side_bets)
    return settings


def _impossible_mix(rules: r.Ruleset) -> str | None:
    if rules.dealer == "match-best-hand" and rules.boxes > 1:
        return 'dealer = "match-best-hand" needs boxes = 1, since he plays against one player'
    if rules.dealer == "match-best-hand" and any(
        kind_of(bet).uses_dealers_hand for bet in rules.side_bets
    ):
        return 'a side bet on the dealer\'s hand needs a 17 rule, and dealer is "match-best-hand"'
    if rules.peek == "never" and rules.insurance == "from-bet":
        return 'insurance = "from-bet" needs the dealer to look, and peek is "never"'
    if rules.peek == "never" and rules.surrender == "late":
        return 'surrender = "late" comes after the dealer has looked, and peek is "never"'
    if rules.min_bet and rules.max_bet and rules.min_bet > rules.max_bet:
        return "min_bet is more than max_bet"
    return None


def _game_settings(name: str) -> dict[str, Any]:
    return tomllib.loads(_shipped_files()[name].read_text("utf-8"), parse_float=Decimal)


def _settings(name_or_file: str, folder: Path, depth: int) -> dict[str, Any]:
    if name_or_file in shipped_names():
        return _game_settings(name_or_file)
    path = ruleset_file(name_or_file, folder)
    if depth > MAX_EXTENDS_DEPTH:
        raise CutcardError(f"{path}: extends leads back to itself.")
    return _extended(path, read_toml(path), depth)


def _extended(path: Path, own: dict[str, Any], depth: int) -> dict[str, Any]:
    if "extends" not in own:
        return own
    parent = own.pop("extends")
    if not isinstance(parent, str):
        raise CutcardError(f"{path}: extends must be the name or file of a ruleset.")
    inherited = _settings(parent, path.parent, depth + 1)
    # Changed rules must not pass under their parent's name, or be held to its return.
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
    path = folder / name
    if not os.path.lexists(path):
        raise CutcardError(
            f"Unknown ruleset {str(path)!r}: it is not a file, "
            f"nor one of {', '.join(shipped_names())}."
        )
    return path
