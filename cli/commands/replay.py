"""The `replay` command."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import say_json
from cli.printing.replay import say_replay
from cli.views import catch_up
from service.core.home import open_home
from service.rounds import replay as replaying


@click.command()
@click.argument("reference", metavar="ROUND")
@options.as_json
@click.pass_obj
def replay(path: Path, reference: str, as_json: bool) -> int:
    """Show one round step by step, and judge it. ROUND is its id, or SOURCE/ID."""
    with open_home(path) as home:
        catch_up(home)
        replayed = replaying.replay(home, reference)
    if as_json:
        say_json(replaying.desk_json(replayed))
    else:
        say_replay(replayed)
    return options.FINDINGS if replayed.is_unresolved else options.ALL_WELL
