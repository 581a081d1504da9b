"""The tests of a ruleset's named side bets: how often each wins, and what it returns."""

from functools import lru_cache

from domain.cards import DECK, RANKS, SUITS, Card
from domain.record import RoundRecord
from domain.rules import Ruleset, SideBet, side_bet_for
from domain.side_bets import kind_of, win_on
from domain.side_bets.kind import Deal
from replay.fairness.unseen import Unseen


def first_bets(record: RoundRecord, rules: Ruleset) -> dict[SideBet, int]:
    """Return, for each named side bet, the index of the first box that has it.

    Boxes share the dealer's cards, so bets of one name in one round are not independent trials.
    """
    found: dict[SideBet, int] = {}
    for index, box in enumerate(record.boxes):
        for bet in box.other_bets:
            if offer := side_bet_for(rules, bet.name):
                found.setdefault(offer, index)
    return found


def chance_of_a_win(bet: SideBet, before: tuple[Card, ...], unseen: Unseen) -> int:
    """Return the chance that the next card makes the bet win, after the cards `before` it."""
    chance = 0
    for rank, suits in _winning_cards(bet, before).items():
        by_suit = unseen.chances_of_rank(rank)
        chance += sum(by_suit[SUITS.index(suit)] for suit in suits)
    return chance


def is_a_win(bet: SideBet, before: tuple[Card, ...], card: Card) -> bool:
    return card[1] in _winning_cards(bet, before).get(card[0], "")


def is_decided_by_the_deal(bet: SideBet) -> bool:
    """A bet on the dealer's hand is not, and the test of his busts covers it."""
    return not kind_of(bet).uses_dealers_hand


@lru_cache(maxsize=32_768)
def _winning_cards(bet: SideBet, before: tuple[Card, ...]) -> dict[str, str]:
    """Return by rank the suits of the cards that complete a win, whatever the hole card."""
    wins = [card for card in DECK if win_on(bet, Deal((*before, card)))]
    by_rank = {rank: "".join(card[1] for card in wins if card[0] == rank) for rank in RANKS}
    return {rank: suits for rank, suits in by_rank.items() if suits}
