"""List the rulesets, each one setting away from a round's own, that might explain a finding."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import gcd
from typing import Any, NamedTuple, get_args

from msgspec.structs import replace

from domain.rounds.record import BoxRecord, SideBetRecord
from domain.rules import (
    OPTIONS,
    PAIRS,
    BlackjackTakes,
    Dealer22,
    Odds,
    PairOdds,
    Ruleset,
    SideBet,
    Ties,
    settings_the_table_lacks,
    side_bet_for,
    side_bets_of,
)
from domain.scoring import is_two_card_21
from domain.side_bets import kind_of
from replay.verdict import Finding

# A wider search would find odds for any wrong amount. The usual ones go first, since on a very
# small stake several odds round to the same payment.
_SIMPLE_ODDS = [
    f"{wins}:{staked}"
    for staked in range(1, 6)
    for wins in range(1, 3 * staked + 1)
    if gcd(wins, staked) == 1
]
_ODDS = tuple(dict.fromkeys(["6:5", "1:1", "3:2", "7:5", "2:1", *_SIMPLE_ODDS]))
_ON_OR_OFF = (True, False)
_VALUES_TO_TRY: dict[str, Sequence[Any]] = {
    "ties": get_args(Ties),
    "dealer": ("stand-17", "hit-soft-17"),
    "peek": ("ace-or-ten", "ace", "never"),
    "dealer_blackjack_takes": get_args(BlackjackTakes),
    "insurance": ("extra", "from-bet"),
    "double": ("any-two",),
    "split": ("value",),
    "surrender": ("late",),
    "rounding": ("up", "down"),
    "max_hands": range(2, 9),
    "blackjack_pays": _ODDS,
    "insurance_pays": _ODDS,
    **dict.fromkeys(("min_bet", "max_bet"), (None,)),
    **dict.fromkeys(("insure_blackjack", "double_after_split", "free_split"), _ON_OR_OFF),
    **dict.fromkeys(("resplit_aces", "hit_split_aces"), _ON_OR_OFF),
    **dict.fromkeys(OPTIONS, (True,)),
    "charlie": (None,),
    "free_bets": (None,),
    "dealer_22": get_args(Dealer22),
}
# The settings to try for a finding, by its kind and clause. Options declare their own entries.
_SETTINGS_TO_TRY = {
    ("payout", "payout"): ("rounding", "ties", "dealer_blackjack_takes", "blackjack_pays"),
    ("payout", "dealer_blackjack_takes"): ("dealer_blackjack_takes",),
    ("payout", "dealer_22"): ("dealer_22",),
    ("payout", "surrender"): ("rounding",),
    ("payout", "insurance"): ("rounding", "insurance_pays"),
    ("payout", "charlie"): ("rounding",),
    ("stake", "limits"): ("min_bet", "max_bet"),
    ("stake", "insurance"): ("rounding", "insurance"),
    ("stake", "double"): ("free_split", "insurance"),
    ("stake", "split"): ("free_split",),
    ("stake", "free_bets"): ("free_bets",),
    ("play", "insurance"): ("insure_blackjack", "insurance"),
    ("play", "double"): ("double_after_split", "double"),
    ("play", "split"): ("split", "resplit_aces", "hit_split_aces", "max_hands"),
    ("play", "surrender"): ("surrender",),
    ("play", "peek"): ("peek",),
    ("play", "charlie"): ("charlie",),
    ("dealer", "dealer"): ("dealer",),
    ("dealer", "peek"): ("peek",),
}
_TITLES_BY_SETTING = {
    "blackjack_pays": "Blackjack was paid at other odds",
    "insurance_pays": "Insurance was paid at other odds",
    "charlie": "Charlies were settled by another rule",
    "dealer": "The dealer played by another rule",
    "dealer_22": "A dealer's 22 was settled by another rule",
    "free_bets": "Free bets were charged",
    "ties": "Ties were settled by another rule",
    "rounding": "Amounts were rounded the other way",
    "min_bet": "Bets under the smallest were taken",
    "max_bet": "Bets over the largest were taken",
}


class Candidate(NamedTuple):
    """A possible cause of a finding."""

    title: str
    setting: str  # As a line of a ruleset's file.
    rules: Ruleset  # With that setting changed.
    name: str = ""  # Of the setting, if it is a whole one and not a part of a Charlie or side bet.
    odds: Odds | None = None  # Its value, if that is the odds of a hand or of insurance.


def side_bet_of(finding: Finding, rules: Ruleset) -> SideBet | None:
    """Return the side bet whose clause the finding cites."""
    return _side_bets_by_clause(rules).get(finding.rule)


@lru_cache(maxsize=256)
def _side_bets_by_clause(rules: Ruleset) -> dict[str, SideBet]:
    return {bet.setting: bet for bet in side_bets_of(rules).values()}


def candidates_for(rules: Ruleset, finding: Finding, box: BoxRecord | None) -> Iterator[Candidate]:
    """Yield each ruleset, one setting away from `rules`, that might explain a finding on `box`."""
    side_bet = side_bet_of(finding, rules) if finding.kind == "payout" else None
    # Each candidate is a further judging of the whole round, so leave out those that cannot fit.
    may_fit = {
        "rounding": finding.owed in (1, -1, None),
        "blackjack_pays": box is None or is_two_card_21(box.hands[0].cards),
    }
    for key in ("rounding",) if side_bet else _settings_to_try(finding.kind, finding.rule):
        if may_fit.get(key, True):
            yield from _other_values(rules, key)
    if (finding.kind, finding.rule) == ("payout", "charlie"):
        yield from _other_charlies(rules)
        yield from _other_values(rules, "charlie")
    if side_bet and box:
        for bet in box.side_bets:
            if side_bet_for(rules, bet.name) == side_bet:
                yield from _other_paytables(rules, side_bet, bet)


@lru_cache(maxsize=256)
def _settings_to_try(kind: str, rule: str) -> tuple[str, ...]:
    options = (name for name, option in OPTIONS.items() if option.explains == (kind, rule))
    return *_SETTINGS_TO_TRY.get((kind, rule), ()), *options


@lru_cache(maxsize=256)
def _other_values(rules: Ruleset, key: str) -> list[Candidate]:
    """Return the rules with each other value of one setting."""
    # An option that changes an older clause is tried only for online games, so that the incidents
    # which users have under other rules keep their ids.
    if key in OPTIONS and OPTIONS[key].clause != key and not settings_the_table_lacks(rules):
        return []
    title = _TITLES_BY_SETTING.get(key, f"Play did not keep to the setting {key}")
    return [
        Candidate(
            title,
            f"{key} = {str(value or False).lower()}",
            replace(rules, **{key: value}),
            name=key,
            odds=value if value in _ODDS else None,
        )
        for value in _VALUES_TO_TRY[key]
        if value != getattr(rules, key)
    ]


@lru_cache(maxsize=64)
def _other_charlies(rules: Ruleset) -> list[Candidate]:
    if (charlie := rules.charlie) is None:
        return []
    changes: list[tuple[str, Any]] = [("beats_blackjack", not charlie.beats_blackjack)]
    changes += [("pays", odds) for odds in _ODDS if odds != charlie.pays]
    return [
        Candidate(
            _TITLES_BY_SETTING["charlie"],
            f"charlie.{key} = {str(value).lower()}",
            replace(rules, charlie=replace(charlie, **{key: value})),
            odds=value if key == "pays" else None,
        )
        for key, value in changes
    ]


def _other_paytables(rules: Ruleset, offer: SideBet, bet: SideBetRecord) -> Iterator[Candidate]:
    """Yield the rules with each outcome in turn at the odds that the bet was really paid."""
    kind, title = kind_of(offer), f"{offer.title} was paid at other odds"
    if kind.uses_dealers_hand:
        pushes = not offer.blackjack_pushes
        yield Candidate(
            f"{offer.title} was settled by another rule on a blackjack",
            f"{offer.setting}.blackjack_pushes = {str(pushes).lower()}",
            _with_side_bet(rules, replace(offer, blackjack_pushes=pushes)),
        )
    wins, rest = divmod((bet.paid or 0) - bet.stake, bet.stake or 1)
    if rest or not 0 < wins < 10_000:
        return
    # Without suits several tiers of pair fit, and the commonest is named.
    for outcome in reversed(list(kind.outcomes)) if offer.name == PAIRS else kind.outcomes:
        pays = tuple(sorted((dict(offer.pays) | {outcome: f"{wins}:1"}).items()))
        setting = f"{offer.setting}.pays.{outcome} = {wins}"
        if offer.name == PAIRS:
            setting = f"{offer.setting}.{outcome} = {wins}:1"
        yield Candidate(title, setting, _with_side_bet(rules, replace(offer, pays=pays)))


def _with_side_bet(rules: Ruleset, changed: SideBet) -> Ruleset:
    if changed.name == PAIRS:
        return replace(rules, pairs=PairOdds(**dict(changed.pays)))
    bets = tuple(changed if bet.name == changed.name else bet for bet in rules.side_bets)
    return replace(rules, side_bets=bets)
