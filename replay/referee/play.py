"""Check the rules of the game in the order of play, and settle every bet."""

from collections.abc import Sequence

from domain.events import DealerLooked, Event
from domain.rounds.fold import opening_of
from domain.rounds.record import BoxRecord, RoundRecord
from domain.rules import Ruleset
from replay.reasons import Reason
from replay.referee.dealer import DealerHand, check_dealer, saw_hole_card
from replay.referee.decisions import check_decisions
from replay.referee.hands import Hand, read_hands, read_hands_behind
from replay.referee.insurance import settle_insurance
from replay.referee.main_bet import merge_if_right_in_total, settle_hand, settle_together
from replay.referee.order import check_order, check_peek
from replay.referee.side_bets import has_a_live_bet_on_the_dealer, settle_side_bet
from replay.referee.stakes import check_stakes
from replay.referee.unknown import leave_unjudged, reasons_against_judging, reasons_in
from replay.review import Review
from replay.verdict import Settlement

# A box or a bet behind, with its hands. It has none if it is not understood.
_Bettor = tuple[BoxRecord, list[Hand]]


def review_play(
    events: Sequence[Event], record: RoundRecord, rules: Ruleset
) -> tuple[Review, list[Settlement]]:
    """Return a review with the findings on play and payments, and every bet's settlement."""
    at_built_in_table = opening_of(events).origin is None
    review = Review(record, rules, at_built_in_table)
    if reasons := reasons_against_judging(record, rules):
        review.reasons += reasons
        return review, [bet for box in record.bettors for bet in leave_unjudged(box, reasons[0])]

    peeked = at_built_in_table and DealerLooked in map(type, events)
    if at_built_in_table:
        check_order(review, events)
        check_peek(review, peeked)
    bettors: list[_Bettor] = []
    in_play: list[list[Hand]] = []
    for box in record.boxes:
        in_play += _check_box(review, box, bettors)
    dealer = check_dealer(review, in_play, has_a_live_bet_on_the_dealer(review))
    if record.status == "void":
        dealer.hole_card_seen = saw_hole_card(review, in_play, peeked)

    settlements = []
    for box, hands in bettors:
        if hands:
            check_stakes(review, box, hands)
            settlements += _settle_box(review, box, hands, dealer)
        else:
            reasons = reasons_in(box) or [Reason("cards")]
            review.reasons += reasons
            settlements += leave_unjudged(box, reasons[0])
    return review, settlements


def _check_box(review: Review, box: BoxRecord, bettors: list[_Bettor]) -> list[list[Hand]]:
    """Check how the box was played, and add those who bet on it to `bettors`.

    Return its hands, as far as the dealer is known to have to play against them.
    """
    # A record of bets behind may leave out the cards of another operator's box.
    if box.unknown or (not box.player and box.lacks_its_cards and review.is_settled):
        review.reasons += reasons_in(box)
        bettors += [(bettor, []) for bettor in box.bettors]
        return []
    hands = read_hands(review, box)
    check_decisions(review, box, hands)
    if box.player and not box.behind:
        bettors.append((box, hands))
        return [hands]

    own: list[_Bettor] = []
    for bettor in box.bettors:
        its_hands = read_hands_behind(review, bettor, box, hands) if bettor.is_behind else hands
        own.append((bettor, [] if bettor.unknown else its_hands))
    bettors += own
    can_leave_play = review.rules.cash_out or review.rules.surrender != "none"
    if can_leave_play and not box.player and any(hand.decisions is None for hand in box.hands):
        # Only the money behind can show that another operator's player stayed in.
        return [its_hands for _, its_hands in own]
    return [hands]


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
    elif review.dealer_blackjack is not False:
        settlements = merge_if_right_in_total(box, settlements) + insurance
    else:
        settlements += insurance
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
