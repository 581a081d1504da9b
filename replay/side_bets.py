"""Perfect Pairs, insurance and other bets: were they on offer, and what were they due?"""

from functools import lru_cache
from itertools import product

from domain.cards import RED_SUITS, SUITS, UNKNOWN_TEN, Card
from domain.events import SideBetKind
from domain.record import BoxRecord, SideBetRecord
from domain.rules import Odds, PairOdds
from replay.arithmetic import half_of, returned_at
from replay.case import Case
from replay.verdict import Settlement

_RETURNED = "A void round returns the stake"


def settle_pairs(case: Case, box: BoxRecord, bet: SideBetRecord) -> Settlement:
    odds, cards = case.rules.pairs, box.first_two_cards
    if odds is None:
        return _not_on_offer(case, box, "pairs", bet, "this game has no Perfect Pairs")
    if box.bet == 0:
        return _not_on_offer(case, box, "pairs", bet, "the box had no main bet")
    if len(cards) < 2:
        if case.record.status == "void":
            return _settlement(box, "pairs", bet, "void", _RETURNED, (bet.stake,))
        return _settlement(box, "pairs", bet, "pairs", "The box has no two cards", ())
    why, pays = _pair_result(cards[0], cards[1], odds, case.rules.decks == 1)
    amounts = {returned_at(case.rules, bet.stake, each) if each else 0 for each in pays}
    return _settlement(box, "pairs", bet, "pairs", why, tuple(sorted(amounts)))


@lru_cache(maxsize=8192)
def _pair_result(
    first: Card, second: Card, odds: PairOdds, one_deck: bool
) -> tuple[str, tuple[Odds | None, ...]]:
    """In words, and the odds that the two cards could win at, with None for a loss."""
    tiers = _possible_tiers(first, second, one_deck)
    if len(tiers) > 1:
        why = "are not known well enough to name the pair"
    elif tier := next(iter(tiers)):
        why = f"are a {tier} pair, which pays {getattr(odds, tier)}"
    else:
        why = "are not a pair"
    pays = tuple(getattr(odds, tier) if tier else None for tier in tiers)
    return f"{first} and {second} {why}", pays


def _possible_tiers(first: Card, second: Card, one_deck: bool) -> frozenset[str]:
    """Each kind of pair that the two cards could be, with "" for none."""
    pairs = list(product(_could_be(first), _could_be(second)))
    if one_deck and len(pairs) > 1:
        pairs = [(a, b) for a, b in pairs if a != b]
    return frozenset(_tier(a, b) for a, b in pairs)


def _could_be(card: Card) -> list[Card]:
    ranks = "TJQK" if card[0] == UNKNOWN_TEN else card[0]
    return [rank + suit for rank in ranks for suit in card[1:] or SUITS]


def _tier(a: Card, b: Card) -> str:
    if a[0] != b[0]:
        return ""
    if a[1] == b[1]:
        return "perfect"
    return "mixed" if (a[1] in RED_SUITS) ^ (b[1] in RED_SUITS) else "coloured"


def settle_insurance(
    case: Case, box: BoxRecord, bet: SideBetRecord, has_looked: bool | None
) -> Settlement:
    if reason := case.why_no_insurance(box):
        return _not_on_offer(case, box, "insurance", bet, reason)
    half, money = half_of(case.rules, box.bet), box.currency.format
    if bet.stake != half:
        message = (
            f"Insurance on a bet of {money(box.bet)} is {money(half)}, "
            f"and {money(bet.stake)} was taken."
        )
        case.report("stake", "insurance", message, box, bet="insurance")
    why, amounts = _insurance_result(case, bet.stake)
    if case.record.status == "void":
        if has_looked is False:
            return _settlement(box, "insurance", bet, "void", _RETURNED, (bet.stake,))
        if has_looked is None:
            case.unchecked.add("actions")
            why = "The record does not show whether the dealer looked before the round was voided"
            amounts = tuple(sorted({bet.stake, *amounts}))
    return _settlement(box, "insurance", bet, "insurance", why, amounts)


def _insurance_result(case: Case, stake: int) -> tuple[str, tuple[int, ...]]:
    odds = case.rules.insurance_pays
    won = returned_at(case.rules, stake, odds)
    if case.dealer_blackjack is None:
        return "Insurance depends on the unseen hole card", (0, won)
    if case.dealer_blackjack:
        return f"The dealer had blackjack, so insurance pays {odds}", (won,)
    return "The dealer had no blackjack, so insurance loses", (0,)


def settle_other(case: Case, box: BoxRecord, bet: SideBetRecord) -> Settlement:
    case.unchecked.add("other_bets")
    return _settlement(box, "other", bet, "other_bets", "There are no rules for this bet", ())


def _not_on_offer(
    case: Case, box: BoxRecord, kind: SideBetKind, bet: SideBetRecord, reason: str
) -> Settlement:
    what = "Insurance" if kind == "insurance" else "A pairs bet"
    case.report("play", kind, f"{what} was taken, but {reason}.", box, bet=kind)
    why = "A bet that was not on offer is returned"
    return _settlement(box, kind, bet, kind, why, (bet.stake,))


def _settlement(
    box: BoxRecord,
    kind: SideBetKind,
    bet: SideBetRecord,
    rule: str,
    why: str,
    amounts: tuple[int, ...],
) -> Settlement:
    return Settlement(
        box.player,
        box.currency,
        box.number,
        None,
        kind,
        bet.stake,
        bet.paid,
        rule,
        why,
        amounts,
        name=bet.name,
    )
