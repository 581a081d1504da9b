"""A bet that the first two cards and the up card make a poker hand, such as 21+3."""

from collections.abc import Iterator

from domain.side_bets.kind import Deal, Kind

_LOW_TO_HIGH = "A23456789TJQKA"  # An ace is at either end of a straight, and never in its middle.
_STRAIGHTS = {frozenset(_LOW_TO_HIGH[low : low + 3]) for low in range(len(_LOW_TO_HIGH) - 2)}


class Poker(Kind):
    name = "poker"
    looks_at = "the first two cards and the up card as a poker hand, with aces high or low"
    outcomes = {
        "suited_trips": "a suited three of a kind",
        "straight_flush": "a straight flush",
        "trips": "three of a kind",
        "straight": "a straight",
        "flush": "a flush",
    }
    uses_up_card = True

    def outcomes_made(self, deal: Deal) -> Iterator[str]:
        ranks = frozenset(card[0] for card in deal.cards)
        is_suited = len({card[1] for card in deal.cards}) == 1
        if is_suited:
            yield "flush"
        if len(ranks) == 1:
            yield "trips"
            if is_suited:
                yield "suited_trips"
        if ranks in _STRAIGHTS:
            yield "straight"
            if is_suited:
                yield "straight_flush"


KIND = Poker()
