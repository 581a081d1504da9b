"""Settle a side bet of any kind: was it on offer, and what was it due?"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product

from domain.cards import SUITS, UNKNOWN_TEN, Card
from domain.events import SideBetKind
from domain.rounds.record import BoxRecord, SideBetRecord
from domain.rules import Odds, SideBet, side_bet_for
from domain.scoring import is_two_card_21
from domain.side_bets import best_win, kind_of
from domain.side_bets.kind import Deal
from domain.words import in_a_row
from replay.arithmetic import returned_at
from replay.case import Case
from replay.referee.dealer import Standing
from replay.referee.main_bet import Due
from replay.verdict import Settlement

NO_RULES = "other_bets"  # In place of a clause, and among the checks left undone.
RETURNED_BY_A_VOID = "A void round returns the stake"


def settle_side_bet(case: Case, box: BoxRecord, bet: SideBetRecord, dealer: Standing) -> Settlement:
    stored_as: SideBetKind = "other" if bet.name else "pairs"
    offer = side_bet_for(case.rules, bet.name)
    if offer is None and bet.name:
        case.unchecked.add(NO_RULES)
        return settlement_of(box, stored_as, bet, (NO_RULES, "There are no rules for this bet", ()))
    if offer is None:
        message = "A pairs bet was taken, but this game has no Perfect Pairs."
        return not_on_offer(case, box, stored_as, bet, message)
    if not _may_take_side_bets(case, box):
        message = f"The side bet {offer.name} was taken, but the box had no main bet."
        return not_on_offer(case, box, stored_as, bet, message, offer.setting)
    rule, why, amounts = _due(case, box, offer, bet.stake, dealer)
    if case.record.status == "void":
        if not amounts:
            rule, why, amounts = "void", RETURNED_BY_A_VOID, (bet.stake,)
        elif offer.kind != "pair":
            # The void clause settles pairs. Of other bets, suppliers settle some and return some.
            rule, why = "void", f"{why}, and a void round may settle the bet or return it"
            amounts = tuple(sorted({bet.stake, *amounts}))
    return settlement_of(box, stored_as, bet, (rule, why, amounts))


def has_a_live_bet_on_the_dealer(case: Case) -> bool:
    """Whether some side bet still depends on how the dealer's hand ends."""
    for box in case.record.boxes if case.rules.side_bets else ():
        for bet in box.other_bets if _may_take_side_bets(case, box) else ():
            offer = side_bet_for(case.rules, bet.name)
            if offer and kind_of(offer).uses_dealers_hand and not _is_pushed(box, offer):
                return True
    return False


def not_on_offer(
    case: Case,
    box: BoxRecord,
    stored_as: SideBetKind,
    bet: SideBetRecord,
    message: str,
    rule: str | None = None,
) -> Settlement:
    """Report a bet that should not have been taken. It is due its stake."""
    rule = rule or stored_as
    case.report("play", rule, message, box, bet=stored_as, name=bet.name)
    why = "A bet that was not on offer is returned"
    return settlement_of(box, stored_as, bet, (rule, why, (bet.stake,)))


def settlement_of(
    box: BoxRecord, stored_as: SideBetKind, bet: SideBetRecord, due: Due
) -> Settlement:
    rule, why, amounts = due
    return Settlement(
        box.player,
        box.currency,
        box.number,
        None,
        stored_as,
        bet.stake,
        bet.paid,
        rule,
        why,
        amounts,
        name=bet.name,
    )


def _may_take_side_bets(case: Case, box: BoxRecord) -> bool:
    return box.bet > 0 or case.rules.zero_bets


def _is_pushed(box: BoxRecord, offer: SideBet) -> bool:
    return offer.blackjack_pushes and is_two_card_21(box.first_two_cards)


def _due(case: Case, box: BoxRecord, offer: SideBet, stake: int, dealer: Standing) -> Due:
    """Return no amounts where the cards that decide the bet were not dealt."""
    kind, cards, rule = kind_of(offer), box.first_two_cards, offer.setting
    if len(cards) < 2:
        return rule, "The box has no two cards", ()
    if _is_pushed(box, offer):
        return rule, "The box's blackjack returns this bet", (stake,)
    if kind.uses_up_card:
        if not case.dealer:
            return rule, "The dealer has no up card", ()
        cards = [*cards, case.dealer[0]]
    shown, bust_with = in_a_row(cards), 0
    if kind.uses_dealers_hand:
        if dealer.total is None:
            return rule, "The dealer's hand was not played out", ()
        whose = "The cards that the dealer had to stop on," if dealer.overdrew else "The dealer's"
        shown = f"{whose} {in_a_row(case.dealer[: dealer.cards])}{',' if dealer.overdrew else ''}"
        bust_with = dealer.cards if dealer.total > 21 else 0
    blackjack = case.dealer_blackjack if kind.uses_hole_card else False
    result, pays = _results(offer, tuple(cards), blackjack, bust_with, case.rules.deck_count)
    amounts = {returned_at(case.rules, stake, odds) if odds else 0 for odds in pays}
    return rule, f"{shown} are {result}", tuple(sorted(amounts))


@lru_cache(maxsize=32_768)
def _results(
    offer: SideBet,
    cards: tuple[Card, ...],
    dealer_blackjack: bool | None,
    dealer_bust_with: int,
    decks: int | None,
) -> tuple[str, tuple[Odds | None, ...]]:
    """Return the result in words, and all the odds that the bet could have won at, or None.

    There are several where a suit, a rank or the hole card is not known.
    """
    kind = kind_of(offer)
    blackjacks = (False, True) if dealer_blackjack is None else (dealer_blackjack,)
    made = {
        frozenset(kind.outcomes_made(Deal(known, blackjack, dealer_bust_with)))
        for known in _could_be(cards, decks)
        for blackjack in blackjacks
    }
    wins = {best_win(offer, outcomes) for outcomes in made}
    pays = tuple(win[1] if win else None for win in wins)
    if len(wins) > 1:
        return f"not known well enough to name the {kind.outcome_noun}", pays
    if win := wins.pop():
        return f"{kind.outcomes[win[0]]}, which pays {win[1]}", pays
    unpaid = [words for name, words in kind.outcomes.items() if all(name in each for each in made)]
    return f"{unpaid[0]}, which does not pay" if unpaid else kind.no_outcome, pays


def _could_be(cards: tuple[Card, ...], decks: int | None) -> list[tuple[Card, ...]]:
    """Return each way of filling in the missing ranks and suits that the decks could have dealt."""
    ways = list(product(*map(_completions, cards)))
    possible = [way for way in ways if decks is None or max(map(way.count, way)) <= decks]
    return possible or ways  # The count of cards reports a deal that the decks cannot hold.


def _completions(card: Card) -> Iterator[Card]:
    ranks = "TJQK" if card[0] == UNKNOWN_TEN else card[0]
    return (rank + suit for rank in ranks for suit in card[1:] or SUITS)
