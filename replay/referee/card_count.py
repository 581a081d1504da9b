"""Could the decks have held these cards? Counted in a round, and across a shoe.

A card without its suit or rank still counts towards every group that it must belong to.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from domain.cards import EVERY_CARD, RANK_NAMES, SUIT_NAMES, UNKNOWN_TEN, Card, card_name
from domain.events import CardDealt, Event, RoundClosed, RoundVoided
from replay.case import Case


def _groups_of(card: Card) -> list[str]:
    """Each group is named like the least-known card in it. The narrowest comes first."""
    rank, suit = card[0], card[1:]
    groups = [card, rank]
    if rank in "TJQK":
        groups += [UNKNOWN_TEN + suit, UNKNOWN_TEN]
    return list(dict.fromkeys(groups))


def _per_deck(group: str) -> int:
    return (4 if group[0] == UNKNOWN_TEN else 1) * (1 if group[1:] else 4)


_GROUPS = {card: [(group, _per_deck(group)) for group in _groups_of(card)] for card in EVERY_CARD}
_WITHOUT_SUIT = frozenset(card for card in EVERY_CARD if len(card) == 1)
_WITHOUT_RANK = frozenset(card for card in EVERY_CARD if card[0] == UNKNOWN_TEN)
_ENDINGS = frozenset((RoundClosed, RoundVoided))

Tally = dict[str, int]


class Excess(Struct, frozen=True, array_like=True):
    """The card that made `copies` of its group, which is more than the decks hold."""

    group: str
    copies: int


def count_cards(tally: Tally, cards: Iterable[Card], decks: int) -> list[Excess]:
    """Add the cards to the tally, and return those that are one too many."""
    excess = []
    for card in cards:
        found = False
        for group, per_deck in _GROUPS[card]:
            copies = tally[group] = tally.get(group, 0) + 1
            if copies > per_deck * decks and not found:
                excess.append(Excess(group, copies))
                found = True
    return excess


def cards_shown(events: Sequence[Event], start: int = 0) -> list[Card]:
    """The cards that `events[start:]` bring to light. The hole card waits for the round's end."""
    shown: list[Card] = []
    hidden: list[Card] = []
    if start:
        hidden += (x.card for x in events[:start] if type(x) is CardDealt and x.to == "hole")
    for event in events[start:]:
        if type(event) is CardDealt:
            (hidden if event.to == "hole" else shown).append(event.card)
        elif type(event) in _ENDINGS:
            shown += hidden
    return shown


def check_cards(case: Case, cards: list[Card], in_shoe: Sequence[Excess] | None) -> None:
    """`in_shoe` is what counting the round's shoe gave for it, or None if nobody counted."""
    decks, distinct = case.rules.deck_count, set(cards)
    if not _WITHOUT_SUIT.isdisjoint(distinct):
        case.unchecked.add("suits")
    if not _WITHOUT_RANK.isdisjoint(distinct):
        case.unchecked.add("ranks")
    if decks is None:
        return
    if in_shoe is None and not case.record.has_own_shuffle(case.rules):
        case.unchecked.add("shoe")
    # Two decks hold one card of every spelling at once, and each further deck any one repeat.
    must_count = decks < 2 + len(cards) - len(distinct)
    in_round = dict(map(_as_pair, count_cards({}, cards, decks))) if must_count else {}
    for group, copies in in_round.items():
        _report(case, decks, "The round has", group, copies)
    for group, copies in dict(map(_as_pair, in_shoe)).items() if in_shoe else ():
        if group not in in_round:
            where = f"With this round, shoe {case.record.shoe} has dealt"
            _report(case, decks, where, group, copies)


def _as_pair(excess: Excess) -> tuple[str, int]:
    return excess.group, excess.copies


def _report(case: Case, decks: int, where: str, group: str, copies: int) -> None:
    if _per_deck(group) == 1:
        what = f"copies of the {card_name(group)}"
    else:
        suit = f" in {SUIT_NAMES[group[1]]}" if group[1:] else ""
        what = f"{RANK_NAMES[group[0]]}{'es' if group[0] == '6' else 's'}{suit}"
    hold = "one deck holds" if decks == 1 else f"{decks} decks hold"
    case.report(
        "cards", "decks", f"{where} {copies} {what}, and {hold} {_per_deck(group) * decks}."
    )
