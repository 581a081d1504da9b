"""The `test-account` commands, which say whose money reports set apart."""

from pathlib import Path

import click
from marshmallow import ValidationError

from cli import options
from cli.printing.output import say, say_json, say_table, warn
from cli.views import caught_up_home
from domain.times import format_time, time_in_words
from importers.parsing.fields import read_text
from journal.free_text import text_of
from projections.ledger.accounts import accounts_of
from projections.ledger.cuts import marks
from service.casework.marks import set_mark


def _read_player(text: str) -> str:
    try:
        return read_text(text)
    except ValidationError as error:
        raise ValueError(f"the id {error}") from None


_player = click.argument("player", callback=options.parsed_with(_read_player))
_reason = click.option("--reason", metavar="TEXT", required=True, help="Why, for the record.")


@click.group("test-account")
def group() -> None:
    """Mark the players whose money is reported apart."""


@group.command("list")
@options.as_json
@click.pass_obj
def list_marks(home_path: Path, as_json: bool) -> int:
    """List the test accounts, with who marked each and why."""
    with caught_up_home(home_path) as home, home.views.current() as connection:
        found = [(mark, text_of(home.private, mark.reason)) for mark in marks(connection)]
    if as_json:
        for mark, reason in found:
            say_json(
                {"player": mark.player, "by": mark.by, "at": format_time(mark.at), "reason": reason}
            )
    elif found:
        rows = [
            (mark.player, mark.by, time_in_words(mark.at), " ".join((reason or "(erased)").split()))
            for mark, reason in found
        ]
        say_table([("player", "marked by", "on", "reason"), *rows], "<<<<", indent="")
    else:
        say("No player is marked as a test account.")
    return options.OK


@group.command()
@_player
@_reason
@click.pass_obj
def add(home_path: Path, player: str, reason: str) -> int:
    """Mark a player as a test account, past play included."""
    with caught_up_home(home_path) as home:
        is_new = set_mark(home, player, True, reason, options.actor())
        with home.views.current() as connection:
            has_played = bool(accounts_of(connection, player))
    if is_new:
        say(f"{player} is now a test account. Reports of every period set its money apart.")
    else:
        say(f"{player} is already a test account.")
    if not has_played:
        warn(f"no money is recorded under the id {player} so far. Check its spelling and case.")
    return options.OK


@group.command()
@_player
@_reason
@click.pass_obj
def remove(home_path: Path, player: str, reason: str) -> int:
    """Count a test account's money with all other players' again."""
    with caught_up_home(home_path) as home:
        if not set_mark(home, player, False, reason, options.actor()):
            raise click.UsageError(f"{player} is not a test account. `list` shows them.")
    say(f"{player} is no longer a test account. Reports of every period count its money again.")
    return options.OK
