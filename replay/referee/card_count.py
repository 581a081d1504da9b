"""Could the decks have held these cards? They are counted within a round, and across its shoe.

A card is counted in every group that it must belong to, so that one without its suit or rank still
counts. `KH` is in the groups `KH`, `K` (kings), `XH` (ten-value hearts) and `X` (ten-value cards).
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from domain.cards import DECK, EVERY_CARD, SUIT_NAMES, UNKNOWN_TEN, Card, card_name, rank_in_plural
from domain.events import ROUND_ENDINGS, CardDealt, Event, NotUnderstood
from domain.rounds.cards import players_cards
from domain.rounds.fold import fold
from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from replay.review import Review


def _groups_of(card: Card) -> list[str]:
    """Return the card's groups, with the narrowest first."""
    rank, suit = card[0], card[1:]
    groups = [card, rank]
    if rank in "TJQK":
        groups += [UNKNOWN_TEN + suit, UNKNOWN_TEN]
    return list(dict.fromkeys(groups))


def _per_deck(group: str) -> int:
    return (4 if group[0] == UNKNOWN_TEN else 1) * (1 if group[1:] else 4)


_GROUPS = {card: [(group, _per_deck(group)) for group in _groups_of(card)] for card in EVERY_CARD}
_IN_FULL = frozenset(DECK)
_WITHOUT_SUIT = frozenset(card for card in EVERY_CARD if len(card) == 1)
_WITHOUT_RANK = frozenset(card for card in EVERY_CARD if card[0] == UNKNOWN_TEN)

CardCounts = dict[str, int]  # How many cards of each group have been dealt.


class Excess(Struct, frozen=True, array_like=True):
    """One card too many: it brought its group to `copies`, which is more than the decks hold."""

    group: str
    copies: int


def count_cards(counts: CardCounts, cards: Iterable[Card], decks: int) -> list[Excess]:
    """Add the cards to `counts`. Return each card too many, under its narrowest full group."""
    excess = []
    for card in cards:
        is_reported = False
        for group, per_deck in _GROUPS[card]:
            copies = counts[group] = counts.get(group, 0) + 1
            if copies > per_deck * decks and not is_reported:
                excess.append(Excess(group, copies))
                is_reported = True
    return excess


def surely_fit(cards: Sequence[Card], decks: int) -> bool:
    """Return True if it is plain without a count that the decks hold these cards."""
    # Two decks hold all of EVERY_CARD at once, and each further deck any one repeat.
    return decks >= 2 + len(cards) - len(set(cards))


def cards_in(counts: CardCounts) -> int:
    """Return how many cards were counted. Each is in several groups, but has only one value."""
    return sum(counts.get(value, 0) for value in "A23456789" + UNKNOWN_TEN)


def exceeds(counts: CardCounts, decks: int) -> bool:
    """Return whether the counts have more of any group than the decks hold."""
    return any(copies > _per_deck(group) * decks for group, copies in counts.items())


def cards_shown(
    events: Sequence[Event], rules: Ruleset, start: int = 0, record: RoundRecord | None = None
) -> list[Card]:
    """Return the cards that `events[start:]` show. The hole card is shown when the round ends.

    `record` is `fold(events)`, if the caller already has it.
    """
    if rules.shared_hand or NotUnderstood in map(type, events):
        before = _each_card_once(fold(events[:start]), rules) if start else Counter()
        return list((_each_card_once(record or fold(events), rules) - before).elements())
    shown: list[Card] = []
    hidden: list[Card] = []
    if start:
        dealt_before = (event for event in events[:start] if type(event) is CardDealt)
        hidden += (dealt.card for dealt in dealt_before if dealt.to == "hole")
    added = events[start:]
    for event in added:
        if type(event) is CardDealt:
            (hidden if event.to == "hole" else shown).append(event.card)
    return shown if ROUND_ENDINGS.isdisjoint(map(type, reversed(added))) else shown + hidden


def _each_card_once(record: RoundRecord, rules: Ruleset) -> Counter[Card]:
    return Counter(players_cards(record, rules) + record.dealer_shown)


def check_cards(
    review: Review, events: Sequence[Event], shoe_excess: Sequence[Excess] | None
) -> None:
    """Report each group of which the round, or its shoe by then, has more than the decks hold.

    `shoe_excess` is what the count of its shoe found in this round, or None without such a count.
    """
    record, rules, decks = review.record, review.rules, review.rules.deck_count
    in_round = {} if _needs_no_count(record, decks) else _count_in_round(review, events, decks)
    if decks is None:
        return
    if shoe_excess is None and not record.has_own_shuffle(rules):
        review.unchecked.add("shoe")
    for excess in in_round.values():
        _report(review, excess, decks, "The round has")
    for excess in _last_of_each_group(shoe_excess).values() if shoe_excess else ():
        if excess.group not in in_round:
            _report(review, excess, decks, f"With this round, shoe {record.shoe} has dealt")


def _needs_no_count(record: RoundRecord, decks: int | None) -> bool:
    """Whether every card is given in full, and there are fewer repeats than decks. Most are so."""
    if not record.dealer:  # A hole card may still have been dealt.
        return False
    cards = record.dealer.copy()
    for box in record.boxes:
        for hand in box.hands:
            cards += hand.cards
    distinct = set(cards)
    return distinct <= _IN_FULL and (decks is None or len(cards) - len(distinct) < decks)


def _count_in_round(
    review: Review, events: Sequence[Event], decks: int | None
) -> dict[str, Excess]:
    """Return the round's last card too many in each group, and note what its cards leave out."""
    cards = cards_shown(events, review.rules, record=review.record)
    if not _WITHOUT_SUIT.isdisjoint(cards):
        review.unchecked.add("suits")
    if not _WITHOUT_RANK.isdisjoint(cards):
        review.unchecked.add("ranks")
    if decks is None or surely_fit(cards, decks):
        return {}
    return _last_of_each_group(count_cards({}, cards, decks))


def _last_of_each_group(found: Iterable[Excess]) -> dict[str, Excess]:
    return {excess.group: excess for excess in found}


def _report(review: Review, excess: Excess, decks: int, opening: str) -> None:
    group = excess.group
    if _per_deck(group) == 1:
        what = f"copies of the {card_name(group)}"
    else:
        what = rank_in_plural(group[0]) + (f" in {SUIT_NAMES[group[1]]}" if group[1:] else "")
    decks_hold = "one deck holds" if decks == 1 else f"{decks} decks hold"
    message = f"{opening} {excess.copies} {what}, and {decks_hold} {_per_deck(group) * decks}."
    review.report("cards", "decks", message)
