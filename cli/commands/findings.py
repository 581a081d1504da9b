"""The `findings` command."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import say, say_json
from cli.printing.summary import say_faults, say_resolved, say_unmatched
from cli.views import current_views
from domain.words import counted
from projections.queries.findings import all_findings, listed_finding_json, unmatched_findings
from projections.queries.summary import summarise
from projections.queries.verdicts import verdicts


@click.command()
@options.as_json
@click.pass_obj
def findings(home_path: Path, as_json: bool) -> int:
    """List every finding, in the order of recording."""
    with current_views(home_path) as connection:
        summary = summarise(connection)
        if as_json:
            for found in all_findings(connection):
                say_json(listed_finding_json(found))
        else:
            say_faults(verdicts(connection, "fault"))
            say_unmatched(unmatched_findings(connection))
            say(f"{counted(summary.verdicts['fault'], 'round')} with a fault.")
            if count := summary.unmatched:
                say(f"{counted(count, 'finding')} on wallet rows with no recorded round.")
            say_resolved(summary)
    return options.FINDINGS if summary.unresolved else options.OK
