"""The `incidents` command."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import say, say_json, say_wrapped
from cli.views import catch_up
from domain.times import time_in_words
from domain.words import counted, in_a_row
from projections.findings.incidents import Incident, incident, incident_ids, incident_json
from service.core.home import open_home


@click.command()
@click.option("--open", "only_open", is_flag=True, help="Leave out those that are closed.")
@options.as_json
@click.pass_obj
def incidents(path: Path, only_open: bool, as_json: bool) -> int:
    """Group the findings by cause, with the reach of each."""
    listed = still_open = 0
    with open_home(path) as home:
        catch_up(home)
        with home.views.current() as connection:
            for id_ in incident_ids(connection, only_open):
                found = incident(connection, id_)
                listed, still_open = listed + 1, still_open + bool(found.unresolved)
                if as_json:
                    say_json(incident_json(found))
                else:
                    _say(found)
    if not as_json:
        say(f"{counted(listed, 'incident')}, {still_open:,} with unresolved findings.")
    return options.FINDINGS if still_open else options.ALL_WELL


def _say(x: Incident) -> None:
    say(f"{x.id}  {x.title}{'' if x.unresolved else f' ({x.status})'}", bold=True)
    if explanation := x.explanation():
        say_wrapped("{}`{}`{}".format(*explanation), "  ")
    where = f"Source {x.source}{' (play money)' * (x.book == 'play')}"
    tables = x.tables and f"table{'s' * bool(x.tables[1:])} {in_a_row(x.tables)}"
    say_wrapped(f"{', '.join(filter(None, (where, tables or None, x.ruleset)))}.", "  ")
    say_wrapped(
        f"{counted(x.rounds, 'round')} and {counted(x.players, 'player')}, from "
        f"{time_in_words(x.first)} to {time_in_words(x.last)}{' as recorded' * (not x.is_timed)}. "
        f"{counted(x.states.total(), 'finding')}, {x.unresolved:,} unresolved.",
        "  ",
    )
    for owing in (owing for owing in x.owings if any(owing[1:])):
        money = owing.currency.format
        unknown = f", and {counted(owing.unknown, 'amount')} not known" * bool(owing.unknown)
        say_wrapped(
            f"{owing.currency.in_words}: {money(owing.underpaid)} underpaid, of which "
            f"{money(owing.open_underpaid)} is unresolved and "
            f"{money(x.unpaid.get(owing.currency, (0, 0))[0])} waits for the wallet; "
            f"{money(owing.overpaid)} overpaid{unknown}.",
            "  ",
        )
    say()
