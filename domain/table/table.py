"""The table: it accepts or refuses each move, and returns the entries to commit together.

Every refusal comes before the first change, so a refused move leaves no trace.
"""

from collections.abc import Callable, Sequence
from datetime import datetime

from domain import events as e
from domain.account import Account
from domain.cards import DECK, Card
from domain.errors import RefusedError
from domain.money import currency_named
from domain.rules import Ruleset, digest_of
from domain.streams import TABLE_SOURCE, Entry, entries, round_stream, shoe_stream
from domain.table import payouts
from domain.table.bets import Bets
from domain.table.croupier import Croupier
from domain.table.hand import Box
from domain.table.round import Round
from domain.table.shoe import Shoe

Shuffle = Callable[[Sequence[Card]], Sequence[Card]]


def round_name(table: str, number: int) -> str:
    return f"{table}-{number}"


class Table:
    def __init__(
        self, name: str, rules: Ruleset, shuffle: Shuffle, nonce: Callable[[], str]
    ) -> None:
        self.name = name
        self.rules = rules
        self.currency = currency_named(rules.table_currency)
        self.bets = Bets(rules, self.currency)  # For the next deal.
        self.round: Round | None = None
        self._shuffle = shuffle
        self._nonce = nonce
        self._shoe: Shoe | None = None
        self._accounts: dict[int, Account] = {}
        self._rounds_dealt = 0
        self._shoes_shuffled = 0

    def deal(self, at: datetime) -> list[Entry]:
        if self.round and not self.round.is_over:
            raise RefusedError("deal", "turn", "a round is still in play")
        self.bets.require_ready()
        bets = sorted(self.bets.by_box.items())
        self.bets = Bets(self.rules, self.currency)
        self._accounts = {box: bet.account for box, bet in bets}
        self._rounds_dealt += 1
        shoe, shuffled = self._shoe_for_the_deal(at)
        opening: list[e.Event] = [
            e.RoundOpened(
                round_name(self.name, self._rounds_dealt),
                TABLE_SOURCE,
                "play",
                digest_of(self.rules),
                recorded_at=at,
                played_at=at,
                table=self.name,
                shoe=shoe.name,
                cards_before=shoe.dealt,
            )
        ]
        for box, bet in bets:
            opening.append(e.BetPlaced(box, bet.account.player, *self.currency, bet.main))
            if bet.pairs:
                opening.append(e.SideBetPlaced(box, "pairs", bet.pairs))
        self.round = Round(self.rules)
        return shuffled + self._move("deal", at, lambda c: c.deal(opening, self._nonce()))

    def answer_insurance(
        self, player: str, take: bool, at: datetime, by: e.Chooser = "player"
    ) -> list[Entry]:
        move = "insure" if take else "decline insurance"
        box = self._in_play(move)[0].box_to_insure
        if box is None:
            raise RefusedError(move, "insurance", "insurance is not on offer")
        account = self._account_to_act(box, player, move)
        if not take:
            return self._move(move, at, lambda c: c.decline_insurance(box, by))
        if self.rules.insurance == "extra":
            account.require(payouts.half(self.rules, box.bet), move)
        return self._move(move, at, lambda c: c.insure(box, by))

    def decide(
        self, player: str, action: e.Action, at: datetime, by: e.Chooser = "player"
    ) -> list[Entry]:
        round_, _ = self._in_play(action)
        turn = round_.turn
        if round_.box_to_insure or turn is None:
            raise RefusedError(action, "insurance", "insurance has to be taken or declined first")
        box, hand = turn
        account = self._account_to_act(box, player, action)
        if forbidden := round_.why_not(action, box, hand):
            raise RefusedError(action, *forbidden)
        cost = self.cost_of(action, box)
        account.require(cost, action)
        return self._move(action, at, lambda c: c.play(box, hand, action, cost, by))

    def void(self, reason: str, at: datetime) -> list[Entry]:
        if not reason.strip():
            raise RefusedError("void", "void", "it needs a reason")
        return self._move("void", at, lambda c: c.void(reason.strip()))

    def cost_of(self, action: e.Action, box: Box) -> int:
        charged = action == "double" or (action == "split" and not self.rules.free_split)
        return box.bet if charged else 0

    def _in_play(self, move: str) -> tuple[Round, Shoe]:
        if self.round is None or self.round.is_over or self._shoe is None:
            raise RefusedError(move, "turn", "no round is in play")
        return self.round, self._shoe

    def _account_to_act(self, box: Box, player: str, move: str) -> Account:
        if box.player != player:
            raise RefusedError(move, "turn", f"it is {box.player}'s turn, on box {box.number}")
        return self._accounts[box.number]

    def _shoe_for_the_deal(self, at: datetime) -> tuple[Shoe, list[Entry]]:
        if self._shoe:
            return self._shoe, []
        self._shoes_shuffled += 1
        name = f"{self.name}-s{self._shoes_shuffled}"
        self._shoe = Shoe(name, self._shuffle(DECK * self.rules.decks), self.rules.cut_card)
        shuffled = e.ShoeShuffled(name, self.name, self.rules.decks, at)
        return self._shoe, entries(shoe_stream(name), [shuffled])

    def _move(self, move: str, at: datetime, act: Callable[[Croupier], None]) -> list[Entry]:
        round_, shoe = self._in_play(move)
        version = round_.version
        croupier = Croupier(round_, shoe, at)
        act(croupier)
        made = entries(round_stream(TABLE_SOURCE, round_.id), croupier.events, version)
        made += self._move_funds(round_.id, croupier.events)
        if round_.is_over and shoe.cut_card_is_out:
            made += entries(shoe_stream(shoe.name), [e.ShoeRetired(shoe.dealt, at)], after=1)
            self._shoe = None
        return made

    def _move_funds(self, round_id: str, events: list[e.Event]) -> list[Entry]:
        moved: dict[Account, int] = {}
        for event in events:
            if isinstance(event, e.BetPlaced | e.SideBetPlaced):
                amount = -event.stake
            elif isinstance(event, e.StakeChanged):
                amount = -event.amount
            elif isinstance(event, e.BetSettled) and event.paid:
                amount = event.paid
            else:
                continue
            account = self._accounts[event.box]
            moved[account] = moved.get(account, 0) + amount
        return [account.move(amount, round_id) for account, amount in moved.items()]
