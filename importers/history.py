"""Round history in JSON Lines: read a line, and write one."""

import json
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

from marshmallow import ValidationError

from domain.money import Currency
from domain.record import BoxRecord, Decision, HandRecord, RoundRecord, SideBetRecord
from domain.rules import Ruleset
from domain.times import format_time
from importers import fields as f
from importers.history_schema import RoundSchema
from importers.rulesets import game, game_names, is_game, ruleset_from, settings_of


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON parsers differ on which of two values counts, so an auditor must take neither."""
    data = dict(pairs)
    if len(data) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValidationError({key: ["is given twice in one object"]})
            seen.add(key)
    return data


_parse_json = json.JSONDecoder(
    parse_float=Decimal, parse_constant=Decimal, object_pairs_hook=_without_repeated_keys
).decode


class HistoryReader:
    def __init__(self, rules: Ruleset | None, warn: Callable[[str], None]) -> None:
        self._rules = rules
        self._warn = warn
        self._schema = RoundSchema(warn)
        self._last_own_rules: tuple[str, Ruleset] | None = None

    def read(self, line: str) -> tuple[RoundRecord, Ruleset]:
        """Raises ValidationError."""
        try:
            data = _parse_json(line)
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").lower()
            raise ValidationError(f"broken JSON: {cause} at column {error.colno}") from None
        except RecursionError:
            raise ValidationError("broken JSON: nested too deeply") from None
        except (ValueError, ArithmeticError):
            raise ValidationError("broken JSON: a number is too large") from None
        record = self._schema.load(data)
        return record, self._rules or self._declared_rules(data)

    def _declared_rules(self, data: dict[str, Any]) -> Ruleset:
        name, own = data.get("ruleset"), data.get("rules")
        if isinstance(name, str) and name.strip().lower() in game_names():
            if own is not None:
                self._warn(f"`rules` is ignored, since the round says that it is {name.strip()}")
            return game(name.strip().lower())
        if own is not None:
            return self._own_rules(own)
        if name is None:
            raise ValidationError({"ruleset": ["is missing: name it here, or pass --ruleset"]})
        cause = (
            f"unknown ruleset {f.quoted(name)}: use {' or '.join(game_names())}, "
            "or pass its file with --ruleset"
        )
        raise ValidationError({"ruleset": [cause]})

    def _own_rules(self, settings: Any) -> Ruleset:
        if not isinstance(settings, dict):
            raise ValidationError({"rules": ["must be an object of settings"]})
        spelling = repr(settings)
        if self._last_own_rules is None or self._last_own_rules[0] != spelling:
            try:
                self._last_own_rules = spelling, ruleset_from(settings)
            except ValidationError as error:
                raise ValidationError({"rules": error.messages}) from None
        rules = self._last_own_rules[1]
        self._warn(
            f"rounds are judged by the rules that the file itself gives for {rules.name!r}. "
            "Pass --ruleset to hold them to approved rules"
        )
        return rules


def history_json(record: RoundRecord, rules: Ruleset) -> dict[str, Any]:
    currency = record.boxes[0].currency
    return _present(
        round=record.round,
        source=record.source,
        time=format_time(record.time) if record.time else None,
        table=record.table,
        shoe=record.shoe,
        ruleset=rules.name,
        currency=currency.code,
        status=None if record.status == "settled" else record.status,
        reason=record.reason,
        dealer_looked=record.dealer_looked,
        dealer=record.dealer_shown,
        boxes=[_box_json(box, currency) for box in record.boxes],
        rules=_rules_json(rules),
    )


@lru_cache(maxsize=64)
def _rules_json(rules: Ruleset) -> dict[str, Any] | None:
    """Rules that a name does not identify travel with the round."""
    return None if is_game(rules) else settings_of(rules)


def _box_json(box: BoxRecord, round_currency: Currency) -> dict[str, Any]:
    money = box.currency.format

    def stakes(bet: HandRecord | SideBetRecord, paid_with_box: bool = False) -> dict[str, Any]:
        return _present(
            stake=money(bet.stake), paid=None if paid_with_box else money(bet.paid or 0)
        )

    return _present(
        box=box.number,
        player=box.player,
        currency=None if box.currency == round_currency else box.currency.code,
        bet=money(box.bet),
        pairs=stakes(box.pairs) if box.pairs else None,
        insurance=stakes(box.insurance, box.paid_includes_insurance) if box.insurance else None,
        insurance_declined=box.insurance_declined or None,
        other_bets=[{"name": bet.name, **stakes(bet)} for bet in box.other_bets] or None,
        hands=[
            _present(cards=hand.cards, actions=_actions_json(hand.decisions))
            | stakes(hand, box.paid is not None)
            for hand in box.hands
        ],
        paid=None if box.paid is None else money(box.paid),
        paid_includes_insurance=box.paid_includes_insurance or None,
    )


def _actions_json(decisions: list[Decision] | None) -> list[Any] | None:
    if decisions is None:
        return None
    return [
        _present(action=d.action, at=format_time(d.at) if d.at else None, by=d.by)
        if d.at or d.by
        else d.action
        for d in decisions
    ]


def _present(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
