"""The findings and the summary that end `check`, `import` and `verify`."""

from collections.abc import Iterable
from itertools import groupby, islice

from sqlalchemy import Connection

from cli.output import COLOURS, counted, say, say_table, say_wrapped
from domain.streams import DEFAULT_SOURCE
from projections.summary import Owed, Summary, money_owed
from projections.verdicts import faults
from replay.verdict import KINDS, UNCHECKED, Finding, Verdict

FAULTS_SHOWN = 10
_ROWS_PER_TABLE = 1000


def say_faults(verdicts: Iterable[Verdict]) -> None:
    for verdict in verdicts:
        source = "" if verdict.source == DEFAULT_SOURCE else f"{verdict.source}/"
        say(f"{source}{verdict.round}", bold=True)
        for finding in verdict.findings:
            say_finding(finding)


def say_finding(finding: Finding) -> None:
    say_wrapped(f"{finding.where}: {finding.message}".removeprefix(": "), f"  {finding.kind:8}  ")


def say_report(
    connection: Connection, summary: Summary, selected: bool, every_fault: bool = False
) -> None:
    found = summary.verdicts["fault"]
    if found:
        say_faults(islice(faults(connection, selected), None if every_fault else FAULTS_SHOWN))
        if found > FAULTS_SHOWN and not every_fault:
            say(f"... and {found - FAULTS_SHOWN:,} more, which `cutcard findings` lists.")
        say()
    _say_verdicts(summary)
    if summary.unchecked:
        say()
        say("Not checked", bold=True)
        unchecked = [(check, summary.unchecked[check]) for check in UNCHECKED]
        say_table([(c, counted(n, "round"), UNCHECKED[c]) for c, n in unchecked if n], "<><")
    if summary.kinds:
        say()
        say("Findings", bold=True)
        kinds = [(kind, *summary.kinds[kind]) for kind in KINDS if kind in summary.kinds]
        rows = [(k, counted(r, "round"), counted(f, "finding"), KINDS[k]) for k, r, f in kinds]
        say_table(rows, "<>><")
    if summary.rounds:
        _say_owed(money_owed(connection, selected), summary)


def _say_verdicts(summary: Summary) -> None:
    if not summary.rounds:
        say("No rounds were judged.")
        return
    verdicts = summary.verdicts
    worst = next(name for name in ("fault", "unverifiable", "verified") if verdicts[name])
    say(
        f"{counted(summary.rounds, 'round')}: {verdicts['verified']:,} verified, "
        f"{verdicts['fault']:,} with a fault, {verdicts['unverifiable']:,} unverifiable.",
        COLOURS[worst],
        bold=True,
    )
    rulesets = sorted(summary.rulesets.items())
    say_wrapped(f"Judged under {', '.join(f'{name} ({n:,})' for name, n in rulesets)}.")


def _say_owed(debts: Iterable[Owed], summary: Summary) -> None:
    anything = False
    for (book, currency), players in groupby(debts, lambda owed: (owed.book, owed.currency)):
        anything = True
        say()
        say(f"Money owed, {currency.code}{' (play money)' if book == 'play' else ''}", bold=True)
        total = Owed(book, currency, "in all")
        rows = [("player", "underpaid", "overpaid", "")]
        for owed in players:
            if len(rows) == _ROWS_PER_TABLE:
                say_table(rows, "<>><")
                del rows[1:]
            rows.append(_owed_row(owed))
            total.underpaid += owed.underpaid
            total.overpaid += owed.overpaid
            total.unknown_rounds += owed.unknown_rounds
        say_table([*rows, _owed_row(total)], "<>><")
    if not anything:
        say()
        unsure = summary.verdicts["unverifiable"] or summary.verdicts["fault"]
        say("No money is known to be owed." if unsure else "No money is owed.")


def _owed_row(owed: Owed) -> tuple[str, str, str, str]:
    money = owed.currency.format
    unknown = owed.unknown_rounds
    note = f"and {counted(unknown, 'case')} where the due cannot be known" if unknown else ""
    return owed.player, money(owed.underpaid), money(owed.overpaid), note
