"""The strategy of the simulated players."""

import pytest

from domain.table.hand import Hand
from service.simulation.strategy import basic_strategy


@pytest.mark.parametrize(
    ("cards", "up", "allowed", "action"),
    [
        ("8S 8H", "T", "hit stand split", "split"),
        ("8S 8H", "T", "hit stand", "hit"),
        ("KS KH", "6", "hit stand split", "stand"),
        ("6S 5H", "T", "hit stand double", "double"),
        ("AS 7H", "5", "hit stand", "stand"),
        ("AS 7H", "9", "hit stand double", "hit"),
        ("TS 2H", "3", "hit stand", "hit"),
        ("TS 6H", "A", "hit stand surrender", "surrender"),
    ],
)
def test_simulated_players_follow_basic_strategy(cards, up, allowed, action):
    assert basic_strategy(Hand(cards=cards.split()), up, allowed.split()) == action
