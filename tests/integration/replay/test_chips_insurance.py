"""What follows in `chips` from taking insurance out of the bet, as the manual lists it."""

import pytest

from tests.support.seats import Player, every_shoe_holds


@pytest.mark.parametrize(
    ("cards", "bet", "moves", "back"),
    [
        ("KS TD 9H AC", "21", ["insure"], "20"),
        ("JH 5H JC AS KS TD", "21", ["insure", "stand"], "22"),
        ("JH 5H JC AS KS KD KH TD", "100", ["insure", "split", "stand", "stand"], "200"),
    ],
    ids=["an odd bet, lost", "an odd bet, won", "a split"],
)
def test_an_insured_bet_does_not_always_break_even(dashboard, monkeypatch, cards, bet, moves, back):
    every_shoe_holds(monkeypatch, cards + " TC" * 40)
    player = Player(dashboard, "chips")
    player.play("bet", box=1, spot="main", amount=bet)
    for move in "deal", *moves:
        player.play(move)
    assert player.look()["scenes"][-1]["meters"]["win"] == back
