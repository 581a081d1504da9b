"""Counting cards against the decks."""

import pytest

from domain.cards import EVERY_CARD
from replay.referee.card_count import count_cards


@pytest.mark.parametrize("repeats", range(7))
def test_two_decks_hold_every_spelling_of_a_card_and_each_further_deck_a_repeat(repeats):
    """The referee relies on this to know when a round's own cards cannot be too many."""
    for card in EVERY_CARD:
        assert count_cards({}, [*EVERY_CARD, *[card] * repeats], 2 + repeats) == []
