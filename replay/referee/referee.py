"""Judge one round from its events, by running every check on it in turn."""

from collections.abc import Sequence

from msgspec import Struct

from domain.events import Event, RoundContested, RoundOpened
from domain.rounds.fold import fold, opening_of
from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from replay.reasons import Reason
from replay.referee.assumed import review_under_fitting_rules
from replay.referee.card_count import Excess, check_cards
from replay.referee.citing import cite
from replay.referee.debts import debts_of
from replay.referee.shared_hand import check_shared_hand
from replay.review import Review
from replay.shuffles.dealing import Dealing, check_dealing
from replay.shuffles.seeds import SeedEvidence, check_seeds
from replay.verdict import UNCHECKED, Outcome, Settlement, Verdict
from replay.wallet.payments import Payment
from replay.wallet.reconcile import Wallet, reconcile_round

_PLACE_OF_CHECK = list(UNCHECKED).index


class Judgement(Struct, gc=False):
    """A round's verdict, with the figures that it was reached from."""

    record: RoundRecord
    verdict: Verdict
    settlements: list[Settlement]
    payments: dict[int, Payment]  # Of each approved line of an adjustment, by its position.


def judge(
    events: Sequence[Event],
    rules: Ruleset,
    *,
    record: RoundRecord | None = None,
    shoe_excess: Sequence[Excess] | None = None,
    dealing: Dealing | None = None,
    seeds: SeedEvidence | None = None,
    wallet: Wallet | None = None,
) -> Judgement:
    """Judge a round under its rules. `record` is `fold(events)`, if the caller already has it.

    Three checks need evidence from outside the round, and are listed as unchecked without it:
    "shoe" needs `shoe_excess`, what the count of its shoe found in this round; "shuffle" needs
    `dealing` at the built-in table, or `seeds` for a supplier's round; "wallet" needs `wallet`.
    """
    reviewed = review_round(events, record or fold(events), rules, shoe_excess, dealing, seeds)
    return conclude(*reviewed, events, wallet)


def review_round(
    events: Sequence[Event],
    record: RoundRecord,
    rules: Ruleset,
    shoe_excess: Sequence[Excess] | None,
    dealing: Dealing | None,
    seeds: SeedEvidence | None,
) -> tuple[Review, list[Settlement]]:
    """Run every check but the wallet's. Return the review, and each bet's settlement."""
    opened = opening_of(events)
    review, settlements = review_under_fitting_rules(events, record, rules)
    if rules.shared_hand:
        check_shared_hand(review)
    check_cards(review, events, shoe_excess)
    check_dealing(review, opened, events, dealing)
    if seeds:
        check_seeds(review, seeds)
    if RoundContested in map(type, events):
        _report_conflicts(review, opened, events)
    return review, settlements


def conclude(
    review: Review, settlements: list[Settlement], events: Sequence[Event], wallet: Wallet | None
) -> Judgement:
    """Check the wallet, and turn a review into a verdict."""
    opened, record = opening_of(events), review.record
    # Debts are between the rules and the round, so the wallet's findings come after them.
    debts = debts_of(review, settlements) if review.findings else []
    payments = _check_wallet(review, wallet) if opened.book == "real" else {}
    outcome: Outcome
    if findings := review.findings:
        cite(findings, record.source, record.round, review.rules)
        outcome, reasons = "fault", []
    else:
        reasons = _reasons(review, settlements)
        outcome = "unverifiable" if reasons else "verified"
    ruleset = opened.rules_in_words(review.rules)
    unchecked = sorted(review.unchecked, key=_PLACE_OF_CHECK)
    verdict = Verdict(
        record.round, record.source, ruleset, outcome, unchecked, findings, debts, reasons
    )
    return Judgement(record, verdict, settlements, payments)


def _report_conflicts(review: Review, opened: RoundOpened, events: Sequence[Event]) -> None:
    in_force = "accepted" if opened.contests else "first"
    for event in events:
        if type(event) is RoundContested:
            message = (
                f"The source sent this round again with other content: {'; '.join(event.differs)}. "
                f"The {in_force} version stands."
            )
            review.report("conflict", "conflict", message, subject=" ".join(event.differs))


def _check_wallet(review: Review, wallet: Wallet | None) -> dict[int, Payment]:
    if wallet is None:
        review.unchecked.add("wallet")
        return {}
    reconciled = reconcile_round(review.record, wallet)
    review.findings += reconciled.findings
    if not reconciled.is_whole:
        review.unchecked.add("wallet")
    return reconciled.payments


def _reasons(review: Review, settlements: list[Settlement]) -> list[Reason]:
    """Return what keeps a round with no finding from being verified.

    There is none only if the round is over and understood, and each bet's due is known.
    """
    reasons = list(review.reasons)
    if review.record.status == "open":
        return list(dict.fromkeys([Reason("open"), *reasons]))
    for bet in settlements:
        if bet.due is None:
            reasons.append(bet.reason or _gap_in_the_record(review, bet))
    if review.record.is_partial:  # So that they do not depend on which player came first.
        reasons.sort()
    return list(dict.fromkeys(reasons)) if reasons else reasons


def _gap_in_the_record(review: Review, bet: Settlement) -> Reason:
    if bet.presumed:
        return Reason("actions")
    is_by_the_void = bet.rule in ("void", "insurance") and review.record.status == "void"
    return Reason("void" if is_by_the_void else "cards")
