"""Tables with stacked shoes, and tables that play themselves under random rules."""

from random import Random
from typing import get_args

from hypothesis import strategies as st

from domain.cards import DECK
from domain.rules import (
    TABLE_DOUBLES,
    BlackjackTakes,
    DealerRule,
    Insurance,
    Peek,
    Rounding,
    Splitting,
    Surrender,
    Ties,
)
from domain.table.account import Account
from domain.table.shuffle import shuffle
from domain.table.table import Table
from service.simulation.players import round_events
from tests.support.rounds import NOON, rules


class Seat:
    """One player at a table whose shoe holds just `cards`, in the order of the deal."""

    def __init__(self, cards, base="five-box", funds=100_000, name="t", **settings):
        self.rules = rules(base, **settings)
        self.table = Table(name, self.rules, Random(name).randbytes, lambda *_: cards.split())
        self.account = Account("p", self.table.currency)
        self.entries = [self.account.deposit(funds, NOON), *self.table.open(NOON)]
        self._funds = funds

    def deal(self, *bets, pairs=0):
        for number, amount in enumerate(bets, 1):
            self.table.bets.add(self.account, number, amount)
            if pairs:
                self.table.bets.add_pairs(self.account, number, pairs)
        self.entries += self.table.deal(NOON)
        return self

    def play(self, moves):
        for move in moves.split():
            if move in ("insure", "decline"):
                self.entries += self.table.answer_insurance("p", move == "insure", NOON)
            elif move == "void":
                self.entries += self.table.void("cancelled", NOON)
            else:
                self.entries += self.table.decide("p", move, NOON)
        return self

    @property
    def net(self):
        return self.account.balance - self._funds

    @property
    def events(self):
        return round_events(self.entries)


def _one_of(literal):
    return st.sampled_from(get_args(literal))


_ODDS = st.builds("{}:{}".format, st.integers(1, 40), st.integers(1, 7))


@st.composite
def rulesets(draw):
    flags = ("insure_blackjack", "double_after_split", "free_split", "resplit_aces")
    settings = draw(
        st.fixed_dictionaries(
            {
                "name": st.just("random"),
                "decks": st.integers(1, 8),
                "cut_card": st.sampled_from(["0", "0.5", "0.75", "1"]),
                "boxes": st.integers(1, 7),
                "min_bet": st.sampled_from([False, 1, 20]),
                "max_bet": st.sampled_from([False, 25, 500]),
                "blackjack_pays": _ODDS,
                "ties": _one_of(Ties),
                "dealer": _one_of(DealerRule),
                "peek": _one_of(Peek),
                "dealer_blackjack_takes": _one_of(BlackjackTakes),
                "insurance": _one_of(Insurance),
                "insurance_pays": _ODDS,
                "double": st.sampled_from(TABLE_DOUBLES),
                "split": _one_of(Splitting),
                "max_hands": st.integers(1, 8),
                "surrender": _one_of(Surrender),
                "pairs": st.just(False)
                | st.fixed_dictionaries(dict.fromkeys(("mixed", "coloured", "perfect"), _ODDS)),
                "rounding": _one_of(Rounding),
                "table_currency": st.sampled_from(["EUR", "CHIP", "KWD"]),
                **dict.fromkeys((*flags, "hit_split_aces"), st.booleans()),
            }
        )
    )
    if settings["dealer"] == "match-best-hand":
        settings["boxes"] = 1
    if settings["insurance"] == "from-bet" or settings["surrender"] == "late":
        settings["peek"] = settings["peek"].replace("never", "when-insured")
    return rules(**settings)


def play_at_random(ruleset, seed, rounds, stacked=True):
    """Yield each round as the entries of each move, with the accounts of its players.

    Players pick any legal move, and most stacked shoes bring aces, tens and pairs to the top, to
    reach what basic strategy seldom meets. Now and then a supervisor voids a round.
    """
    random = Random(seed)

    def stack(_seed, _player_seeds, decks):
        early = random.choice(["", "A", "AK", "AKQ", "A8", "A58K"])
        return sorted(
            DECK * decks, key=lambda card: random.random() * (0.1 if card[0] in early else 1)
        )

    table = Table("t", ruleset, random.randbytes, stack if stacked else shuffle)
    accounts = [Account(name, table.currency) for name in ("p-1", "p-2")]
    opening = table.open(NOON) + [account.deposit(10**12, NOON) for account in accounts]
    unit = 10**table.currency.digits
    low, high = int((ruleset.min_bet or 0) * unit) or 1, int((ruleset.max_bet or 99) * unit)
    for _ in range(rounds):
        for number in random.sample(range(1, ruleset.boxes + 1), random.randint(1, ruleset.boxes)):
            account = random.choice(accounts)
            table.bets.add(account, number, random.choice([low, random.randint(low, high)]))
            if ruleset.pairs and random.random() < 0.5:
                table.bets.add_pairs(account, number, random.randint(1, 999))
        moves = [opening + table.deal(NOON)]
        opening = []
        while not table.round.is_over:
            moves.append(_any_move(table, random))
        yield moves, accounts


def _any_move(table, random):
    if random.random() < 0.02:
        return table.void("cancelled", NOON)
    if offered := table.round.box_to_insure:
        return table.answer_insurance(offered.player, random.random() < 0.6, NOON)
    box, hand = table.round.turn
    legal = table.round.legal_actions(box, hand)
    action = "split" if "split" in legal and random.random() < 0.8 else random.choice(legal)
    return table.decide(box.player, action, NOON, random.choice(["player", "system"]))
