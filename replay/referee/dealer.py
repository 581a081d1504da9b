"""Did the dealer draw and stand by his rule, and which total do the hands meet?"""

from msgspec import Struct

from domain.scoring import count, total_in_words
from replay.case import Case
from replay.referee.decisions import Play, is_over


class Standing(Struct, gc=False):
    total: int | None  # Where he should have stood. None if he never got there.
    overdrew: bool = False
    cards: int = 0  # How many he held there.
    has_looked: bool | None = True


def check_dealer(case: Case, boxes: list[list[Play]], has_a_bet_on_him: bool) -> Standing:
    """While a side bet on his hand is live he has to play it out, whatever the hands have done."""
    cards = case.dealer
    if case.finished and not cards:
        case.report("dealer", "deal", "The round was settled, but the dealer has no cards.")
        return Standing(None)
    if len(cards) < 2 and case.record.status != "open" and (case.peeks or not cards):
        case.unchecked.add("ranks")  # Whether there was to be any play rests on an unseen card.
    is_faced, best = _to_beat(boxes)
    for held in range(2, len(cards) + 1):
        total, soft = count(cards[:held])
        drew = held < len(cards)
        if not _must_draw(case, total, soft, best):
            if drew:
                case.report("dealer", "dealer", _overdrawn(case, held, best))
            return Standing(total, overdrew=drew, cards=held)
        if drew and held == 2 and case.witnessed and not is_faced:
            case.report("dealer", "dealer", "The dealer drew, though no hand depended on him.")
    if case.finished and (is_faced or has_a_bet_on_him):
        case.report("dealer", "dealer", _stopped_short(case, best, is_faced))
    return Standing(None)


def _to_beat(boxes: list[list[Play]]) -> tuple[bool, int]:
    """Whether any hand's result depends on the dealer's total, and the best hand that he meets."""
    best = -1
    for plays in boxes:
        for play in plays:
            if best < play.total <= 21 and not (play.blackjack or play.surrendered or play.charlie):
                best = play.total
    if best >= 0:
        return True, best
    # With no hand to beat, a dealer who plays on may still chase a blackjack or a surrender.
    return False, max((x.total for plays in boxes for x in plays if x.total <= 21), default=0)


def has_looked(case: Case, boxes: list[list[Play]], look_is_logged: bool) -> bool | None:
    """Had he seen his hole card when the round was voided? None if the record cannot tell."""
    stated = case.record.dealer_looked  # Believed only where the cards leave it open.
    if not case.peeks:
        # Then he looks when all hands are played.
        if len(case.dealer) > 2:
            return True
        are_over = all(is_over(case, play, len(plays)) for plays in boxes for play in plays)
        return stated if are_over else False
    if case.witnessed:
        return look_is_logged
    if case.record.play_has_begun:
        return True
    # The look follows the last box's answer.
    offered = [box for box in case.record.boxes if not case.why_no_insurance(box)]
    answered = any(box.insurance or box.insurance_declined for box in offered[-1:])
    return True if answered and stated is None else stated


def _must_draw(case: Case, total: int, soft: bool, best: int) -> bool:
    match case.rules.dealer:
        case "stand-17":
            return total <= 16
        case "hit-soft-17":
            return total <= 16 or (soft and total == 17)
        case "match-best-hand":
            return total < best


def _overdrawn(case: Case, held: int, best: int) -> str:
    drew = f"The dealer drew on {total_in_words(case.dealer[:held])}"
    if case.rules.dealer != "match-best-hand":
        return f"{drew}, where he must stop."
    if not best:
        return f"{drew}, with no hand left to beat."
    return f"{drew} against a best hand of {best}, where he must stop."


def _stopped_short(case: Case, best: int, is_faced: bool) -> str:
    if len(case.dealer) == 1:
        bet = "hand" if is_faced else "side bet"
        return f"The dealer has only his up card, though a {bet} depended on him."
    against = f" against a best hand of {best}" if case.rules.dealer == "match-best-hand" else ""
    why = "" if is_faced else " while a side bet on his hand is live"
    return f"The dealer stood on {total_in_words(case.dealer)}{against}, where he must draw{why}."
