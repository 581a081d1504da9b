"""The games on offer at the built-in table: our two, and the rulesets that staff have added."""

import re

from domain.casework.events import GameOffered, GameWithdrawn
from domain.errors import InputError, UnknownError
from domain.rules import Ruleset, digest_of
from domain.streams import GAME_PREFIX, Entry, game_stream, seat_stream
from domain.table.limits import limits_of, require_playable
from importers.rulesets.loading import game, game_names
from service.core.home import Home, now
from service.core.retry import retry_if_stale

DEFAULT_GAME = "five-box"
MAX_GAMES = 20

_DIGEST = re.compile("[0-9a-f]{64}")


def on_offer(home: Home) -> dict[str, Ruleset]:
    """Return the rules of each game on offer, by name."""
    added = (stream.removeprefix(GAME_PREFIX) for stream in home.journal.streams_under(GAME_PREFIX))
    names = dict.fromkeys((DEFAULT_GAME, *game_names(), *added))
    return {name: rules for name in names if (rules := offered_as(home, name))}


def offered_as(home: Home, name: str) -> Ruleset | None:
    """Return the rules that are on offer under a name, if any."""
    # The journal first: a later release may bring a game whose name staff have used.
    if last := home.journal.last_entry(game_stream(name)):
        offered = last.event
        return home.journal.ruleset(offered.ruleset) if isinstance(offered, GameOffered) else None
    return game(name) if name in game_names() else None


def name_for(home: Home, user: str, asked: str | None) -> str:
    """Return the name of the game that was asked for, or else of the first on offer.

    A digest becomes the name of a game with those rules, unless the user has a seat under it.
    """
    if asked and (
        not _DIGEST.fullmatch(asked) or home.journal.version_of(seat_stream(user, asked))
    ):
        return asked
    fitting = (name for name, rules in on_offer(home).items() if asked in (None, digest_of(rules)))
    return next(fitting, asked or DEFAULT_GAME)


def offer(home: Home, rules: Ruleset, by: str) -> None:
    """Put a game on offer, in place of any that has its name."""
    require_playable(rules)
    limits_of(rules)

    def attempt() -> None:
        version, games = home.journal.version_of(game_stream(rules.name)), on_offer(home)
        if games.get(rules.name) == rules:
            return
        if rules.name not in games and len(games) >= MAX_GAMES:
            raise InputError(f"The limit is {MAX_GAMES} games. Withdraw one first.")
        offered = Entry(
            game_stream(rules.name), version + 1, GameOffered(by, now(), digest_of(rules))
        )
        home.journal.save(*home.journal.adoption_of(rules), offered)

    retry_if_stale(attempt)


def withdraw(home: Home, name: str, by: str) -> None:
    def attempt() -> None:
        version = home.journal.version_of(game_stream(name))
        if name not in on_offer(home):
            raise UnknownError(f"No game {name!r:.100} is on offer.")
        home.journal.save(Entry(game_stream(name), version + 1, GameWithdrawn(by, now())))

    retry_if_stale(attempt)
