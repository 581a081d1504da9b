"""Read the settings of a ruleset that hold odds: pairs, Charlie and the other side bets."""

import re
from typing import Any

from marshmallow import Schema, ValidationError

from domain.rules import PAIRS, Charlie, PairOdds, SideBet
from domain.side_bets import all_kinds
from importers.files.toml_files import require_known
from importers.parsing import fields

MAX_SIDE_BETS = 16

_ODDS = re.compile(r"([1-9][0-9]{0,3})(?: *: *([1-9][0-9]{0,3}))?")
# Reports and the books list side bets by name beside these.
_TAKEN_NAMES = ("main", "insurance", PAIRS, "other", "deposit", "withdrawal", "adjustment")


class OddsField(fields.Value):
    """Odds such as "3:2". With `bare_number`, 5 is read as "5:1"."""

    def __init__(self, bare_number: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._bare_number = bare_number

    def read(self, value: Any) -> str:
        odds = _ODDS.fullmatch(str(value).strip())
        if not odds or not (odds[2] or self._bare_number):
            raise ValueError(f'must be odds such as "3:2", not {fields.quoted(value)}')
        return f"{odds[1]}:{odds[2] or 1}"


class _PairsSchema(Schema):
    error_messages = {"unknown": "is not one of mixed, coloured, perfect"}  # noqa: RUF012

    mixed = OddsField(bare_number=True, required=True)
    coloured = OddsField(bare_number=True, required=True)
    perfect = OddsField(bare_number=True, required=True)


class _CharlieSchema(Schema):
    error_messages = {"unknown": "is not one of cards, pays, beats_blackjack"}  # noqa: RUF012

    cards = fields.WholeNumber(3, 21, required=True)
    pays = OddsField(bare_number=True, required=True)
    beats_blackjack = fields.Flag(required=True)


class _SideBetSchema(Schema):
    error_messages = {"unknown": "is not one of kind, pays, blackjack_pushes"}  # noqa: RUF012

    kind = fields.Part(lambda name: fields.read_choice(name, list(all_kinds())), required=True)
    pays = fields.Part(
        lambda table: _require_table(table, "outcomes and their odds"), required=True
    )
    blackjack_pushes = fields.Flag(load_default=False)


def read_pairs(value: Any) -> PairOdds | None:
    """Read the table `pairs`, or `false` for a game without that side bet."""
    if value is False:
        return None
    if not isinstance(value, dict):
        raise ValueError("must be false, or a table of mixed, coloured and perfect odds")
    return PairOdds(**_PairsSchema().load(value))


def read_charlie(value: Any) -> Charlie | None:
    """Read the table `charlie`, or `false` for a game in which no number of cards wins."""
    if value is False:
        return None
    return Charlie(
        **_CharlieSchema().load(_require_table(value, "cards, pays and beats_blackjack"))
    )


def read_side_bets(value: Any) -> tuple[SideBet, ...]:
    """Read the table `side_bets`. In it, `false` takes away an inherited bet or outcome."""
    bets: dict[str, SideBet] = {}
    table = {} if value is False else _require_table(value, "side bets by name")
    for name, settings in _without_false(table).items():
        try:
            bet = _read_side_bet(fields.read_text(name, 50).casefold(), settings)
        except ValidationError as error:
            raise ValidationError({name[:50]: error.messages}) from None
        if bet.name in bets:
            raise ValueError(f"has {bet.name} twice: names are the same in any case")
        bets[bet.name] = bet
        if len(bets) > MAX_SIDE_BETS:
            raise ValueError(f"has more than the limit of {MAX_SIDE_BETS} side bets")
    return tuple(bets[name] for name in sorted(bets))


def side_bet_settings(bets: tuple[SideBet, ...]) -> dict[str, Any]:
    """Return the table from which `read_side_bets` reads these bets."""
    return {
        bet.name: {"kind": bet.kind, "pays": dict(bet.pays)}
        | ({"blackjack_pushes": True} if bet.blackjack_pushes else {})
        for bet in bets
    }


def _read_side_bet(name: str, value: Any) -> SideBet:
    if name in _TAKEN_NAMES:
        raise ValidationError(
            f"needs another name, since these are taken: {', '.join(_TAKEN_NAMES)}"
        )
    settings = _SideBetSchema().load(_require_table(value, "kind and pays"))
    kind = all_kinds()[settings["kind"]]
    if settings["blackjack_pushes"] and not kind.uses_dealers_hand:
        raise fields.error_at("blackjack_pushes", "is only for a bet on the dealer's hand")
    odds = {outcome: OddsField(bare_number=True) for outcome in kind.outcomes}
    try:
        require_known(settings["pays"], odds, f"one of {', '.join(odds)}")
        if not (pays := Schema.from_dict(dict(odds))().load(_without_false(settings["pays"]))):
            raise ValidationError("is empty")
    except ValidationError as error:
        raise ValidationError({"pays": error.messages}) from None
    return SideBet(name, kind.name, tuple(sorted(pays.items())), settings["blackjack_pushes"])


def _require_table(value: Any, contents: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValidationError(f"must be a table of {contents}, not {fields.quoted(value)}")
    return value


def _without_false(table: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if value is not False}
