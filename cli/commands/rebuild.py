"""The `rebuild` command."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import (
    progress_bar,
    say,
    say_json,
)
from domain.words import counted
from projections.rounds.counts import rounds_by
from projections.runner.views import position_of
from service.core.home import open_home
from service.integrity.rebuild import rebuild


@click.command("rebuild")
@options.workers
@options.as_json
@click.pass_obj
def rebuild_views(home_path: Path, workers: int | None, as_json: bool) -> int:
    """Drop the views, and derive them again from the journal."""
    with open_home(home_path) as home:
        with progress_bar("Rebuilding") as progress:
            rebuild(home, progress, workers)
        with home.views.current() as connection:
            events, rounds = position_of(connection), rounds_by(connection, "book").total()
    if as_json:
        say_json({"events": events, "rounds": rounds})
    else:
        say(f"Rebuilt the views from {counted(events, 'event')}, in {counted(rounds, 'round')}.")
    return options.OK
