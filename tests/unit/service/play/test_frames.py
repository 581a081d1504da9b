"""What the felt shows after each move, under any rules."""

from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from domain.events import CardDealt
from domain.money import currency_named
from domain.table.round import Round
from domain.table.table import change_in_balance
from service.play.frames import round_frames
from tests.support.tables import play_at_random, round_events, rulesets


@given(rulesets(), st.integers(0, 2**32))
@settings(max_examples=26)
def test_frames_hide_the_hole_card_and_their_meters_follow_the_account(ruleset, seed):
    currency, balance = currency_named(ruleset.table_currency), 10**12
    for moves, _ in play_at_random(ruleset, seed, rounds=4):
        round_, cards = Round(ruleset), 0
        for entries in moves:
            since = round_.version
            for event in round_events(entries):
                round_.apply(event)
                balance += change_in_balance(event)
            frames = round_frames(round_, since, balance, currency)
            assert frames[-1:] == round_frames(round_, None, balance, currency)
            assert frames[-1]["meters"]["balance"] == currency.format(balance)
            for frame in frames:
                hands = [hand for box in frame["boxes"] for hand in box["hands"]]
                cards, before = (
                    sum(len(shown["cards"]) for shown in [frame["dealer"], *hands]),
                    cards,
                )
                assert cards - before in (0, 1)
                assert round_.is_over or frame["dealer"]["cards"][:1] in ([], ["back"])
        assert "back" not in frame["dealer"]["cards"]
        assert cards == sum(type(event) is CardDealt for event in round_.events)
        for hand in hands:
            net = Decimal(hand["paid"]) - Decimal(hand["stake"])
            nets = {"win": net > 0, "blackjack": net >= 0, "stand-off": not net, "void": not net}
            assert nets.get(hand["result"], net <= 0)
