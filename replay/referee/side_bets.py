"""Settle a side bet of any kind: was it on offer, and what was it due?

The kinds themselves are in `domain.side_bets.kinds`. A bet's `offer` is its entry in the ruleset.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product

from domain.cards import SUITS, UNKNOWN_TEN, Card
from domain.events import SideBetKind
from domain.rounds.record import BoxRecord, SideBetRecord
from domain.rules import PAIRS, Odds, SideBet, side_bet_for
from domain.scoring import is_two_card_21
from domain.side_bets import best_win, kind_of
from domain.side_bets.kind import Deal
from domain.words import join_with_and
from replay.arithmetic import payout_at
from replay.reasons import Reason
from replay.referee.dealer import DealerHand
from replay.referee.due import (
    Due,
    any_of,
    returned_as_not_offered,
    returned_by_a_void,
    settlement_of,
)
from replay.review import Review
from replay.verdict import Settlement

# For a bet that the ruleset does not know: its settlement's `rule`, and a key of `UNCHECKED`.
NO_RULES = "other_bets"


def settle_side_bet(
    review: Review, box: BoxRecord, bet: SideBetRecord, dealer: DealerHand
) -> Settlement:
    """Report a side bet that should not have been taken, and work out what it was due."""
    recorded_as: SideBetKind = "other" if bet.name else "pairs"
    offer = side_bet_for(review.rules, bet.name)
    if offer is None and bet.name:
        review.unchecked.add(NO_RULES)
        due = Due(NO_RULES, "There are no rules for this bet", reason=Reason("no-rules", bet.name))
    elif offer is None:
        message = "A pairs bet was taken, but this game has no Perfect Pairs."
        review.report("play", PAIRS, message, box, bet=recorded_as)
        due = returned_as_not_offered(bet.stake, PAIRS)
    elif not _may_take_side_bets(review, box):
        message = f"The side bet {offer.name} was taken, but the box had no main bet."
        review.report("play", offer.setting, message, box, bet=recorded_as, name=bet.name)
        due = returned_as_not_offered(bet.stake, offer.setting)
    else:
        due = _due(review, box, offer, bet.stake, dealer)
        if review.record.status == "void":
            due = _due_in_a_void_round(offer, bet.stake, due)
    return settlement_of(box, recorded_as, bet, due, name=bet.name)


def has_a_live_bet_on_the_dealer(review: Review) -> bool:
    """Whether some side bet still depends on how the dealer's hand ends."""
    for box in review.record.bettors if review.rules.side_bets else ():
        for bet in box.other_bets if _may_take_side_bets(review, box) and not box.unknown else ():
            offer = side_bet_for(review.rules, bet.name)
            if offer and kind_of(offer).uses_dealers_hand and not _is_pushed(box, offer):
                return True
    return False


def _may_take_side_bets(review: Review, box: BoxRecord) -> bool:
    return box.bet > 0 or review.rules.zero_bets


def _is_pushed(box: BoxRecord, offer: SideBet) -> bool:
    return offer.blackjack_pushes and is_two_card_21(box.first_two_cards)


def _due(review: Review, box: BoxRecord, offer: SideBet, stake: int, dealer: DealerHand) -> Due:
    """Work out what the cards make the bet due. It has no amounts if they were not all dealt."""
    kind, cards, rule = kind_of(offer), box.first_two_cards, offer.setting
    if len(cards) < 2:
        return Due(rule, "The box has no two cards")
    if _is_pushed(box, offer):
        return Due(rule, "The box's blackjack returns this bet", (stake,))
    if kind.uses_up_card:
        if not review.dealer_cards:
            return Due(rule, "The dealer has no up card")
        cards = [*cards, review.dealer_cards[0]]
    shown, bust_with = join_with_and(cards), 0
    if kind.uses_dealers_hand:
        if dealer.total is None:
            return Due(rule, "The dealer's hand was not played out")
        drawn = join_with_and(review.dealer_cards[: dealer.card_count])
        shown = f"The dealer's {drawn}"
        if dealer.overdrew:
            shown = f"The cards that the dealer had to stop on, {drawn},"
        bust_with = dealer.card_count if dealer.total > 21 else 0
    blackjack = review.dealer_blackjack if kind.uses_hole_card else False
    result, pays = _results(offer, tuple(cards), blackjack, bust_with, review.rules.deck_count)
    amounts = {payout_at(review.rules, stake, odds) if odds else 0 for odds in pays}
    return Due(rule, f"{shown} are {result}", tuple(sorted(amounts)))


def _due_in_a_void_round(offer: SideBet, stake: int, by_the_cards: Due) -> Due:
    if not by_the_cards.amounts:
        return returned_by_a_void(stake)
    if kind_of(offer).survives_a_void:
        return by_the_cards
    # Some suppliers settle such a bet and some return it, so the clause allows both.
    why = f"{by_the_cards.why}, and a void round may settle the bet or return it"
    return Due("void", why, any_of(stake, *by_the_cards.amounts))


@lru_cache(maxsize=32_768)
def _results(
    offer: SideBet,
    cards: tuple[Card, ...],
    dealer_blackjack: bool | None,
    dealer_bust_with: int,
    decks: int | None,
) -> tuple[str, tuple[Odds | None, ...]]:
    """Return the result in words, and the odds that the bet wins at, with None for a loss.

    There are several odds where a suit, a rank or the hole card is not known.
    """
    kind = kind_of(offer)
    blackjacks = (False, True) if dealer_blackjack is None else (dealer_blackjack,)
    possible = {
        frozenset(kind.outcomes_made(Deal(full_cards, blackjack, dealer_bust_with)))
        for full_cards in _possible_cards(cards, decks)
        for blackjack in blackjacks
    }
    wins = {best_win(offer, made) for made in possible}
    pays = tuple(win.odds if win else None for win in wins)
    if len(wins) > 1:
        return f"not known well enough to name the {kind.outcome_noun}", pays
    if win := wins.pop():
        return f"{kind.outcomes[win.outcome]}, which pays {win.odds}", pays
    for outcome, words in kind.outcomes.items():
        if all(outcome in made for made in possible):
            return f"{words}, which does not pay", pays
    return kind.no_outcome, pays


def _possible_cards(cards: tuple[Card, ...], decks: int | None) -> list[tuple[Card, ...]]:
    """Return each way of filling in the missing ranks and suits that the decks could have dealt."""
    ways = list(product(*map(_completions, cards)))
    possible = [way for way in ways if decks is None or max(map(way.count, way)) <= decks]
    return possible or ways  # `card_count` reports a deal that the decks cannot hold.


def _completions(card: Card) -> Iterator[Card]:
    ranks = "TJQK" if card[0] == UNKNOWN_TEN else card[0]
    return (rank + suit for rank in ranks for suit in card[1:] or SUITS)
