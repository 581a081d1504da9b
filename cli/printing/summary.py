"""Print the findings and the summary that end `check`, `import` and `verify`."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from operator import attrgetter

from sqlalchemy import Connection

from cli.printing.output import COLOURS, ROWS_PER_TABLE, say, say_table, say_wrapped
from domain.streams import DEFAULT_SOURCE
from domain.words import counted, counted_with_verb
from projections.queries.findings import ListedFinding, unmatched_findings
from projections.queries.summary import Owed, Summary, money_owed, wallet_owes
from projections.queries.verdicts import verdicts
from replay.verdict import KINDS, UNCHECKED, Finding, Verdict

ROUNDS_SHOWN = 10


def reference_to(source: str, round_id: str | None) -> str:
    """Name a round as `replay` takes it. An id with a slash needs its source, to be unambiguous."""
    if round_id is None:
        return f"The deposits and withdrawals of {source}"
    return round_id if source == DEFAULT_SOURCE and "/" not in round_id else f"{source}/{round_id}"


def say_faults(faults: Iterable[Verdict]) -> None:
    for verdict in faults:
        say(reference_to(verdict.source, verdict.round), bold=True)
        for finding in verdict.findings:
            say_finding(finding)


def say_unmatched(findings: Iterable[ListedFinding]) -> None:
    """Print findings on wallet rows that have no recorded round."""
    for (source, round_id), group in groupby(findings, attrgetter("source", "round")):
        say(reference_to(source, round_id), bold=True)
        for found in group:
            say_finding(found.finding)


def say_finding(finding: Finding) -> None:
    say_wrapped(f"{finding.where}: {finding.message}".removeprefix(": "), f"  {finding.kind:8}  ")


def say_report(
    connection: Connection,
    summary: Summary,
    *,
    selected: bool,
    in_full: bool = False,
    partial: bool = False,
) -> None:
    """Print the faults, the verdicts, what was not checked and the money owed.

    `selected` keeps to the rounds that this command brought in. `in_full` names every round that
    is not verified, and `partial` says that some rounds were not judged.
    """
    limit = None if in_full else ROUNDS_SHOWN
    if count := summary.verdicts["fault"]:
        say_faults(islice(verdicts(connection, "fault", selected), limit))
        if limit and count > limit:
            say(f"... and {count - limit:,} more, which `cutcard findings` lists.")
        say()
    if count := summary.unmatched:
        say_unmatched(islice(unmatched_findings(connection, selected), limit))
        if limit and count > limit:
            say(f"... and {counted(count - limit, 'more wallet finding')} with no recorded round.")
        say()
    if count := summary.verdicts["unverifiable"]:
        say(
            "Unverifiable: nothing is known to be wrong, but the money cannot be derived", bold=True
        )
        for verdict in islice(verdicts(connection, "unverifiable", selected), limit):
            say(f"  {reference_to(verdict.source, verdict.round)}")
        if limit and count > limit:
            say(f"... and {count - limit:,} more, which the dashboard lists.")
        say()
    _say_verdicts(summary)
    if summary.unchecked:
        say()
        say("Not checked", bold=True)
        say_table(list(_unchecked_rows(summary)), "<><")
    if summary.kinds:
        say()
        say("Findings", bold=True)
        say_table(list(_kind_rows(summary)), "<>><")
        say_resolved(summary)
    is_owed = _say_owed(money_owed(connection, selected), "Money owed")
    if not say_wallet_owes(connection, selected) and not is_owed and summary.rounds:
        is_sure = not (partial or summary.kinds or summary.verdicts["unverifiable"])
        say()
        say("No money is owed." if is_sure else "No money is known to be owed.")


def _unchecked_rows(summary: Summary) -> Iterator[tuple[str, ...]]:
    for check, meaning in UNCHECKED.items():
        if rounds := summary.unchecked[check]:
            yield check, counted(rounds, "round"), meaning


def _kind_rows(summary: Summary) -> Iterator[tuple[str, ...]]:
    for kind, meaning in KINDS.items():
        if kind in summary.kinds:
            rounds, findings = summary.kinds[kind]
            yield kind, counted(rounds, "round"), counted(findings, "finding"), meaning


def say_resolved(summary: Summary) -> None:
    """Print how many findings have been adjusted or accepted, if any have."""
    if resolved := summary.resolved:
        say_wrapped(
            f"Of these findings, {counted_with_verb(resolved, 'has', 'have')} been adjusted or "
            f"accepted, and {counted_with_verb(summary.unresolved, 'is', 'are')} unresolved. "
            "The amounts are as found: `cutcard incidents` has what is still to pay."
        )


def say_wallet_owes(connection: Connection, selected: bool) -> bool:
    """Print what the wallet owes, and return whether there was anything to print."""
    return _say_owed(wallet_owes(connection, selected), "Money owed by the wallet")


def _say_verdicts(summary: Summary) -> None:
    if not summary.rounds:
        say("No rounds were judged.")
        return
    counts = summary.verdicts
    worst = next(name for name in ("fault", "unverifiable", "verified") if counts[name])
    say(
        f"{counted(summary.rounds, 'round')}: {counts['verified']:,} verified, "
        f"{counts['fault']:,} with a fault, {counts['unverifiable']:,} unverifiable.",
        COLOURS[worst],
        bold=True,
    )
    rulesets = (f"{name} ({rounds:,})" for name, rounds in sorted(summary.rulesets.items()))
    say_wrapped(f"Judged under {', '.join(rulesets)}.")


def _say_owed(debts: Iterable[Owed], title: str) -> bool:
    """Print a table of debts for each book and currency, and return whether there were any."""
    has_debts = False
    for (book, currency), players in groupby(debts, lambda owed: (owed.book, owed.currency)):
        has_debts = True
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
    return has_debts


def _owed_row(owed: Owed) -> tuple[str, str, str, str]:
    money = owed.currency.format
    unknown = owed.unknown_rounds
    note = f"and {counted(unknown, 'case')} where the due cannot be known" if unknown else ""
    return owed.player, money(owed.underpaid), money(owed.overpaid), note
