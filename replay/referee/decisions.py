"""Was each hand played as the rules allow, and do its decisions explain its cards?"""

from domain.events import Action
from domain.rounds.record import BoxRecord
from domain.rules import is_in_totals
from domain.scoring import count, total_in_words
from replay.referee.hands import Breach, Hand
from replay.referee.splits import breach_in_splits
from replay.review import Review

_PAST_TENSE = {
    "hit": "hit",
    "double": "doubled",
    "split": "split",
    "surrender": "surrendered",
    "even-money": "took even money",
    "cash-out": "cashed out",
}
_PARTICIPLE = _PAST_TENSE | {"stand": "stood", "even-money": "taken even money"}
# The decisions that end a hand, each with the clause that says so.
_FINAL_ACTIONS = {
    "stand": "turn",
    "double": "double",
    "surrender": "surrender",
    "even-money": "even_money",
    "cash-out": "cash_out",
}


def check_decisions(review: Review, box: BoxRecord, hands: list[Hand]) -> None:
    """Report the first breach in the box's splits, and the first in each of its hands."""
    has_split = len(hands) > 1 or "split" in hands[0].actions
    if has_split and (breach := breach_in_splits(review, hands)):
        _report(review, breach, box)
    for hand in hands:
        if breach := _breach_in_hand(review, hand):
            _report(review, breach, box, hand.number)


def _report(review: Review, breach: Breach, box: BoxRecord, hand: int | None = None) -> None:
    review.report("play", breach.rule, breach.message, box, hand=hand)
    review.misplayed_boxes.add(box.number)


def _breach_in_hand(review: Review, hand: Hand) -> Breach | None:
    cards, actions = hand.cards, hand.actions
    while actions and actions[0] == "split":
        actions = actions[1:]
    if len(cards) < 2:
        if actions or review.is_settled:
            had = "one card" if cards else "no cards"
            return Breach("deal", f"The hand was played with {had}, and two come first.")
        return None
    card_count = 2
    previous: Action | None = None
    for action in actions:
        if card_count > len(cards):
            return _unexplained_cards(hand)
        if breach := breach_in_decision(review, hand, action, previous, card_count):
            return breach
        card_count += action in ("hit", "double")
        previous = action
    # An unfinished round may still be waiting for the card that its last decision asked for.
    if card_count < len(cards) or (card_count > len(cards) and review.is_settled):
        return _unexplained_cards(hand)
    # Other systems often leave the last stand out, and the built-in table never does.
    if (
        review.at_built_in_table
        and review.is_settled
        and previous not in _FINAL_ACTIONS
        and not _ends_by_itself(review, hand, card_count)
    ):
        return Breach("turn", f"Play moved on from {total_in_words(cards)} without a decision.")
    return None


def breach_in_decision(
    review: Review, hand: Hand, action: Action, previous: Action | None, card_count: int
) -> Breach | None:
    """Return why the hand could not take `action` on its first `card_count` cards, if so."""
    if action == "stand":
        if previous == "stand":
            return Breach("turn", "The hand stood after it had already stood.")
        # Other systems may log a stand for a hand that has ended by itself.
        if review.at_built_in_table and (
            previous in _FINAL_ACTIONS
            or count(hand.cards[:card_count])[0] >= 21
            or review.ended_at_peek
        ):
            return Breach("turn", "The hand stood after play had moved on.")
        return None
    cards = hand.cards[:card_count]
    total, is_soft = count(cards)
    did = _PAST_TENSE[action]
    if previous in _FINAL_ACTIONS:
        message = f"The hand {did} after it had {_PARTICIPLE[previous]}."
        return Breach(_FINAL_ACTIONS[previous], message)
    if action == "even-money":
        why_not = review.why_no_even_money(cards, hand.is_split)
        return Breach("even_money", f"The hand {did}, but {why_not}.") if why_not else None
    if action == "cash-out" and not review.rules.cash_out:
        return Breach("cash_out", "The hand cashed out, but this game has no cashing out.")
    if review.ended_at_peek:
        message = f"The hand {did}, but the dealer's blackjack had already ended the round."
        return Breach("peek", message)
    if total >= 21 and not _may_play_on_21(review, hand, card_count):
        return Breach("turn", f"The hand {did} on {total}, where play moves on by itself.")
    if review.rules.charlie and review.is_charlie(card_count, total):
        return Breach("charlie", f"The hand {did} on {card_count} cards, where a Charlie stops.")
    if action not in ("hit", "cash-out") and card_count > 2:
        message = f"The hand {did} on {card_count} cards, and may do so only on its first two."
        return Breach(action, message)
    if action == "surrender":
        return _breach_in_surrender(review, hand)
    if hand.is_split and _is_one_card_ace(review, hand):
        return Breach("split", f"The hand {did} on a split ace, which gets one card only.")
    return _breach_in_double(review, hand, total, is_soft) if action == "double" else None


def _breach_in_surrender(review: Review, hand: Hand) -> Breach | None:
    if review.rules.surrender == "none":
        return Breach("surrender", "The hand surrendered, but this game has no surrender.")
    return Breach("surrender", "The hand surrendered after a split.") if hand.is_split else None


def _breach_in_double(review: Review, hand: Hand, total: int, is_soft: bool) -> Breach | None:
    allowed = review.rules.double
    if allowed == "none":
        return Breach("double", "The hand doubled, but this game has no doubling.")
    if hand.is_split and not review.rules.double_after_split:
        return Breach("double", "The hand doubled after a split, which this game does not allow.")
    if allowed == "any-two":
        return None
    if is_soft or not is_in_totals(total, allowed):
        had = f"{'soft' if is_soft else 'hard'} {total}"
        message = f"The hand doubled on {had}, and may double only on a hard {allowed}."
        return Breach("double", message)
    return None


def _may_play_on_21(review: Review, hand: Hand, card_count: int) -> bool:
    return review.rules.play_split_21 and hand.is_split and card_count == 2


def _is_one_card_ace(review: Review, hand: Hand) -> bool:
    """Whether the hand is a split ace in a game that deals those one card only."""
    return hand.is_split and hand.cards[0][0] == "A" and not review.rules.hit_split_aces


def _ends_by_itself(review: Review, hand: Hand, card_count: int) -> bool:
    if hand.total >= 21 or review.ended_at_peek:
        return True
    return card_count == 2 and _is_one_card_ace(review, hand)


def is_played_out(review: Review, hand: Hand, hands_on_box: int) -> bool:
    """Whether the hand has no decision left to make, and no card still to come."""
    cards, rules = hand.cards, review.rules
    if len(cards) < 2 + hand.actions.count("hit") + hand.doubled:
        return False
    if hand.is_charlie or any(action in _FINAL_ACTIONS for action in hand.actions):
        return True
    if hand.total >= 21 and not _may_play_on_21(review, hand, len(cards)):
        return True
    may_resplit = cards[1][0] == "A" and rules.resplit_aces and hands_on_box < rules.max_hands
    return _is_one_card_ace(review, hand) and not may_resplit


def _unexplained_cards(hand: Hand) -> Breach:
    explained = 2 + hand.actions.count("hit") + hand.actions.count("double")
    message = f"The hand has {len(hand.cards)} cards, but its decisions explain {explained}."
    return Breach("double" if hand.doubled else "turn", message)
