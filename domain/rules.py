"""A ruleset: every setting of one game, identified by its content."""

import hashlib
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

Odds = Annotated[str, Meta(pattern=r"\A[1-9][0-9]{0,3}:[1-9][0-9]{0,3}\Z")]

Ties = Literal["push", "dealer"]
DealerRule = Literal["stand-17", "hit-soft-17", "match-best-hand"]
Peek = Literal["never", "when-insured", "ace", "ace-or-ten"]
BlackjackTakes = Literal["all", "opening-bet"]
Insurance = Literal["extra", "from-bet", "none"]
Doubling = Annotated[str, Meta(pattern=r"\A(any-two|none|[0-9]{1,2}-[0-9]{1,2})\Z")]
Splitting = Literal["value", "rank"]
Surrender = Literal["none", "late"]
Rounding = Literal["down", "half-up", "up"]
Dealer22 = Literal["busts", "pushes"]
FreeSplits = Literal["none", "all-but-tens", "all"]

# What the built-in table can play: these values of `double`, and these optional settings.
TABLE_DOUBLES = ("any-two", "9-11", "10-11", "none")
_TABLE_SETTINGS = ("min_bet", "max_bet", "table_currency", "expected_rtp")

PAIRS = "pairs"  # Perfect Pairs. Unlike other side bets, it has its own setting and record field.


class Option(NamedTuple):
    """Annotates a yes-or-no setting of `Ruleset` that is off by default, to declare its clause.

    The ruleset reader, the clauses and the search for causes all follow from it.
    """

    clause: str  # The key of the clause that it changes. A new key makes a new clause.
    sentence: str = ""  # Added to that clause when it is on. Empty if `domain.clauses` words it.
    # The kind and clause of the findings that a game gets by playing the option undeclared. The
    # option is then tried as their cause.
    explains: tuple[str, str] | None = None
    when_off: str = ""  # Added to the clause otherwise. A new clause that findings cite needs it.


class PairOdds(Struct, frozen=True, forbid_unknown_fields=True):
    """The paytable of Perfect Pairs."""

    mixed: Odds
    coloured: Odds
    perfect: Odds


class Charlie(Struct, frozen=True, forbid_unknown_fields=True):
    """A hand that reaches this many cards without busting stops and wins."""

    cards: int
    pays: Odds
    beats_blackjack: bool


class FreeBets(Struct, frozen=True, forbid_unknown_fields=True):
    """The doubles and splits that are made with a free wager of the bet's size."""

    double: Doubling
    split: FreeSplits


class SideBet(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, cache_hash=True):
    """A side bet on offer: one of the kinds in `domain.side_bets`, with a paytable."""

    name: str  # In lower case.
    kind: str
    pays: tuple[tuple[str, Odds], ...]  # Each outcome with its odds, in alphabetical order.
    blackjack_pushes: bool = False

    @property
    def setting(self) -> str:
        """The key that declares the bet in a ruleset, which is also the key of its clause."""
        return PAIRS if self.name == PAIRS else f"side_bets.{self.name}"

    @property
    def title(self) -> str:
        return "Perfect Pairs" if self.name == PAIRS else self.name


class Ruleset(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, cache_hash=True):
    """Every setting of one game. `domain.clauses` puts them into words.

    A new setting needs a default that means the old behaviour. Defaults are not stored, so the
    digests of existing rulesets stay as they are.
    """

    name: str
    decks: int | Literal["infinite"]
    cut_card: Decimal  # The share of the shoe dealt before a shuffle. 0 shuffles every round.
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
    zero_bets: Annotated[
        bool,
        Option("limits", "A bet of nothing is allowed, and is due nothing.", ("stake", "limits")),
    ] = False
    double_for_less: Annotated[bool, Option("double", explains=("stake", "double"))] = False
    insure_for_less: Annotated[bool, Option("insurance", explains=("stake", "insurance"))] = False
    even_money: Annotated[
        bool,
        Option(
            "even_money",
            "A blackjack against an ace may take even money: twice its stake comes back, "
            "whatever the dealer has.",
            ("play", "even_money"),
            when_off="There is no even money.",
        ),
    ] = False
    play_split_21: Annotated[
        bool,
        Option("split", "A split hand whose two cards make 21 may still play.", ("play", "turn")),
    ] = False
    charlie: Charlie | None = None
    side_bets: tuple[SideBet, ...] = ()  # In the order of their names.
    cash_out: Annotated[
        bool,
        Option(
            "cash_out",
            "A hand that could still act may cash out: it leaves play for the supplier's offer, "
            "which is never more than it would return by winning.",
            ("play", "cash_out"),
            when_off="There is no cashing out.",
        ),
    ] = False
    dealer_22: Dealer22 = "busts"
    free_bets: FreeBets | None = None
    shared_hand: Annotated[
        bool,
        Option(
            "shared_hand",
            "Every box starts from the same two cards, and draws from one common row of cards.",
        ),
    ] = False
    unknown_rules: str | None = None  # What the game has that Cutcard does not know.
    assumed: Annotated[
        bool,
        Option(
            "assumed",
            "These rules are assumed. A round that fits another table's rules is not faulted.",
        ),
    ] = False

    @property
    def deck_count(self) -> int | None:
        """The number of decks, or None when they are infinite."""
        return None if self.decks == "infinite" else self.decks

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the stored form. A copy of a default would be stored, and change the digest."""
        return _decode_ruleset, (msgspec.json.encode(self),)


def _decode_ruleset(stored: bytes) -> Ruleset:
    return msgspec.json.decode(stored, type=Ruleset)


OPTIONS: dict[str, Option] = {
    setting.name: note
    for setting in msgspec.structs.fields(Ruleset)
    for note in getattr(setting.type, "__metadata__", ())
    if isinstance(note, Option)
}


@lru_cache(maxsize=256)
def settings_the_table_lacks(rules: Ruleset) -> list[str]:
    """Return the ruleset's settings that the built-in table cannot play."""
    settings = [f'decks = "{rules.decks}"'] if rules.deck_count is None else []
    if rules.double not in TABLE_DOUBLES:
        settings.append(f'double = "{rules.double}"')
    # The table refuses a new optional setting until it is listed in _TABLE_SETTINGS.
    return settings + [
        setting.name
        for setting in msgspec.structs.fields(Ruleset)
        if not setting.required
        and setting.name not in _TABLE_SETTINGS
        and getattr(rules, setting.name) != setting.default
    ]


@lru_cache(maxsize=256)
def side_bets_of(rules: Ruleset) -> dict[str, SideBet]:
    """Return every side bet on offer by name, with `pairs` as one of them."""
    offered = {bet.name: bet for bet in rules.side_bets}
    if rules.pairs is None:
        return offered
    pays = tuple(sorted(msgspec.structs.asdict(rules.pairs).items()))
    return {PAIRS: SideBet(PAIRS, "pair", pays), **offered}


def side_bet_for(rules: Ruleset, name: str | None) -> SideBet | None:
    """Return the rules of a recorded side bet. A box's `pairs` bet is the one with no name."""
    if name is None:
        return side_bets_of(rules).get(PAIRS)
    key = name.casefold()
    return None if key == PAIRS else side_bets_of(rules).get(key)


@lru_cache(maxsize=256)
def digest_of(rules: Ruleset) -> str:
    """Return the ruleset's SHA-256, by which a round names the exact rules it was played under."""
    return hashlib.sha256(msgspec.json.encode(rules, order="sorted")).hexdigest()


def is_in_totals(total: int, totals: Doubling) -> bool:
    """Whether a total lies in a range such as `"9-11"`."""
    lowest, highest = map(int, totals.split("-"))
    return lowest <= total <= highest


@lru_cache(maxsize=256)
def odds_terms(odds: Odds) -> tuple[int, int]:
    """Split odds into their two numbers: `"3:2"` wins 3 for every 2 staked."""
    wins, for_every = odds.split(":")
    return int(wins), int(for_every)


@lru_cache(maxsize=256)
def odds_value(odds: Odds) -> Fraction:
    """Return what a stake of 1 wins."""
    return Fraction(*odds_terms(odds))
