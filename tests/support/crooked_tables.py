"""Tables that pay every round correctly, and do not deal the shuffle that they committed to."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from random import Random

from msgspec.structs import replace

from domain import events as e
from domain.streams import Entry
from domain.table.account import Account
from domain.table.shuffle import shuffle
from domain.table.table import Table
from service.simulation.players import Players
from tests.support.homes import journal_in
from tests.support.rounds import NOON, rules


@dataclass
class Night:
    """Three rounds from one shoe, as they are about to be recorded."""

    table: Table
    players: Players
    entries: list

    @classmethod
    def begin(cls, shuffle=shuffle, **settings):
        random = Random(5)
        table = Table("t", rules(**settings), random.randbytes, shuffle)
        night = cls(table, Players(table, [Account("p", table.currency)], random), table.open(NOON))
        night.entries += table.shuffler.add_seed("p", "mine", table.shuffler.next.commitment, NOON)
        return night

    def play(self, rounds=3):
        for _ in range(rounds):
            self.entries += self.players.play_round(NOON)
        return self

    def retire(self):
        self.entries += self.table.retire_shoe("closing time", NOON)
        return self

    def index(self, kind, nth=0):
        return [i for i, entry in enumerate(self.entries) if type(entry.event) is kind][nth]

    def change(self, kind, **fields):
        entry = self.entries[self.index(kind)]
        self.entries[self.index(kind)] = replace(entry, event=replace(entry.event, **fields))
        return self

    def move(self, kind, before, nth=0):
        entry = self.entries.pop(self.index(kind))
        self.entries.insert(self.index(before, nth), entry)
        return self

    def drop(self, kind):
        del self.entries[self.index(kind)]
        return self

    def skip(self, cards):
        self.table.shuffler.in_play.dealt += cards
        return self

    def record(self, home):
        versions = defaultdict(lambda: count(1))
        streams = [entry.originator_id for entry in self.entries]
        numbered = [
            Entry(stream, next(versions[stream]), entry.event)
            for stream, entry in zip(streams, self.entries, strict=True)
        ]
        with journal_in(home) as journal:
            journal.append(journal.adoption_of(self.table.rules) + numbered)


def swapping(*arguments):
    """The first card for the last that differs, so that the shoe still holds the right cards."""
    cards = shuffle(*arguments)
    other = max(place for place, card in enumerate(cards) if card != cards[0])
    cards[0], cards[other] = cards[other], cards[0]
    return cards


def honest():
    return Night.begin().play().retire()


def skipping_inside_a_round():
    return Night.begin(lambda *arguments: (c := shuffle(*arguments))[:2] + c[3:]).play(1).retire()


def past_the_cut_card():
    night = Night.begin(cut_card=0)
    night.table.shuffler._rules = rules()
    return night.play(2).retire()


def never_retired():
    night = Night.begin().play()
    night.table.shuffler.in_play = None
    return night.play(2).retire()


ALL = "t-1 t-2 t-3"
CROOKED = {
    "one card swapped": (lambda: Night.begin(swapping).play().retire(), "t-1", "card 1 of"),
    "a card skipped in a round": (skipping_inside_a_round, "t-1", "card 3 of the committed"),
    "the player's seed ignored": (
        lambda: Night.begin(lambda seed, _, decks: shuffle(seed, [], decks)).play().retire(),
        ALL,
        "cards differ",
    ),
    "a card skipped between rounds": (
        lambda: Night.begin().play(1).skip(1).play(2).retire(),
        "t-2",
        "1 skipped",
    ),
    "cards dealt twice": (
        lambda: Night.begin().play(1).skip(-2).play(2).retire(),
        "t-2",
        "2 dealt again",
    ),
    "cards unaccounted for": (
        lambda: Night.begin().play().skip(4).retire(),
        "t-3",
        "its last round",
    ),
    "fewer cards than dealt": (
        lambda: Night.begin().play().skip(-1).retire(),
        "t-3",
        "retired after",
    ),
    "past the cut card": (past_the_cut_card, "t-2", "a new shuffle was due"),
    "a shoe never retired": (never_retired, ALL, "went on to another shoe"),
    "no shoe named": (
        lambda: Night.begin().play(1).change(e.RoundOpened, shoe=None),
        "t-1",
        "which shoe",
    ),
    "no seed": (lambda: honest().change(e.ShoeRetired, seed=None), ALL, "without revealing"),
    "another seed": (lambda: honest().change(e.ShoeRetired, seed="ab" * 32), ALL, "not the one"),
    "nonsense for a seed": (lambda: honest().change(e.ShoeRetired, seed="?"), ALL, "not the one"),
    "other decks": (lambda: honest().change(e.ShoeCommitted, decks=8), ALL, "had 8"),
    "another table's shoe": (
        lambda: honest().change(e.ShoeCommitted, table="u"),
        ALL,
        "another shoe",
    ),
    "no commitment": (lambda: Night.begin().play().drop(e.ShoeCommitted), ALL, "not committed"),
    "shuffled after the bets": (
        lambda: honest().move(e.ShoeShuffled, before=e.CardDealt),
        "t-1",
        "before the bets",
    ),
    "a seed before the commitment": (
        lambda: honest().move(e.PlayerSeedAdded, before=e.ShoeCommitted),
        ALL,
        "out of order",
    ),
    "a seed after the shuffle": (
        lambda: honest().move(e.PlayerSeedAdded, before=e.ShoeRetired),
        ALL,
        "out of order",
    ),
    "dealt from a revealed shoe": (
        lambda: honest().move(e.ShoeRetired, before=e.RoundOpened, nth=2),
        "t-3",
        "before this round was over",
    ),
    "revealed in mid-round": (
        lambda: honest().move(e.ShoeRetired, before=e.RoundClosed, nth=1),
        "t-2 t-3",
        "before this round was over",
    ),
    "no place given": (
        lambda: honest().change(e.RoundOpened, cards_before=None),
        "t-1",
        "does not say where",
    ),
    "a place past the end": (
        lambda: Night.begin().play(1).retire().change(e.RoundOpened, cards_before=10**15),
        "t-1",
        "of a shoe of 312",
    ),
}
