"""Basic strategy for a shoe game, as simulated players use it at every table."""

from collections.abc import Collection, Iterator

from domain.cards import Card
from domain.events import TableAction
from domain.table.hand import Hand, pips

_ACE = 11


def _up_cards(first: int, last: int) -> range:
    return range(first, last + 1)


# Each chart gives the dealer's up cards against which a hand makes the move.
_SPLIT_PAIR: dict[int, Collection[int]] = {
    1: _up_cards(2, _ACE),
    2: _up_cards(2, 7),
    3: _up_cards(2, 7),
    4: _up_cards(5, 6),
    6: _up_cards(2, 6),
    7: _up_cards(2, 7),
    8: _up_cards(2, _ACE),
    9: (2, 3, 4, 5, 6, 8, 9),
}
_SURRENDER_HARD = {15: _up_cards(10, 10), 16: _up_cards(9, _ACE)}
_DOUBLE_HARD = {9: _up_cards(3, 6), 10: _up_cards(2, 9), 11: _up_cards(2, 10)}
_DOUBLE_SOFT = {
    **dict.fromkeys((13, 14), _up_cards(5, 6)),
    **dict.fromkeys((15, 16), _up_cards(4, 6)),
    **dict.fromkeys((17, 18), _up_cards(3, 6)),
}
_STAND_HARD = {12: _up_cards(4, 6), **dict.fromkeys((13, 14, 15, 16), _up_cards(2, 6))}


def basic_strategy(hand: Hand, up_card: Card, allowed: Collection[TableAction]) -> TableAction:
    """Return the best of the allowed actions."""
    up_value = _ACE if up_card[0] == "A" else pips(up_card)
    return next(action for action in _best_first(hand, up_value) if action in allowed)


def _best_first(hand: Hand, up_value: int) -> Iterator[TableAction]:
    total, soft = hand.total, hand.is_soft
    if up_value in _SPLIT_PAIR.get(pips(hand.cards[0]), ()):
        yield "split"
    if not soft and up_value in _SURRENDER_HARD.get(total, ()):
        yield "surrender"
    if up_value in (_DOUBLE_SOFT if soft else _DOUBLE_HARD).get(total, ()):
        yield "double"
    if soft:
        stands = total >= 19 or (total == 18 and up_value <= 8)
    else:
        stands = total >= 17 or up_value in _STAND_HARD.get(total, ())
    if not stands:
        yield "hit"
    yield "stand"
