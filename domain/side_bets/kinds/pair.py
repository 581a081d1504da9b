"""A bet that the first two cards are of one rank, such as Perfect Pairs."""

from collections.abc import Iterator

from domain.cards import RED_SUITS
from domain.side_bets.kind import Deal, Kind


class Pair(Kind):
    name = "pair"
    looks_at = "the first two cards"
    outcomes = {"perfect": "a perfect pair", "coloured": "a coloured pair", "mixed": "a mixed pair"}
    no_outcome = "not a pair"
    outcome_noun = "pair"
    survives_a_void = True

    def outcomes_made(self, deal: Deal) -> Iterator[str]:
        """Yield at most one tier: a perfect pair is not also a coloured pair."""
        first, second = deal.cards
        if first == second:
            yield "perfect"
        elif first[0] == second[0]:
            yield "coloured" if (first[1] in RED_SUITS) == (second[1] in RED_SUITS) else "mixed"


KIND = Pair()
