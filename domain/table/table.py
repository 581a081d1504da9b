"""The table: it accepts or refuses each move, and returns the entries to commit together.

Every check comes before the first change, so a refused move leaves no trace.
"""

from collections.abc import Callable
from datetime import datetime
from itertools import takewhile

from domain.errors import RefusedError
from domain.events import (
    BetPlaced,
    BetSettled,
    CardDealt,
    Chooser,
    Event,
    RoundOpened,
    SideBetPlaced,
    StakeChanged,
    TableAction,
    TableAdvanced,
    TableOpened,
)
from domain.money import currency_named
from domain.rules import Ruleset, digest_of
from domain.streams import TABLE_SOURCE, Entry, entries, round_stream, table_stream
from domain.table import payouts
from domain.table.account import Account
from domain.table.bets import Bets
from domain.table.croupier import Croupier
from domain.table.hand import Box
from domain.table.limits import require_playable
from domain.table.round import Round
from domain.table.shoe import Shoe
from domain.table.shuffle import Shuffle, shuffle
from domain.table.shuffler import RandomBytes, Shuffler
from domain.table.state import TableState

_NONCE_BYTES = 16
_MONEY_EVENTS = BetPlaced, SideBetPlaced, StakeChanged, BetSettled


def round_name(table: str, number: int) -> str:
    return f"{table}-{number}"


def change_in_balance(event: Event) -> int:
    """Return what an event adds to its player's balance: below zero for a stake."""
    if isinstance(event, BetPlaced | SideBetPlaced):
        return -event.stake
    if isinstance(event, StakeChanged):
        return -event.amount
    return event.paid if isinstance(event, BetSettled) else 0


class Table:
    """A table in memory. Its commands change it at once, before their entries are saved."""

    def __init__(
        self, name: str, rules: Ruleset, random_bytes: RandomBytes, shuffle: Shuffle = shuffle
    ) -> None:
        require_playable(rules)
        self.name = name
        self.rules = rules
        self.currency = currency_named(rules.table_currency)
        self.bets = Bets(rules, self.currency)  # For the next deal.
        self.round: Round | None = None
        self.rounds_dealt = 0
        self.shuffler = Shuffler(name, rules, random_bytes, shuffle)
        self.player: str | None = None  # Who alone plays here, if anyone.
        self.accounts: dict[int, Account] = {}  # By box, in the last round.
        self.version = 0
        self._random_bytes = random_bytes

    @property
    def is_in_a_round(self) -> bool:
        return self.round is not None and not self.round.is_over

    @property
    def last_bets(self) -> list[BetPlaced | SideBetPlaced]:
        """The bets that lay on the felt at the last deal."""
        events = self.round.events if self.round else ()
        opening = takewhile(lambda event: type(event) is not CardDealt, events)
        return [event for event in opening if isinstance(event, BetPlaced | SideBetPlaced)]

    def open(self, at: datetime, player: str | None = None) -> list[Entry]:
        """Open a new table, and commit to its first shoe before anyone can bet."""
        self.player = player
        opened = TableOpened(self.name, digest_of(self.rules), at, player)
        return [self._next_entry(opened), self.shuffler.commit(at)]

    def resume(
        self, state: TableState, last_round: Round | None, account_of: Callable[[str], Account]
    ) -> None:
        """Continue from the recorded state, in place of `open`. The caller resumes the shuffler."""
        self.version, self.rounds_dealt = state.version, state.rounds
        self.player, self.round = state.opened.player, last_round
        boxes = last_round.boxes.values() if last_round else ()
        self.accounts = {box.number: account_of(box.player) for box in boxes}

    def retire_shoe(
        self,
        reason: str,
        at: datetime,
        by: str | None = None,
        without_seed: bool = False,
        and_next: bool = False,
    ) -> list[Entry]:
        """Retire the shoe in play between rounds, as `Shuffler.retire` describes."""
        move = "retire the shoe"
        if not reason.strip() or not reason.isprintable():
            raise RefusedError(move, "shuffle", "it needs a reason, in one line of plain text")
        self.require_between_rounds(move)
        retired = self.shuffler.retire(
            reason.strip(), at, by=by, without_seed=without_seed, and_next=and_next
        )
        return [*retired, self._advance()]

    def leave(self, at: datetime) -> list[Entry]:
        """Close the table to its player, and reveal its shoe so that its rounds can be checked.

        It always advances the table's stream, so a deal that is under way cannot commit.
        """
        shoe = self.shuffler.in_play
        if shoe and shoe.seed:
            return self.retire_shoe("the rules have changed", at)
        return [self._advance()]

    def deal(self, at: datetime) -> list[Entry]:
        self.require_between_rounds("deal")
        self.bets.require_ready()
        shoe, shuffled = self.shuffler.shoe_for_the_deal(at)
        bets = sorted(self.bets.by_box.items())
        self.bets = Bets(self.rules, self.currency)
        self.accounts = {box: bet.account for box, bet in bets}
        self.rounds_dealt += 1
        opening: list[Event] = [
            RoundOpened(
                round=round_name(self.name, self.rounds_dealt),
                source=TABLE_SOURCE,
                book="play",
                ruleset=digest_of(self.rules),
                recorded_at=at,
                played_at=at,
                table=self.name,
                shoe=shoe.name,
                cards_before=shoe.dealt,
            )
        ]
        code, digits = self.currency
        for box, bet in bets:
            opening.append(BetPlaced(box, bet.account.player, code, digits, bet.main))
            if bet.pairs:
                opening.append(SideBetPlaced(box, "pairs", bet.pairs))
        self.round = Round(self.rules)
        nonce = self._random_bytes(_NONCE_BYTES).hex()
        dealt = self._carry_out("deal", at, lambda croupier: croupier.deal(opening, nonce))
        return [*shuffled, self._advance(), *dealt]

    def answer_insurance(
        self, player: str, take: bool, at: datetime, by: Chooser = "player"
    ) -> list[Entry]:
        move = "insure" if take else "decline insurance"
        box = self._in_play(move)[0].box_to_insure
        if box is None:
            raise RefusedError(move, "insurance", "insurance is not on offer")
        account = self._account_to_act(box, player, move)
        if not take:
            return self._carry_out(move, at, lambda croupier: croupier.decline_insurance(box, by))
        account.require_funds(self.cost_of("insure", box), move)
        return self._carry_out(move, at, lambda croupier: croupier.insure(box, by))

    def decide(
        self, player: str, action: TableAction, at: datetime, by: Chooser = "player"
    ) -> list[Entry]:
        round_, _ = self._in_play(action)
        turn = round_.turn
        if round_.box_to_insure or turn is None:
            raise RefusedError(action, "insurance", "insurance has to be taken or declined first")
        box, hand = turn
        account = self._account_to_act(box, player, action)
        round_.require_legal(action, box, hand)
        cost = self.cost_of(action, box)
        account.require_funds(cost, action)
        return self._carry_out(
            action, at, lambda croupier: croupier.play(box, hand, action, cost, by)
        )

    def void(self, reason: str, at: datetime, by: str | None = None) -> list[Entry]:
        """Void the round in play. With `by`, `reason` is the salted hash of what they typed."""
        if not reason.strip():
            raise RefusedError("void", "void", "it needs a reason")
        return self._carry_out("void", at, lambda croupier: croupier.void(reason.strip(), by))

    def cost_of(self, move: str, box: Box) -> int:
        """Return the new money that a move takes from the player."""
        if move == "insure" and self.rules.insurance == "extra":
            return payouts.half(self.rules, box.bet)
        charged = move == "double" or (move == "split" and not self.rules.free_split)
        return box.bet if charged else 0

    def require_between_rounds(self, move: str) -> None:
        if self.is_in_a_round:
            raise RefusedError(move, "turn", "a round is still in play")

    def _in_play(self, move: str) -> tuple[Round, Shoe]:
        shoe = self.shuffler.in_play
        if self.round is None or self.round.is_over or shoe is None:
            raise RefusedError(move, "turn", "no round is in play")
        if move != "void":
            shoe.require_seed(move)
        return self.round, shoe

    def _account_to_act(self, box: Box, player: str, move: str) -> Account:
        if box.player != player:
            raise RefusedError(move, "turn", f"it is {box.player}'s turn, on box {box.number}")
        return self.accounts[box.number]

    def _advance(self) -> Entry:
        return self._next_entry(TableAdvanced(self.rounds_dealt, self.shuffler.committed))

    def _next_entry(self, event: Event) -> Entry:
        self.version += 1
        return Entry(table_stream(self.name), self.version, event)

    def _carry_out(
        self, move: str, at: datetime, action: Callable[[Croupier], None]
    ) -> list[Entry]:
        """Have the croupier act. Return the new entries of the round, the accounts and the shoe."""
        round_, shoe = self._in_play(move)
        version = round_.version
        action(Croupier(round_, shoe, at))
        events = round_.events[version:]
        new_entries = entries(round_stream(TABLE_SOURCE, round_.id), events, version)
        new_entries += self._move_funds(round_.id, events)
        if round_.is_over:
            new_entries += self.shuffler.retire_at_the_cut_card(at)
        return new_entries

    def _move_funds(self, round_id: str, events: list[Event]) -> list[Entry]:
        moved: dict[Account, int] = {}
        for event in events:
            if isinstance(event, _MONEY_EVENTS) and (amount := change_in_balance(event)):
                account = self.accounts[event.box]
                moved[account] = moved.get(account, 0) + amount
        return [account.move_funds(amount, round_id) for account, amount in moved.items()]
