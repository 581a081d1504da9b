"""The settings of a ruleset: how each one is read, and which cannot go together."""

import re
from decimal import Decimal
from typing import Any, ClassVar, get_args

from marshmallow import Schema

from domain.rules import (
    OPTIONS,
    BlackjackTakes,
    Dealer22,
    DealerRule,
    FreeBets,
    FreeSplits,
    Insurance,
    Peek,
    Rounding,
    Ruleset,
    Splitting,
    Surrender,
    Ties,
)
from domain.side_bets import kind_of
from importers.parsing import fields
from importers.parsing.fields import quoted
from importers.rulesets import paytables

_TOTALS = re.compile(r"([0-9]{1,2})(?: *- *([0-9]{1,2}))?")


def _read_decks(value: Any) -> int | str:
    if isinstance(value, str) and value.strip().lower() == "infinite":
        return "infinite"
    try:
        return fields.WholeNumber(1, 8).read(value)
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
        f'must be any-two, none or a range of hard totals such as "9-11", not {quoted(value)}'
    )


def _read_share(value: Any) -> Decimal:
    share = fields.read_decimal(value)
    if not 0 <= share <= 1 or share != round(share, 9):
        raise ValueError(f"must be a share from 0 to 1, such as 0.75, not {quoted(value)}")
    return _canonical(share)


def _read_limit(value: Any) -> Decimal | None:
    if value is False:
        return None
    limit = fields.read_decimal(value)
    if not 0 < limit < 10**15 or limit != round(limit, 9):
        raise ValueError(f"must be an amount above 0, or false for none, not {quoted(value)}")
    return _canonical(limit)


def _read_return(value: Any) -> Decimal:
    figure = fields.read_decimal(value.removesuffix("%") if isinstance(value, str) else value)
    share = figure / 100 if 50 <= figure <= 200 else figure
    if not 0.5 <= share <= 2 or share != round(share, 9):
        raise ValueError(f'must be a return such as 0.9948 or "99.48%", not {quoted(value)}')
    return _canonical(share)


def _canonical(number: Decimal) -> Decimal:
    """Drop trailing zeros, so that 20 and 20.00 give a ruleset the same digest."""
    return Decimal(f"{abs(number).normalize():f}")


def _choice(literal: Any) -> fields.Choice:
    return fields.Choice(get_args(literal), required=True)


class _FreeBetsSchema(Schema):
    error_messages = {"unknown": "is not one of double, split"}  # noqa: RUF012

    double = fields.Part(_read_doubling, load_default="none")
    split = fields.Choice(get_args(FreeSplits), load_default="none")


def _read_free_bets(value: Any) -> FreeBets | None:
    if value is False:
        return None
    if not isinstance(value, dict):
        raise ValueError(f"must be false, or a table of double and split, not {quoted(value)}")
    free = FreeBets(**_FreeBetsSchema().load(value))
    return None if free.double == free.split == "none" else free


def _read_unknown_rules(value: Any) -> str | None:
    if isinstance(value, bool) and value:
        raise ValueError('must say what is not known, such as "multipliers"')
    return None if value is False else fields.read_text(value)


class _RulesetSchema(Schema):
    name = fields.Text(required=True)
    decks = fields.Part(_read_decks, required=True)
    cut_card = fields.Part(_read_share, required=True)
    boxes = fields.WholeNumber(1, 7, required=True)
    min_bet = fields.Part(_read_limit)
    max_bet = fields.Part(_read_limit)
    blackjack_pays = paytables.OddsField(required=True)
    ties = _choice(Ties)
    dealer = _choice(DealerRule)
    peek = _choice(Peek)
    dealer_blackjack_takes = _choice(BlackjackTakes)
    insurance = _choice(Insurance)
    insurance_pays = paytables.OddsField(required=True)
    insure_blackjack = fields.Flag(required=True)
    double = fields.Part(_read_doubling, required=True)
    double_after_split = fields.Flag(required=True)
    split = _choice(Splitting)
    free_split = fields.Flag(required=True)
    max_hands = fields.WholeNumber(1, 8, required=True)
    resplit_aces = fields.Flag(required=True)
    hit_split_aces = fields.Flag(required=True)
    surrender = _choice(Surrender)
    pairs = fields.Part(paytables.read_pairs, required=True)
    rounding = _choice(Rounding)
    table_currency = fields.Part(lambda code: fields.read_currency(code).code)
    expected_rtp = fields.Part(_read_return)
    charlie = fields.Part(paytables.read_charlie)
    side_bets = fields.Part(paytables.read_side_bets)
    dealer_22 = fields.Choice(get_args(Dealer22))
    free_bets = fields.Part(_read_free_bets)
    unknown_rules = fields.Part(_read_unknown_rules)

    class Meta:
        include: ClassVar = {name: fields.Flag() for name in OPTIONS}


RULESET_SCHEMA = _RulesetSchema()


def conflict_in(rules: Ruleset) -> str | None:
    """Return why these settings cannot go together, or None if they can."""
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
    if rules.dealer == "match-best-hand" and rules.shared_hand:
        return 'shared_hand needs a 17 rule, and dealer is "match-best-hand"'
    if rules.free_split and rules.free_bets:
        return "free_split and free_bets pay a free hand differently, so choose one"
    if rules.min_bet and rules.max_bet and rules.min_bet > rules.max_bet:
        return "min_bet is more than max_bet"
    return None
