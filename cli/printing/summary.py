"""The findings and the summary that end `check`, `import` and `verify`."""

from collections.abc import Iterable
from itertools import groupby, islice

from sqlalchemy import Connection

from cli.printing.output import COLOURS, ROWS_PER_TABLE, say, say_table, say_wrapped
from domain.streams import DEFAULT_SOURCE
from domain.words import counted, counted_with_verb
from projections.queries.reconciliation import Found, without_a_round
from projections.queries.summary import Owed, Summary, money_owed, wallet_owes
from projections.queries.verdicts import verdicts
from replay.verdict import KINDS, UNCHECKED, Finding, Verdict

ROUNDS_SHOWN = 10


def reference_to(source: str, round_id: str | None) -> str:
    """The round as `replay` takes it. An id with a slash could pass for SOURCE/ID."""
    if round_id is None:
        return f"The deposits and withdrawals of {source}"
    return round_id if source == DEFAULT_SOURCE and "/" not in round_id else f"{source}/{round_id}"


def say_faults(faults: Iterable[Verdict]) -> None:
    for verdict in faults:
        say(reference_to(verdict.source, verdict.round), bold=True)
        for finding in verdict.findings:
            say_finding(finding)


def say_without_a_round(found: Iterable[Found]) -> None:
    for key, group in groupby(found, lambda each: (each.source, each.round)):
        say(reference_to(*key), bold=True)
        for each in group:
            say_finding(each.finding)


def say_finding(finding: Finding) -> None:
    say_wrapped(f"{finding.where}: {finding.message}".removeprefix(": "), f"  {finding.kind:8}  ")


def say_report(
    connection: Connection,
    summary: Summary,
    selected: bool,
    in_full: bool = False,
    partial: bool = False,
) -> None:
    """`in_full` names every round that is not verified. `partial` means some were not judged."""
    most = None if in_full else ROUNDS_SHOWN
    if found := summary.verdicts["fault"]:
        say_faults(islice(verdicts(connection, "fault", selected), most))
        if most and found > most:
            say(f"... and {found - most:,} more, which `cutcard findings` lists.")
        say()
    if found := summary.without_a_round:
        say_without_a_round(islice(without_a_round(connection, selected), most))
        if most and found > most:
            say(f"... and {counted(found - most, 'more wallet finding')} with no recorded round.")
        say()
    if found := summary.verdicts["unverifiable"]:
        say(
            "Unverifiable: nothing is known to be wrong, but the money cannot be derived", bold=True
        )
        for verdict in islice(verdicts(connection, "unverifiable", selected), most):
            say(f"  {reference_to(verdict.source, verdict.round)}")
        if most and found > most:
            say(f"... and {found - most:,} more, which the dashboard lists.")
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
        say_resolved(summary)
    is_owed = _say_owed(money_owed(connection, selected), "Money owed")
    if not say_wallet_owes(connection, selected) and not is_owed and summary.rounds:
        is_sure = not (partial or summary.kinds or summary.verdicts["unverifiable"])
        say()
        say("No money is owed." if is_sure else "No money is known to be owed.")


def say_resolved(summary: Summary) -> None:
    if resolved := sum(found for _, found in summary.kinds.values()) - summary.unresolved:
        say_wrapped(
            f"Of these findings, {counted_with_verb(resolved, 'has', 'have')} been adjusted or "
            f"accepted, and {counted_with_verb(summary.unresolved, 'is', 'are')} unresolved. "
            "The amounts are as found: `cutcard incidents` has what is still to pay."
        )


def say_wallet_owes(connection: Connection, selected: bool) -> bool:
    return _say_owed(wallet_owes(connection, selected), "Money owed by the wallet")


def _say_verdicts(summary: Summary) -> None:
    if not summary.rounds:
        say("No rounds were judged.")
        return
    tally = summary.verdicts
    worst = next(name for name in ("fault", "unverifiable", "verified") if tally[name])
    say(
        f"{counted(summary.rounds, 'round')}: {tally['verified']:,} verified, "
        f"{tally['fault']:,} with a fault, {tally['unverifiable']:,} unverifiable.",
        COLOURS[worst],
        bold=True,
    )
    rulesets = sorted(summary.rulesets.items())
    say_wrapped(f"Judged under {', '.join(f'{name} ({n:,})' for name, n in rulesets)}.")


def _say_owed(debts: Iterable[Owed], title: str) -> bool:
    """Returns whether there was anything to say."""
    anything = False
    for (book, currency), players in groupby(debts, lambda owed: (owed.book, owed.currency)):
        anything = True
        say()
        say(f"{title}, {currency.in_words}{' (play money)' if book == 'play' else ''}", bold=True)
        total = Owed(book, currency, "in all")
        rows = [("player", "underpaid", "overpaid", "")]
        for owed in players:
            if len(rows) == ROWS_PER_TABLE:
                say_table(rows, "<>><")
                del rows[1:]
            rows.append(_owed_row(owed))
            total.underpaid += owed.underpaid
            total.overpaid += owed.overpaid
            total.unknown_rounds += owed.unknown_rounds
        say_table([*rows, _owed_row(total)], "<>><")
    return anything


def _owed_row(owed: Owed) -> tuple[str, str, str, str]:
    money = owed.currency.format
    unknown = owed.unknown_rounds
    note = f"and {counted(unknown, 'case')} where the due cannot be known" if unknown else ""
    return owed.player, money(owed.underpaid), money(owed.overpaid), note
