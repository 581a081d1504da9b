"""Commands that judge what is recorded: `replay` and `findings`."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import progress_bar, say, say_json
from cli.printing.replay import say_replay
from cli.printing.summary import say_faults, say_resolved, say_without_a_round
from domain.words import counted
from projections.queries.reconciliation import all_findings, found_json, without_a_round
from projections.queries.summary import summarise
from projections.queries.verdicts import verdicts
from service.core.home import Home, open_home
from service.rounds import replay as replaying


@click.command()
@click.argument("reference", metavar="ROUND")
@options.as_json
@click.pass_obj
def replay(path: Path, reference: str, as_json: bool) -> int:
    """Tell one round step by step, and judge it. ROUND is its id, or SOURCE/ID."""
    with open_home(path) as home:
        catch_up(home)
        replayed = replaying.replay(home, reference)
    if as_json:
        say_json(replaying.desk_json(replayed))
    else:
        say_replay(replayed)
    return options.FINDINGS if replayed.is_unresolved else options.ALL_WELL


@click.command()
@options.as_json
@click.pass_obj
def findings(path: Path, as_json: bool) -> int:
    """List every finding, in the order that the rounds were recorded."""
    with open_home(path) as home:
        catch_up(home)
        with home.views.current() as connection:
            summary = summarise(connection)
            if as_json:
                for each in all_findings(connection):
                    say_json(found_json(each))
            else:
                say_faults(verdicts(connection, "fault"))
                say_without_a_round(without_a_round(connection))
                say(f"{counted(summary.verdicts['fault'], 'round')} with a fault.")
                if found := summary.without_a_round:
                    say(f"{counted(found, 'finding')} on wallet rows with no recorded round.")
                say_resolved(summary)
    return options.FINDINGS if summary.unresolved else options.ALL_WELL


def catch_up(home: Home) -> None:
    with progress_bar("Catching up with the journal") as progress:
        home.views.catch_up(progress)
