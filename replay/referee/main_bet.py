"""What each hand was due on its recorded stake. `stakes` checks the stake itself."""

from functools import lru_cache
from typing import Literal

from domain.rounds.record import BoxRecord
from domain.rules import Charlie, Ties
from replay.arithmetic import half_of, payout_at
from replay.reasons import Reason
from replay.referee.dealer import DealerHand
from replay.referee.due import Due, any_of, returned_by_a_void, settlement_of
from replay.referee.free_bets import due_with_free_bets
from replay.referee.hands import Hand
from replay.review import Review
from replay.verdict import Settlement


def settle_hand(review: Review, box: BoxRecord, hand: Hand, dealer: DealerHand) -> Settlement:
    if review.rules.free_bets:
        due = due_with_free_bets(review, box, hand, lambda own: _due(review, box, own, dealer))
    else:
        due = _due(review, box, hand, dealer)
    if box.is_behind and review.is_free_split(hand.number) and any(due.amounts):
        due.amounts, due.reason = any_of(0, *due.amounts), Reason("behind")
    settlement = settlement_of(box, "main", hand.record, due, hand.number)
    if hand.record.decisions is not None:
        return settlement
    # These two decisions can be inferred only from the payment, so they cannot prove it right.
    if hand.surrendered or "even-money" in hand.actions:
        share, decision = ("Half", "a surrender") if hand.surrendered else ("Twice", "even money")
        settlement.presumed = True
        settlement.why = (
            f"{share} the stake came back, as after {decision}, but no decisions are recorded"
        )
    elif hand.cashed_out:
        settlement.reason = Reason("actions")
        settlement.why = "The payment may be a cash-out, but no decisions are recorded"
    return settlement


def settle_together(box: BoxRecord, parts: list[Settlement], paid: int | None) -> Settlement:
    """Merge the settlements of bets for which the source gives only one payment in all."""
    totals = {0}
    for part in parts:
        totals = {so_far + amount for so_far in totals for amount in part.amounts}
    only = parts[0] if len(parts) == 1 else None
    return Settlement(
        player=box.player,
        currency=box.currency,
        box=box.number,
        hand=only.hand if only else None,
        bet="main",
        stake=sum(part.stake for part in parts),
        paid=paid,
        rule=only.rule if only else "payout",
        why=only.why if only else ". ".join(map(_part_in_words, parts)) + ". Together",
        amounts=tuple(sorted(totals)),
        presumed=any(part.presumed for part in parts),
        is_behind=box.is_behind,
        reason=next((part.reason for part in parts if part.reason), None),
        bounds=None if totals else _bounds_together(parts),
    )


def _bounds_together(parts: list[Settlement]) -> tuple[int, int] | None:
    """Return the least and the most that the bets can be due, or None if one has no bounds."""
    ranges = [part.bounds or part.amounts for part in parts]
    return (sum(map(min, ranges)), sum(map(max, ranges))) if all(ranges) else None


def merge_if_right_in_total(box: BoxRecord, hands: list[Settlement]) -> list[Settlement]:
    """Merge a box's hands if a dealer's blackjack took its one opening bet from the wrong hand.

    The player gets the same whichever hand it is taken from, so that is no fault.
    """
    for hand in hands:
        if hand.rule != "dealer_blackjack_takes":
            return hands
    if any(hand.is_wrong for hand in hands):
        merged = settle_together(box, hands, sum(hand.paid or 0 for hand in hands))
        return hands if merged.is_wrong else [merged]
    return hands


def _part_in_words(part: Settlement) -> str:
    due = "" if part.due is None else f" ({part.currency.format(part.due)})"
    return f"{part.label.capitalize()}: {part.why[0].lower()}{part.why[1:]}{due}"


def _due(review: Review, box: BoxRecord, hand: Hand, dealer: DealerHand) -> Due:
    """Apply the rules of payment in their order of precedence. The first that fits decides."""
    stake = hand.record.stake
    if box.number in review.misplayed_boxes:
        return Due("payout", "The box was not played by the rules")
    if hand.total > 21:
        return Due("payout", f"Bust with {hand.total}, the hand loses", (0,))
    if hand.surrendered:
        half = half_of(review.rules, stake)
        return Due("surrender", "A surrender returns half the stake", (half,))
    if hand.cashed_out:
        return _cash_out(review, box, hand)
    if hand.is_blackjack and "even-money" in hand.actions:
        return _even_money(review, stake)
    if review.record.status == "void":
        return returned_by_a_void(stake)
    if hand.is_blackjack:
        return _blackjack(review, stake)
    if hand.is_charlie and review.rules.charlie:
        return _charlie(review, box, hand, review.rules.charlie)
    if not review.is_settled:
        return Due("payout", "The round is still open")
    if dealer.total is None:
        return Due("payout", "The dealer stopped short of his rule")
    if review.dealer_blackjack:
        return _against_blackjack(review, box, hand)
    if dealer.total == 22 and review.rules.dealer_22 == "pushes":
        return Due("dealer_22", f"The dealer's 22 pushes {hand.total}", (stake,))
    result, why = _showdown(hand.total, dealer.total, dealer.overdrew, review.rules.ties)
    if result == "win":
        return _win(review, box, hand, why)
    return Due("payout", why, (stake if result == "push" else 0,))


def _cash_out(review: Review, box: BoxRecord, hand: Hand) -> Due:
    why = "A cash-out returns the supplier's offer, which is no more than a win would"
    most = 2 * _winning_stake(review, box, hand)
    return Due("cash_out", why, reason=Reason("cash-out"), bounds=(0, most))


def _blackjack(review: Review, stake: int) -> Due:
    odds = review.rules.blackjack_pays
    won = payout_at(review.rules, stake, odds)
    tied = stake if review.rules.ties == "push" else 0
    if review.dealer_blackjack is None:
        why = f"Blackjack pays {odds} unless the unseen hole card ties it"
        return Due("payout", why, any_of(tied, won))
    if not review.dealer_blackjack:
        return Due("payout", f"Blackjack pays {odds}", (won,))
    result = "pushes" if review.rules.ties == "push" else "goes to the dealer"
    return Due("payout", f"Blackjack against blackjack {result}", (tied,))


def _even_money(review: Review, stake: int) -> Due:
    if review.record.status == "void":
        why = "A void round may settle even money or return it"
        return Due("void", why, any_of(stake, 2 * stake))
    return Due("even_money", "Even money pays 1:1, whatever the dealer has", (2 * stake,))


def _charlie(review: Review, box: BoxRecord, hand: Hand, charlie: Charlie) -> Due:
    won = payout_at(review.rules, _winning_stake(review, box, hand), charlie.pays)
    why = f"{charlie.cards} cards without a bust are a Charlie, which pays {charlie.pays}"
    if charlie.beats_blackjack or review.dealer_blackjack is False:
        return Due("charlie", why, (won,))
    lost = _against_blackjack(review, box, hand)
    if review.dealer_blackjack is None:
        why = f"{why} unless the unseen hole card beats it"
        return Due("charlie", why, any_of(*lost.amounts, won))
    if lost.rule == "payout":
        return Due("charlie", "The dealer's blackjack beats a Charlie", lost.amounts)
    return lost


def _against_blackjack(review: Review, box: BoxRecord, hand: Hand) -> Due:
    if review.rules.dealer_blackjack_takes == "all":
        return Due("payout", f"The dealer's blackjack beats {hand.total}", (0,))
    taken = review.bet_in_play(box) if hand.number == 1 else 0
    why = "The dealer's blackjack takes only the opening bet"
    return Due("dealer_blackjack_takes", why, (max(hand.record.stake - taken, 0),))


def _win(review: Review, box: BoxRecord, hand: Hand, why: str) -> Due:
    if review.is_free_split(hand.number):
        why = f"{why}, and a free split hand wins as if it carried the bet"
        return Due("payout", why, (2 * _winning_stake(review, box, hand),))
    if hand.total == 21 and len(hand.cards) == 2:
        why += " (21 after a split is not blackjack)"
    return Due("payout", f"{why}, and a win pays 1:1", (2 * hand.record.stake,))


def _winning_stake(review: Review, box: BoxRecord, hand: Hand) -> int:
    """Return the stake that a win is paid on. A free split hand wins as if it carried the bet."""
    stake = hand.record.stake
    if not review.is_free_split(hand.number):
        return stake
    bet = review.bet_in_play(box)
    return stake + bet if hand.doubled else max(stake, bet)


@lru_cache(maxsize=2048)
def _showdown(
    total: int, dealer: int, overdrew: bool, ties: Ties
) -> tuple[Literal["win", "push", "loss"], str]:
    """Compare a hand that is not bust with the dealer's total. Return the result, and why."""
    against = (
        f"the {dealer} that the dealer had to stop on" if overdrew else f"the dealer's {dealer}"
    )
    if total == dealer:
        if ties == "push":
            return "push", f"{total} ties {against}, which is a push"
        return "loss", f"{total} ties {against}, and the dealer wins ties"
    if total < dealer <= 21:
        return "loss", f"{total} loses to {against}"
    return "win", f"The dealer bust with {dealer}" if dealer > 21 else f"{total} beats {against}"
