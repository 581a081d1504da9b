"""Tell from a round's record that a setting has no bearing on it, without judging it again.

Faulty rounds are judged under other settings, to find a cause or the rules that fit. Most of those
could change nothing: a round without a tie is the same whoever wins ties. Each test here has to
hold whichever usual rules are tried with it, and says yes when in doubt.
"""

from collections.abc import Callable

from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from domain.scoring import count, is_two_card_21

USUAL_CHARLIES = (6, 7, 10)  # Their numbers of cards.


def can_bear_on(setting: str, record: RoundRecord, rules: Ruleset) -> bool:
    """Whether another value of the setting could change a finding or a settlement of the round."""
    test = _TESTS.get(setting)
    return test is None or test(record, rules)


def _may_have_a_tie(record: RoundRecord, _: Ruleset) -> bool:
    cards = record.dealer_shown
    # Any total on the dealer's way may be where he had to stop. An unseen card may make blackjack.
    totals = [count(cards[:drawn])[0] for drawn in range(2, len(cards) + 1)] or [21]
    return any(count(hand.cards)[0] in totals for box in record.boxes for hand in box.hands)


def _dealer_may_have_blackjack(record: RoundRecord, _: Ruleset) -> bool:
    cards = record.dealer_shown
    return len(cards) < 2 or is_two_card_21(cards[:2])


def _has_a_blackjack(record: RoundRecord, _: Ruleset) -> bool:
    return any(len(box.hands) == 1 and is_two_card_21(box.hands[0].cards) for box in record.boxes)


def _may_have_a_charlie(record: RoundRecord, rules: Ruleset) -> bool:
    fewest = min(rules.charlie.cards, *USUAL_CHARLIES) if rules.charlie else min(USUAL_CHARLIES)
    return any(len(hand.cards) >= fewest for box in record.boxes for hand in box.hands)


def _may_divide_an_amount(record: RoundRecord, rules: Ruleset) -> bool:
    """Whether some bet may be halved, or paid at odds other than a plain win's."""
    for box in record.boxes:
        for bettor in box, *box.behind:
            if bettor.insurance or bettor.side_bets:
                return True
        for hand in box.hands:
            if hand.decisions is None or hand.chose("surrender"):
                return True
    return _has_a_blackjack(record, rules) or _may_have_a_charlie(record, rules)


_TESTS: dict[str, Callable[[RoundRecord, Ruleset], bool]] = {
    "ties": _may_have_a_tie,
    "dealer_blackjack_takes": _dealer_may_have_blackjack,
    "blackjack_pays": _has_a_blackjack,
    "charlie": _may_have_a_charlie,
    "rounding": _may_divide_an_amount,
}
