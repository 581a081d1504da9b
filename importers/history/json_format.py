"""Read a round with its rules from round history in JSON, and write one back."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

from marshmallow import ValidationError
from msgspec.structs import asdict

from domain.money import Currency, has_usual_digits
from domain.rounds.record import (
    BoxRecord,
    Decision,
    HandRecord,
    RoundRecord,
    SideBetRecord,
    Unknown,
)
from domain.rules import Ruleset
from domain.tags import tags_from
from domain.times import format_time
from importers.files.place import Place
from importers.history.schema import RoundSchema
from importers.parsing.fields import error_at, quoted
from importers.parsing.times import TimeReader
from importers.reading import Options, ReadRound, Rows
from importers.rulesets.loading import (
    game,
    game_names,
    is_shipped,
    ruleset_from,
    settings_of,
    shipped_names,
)

# From a round and the shipped rules that it names, to the rules that it is to be judged by. It is
# for a supplier whose files mix games, so that the user's rules cannot be meant for every round.
ChooseRules = Callable[[RoundRecord, Ruleset], Ruleset]


class LoadedRound(NamedTuple):
    """A round with its rules, before it is given its place in a file."""

    record: RoundRecord
    rules: Ruleset
    own_rules: bool  # The rules came from the file, and not from the user or Cutcard.
    server_seed: str | None  # If the round's own record reveals it.

    def found_at(self, place: Place, number: int, as_sent: str | Rows) -> ReadRound:
        return ReadRound(
            number=number,
            place=place,
            as_sent=as_sent,
            record=self.record,
            rules=self.rules,
            own_rules=self.own_rules,
            server_seed=self.server_seed,
        )


class HistoryReader:
    """Reads parsed rounds, and chooses their rules: the user's if given, or else the file's."""

    def __init__(self, options: Options, warn: Callable[[str], None], times: TimeReader) -> None:
        self._options = options
        self._warn = warn
        self._schema = RoundSchema(warn, times, options.mark, options.currency, options.tags)
        self._last_own_rules: tuple[str, Ruleset] | None = None

    def load(self, data: Any, choose: ChooseRules | None = None) -> LoadedRound:
        """Read one round. Raises ValidationError."""
        record, server_seed = self._schema.load(
            data, lambda record: self._rules(record, data, choose)[0]
        )
        record.source = self._options.source or record.source
        rules, own_rules = self._rules(record, data, choose)
        return LoadedRound(record, rules, own_rules, server_seed)

    def _rules(
        self, record: RoundRecord, data: dict[str, Any], choose: ChooseRules | None
    ) -> tuple[Ruleset, bool]:
        """Return the round's rules, and whether the file itself set them."""
        if choose:
            return choose(record, self._declared_rules(data)), False
        if rules := self._options.rules_for(record):
            return rules, False
        rules = self._declared_rules(data)
        return rules, not is_shipped(rules)

    def _declared_rules(self, data: dict[str, Any]) -> Ruleset:
        name, own = data.get("ruleset"), data.get("rules")
        plain_name = name.strip().lower() if isinstance(name, str) else ""
        if plain_name in game_names() and own is not None:
            self._warn(f"`rules` is ignored, since the round says that it is {str(name).strip()}")
        elif own is not None:  # Users' own rulesets may have a supplier's name.
            return self._own_rules(own)
        if plain_name in shipped_names():
            return game(plain_name)
        if name is None:
            raise error_at("ruleset", "is missing: name it here, or pass --ruleset")
        cause = (
            f"unknown ruleset {quoted(name)}: use one of {', '.join(shipped_names())}, "
            "or pass its file with --ruleset"
        )
        raise error_at("ruleset", cause)

    def _own_rules(self, settings: Any) -> Ruleset:
        if not isinstance(settings, dict):
            raise error_at("rules", "must be an object of settings")
        written = repr(settings)  # Most rounds repeat the rules of the round before.
        if self._last_own_rules is None or self._last_own_rules[0] != written:
            try:
                self._last_own_rules = written, ruleset_from(settings)
            except ValidationError as error:
                raise ValidationError({"rules": error.messages}) from None
        rules = self._last_own_rules[1]
        self._warn(
            f"rounds are judged by the rules that the file itself gives for {rules.name!r}. "
            "Pass --ruleset to hold them to approved rules"
        )
        return rules


def history_json(
    record: RoundRecord, rules: Ruleset, server_seed: str | None = None
) -> dict[str, Any]:
    """Return the round as round history, which `HistoryReader` reads back unchanged."""
    currency = next(iter(record.bettors), record.boxes[0]).currency
    boxes = [box_json(box, currency) for box in record.boxes]
    return _without_none(
        round=record.round,
        source=record.source,
        time=format_time(record.time) if record.time else None,
        table=record.table,
        shoe=record.shoe,
        ruleset=rules.name,
        currency=currency.code,
        currency_digits=None if has_usual_digits(currency) else currency.digits,
        seeds=record.seeds and _without_none(**asdict(record.seeds), server_seed=server_seed),
        status=None if record.status == "settled" else record.status,
        reason=record.reason,
        dealer_looked=record.dealer_looked,
        partial=record.is_partial or None,
        unknown=_unknown_json(record.unknown),
        tags=_place_tags(record, boxes) if record.tags else None,
        dealer=record.dealer_shown,
        boxes=boxes,
        rules=_rules_json(rules),
    )


def _place_tags(record: RoundRecord, boxes: list[dict[str, Any]]) -> dict[str, str] | None:
    """Return the round's tags if all its players have the same. Otherwise put each on its bets."""
    first, *others = record.players_by_tags()
    if not others:
        return tags_from(first) or None
    for bet in (bet for box in boxes for bet in (box, *box.get("behind", ()))):
        if "player" in bet and (text := record.tags.get(bet["player"])):
            bet["tags"] = tags_from(text)
    return None


@lru_cache(maxsize=64)
def _rules_json(rules: Ruleset) -> dict[str, Any] | None:
    """Return the settings to write into the round, or None if the rules' name is enough."""
    return None if is_shipped(rules) else settings_of(rules)


def box_json(box: BoxRecord, round_currency: Currency) -> dict[str, Any]:
    """Return a box as round history, with the bets behind it."""
    money = _money_json(box, round_currency) if box.player else {"hands": [{}] * len(box.hands)}
    hands = [
        _without_none(cards=hand.cards, actions=_actions_json(hand.decisions)) | its_money
        for hand, its_money in zip(box.hands, money["hands"], strict=True)
    ]
    behind = [_money_json(bet, round_currency) for bet in box.behind]
    rest = _without_none(hands=hands, unknown=_unknown_json(box.unknown), behind=behind or None)
    return {"box": box.number} | money | rest


def _unknown_json(words: tuple[Unknown, ...]) -> list[dict[str, str]] | None:
    return [word._asdict() for word in words] or None


def _money_json(box: BoxRecord, round_currency: Currency) -> dict[str, Any]:
    money = box.currency.format

    def stakes(bet: HandRecord | SideBetRecord, paid_with_box: bool = False) -> dict[str, Any]:
        return _without_none(
            stake=money(bet.stake), paid=None if paid_with_box else money(bet.paid or 0)
        )

    return _without_none(
        player=box.player,
        currency=None if box.currency == round_currency else box.currency.code,
        currency_digits=None if box.currency == round_currency else _digits(box, round_currency),
        bet=money(box.bet),
        stakes_derived=box.stakes_derived or None,
        pairs=stakes(box.pairs) if box.pairs else None,
        insurance=stakes(box.insurance, box.paid_includes_insurance) if box.insurance else None,
        insurance_declined=box.insurance_declined or None,
        other_bets=[{"name": bet.name, **stakes(bet)} for bet in box.other_bets] or None,
        hands=[stakes(hand, box.paid is not None) for hand in box.hands],
        paid=None if box.paid is None else money(box.paid),
        paid_includes_insurance=box.paid_includes_insurance or None,
        unknown=_unknown_json(box.unknown),
    )


def _digits(box: BoxRecord, round_currency: Currency) -> int | None:
    """Return the digits to write for a box in its own currency, or None if its code is enough."""
    is_plain = has_usual_digits(box.currency) and box.currency.code != round_currency.code
    return None if is_plain else box.currency.digits


def _actions_json(decisions: list[Decision] | None) -> list[Any] | None:
    if decisions is None:
        return None
    return [
        _decision_json(decision) if decision.at or decision.by else decision.action
        for decision in decisions
    ]


def _decision_json(decision: Decision) -> dict[str, Any]:
    time = format_time(decision.at) if decision.at else None
    return _without_none(action=decision.action, at=time, by=decision.by)


def _without_none(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
