"""Judge one round from its events, by running every check on it in turn."""

from collections.abc import Sequence

from msgspec import Struct

from domain.events import DealerLooked, Event, RoundContested, RoundOpened
from domain.rounds.fold import fold, opening_of
from domain.rounds.record import BoxRecord, RoundRecord
from domain.rules import Ruleset
from replay.referee.card_count import Excess, cards_shown, check_cards
from replay.referee.citing import cite
from replay.referee.dealer import DealerHand, check_dealer, saw_hole_card
from replay.referee.debts import debts_of
from replay.referee.decisions import check_decisions
from replay.referee.hands import Hand, read_hands
from replay.referee.insurance import settle_insurance
from replay.referee.main_bet import merge_if_right_in_total, settle_hand, settle_together
from replay.referee.order import check_order, check_peek
from replay.referee.side_bets import has_a_live_bet_on_the_dealer, settle_side_bet
from replay.referee.stakes import check_stakes
from replay.review import Review
from replay.shuffles.dealing import Dealing, check_dealing
from replay.shuffles.seeds import SeedEvidence, check_seeds
from replay.verdict import UNCHECKED, Outcome, Settlement, Verdict
from replay.wallet.payments import Payment
from replay.wallet.reconcile import Wallet, reconcile_round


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
    opened, record = opening_of(events), record or fold(events)
    review = Review(record, rules, at_built_in_table=opened.origin is None)
    settlements = _check_play_and_payments(review, events)
    check_cards(review, cards_shown(events), shoe_excess)
    check_dealing(review, opened, events, dealing)
    if seeds:
        check_seeds(review, seeds)
    _report_conflicts(review, opened, events)
    # Debts are between the rules and the round, so the wallet's findings come after them.
    debts = debts_of(review, settlements) if review.findings else []
    payments = _check_wallet(review, wallet) if opened.book == "real" else {}
    if review.findings:
        cite(review.findings, record.source, record.round, rules)
    verdict = Verdict(
        round=record.round,
        source=record.source,
        ruleset=opened.rules_in_words(rules),
        outcome=_outcome(review, settlements),
        unchecked=[check for check in UNCHECKED if check in review.unchecked],
        findings=review.findings,
        debts=debts,
    )
    return Judgement(record, verdict, settlements, payments)


def _check_play_and_payments(review: Review, events: Sequence[Event]) -> list[Settlement]:
    """Check the rules of the game in the order of play, and return every bet's settlement."""
    record = review.record
    peeked = review.at_built_in_table and DealerLooked in map(type, events)
    if review.at_built_in_table:
        check_order(review, events)
        check_peek(review, peeked)
    hands_by_box = []
    for box in record.boxes:
        hands = read_hands(review, box)
        check_decisions(review, box, hands)
        hands_by_box.append(hands)
    dealer = check_dealer(review, hands_by_box, has_a_live_bet_on_the_dealer(review))
    if record.status == "void":
        dealer.hole_card_seen = saw_hole_card(review, hands_by_box, peeked)
    settlements = []
    for box, hands in zip(record.boxes, hands_by_box, strict=True):
        check_stakes(review, box, hands)
        settlements += _settle_box(review, box, hands, dealer)
    return settlements


def _settle_box(
    review: Review, box: BoxRecord, hands: list[Hand], dealer: DealerHand
) -> list[Settlement]:
    settlements = []
    for hand in hands:
        settlements.append(settle_hand(review, box, hand, dealer))
    insurance = [settle_insurance(review, box, box.insurance, dealer)] if box.insurance else []
    if box.paid_includes_insurance:
        settlements = [settle_together(box, settlements + insurance, box.paid)]
    elif box.paid is not None:
        settlements = [settle_together(box, settlements, box.paid), *insurance]
    else:
        settlements = merge_if_right_in_total(box, settlements) + insurance
    for bet in box.side_bets:
        settlements.append(settle_side_bet(review, box, bet, dealer))
    _report_wrong_payments(review, box, settlements)
    return settlements


def _report_wrong_payments(review: Review, box: BoxRecord, settlements: list[Settlement]) -> None:
    for bet in settlements:
        if review.record.status != "open":
            bet.paid = bet.paid or 0  # A round that ends without paying a bet has paid it nothing.
            if len(bet.amounts) > 1 and len(review.dealer_cards) < 2:
                review.unchecked.add("ranks")
        if bet.is_wrong:
            finding = review.report(
                "payout", bet.rule, bet.arithmetic, box, hand=bet.hand, bet=bet.bet, name=bet.name
            )
            finding.due, finding.paid = bet.due, bet.paid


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


def _outcome(review: Review, settlements: list[Settlement]) -> Outcome:
    """Return "verified" only if the round is over, has no finding, and each bet's due is known."""
    if review.findings:
        return "fault"
    for bet in settlements:
        if bet.due is None:
            return "unverifiable"
    return "unverifiable" if review.record.status == "open" else "verified"
