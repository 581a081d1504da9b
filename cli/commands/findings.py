"""The `findings` command."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import say, say_json
from cli.printing.summary import say_faults, say_resolved, say_without_a_round
from cli.views import catch_up
from domain.words import counted
from projections.queries.reconciliation import all_findings, found_json, without_a_round
from projections.queries.summary import summarise
from projections.queries.verdicts import verdicts
from service.core.home import open_home


@click.command()
@options.as_json
@click.pass_obj
def findings(path: Path, as_json: bool) -> int:
    """List every finding, in the order of recording."""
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
