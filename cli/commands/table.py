"""The `table` commands, which manage the table in the browser."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import say, say_json, say_table
from cli.views import caught_up_home
from domain.rules import Ruleset, digest_of
from importers.rulesets.loading import load_ruleset
from service.core.home import open_home
from service.play import games, tables


@click.group()
def table() -> None:
    """Choose the table's games, and void abandoned rounds."""


@table.command("list")
@options.as_json
@click.pass_obj
def list_games(home_path: Path, as_json: bool) -> int:
    """List the games on offer."""
    with open_home(home_path) as home:
        offered = games.on_offer(home).values()
    if as_json:
        for rules in offered:
            say_json(_game_json(rules))
    elif offered:
        rows = [(rules.name, rules.table_currency, digest_of(rules)[:12]) for rules in offered]
        say_table(rows, "<<<", indent="")
    else:
        say("No game is on offer. `cutcard table offer five-box` brings one back.")
    return options.OK


@table.command()
@click.argument("name", metavar="NAME_OR_FILE")
@options.as_json
@click.pass_obj
def offer(home_path: Path, name: str, as_json: bool) -> int:
    """Offer a ruleset as a game. It replaces a game of the same name."""
    rules = load_ruleset(name)
    with open_home(home_path, create=True) as home:
        games.offer(home, rules, options.actor())
    if as_json:
        say_json(_game_json(rules))
    else:
        say(f"{rules.name} is on offer, under Table in the dashboard.")
    return options.OK


@table.command()
@click.argument("game")
@click.pass_obj
def withdraw(home_path: Path, game: str) -> int:
    """Take no more bets on a game. Rounds in play can be finished."""
    with open_home(home_path) as home:
        games.withdraw(home, game, options.actor())
    say(f"{game} takes no more bets.")
    return options.OK


@table.command()
@click.argument("reference", metavar="ROUND")
@options.erasable_reason
@options.as_json
@click.pass_obj
def void(home_path: Path, reference: str, reason: str, as_json: bool) -> int:
    """End a round that its player has abandoned."""
    with caught_up_home(home_path) as home:
        round_ = tables.void_round(home, reference, reason, options.actor())
    if as_json:
        say_json({"round": round_.id, "status": "void"})
    else:
        say(f"Round {round_.id} is void. Every bet that was not yet decided has gone back.")
    return options.OK


def _game_json(rules: Ruleset) -> dict[str, str]:
    return {"game": rules.name, "currency": rules.table_currency, "digest": digest_of(rules)}
