"""The table: it accepts or refuses each move, and returns the entries to commit together.

Every refusal comes before the first change, so a refused move leaves no trace.
"""

from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import takewhile

from domain import events as e
from domain.errors import RefusedError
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

_NONCE_BYTES = 16
_MOVING_MONEY = e.BetPlaced, e.SideBetPlaced, e.StakeChanged, e.BetSettled


def round_name(table: str, number: int) -> str:
    return f"{table}-{number}"


def to_the_player(event: e.Event) -> int:
    if isinstance(event, e.BetPlaced | e.SideBetPlaced):
        return -event.stake
    if isinstance(event, e.StakeChanged):
        return -event.amount
    return event.paid if isinstance(event, e.BetSettled) else 0


class Table:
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
    def last_bets(self) -> list[e.BetPlaced | e.SideBetPlaced]:
        """Those that lay on the felt at the last deal."""
        opening = takewhile(
            lambda x: type(x) is not e.CardDealt, self.round.events if self.round else ()
        )
        return [x for x in opening if isinstance(x, e.BetPlaced | e.SideBetPlaced)]

    def open(self, at: datetime, player: str | None = None) -> list[Entry]:
        """Commit to the first shoe, before anyone can bet."""
        self.player = player
        opened = e.TableOpened(self.name, digest_of(self.rules), at, player)
        return [self._next(opened), self.shuffler.commit(at)]

    def resume(
        self,
        version: int,
        rounds_dealt: int,
        last_round: Iterable[e.Event],
        account_of: Callable[[str], Account],
    ) -> None:
        """In place of `open`, for a table that is in the journal. Its shuffler resumes apart."""
        self.version, self.rounds_dealt = version, rounds_dealt
        if rounds_dealt:
            self.round = Round(self.rules, last_round)
            self.accounts = {n: account_of(box.player) for n, box in self.round.boxes.items()}

    def retire_shoe(
        self,
        reason: str,
        at: datetime,
        by: str | None = None,
        without_seed: bool = False,
        and_next: bool = False,
    ) -> list[Entry]:
        move = "retire the shoe"
        if not reason.strip() or not reason.isprintable():
            raise RefusedError(move, "shuffle", "it needs a reason, in one line of plain text")
        self.require_between_rounds(move)
        retired = self.shuffler.retire(reason.strip(), at, by, without_seed, and_next)
        return [*retired, self._advance()]

    def leave(self, at: datetime) -> list[Entry]:
        """Reveal the shoe so that its rounds can be checked, and forestall a deal under way."""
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
        account.require(self.cost_of("insure", box), move)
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

    def void(self, reason: str, at: datetime, by: str | None = None) -> list[Entry]:
        if not reason.strip():
            raise RefusedError("void", "void", "it needs a reason")
        return self._move("void", at, lambda c: c.void(reason.strip(), by))

    def cost_of(self, move: str, box: Box) -> int:
        """The new money that it takes."""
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
        return self._next(e.TableAdvanced(self.rounds_dealt, self.shuffler.committed))

    def _next(self, event: e.Event) -> Entry:
        self.version += 1
        return Entry(table_stream(self.name), self.version, event)

    def _move(self, move: str, at: datetime, act: Callable[[Croupier], None]) -> list[Entry]:
        round_, shoe = self._in_play(move)
        version = round_.version
        act(Croupier(round_, shoe, at))
        events = round_.events[version:]
        made = entries(round_stream(TABLE_SOURCE, round_.id), events, version)
        made += self._move_funds(round_.id, events)
        if round_.is_over:
            made += self.shuffler.retire_at_the_cut_card(at)
        return made

    def _move_funds(self, round_id: str, events: list[e.Event]) -> list[Entry]:
        moved: dict[Account, int] = {}
        for event in events:
            if isinstance(event, _MOVING_MONEY) and (amount := to_the_player(event)):
                account = self.accounts[event.box]
                moved[account] = moved.get(account, 0) + amount
        return [account.move(amount, round_id) for account, amount in moved.items()]
