"""The table: it accepts or refuses each move, and returns the entries to commit together.

Every refusal comes before the first change, so a refused move leaves no trace.
"""

from collections.abc import Callable, Iterable
from datetime import datetime

from domain import events as e
from domain.account import Account
from domain.errors import RefusedError
from domain.money import currency_named
from domain.rules import Ruleset, digest_of
from domain.streams import TABLE_SOURCE, Entry, entries, round_stream, table_stream
from domain.table import payouts
from domain.table.bets import Bets
from domain.table.croupier import Croupier
from domain.table.hand import Box
from domain.table.round import Round
from domain.table.shoe import Shoe
from domain.table.shuffle import Shuffle, shuffle
from domain.table.shuffler import RandomBytes, Shuffler

_NONCE_BYTES = 16


def round_name(table: str, number: int) -> str:
    return f"{table}-{number}"


class Table:
    def __init__(
        self, name: str, rules: Ruleset, random_bytes: RandomBytes, shuffle: Shuffle = shuffle
    ) -> None:
        self.name = name
        self.rules = rules
        self.currency = currency_named(rules.table_currency)
        self.bets = Bets(rules, self.currency)  # For the next deal.
        self.round: Round | None = None
        self.rounds_dealt = 0
        self.shuffler = Shuffler(name, rules, random_bytes, shuffle)
        self._random_bytes = random_bytes
        self._accounts: dict[int, Account] = {}
        self._version = 0

    def open(self, at: datetime) -> list[Entry]:
        """Commit to the first shoe, before anyone can bet."""
        opened = e.TableOpened(self.name, digest_of(self.rules), at)
        return [self._next(opened), self.shuffler.commit(at)]

    def resume(
        self,
        version: int,
        rounds_dealt: int,
        last_round: Iterable[e.Event],
        account_of: Callable[[str], Account],
    ) -> None:
        """In place of `open`, for a table that is in the journal. Its shuffler resumes apart."""
        self._version, self.rounds_dealt = version, rounds_dealt
        if rounds_dealt:
            self.round = Round(self.rules, last_round)
            self._accounts = {n: account_of(box.player) for n, box in self.round.boxes.items()}

    def retire_shoe(
        self, reason: str, at: datetime, without_seed: bool = False, and_next: bool = False
    ) -> list[Entry]:
        move = "retire the shoe"
        if not reason.strip() or not reason.isprintable():
            raise RefusedError(move, "shuffle", "it needs a reason, in one line of plain text")
        self._require_between_rounds(move)
        return [*self.shuffler.retire(reason.strip(), at, without_seed, and_next), self._advance()]

    def deal(self, at: datetime) -> list[Entry]:
        self._require_between_rounds("deal")
        self.bets.require_ready()
        shoe, shuffled = self.shuffler.shoe_for_the_deal(at)
        bets = sorted(self.bets.by_box.items())
        self.bets = Bets(self.rules, self.currency)
        self._accounts = {box: bet.account for box, bet in bets}
        self.rounds_dealt += 1
        opening: list[e.Event] = [
            e.RoundOpened(
                round_name(self.name, self.rounds_dealt),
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
        nonce = self._random_bytes(_NONCE_BYTES).hex()
        dealt = self._move("deal", at, lambda c: c.deal(opening, nonce))
        return [*shuffled, self._advance(), *dealt]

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
        shoe = self.shuffler.in_play
        if self.round is None or self.round.is_over or shoe is None:
            raise RefusedError(move, "turn", "no round is in play")
        if move != "void":
            shoe.require_seed(move)
        return self.round, shoe

    def _require_between_rounds(self, move: str) -> None:
        if self.round and not self.round.is_over:
            raise RefusedError(move, "turn", "a round is still in play")

    def _account_to_act(self, box: Box, player: str, move: str) -> Account:
        if box.player != player:
            raise RefusedError(move, "turn", f"it is {box.player}'s turn, on box {box.number}")
        return self._accounts[box.number]

    def _advance(self) -> Entry:
        return self._next(e.TableAdvanced(self.rounds_dealt, self.shuffler.committed))

    def _next(self, event: e.Event) -> Entry:
        self._version += 1
        return Entry(table_stream(self.name), self._version, event)

    def _move(self, move: str, at: datetime, act: Callable[[Croupier], None]) -> list[Entry]:
        round_, shoe = self._in_play(move)
        version = round_.version
        croupier = Croupier(round_, shoe, at)
        act(croupier)
        made = entries(round_stream(TABLE_SOURCE, round_.id), croupier.events, version)
        made += self._move_funds(round_.id, croupier.events)
        if round_.is_over:
            made += self.shuffler.retire_at_the_cut_card(at)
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
