"""The trials of a ruleset's named side bets: did the card that decides a bet win it?"""

from functools import lru_cache

from domain.cards import DECK, RANKS, SUITS, UNKNOWN_TEN, Card
from domain.rules import SideBet
from domain.side_bets import kind_of, win_on
from domain.side_bets.kind import Deal
from replay.fairness.sums import UNIT
from replay.fairness.unseen import SUIT_INDEX, TEN, TENS, VALUE_INDEX, Unseen


def trial_of(
    bet: SideBet, before: tuple[Card, ...], card: Card, unseen: Unseen
) -> tuple[int, bool]:
    """Return the chance that the next card wins the bet, and whether `card` does.

    The chance is 0 where there is no trial. A source may log every ten as X. So where it matters
    which ten comes, the chance is taken given whether the card is a ten, and an X is no trial.
    """
    if not all(earlier in SUIT_INDEX for earlier in before):
        return 0, False
    wins, is_a_ten = _winning_cards(bet, before), VALUE_INDEX[card] == TEN
    any_ten_will_do = {wins.get(rank, "") for rank in TENS} in ({""}, {SUITS})
    if any_ten_will_do and card[0] == UNKNOWN_TEN:
        card = "TS"
    if card not in SUIT_INDEX:
        return 0, False
    chance = 0
    for rank, suits in wins.items():
        if any_ten_will_do or (rank in TENS) == is_a_ten:
            by_suit = unseen.chances_of_rank(rank)
            chance += sum(by_suit[SUITS.index(suit)] for suit in suits)
    if not any_ten_will_do:
        of_its_group = unseen.chance_of(TEN) if is_a_ten else UNIT - unseen.chance_of(TEN)
        chance = chance * UNIT // max(of_its_group, 1)
    return chance, card[1] in wins.get(card[0], "")


def is_decided_by_the_deal(bet: SideBet) -> bool:
    """Whether a card of the deal decides the bet. "dealer-busts" covers the other bets."""
    return not kind_of(bet).uses_dealers_hand


@lru_cache(maxsize=32_768)
def _winning_cards(bet: SideBet, before: tuple[Card, ...]) -> dict[str, str]:
    """Return by rank the suits of the cards that complete a win, whatever the hole card."""
    wins = [card for card in DECK if win_on(bet, Deal((*before, card)))]
    by_rank = {rank: "".join(card[1] for card in wins if card[0] == rank) for rank in RANKS}
    return {rank: suits for rank, suits in by_rank.items() if suits}
