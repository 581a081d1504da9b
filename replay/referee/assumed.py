"""Judge a round whose rules were only assumed, under the usual rules that fit it best.

A round that another table's rules would explain is not a fault. It is not verified either, since
nobody has said that this table has those rules.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from domain.events import Event
from domain.rounds.record import RoundRecord
from domain.rules import Charlie, Ruleset
from replay.reasons import Reason
from replay.referee.bearing import USUAL_CHARLIES, can_bear_on
from replay.referee.play import review_play
from replay.review import Review
from replay.verdict import Finding, Settlement


class _Variation(NamedTuple):
    """A value that a setting has at some tables."""

    setting: str
    value: Any
    clauses: str  # The keys of those whose findings it could clear.
    only_permits: bool = False  # It forbids nothing, though it may uncover a further breach.

    @property
    def as_written(self) -> str:
        """The line of a ruleset's file."""
        if isinstance(value := self.value, Charlie):
            return f'charlie = {{ cards = {value.cards}, pays = "1:1", beats_blackjack = true }}'
        written = f'"{value}"' if isinstance(value, str) else str(value or False).lower()
        return f"{self.setting} = {written}"


# docs/rules.md lists these. A win at 1:1, a push and insurance at 2:1 are the same everywhere.
_VARIATIONS = (
    _Variation("double", "any-two", "double", only_permits=True),
    _Variation("double_after_split", True, "double", only_permits=True),
    _Variation("double_for_less", True, "double"),
    _Variation("split", "value", "split", only_permits=True),
    *(_Variation("max_hands", hands, "split", only_permits=True) for hands in range(2, 9)),
    _Variation("resplit_aces", True, "split", only_permits=True),
    _Variation("hit_split_aces", True, "split", only_permits=True),
    _Variation("play_split_21", True, "turn", only_permits=True),
    _Variation("surrender", "late", "surrender", only_permits=True),
    _Variation("even_money", True, "even_money", only_permits=True),
    _Variation("cash_out", True, "cash_out", only_permits=True),
    _Variation("insure_blackjack", True, "insurance", only_permits=True),
    _Variation("insure_for_less", True, "insurance"),
    _Variation("min_bet", None, "limits", only_permits=True),
    _Variation("max_bet", None, "limits", only_permits=True),
    _Variation("peek", "never", "peek"),
    _Variation("dealer", "hit-soft-17", "dealer"),
    _Variation("dealer", "stand-17", "dealer"),
    _Variation("dealer_blackjack_takes", "opening-bet", "payout"),
    _Variation("dealer_blackjack_takes", "all", "dealer_blackjack_takes"),
    _Variation("rounding", "half-up", "payout insurance surrender"),
    _Variation("rounding", "up", "payout insurance surrender"),
    _Variation("rounding", "down", "payout insurance surrender"),
    _Variation("blackjack_pays", "6:5", "payout"),
    *(
        _Variation("charlie", Charlie(cards, "1:1", True), "payout dealer")
        for cards in USUAL_CHARLIES
    ),
)


def review_under_fitting_rules(
    events: Sequence[Event], record: RoundRecord, rules: Ruleset
) -> tuple[Review, list[Settlement]]:
    """Review the play, and if the rules are only assumed, vary them while that clears findings.

    The findings that are left are faults at any table.
    """
    review, settlements = assumed, as_assumed = review_play(events, record, rules)
    if not (rules.assumed and review.findings):
        return review, settlements
    applied: dict[str, Reason] = {}  # By setting.
    untried = list(_VARIATIONS)
    while variation := _next_to_try(untried, review):
        varied = replace(review.rules, **{variation.setting: variation.value})
        trial, its_settlements = review_play(events, record, varied)
        if _fits_better(trial, review, variation):
            review, settlements = trial, its_settlements
            applied[variation.setting] = Reason("setting", variation.as_written)
            untried = [other for other in _VARIATIONS if other.setting not in applied]
    if not applied:
        return assumed, as_assumed

    review.reasons += applied.values()
    _doubt_what_changed(review, settlements, as_assumed)
    return review, settlements


def _doubt_what_changed(
    review: Review, settlements: list[Settlement], as_assumed: list[Settlement]
) -> None:
    """Say of no bet what it was due, if that depends on which of the two rules the table has."""
    due_as_assumed = {_bet_of(bet): bet.amounts for bet in as_assumed}
    payouts = {_bet_of(found): found for found in review.findings if found.kind == "payout"}
    reason = next(reason for reason in review.reasons if reason.kind == "setting")
    for bet in settlements:
        before = due_as_assumed.get(_bet_of(bet))
        # A wrong payment has only the one amount due, if the assumed rules could name none.
        if bet.amounts != before and (before or not bet.is_wrong):
            bet.presumed, bet.reason = True, bet.reason or reason
            bet.why += ", by rules other than those assumed"
            if finding := payouts.get(_bet_of(bet)):
                finding.due = None
                finding.message += (
                    f" That is if the table has `{reason.word}`. If not, its rules were broken."
                )


def _next_to_try(untried: list[_Variation], review: Review) -> _Variation | None:
    """Take from the list the first variation that bears on a clause that is broken."""
    broken = {finding.rule for finding in review.findings}
    while untried:
        variation = untried.pop(0)
        if (
            not broken.isdisjoint(variation.clauses.split())
            and getattr(review.rules, variation.setting) != variation.value
            and can_bear_on(variation.setting, review.record, review.rules)
        ):
            return variation
    return None


def _fits_better(trial: Review, review: Review, variation: _Variation) -> bool:
    if variation.setting == "max_hands":
        most = max(len(box.hands) for box in review.record.boxes)
        return bool(variation.value == most > review.rules.max_hands)
    if variation.only_permits:
        return not _messages(trial).issuperset(_messages(review))
    return _badness(trial) < _badness(review)


def _messages(review: Review) -> set[tuple[int | None, str]]:
    return {(finding.box, finding.message) for finding in review.findings}


def _badness(review: Review) -> tuple[int, int]:
    """Count the breaches of play, and then the wrong payments, which often follow from those."""
    payments = sum(finding.kind == "payout" for finding in review.findings)
    return len(review.findings) - payments, payments


def _bet_of(bet: Settlement | Finding) -> tuple[object, ...]:
    return bet.box, bet.player, bet.is_behind, bet.hand, bet.bet, bet.name and bet.name.casefold()
