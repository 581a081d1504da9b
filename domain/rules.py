"""A ruleset: every setting of one game, identified by its content."""

import hashlib
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

Odds = Annotated[str, Meta(pattern=r"\A[1-9][0-9]{0,3}:[1-9][0-9]{0,3}\Z")]

Ties = Literal["push", "dealer"]
DealerRule = Literal["stand-17", "hit-soft-17", "match-best-hand"]
Peek = Literal["never", "when-insured", "ace", "ace-or-ten"]
BlackjackTakes = Literal["all", "opening-bet"]
Insurance = Literal["extra", "from-bet", "none"]
Doubling = Literal["any-two", "9-11", "10-11", "none"]
Splitting = Literal["value", "rank"]
Surrender = Literal["none", "late"]
Rounding = Literal["down", "half-up", "up"]


class PairOdds(Struct, frozen=True, forbid_unknown_fields=True):
    mixed: Odds
    coloured: Odds
    perfect: Odds


class Ruleset(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Defaults are not stored, so a new setting with a default leaves old digests as they are."""

    name: str
    decks: int
    cut_card: Decimal
    boxes: int
    blackjack_pays: Odds
    ties: Ties
    dealer: DealerRule
    peek: Peek
    dealer_blackjack_takes: BlackjackTakes
    insurance: Insurance
    insurance_pays: Odds
    insure_blackjack: bool
    double: Doubling
    double_after_split: bool
    split: Splitting
    free_split: bool
    max_hands: int
    resplit_aces: bool
    hit_split_aces: bool
    surrender: Surrender
    pairs: PairOdds | None
    rounding: Rounding
    min_bet: Decimal | None = None
    max_bet: Decimal | None = None
    table_currency: str = "EUR"
    expected_rtp: Decimal | None = None  # Of the main bet, under the best play.


@lru_cache(maxsize=256)
def digest_of(rules: Ruleset) -> str:
    """What binds a round to the exact rules that it was played under."""
    return hashlib.sha256(msgspec.json.encode(rules, order="sorted")).hexdigest()


@lru_cache(maxsize=256)
def odds_terms(odds: Odds) -> tuple[int, int]:
    """`"3:2"` wins 3 for every 2 staked."""
    wins, for_every = odds.split(":")
    return int(wins), int(for_every)
