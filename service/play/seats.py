"""A user's seat at one game: a table of their own, and their play money."""

import re
import secrets
from dataclasses import dataclass, replace

from domain.errors import RefusedError, UnknownError
from domain.events import BetPlaced, SeatTaken
from domain.money import currency_named
from domain.rounds.fold import opening_of
from domain.rules import Ruleset
from domain.streams import TABLE_SOURCE, Entry, round_stream, ruleset_stream, seat_stream
from domain.table.account import Account
from domain.table.limits import bankroll_of, limits_of, require_playable
from domain.table.shuffler import RandomBytes
from domain.table.table import Table
from service.auth.users import User
from service.core.home import Home, now
from service.play import games, tables


@dataclass
class Seat:
    game: str
    offered: Ruleset | None  # None once the game is withdrawn.
    rules: Ruleset  # The table's, which a round in play keeps.
    account: Account
    table: Table | None  # None until the user sits down.
    times_taken: int  # The version of the seat's stream.

    @property
    def version(self) -> str:
        """A token that changes with the round, and with all that is shown of the next shoe."""
        if (table := self.table) is None:
            return "none"
        round_version = table.round.version if table.round else 0
        seeds = len(table.shuffler.next.player_seeds)
        return f"{table.name}.{table.version}.{round_version}.{seeds}"

    @property
    def may_sit(self) -> bool:
        """Whether the user needs a new table: they have none, or its rules are out of date."""
        if self.table is None:
            return True
        return self.offered not in (None, self.rules) and not self.table.is_in_a_round

    @property
    def why_no_bets(self) -> str | None:
        if self.offered is None:
            return "this game has been withdrawn"
        return None if self.offered == self.rules else "the rules of this game have changed"


def seat_of(home: Home, user: User, game: str) -> Seat:
    """Load a user's seat at a game. Staff may also name any recorded ruleset by its digest."""
    journal, offered = home.journal, games.offered_as(home, game)
    if offered is None and user.may("viewer") and journal.version_of(ruleset_stream(game)):
        offered = journal.ruleset(game)
    last = journal.last_entry(seat_stream(user.name, game))
    if last and isinstance(last.event, SeatTaken):
        table = tables.load_table(home, last.event.table)
        loaded = next(iter(table.accounts.values()), None)
        return Seat(
            game,
            offered=offered,
            rules=table.rules,
            account=loaded or _load_account(home, user.name, table.rules),
            table=table,
            times_taken=last.originator_version,
        )
    if offered is None:
        raise UnknownError(f"No game {game!r:.100} is on offer.")
    require_playable(offered)
    limits_of(offered)
    account = _load_account(home, user.name, offered)
    return Seat(game, offered=offered, rules=offered, account=account, table=None, times_taken=0)


def games_of(home: Home, user: User, present: Seat) -> dict[str, str]:
    """Name the games on offer, the present one, and any where the user has a shoe in play."""
    names = {name: name for name in games.on_offer(home)}
    prefix = seat_stream(user.name, "")
    for stream in home.journal.streams_under(prefix):
        if (game := stream.removeprefix(prefix)) not in names:
            seat = seat_of(home, user, game)
            if seat.table and seat.table.shuffler.in_play:
                names[game] = seat.rules.name
    return names | {present.game: present.rules.name}


def sit(home: Home, seat: Seat, random_bytes: RandomBytes = secrets.token_bytes) -> Seat:
    """Open a table under the rules on offer. A new account gets its play money."""
    rules, player, at = seat.offered, seat.account.player, now()
    if rules is None or not seat.may_sit:
        raise RefusedError("sit down", "turn", "you have a seat already")
    entries = home.journal.adoption_of(rules) + (seat.table.leave(at) if seat.table else [])
    table = Table(_free_name(home, rules), rules, random_bytes)
    taken = SeatTaken(player, seat.game, table.name, at)
    entries += table.open(at, player)
    entries.append(Entry(seat_stream(player, seat.game), seat.times_taken + 1, taken))
    account = _load_account(home, player, rules)
    if not account.version:
        entries.append(account.deposit(bankroll_of(rules), at))
    tables.record(home, table, entries)
    return replace(
        seat, rules=rules, account=account, table=table, times_taken=seat.times_taken + 1
    )


def own_round(home: Home, player: str, reference: str) -> str:
    """Return the player's round as SOURCE/ID. Another's is refused as if it did not exist."""
    round_id = reference.removeprefix(f"{TABLE_SOURCE}/")
    events = home.journal.read(round_stream(TABLE_SOURCE, round_id))
    # An imported player may have the same id, and is another person.
    is_ours = events and opening_of(events).book == "play"
    players = {event.player for event in events if type(event) is BetPlaced}
    if not is_ours or player not in players:
        raise UnknownError(f"You have played no round {reference!r}.")
    return f"{TABLE_SOURCE}/{round_id}"


def _load_account(home: Home, player: str, rules: Ruleset) -> Account:
    return tables.load_account(home, player, currency_named(rules.table_currency))


def _free_name(home: Home, rules: Ruleset) -> str:
    """Make up a name for a new table. It is random, so that two homes do not share round ids."""
    game = "-".join(re.findall("[a-z0-9]+", rules.name.lower()))[:16].rstrip("-") or "table"
    while not tables.is_free(home, name := f"{game}-{secrets.token_hex(3)}"):
        pass
    return name
