"""Print the findings and the summary that end `check`, `import` and `verify`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappush, heappushpop
from itertools import groupby, islice
from operator import attrgetter

from sqlalchemy import Connection

from cli.printing.coverage import say_coverage
from cli.printing.output import COLOURS, ROWS_PER_TABLE, say, say_table, say_wrapped
from domain.streams import DEFAULT_SOURCE
from domain.words import counted, counted_with_verb
from projections.queries.findings import ListedFinding, unmatched_findings
from projections.queries.summary import Owed, Summary, coverage_by_book, money_owed, wallet_owes
from projections.queries.verdicts import verdicts
from replay.reasons import reasons_in_brief
from replay.verdict import KINDS, UNCHECKED, Finding, Verdict

ROUNDS_SHOWN = 10
FINDINGS_SHOWN = 20  # Of one round.
PLAYERS_SHOWN = 50  # In one table of debts.

_UNMATCHED = "on wallet rows that match no recorded play"


def reference_to(source: str, round_id: str | None) -> str:
    """Name a round as `replay` takes it. An id with a slash needs its source, to be unambiguous."""
    if round_id is None:
        return f"The deposits and withdrawals of {source}"
    return round_id if source == DEFAULT_SOURCE and "/" not in round_id else f"{source}/{round_id}"


def say_faults(faults: Iterable[Verdict], listed_by: str | None = None) -> None:
    """Print each round's findings. With `listed_by`, print the first, and say what lists all."""
    for verdict in faults:
        say(reference_to(verdict.source, verdict.round), bold=True)
        _say_findings(verdict.findings, listed_by)


def _say_findings(findings: Sequence[Finding], listed_by: str | None) -> None:
    shown = FINDINGS_SHOWN if listed_by else len(findings)
    for finding in findings[:shown]:
        say_finding(finding)
    if kinds := Counter(finding.kind for finding in findings[shown:]):
        more = [counted(count, f"more {kind} finding") for kind, count in kinds.items()]
        say_wrapped(f"... and {', '.join(more)}, which `{listed_by}` lists.", "  ")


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
    """Print the faults, the verdicts, how much was verified and checked, and the money owed.

    `selected` keeps to the rounds that this command brought in. `in_full` names every round that
    is not verified, and `partial` says that some rounds were not judged.
    """
    limit = None if in_full else ROUNDS_SHOWN
    if count := summary.verdicts["fault"]:
        listed_by = "--json" if in_full else "cutcard findings"
        say_faults(islice(verdicts(connection, "fault", selected), limit), listed_by)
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
            reference = reference_to(verdict.source, verdict.round)
            say_wrapped(f"{reference}: {reasons_in_brief(verdict.reasons)}", "  ")
        if limit and count > limit:
            say(f"... and {count - limit:,} more, which the dashboard lists.")
        say()
    _say_verdicts(summary)
    for coverage in coverage_by_book(connection, selected):
        say_coverage(coverage, partial)
    if summary.unchecked:
        say()
        say("Not checked", bold=True)
        say_table(list(_unchecked_rows(summary)), "<><")
    if summary.kinds:
        say()
        say("Findings", bold=True)
        say_table(list(_kind_rows(summary)), "<>><")
        say_resolved(summary)
    is_owed = _say_owed(money_owed(connection, selected), "Money owed", PLAYERS_SHOWN)
    if not say_wallet_owes(connection, selected, PLAYERS_SHOWN) and not is_owed and summary.rounds:
        is_sure = not (partial or summary.kinds or summary.verdicts["unverifiable"])
        say()
        say("No money is owed." if is_sure else "No money is known to be owed.")


def _unchecked_rows(summary: Summary) -> Iterator[tuple[str, ...]]:
    for check, meaning in UNCHECKED.items():
        if rounds := summary.unchecked[check]:
            yield check, counted(rounds, "round"), meaning


def _kind_rows(summary: Summary) -> Iterator[tuple[str, ...]]:
    for kind, meaning in KINDS.items():
        rounds, findings, unmatched = summary.kinds.get(kind, (0, 0, 0))
        if rounds:
            yield kind, counted(rounds, "round"), counted(findings - unmatched, "finding"), meaning
        if unmatched:
            yield kind, "no round", counted(unmatched, "finding"), _UNMATCHED


def say_resolved(summary: Summary) -> None:
    """Print how many findings have been adjusted or accepted, if any have."""
    if resolved := summary.resolved:
        say_wrapped(
            f"Of these findings, {counted_with_verb(resolved, 'has', 'have')} been adjusted or "
            f"accepted, and {counted_with_verb(summary.unresolved, 'is', 'are')} unresolved. "
            "The amounts are as found: `cutcard incidents` has what is still to pay."
        )


def say_wallet_owes(connection: Connection, selected: bool, most: int | None = None) -> bool:
    """Print what the wallet owes, and return whether there was anything to print."""
    return _say_owed(wallet_owes(connection, selected), "Money owed by the wallet", most)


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


def _say_owed(debts: Iterable[Owed], title: str, most: int | None) -> bool:
    """Print a table of debts for each book and currency, and return whether there were any.

    With `most`, a table names that many players, and has one row for the others.
    """
    has_debts = False
    for (book, currency), players in groupby(debts, lambda owed: (owed.book, owed.currency)):
        has_debts = True
        say()
        say(f"{title}, {currency.in_words}{' (play money)' if book == 'play' else ''}", bold=True)
        total = Owed(book, currency, "in all")
        rows = [("player", "underpaid", "overpaid", "")]
        for owed in _largest(players, most) if most else players:
            if len(rows) == ROWS_PER_TABLE:
                say_table(rows, "<>><")
                del rows[1:]
            rows.append(_owed_row(owed))
            total.add(owed)
        say_table([*rows, _owed_row(total)], "<>><")
    return has_debts


def _largest(players: Iterable[Owed], most: int) -> list[Owed]:
    """Return the largest debts in the order that they came, and then the sum of any others."""
    kept: list[tuple[int, int, Owed]] = []
    others: Owed | None = None
    for number, owed in enumerate(players, 1):
        entry = owed.underpaid + owed.overpaid, -number, owed
        if number <= most:
            heappush(kept, entry)
            continue
        others = others or Owed(owed.book, owed.currency, "")
        others.player = counted(number - most, "other player")
        others.add(heappushpop(kept, entry)[-1])
    in_order = [owed for _, _, owed in sorted(kept, key=lambda entry: -entry[1])]
    return [*in_order, others] if others else in_order


def _owed_row(owed: Owed) -> tuple[str, str, str, str]:
    money = owed.currency.format
    unknown = owed.unknown_rounds
    note = f"and {counted(unknown, 'case')} where the due cannot be known" if unknown else ""
    return owed.player, money(owed.underpaid), money(owed.overpaid), note
