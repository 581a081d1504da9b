"""A bet on how many cards the dealer busts with, such as Bust It."""

from collections import defaultdict
from collections.abc import Iterator

from domain.rules import Ruleset
from domain.scoring import count
from domain.side_bets.kind import Deal, Kind, chance_of_drawing

_MOST_CARDS = 8  # The top outcome is for this many or more.
_IN_A_DECK = {**dict.fromkeys("A23456789", 4), "T": 16}
_A_BLACKJACK, _NO_BLACKJACK = ("AS", "TS"), ("2S", "3S")  # Each stands for all such first cards.


class DealerBust(Kind):
    name = "dealer-bust"
    looks_at = "how many cards the dealer busts with"
    outcomes = {
        "cards_8": "a bust with 8 cards or more",
        **{f"cards_{cards}": f"a bust with {cards} cards" for cards in range(7, 2, -1)},
    }
    no_outcome = "not a bust"
    uses_dealers_hand = True

    def outcomes_made(self, deal: Deal) -> Iterator[str]:
        if deal.dealer_bust_with:
            yield f"cards_{min(deal.dealer_bust_with, _MOST_CARDS)}"

    def chances(self, rules: Ruleset) -> Iterator[tuple[Deal, float]]:
        """Yield the chance of each size of bust, once with a blackjack on the box and once without.

        The cards that a box draws are unseen, like burnt cards, and do not change these chances.
        """
        decks = rules.deck_count
        blackjack = 2 * chance_of_drawing(4, 0, 0, decks) * chance_of_drawing(16, 0, 1, decks)
        beside_a_blackjack = _chances_of_busting(rules, gone="AT")
        for cards, chance in _chances_of_busting(rules, gone="").items():
            together = blackjack * beside_a_blackjack.get(cards, 0)
            yield Deal(_A_BLACKJACK, dealer_bust_with=cards), together
            yield Deal(_NO_BLACKJACK, dealer_bust_with=cards), chance - together


def _chances_of_busting(rules: Ruleset, gone: str) -> dict[int, float]:
    """Return the chance of a bust by its number of cards. The key 0 has the chance of no bust."""
    results: dict[int, float] = defaultdict(float)
    hands = {"": 1.0}  # By their sorted ranks, so that all orders of the same cards are one entry.
    while hands:
        longer: dict[str, float] = defaultdict(float)
        for hand, chance in hands.items():
            total, soft = count(hand)
            if total > 17 or (total == 17 and not (soft and rules.dealer == "hit-soft-17")):
                results[len(hand) if total > 21 else 0] += chance
                continue
            dealt = hand + gone
            for rank, in_a_deck in _IN_A_DECK.items():
                draw = chance_of_drawing(in_a_deck, dealt.count(rank), len(dealt), rules.deck_count)
                if draw:
                    longer["".join(sorted(hand + rank))] += chance * draw
        hands = longer
    return results


KIND = DealerBust()
