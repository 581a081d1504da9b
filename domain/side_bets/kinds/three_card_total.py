"""A bet on the total of the first two cards and the up card, such as Lucky Lucky or Hot 3."""

from collections.abc import Iterator

from domain.scoring import count
from domain.side_bets.kind import Deal, Kind

_NAMED_HANDS = {"777": ("sevens", "suited_sevens"), "678": ("any_678", "suited_678")}


class ThreeCardTotal(Kind):
    name = "three-card-total"
    looks_at = "the first two cards and the up card, counted as a hand is"
    outcomes = {
        "suited_sevens": "three suited sevens",
        "suited_678": "a suited 6-7-8",
        "sevens": "three sevens",
        "any_678": "a 6-7-8",
        "suited_21": "a suited 21",
        "total_21": "a total of 21",
        "total_20": "a total of 20",
        "total_19": "a total of 19",
    }
    uses_up_card = True

    def outcomes_made(self, deal: Deal) -> Iterator[str]:
        total, _ = count(deal.cards)
        if 19 <= total <= 21:
            yield f"total_{total}"
        if total != 21:
            return
        is_suited = len({card[1] for card in deal.cards}) == 1
        if is_suited:
            yield "suited_21"
        if named := _NAMED_HANDS.get("".join(sorted(card[0] for card in deal.cards))):
            in_any_suits, in_one_suit = named
            yield in_any_suits
            if is_suited:
                yield in_one_suit


KIND = ThreeCardTotal()
