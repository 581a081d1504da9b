"""The `replay` command."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import say_json
from cli.printing.replay import say_replay
from cli.views import caught_up_home
from service.rounds.replay import replay
from service.rounds.replay_json import replay_with_casework_json


@click.command("replay")
@click.argument("reference", metavar="ROUND")
@options.player_first
@options.as_json
@click.pass_obj
def replay_round(home_path: Path, reference: str, player: str | None, as_json: bool) -> int:
    """Show one round step by step, and judge it. ROUND is its id, or SOURCE/ID."""
    with caught_up_home(home_path) as home:
        replayed = replay(home, reference)
    if as_json:
        say_json(replay_with_casework_json(replayed))
    else:
        say_replay(replayed, player)
    return options.FINDINGS if replayed.is_unresolved else options.OK
