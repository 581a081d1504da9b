"""The `incidents` command."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import say, say_json, say_wrapped
from cli.views import current_views
from domain.times import time_in_words
from domain.words import counted, join_with_and
from projections.findings.incidents import Incident, incident, incident_ids, incident_json


@click.command()
@click.option("--open", "only_open", is_flag=True, help="Leave out closed incidents.")
@options.as_json
@click.pass_obj
def incidents(home_path: Path, only_open: bool, as_json: bool) -> int:
    """List the incidents: findings grouped by their cause."""
    listed = still_open = 0
    with current_views(home_path) as connection:
        for id_ in incident_ids(connection, only_open):
            found = incident(connection, id_)
            listed += 1
            still_open += bool(found.unresolved)
            if as_json:
                say_json(incident_json(found))
            else:
                _say_incident(found)
    if not as_json:
        say(f"{counted(listed, 'incident')}, {still_open:,} with unresolved findings.")
    return options.FINDINGS if still_open else options.OK


def _say_incident(found: Incident) -> None:
    status = "" if found.unresolved else f" ({found.status})"
    say(f"{found.id}  {found.title}{status}", bold=True)
    if explanation := found.explanation():
        say_wrapped("{}`{}`{}".format(*explanation), "  ")
    where = [f"Source {found.source}{' (play money)' if found.book == 'play' else ''}"]
    if found.tables:
        where.append(
            f"{'tables' if len(found.tables) > 1 else 'table'} {join_with_and(found.tables)}"
        )
    if found.ruleset:
        where.append(found.ruleset)
    say_wrapped(f"{', '.join(where)}.", "  ")
    say_wrapped(
        f"{counted(found.rounds, 'round')} and {counted(found.players, 'player')}, "
        f"from {time_in_words(found.first)} to {time_in_words(found.last)}"
        f"{'' if found.is_timed else ' as recorded'}. "
        f"{counted(found.states.total(), 'finding')}, {found.unresolved:,} unresolved.",
        "  ",
    )
    for owing in found.owings:
        if not any(owing[1:]):  # All its figures are zero.
            continue
        money = owing.currency.format
        counts = {"amount": owing.unknown_owed, "overpaid amount": owing.unknown_overpaid}
        unknown = "".join(
            f", and {counted(count, what)} not known" for what, count in counts.items() if count
        )
        say_wrapped(
            f"{owing.currency.in_words}: {money(owing.underpaid)} underpaid, of which "
            f"{money(owing.open_underpaid)} is unresolved; "
            f"{money(owing.overpaid)} overpaid{unknown}.",
            "  ",
        )
    for currency, (to, back) in found.unpaid.items():
        moves = [f"{currency.format(to)} to pay"] if to else []
        moves += [f"{currency.format(back)} to take back"] if back else []
        say_wrapped(
            f"{currency.in_words}: approved and waiting for the wallet, {join_with_and(moves)}.",
            "  ",
        )
    say()
