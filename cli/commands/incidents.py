"""The `incidents` command."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import say, say_json, say_wrapped
from cli.views import caught_up_home
from domain.casework.incident import Notification
from domain.times import time_in_words
from domain.words import counted, join_with_and
from projections.findings.incidents import Incident, incident, incident_ids
from service.casework.incident_cases import (
    IncidentCase,
    case_json,
    cases_of,
    cases_without_findings,
)
from service.core.home import now


@click.command()
@click.option("--open", "only_open", is_flag=True, help="Leave out closed incidents.")
@options.as_json
@click.pass_obj
def incidents(home_path: Path, only_open: bool, as_json: bool) -> int:
    """List the incidents: findings grouped by their cause."""
    listed = still_open = 0
    with caught_up_home(home_path) as home, home.views.current() as connection:
        ids, at = incident_ids(connection, only_open), now()
        cases = cases_of(home.journal, connection, ids, at)
        for id_ in ids:
            found = incident(connection, id_)
            listed += 1
            still_open += bool(found.unresolved)
            if as_json:
                say_json(case_json(found, cases[id_]))
            else:
                _say_incident(found)
                _say_case(cases[id_])
        if not (as_json or only_open):
            for case in cases_without_findings(home.journal, connection, at):
                title = case.file.taken_up and case.file.taken_up.title
                say(f"{case.id}  {title} (no finding is left)", bold=True)
                _say_case(case)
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
        where.append(f"rules {found.ruleset}")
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


def _say_case(case: IncidentCase) -> None:
    owner = f" Owned by {case.file.owner}." if case.file.owner else ""
    if not case.notifications:
        say_wrapped(f"Detected {time_in_words(case.detected_at)}.{owner}", "  ")
    for each in case.notifications:
        when = time_in_words(each.detected_at)
        opening = f"Detected {when}.{owner}" if each.number == 1 else f"Further findings {when}."
        moved = f" The deadline was set by {each.deadline_set_by}." if each.deadline_set_by else ""
        say_wrapped(f"{opening} {_regulator_in_words(case, each)}.{moved}", "  ")
    say()


def _regulator_in_words(case: IncidentCase, notification: Notification) -> str:
    deadline = time_in_words(notification.deadline)
    if told := notification.told:
        how = f"late (due {deadline})" if notification.was_late else "in time"
        return f"The regulator was told {how}, at {time_in_words(told.told_at)}: {told.reference}"
    return {
        "due": f"Tell the regulator by {deadline}",
        "overdue": f"OVERDUE: the regulator had to be told by {deadline}",
        "not needed": "The regulator need not be told",
        "not recorded": f"There is no record of telling the regulator, which was due {deadline}",
        "cleared": "No deadline is running",
    }[case.status_of(notification)]
