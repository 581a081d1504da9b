"""A bet that the first two cards count 20, such as Lucky Ladies."""

from collections.abc import Iterator

from domain.scoring import count
from domain.side_bets.kind import Deal, Kind


class Twenty(Kind):
    name = "twenty"
    looks_at = "whether the first two cards count 20, as an ace and a nine do too"
    outcomes = {
        "queens_of_hearts_with_blackjack": "two queens of hearts against a dealer's blackjack",
        "queens_of_hearts": "two queens of hearts",
        "matched": "a 20 of one rank and suit",
        "suited": "a suited 20",
        "any": "a 20",
    }
    no_outcome = "not a 20"
    uses_hole_card = True

    def outcomes_made(self, deal: Deal) -> Iterator[str]:
        first, second = deal.cards
        if count(deal.cards)[0] != 20:
            return
        yield "any"
        if first[1] == second[1]:
            yield "suited"
        if first == second:
            yield "matched"
        if first == second == "QH":
            yield "queens_of_hearts"
            if deal.dealer_blackjack:
                yield "queens_of_hearts_with_blackjack"


KIND = Twenty()
