"""The `rebuild` command."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import (
    progress_bar,
    say,
    say_json,
)
from domain.words import counted, join_with_and
from projections.rounds.counts import rounds_by
from projections.runner.registry import PROJECTIONS
from projections.runner.views import position_of
from service.core.home import open_home
from service.integrity.rebuild import rebuild, rebuild_only
from service.integrity.sliced import crew_of

# Not a `click.Choice`, whose values would be promised to other programs for good.
_NAMES = sorted(kind.name for kind in PROJECTIONS)


def _check_names(_: click.Context, __: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    if unknown := [name for name in names if name not in _NAMES]:
        raise click.BadParameter(f"{unknown[0]!r:.40} is not one of {', '.join(_NAMES)}.")
    return names


@click.command("rebuild")
@click.option(
    "--only",
    "names",
    metavar="NAME",
    callback=_check_names,
    multiple=True,
    help=f"Rebuild only this part of the views: {', '.join(_NAMES)}. May be repeated.",
)
@options.workers
@options.cluster
@options.as_json
@click.pass_obj
def rebuild_views(
    home_path: Path, names: tuple[str, ...], workers: int | None, cluster: str | None, as_json: bool
) -> int:
    """Derive the views again from the journal."""
    if names and cluster:
        raise click.UsageError("--only works in one process. Leave out --cluster, or --only.")
    with open_home(home_path) as home:
        with crew_of(workers, cluster) as crew, progress_bar("Rebuilding") as progress:
            if names:
                rebuild_only(home, names, progress)
            else:
                rebuild(home, progress, crew)
        with home.views.current() as connection:
            events, rounds = position_of(connection), rounds_by(connection, "book").total()
    if as_json:
        say_json({"events": events, "rounds": rounds})
    else:
        views = f"the views of {join_with_and(sorted(set(names)))}" if names else "the views"
        say(f"Rebuilt {views} from {counted(events, 'event')}, in {counted(rounds, 'round')}.")
    return options.OK
