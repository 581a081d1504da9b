"""Print how much of the rounds and stakes was verified, and the reasons for the rest."""

from collections.abc import Sequence

from cli.printing.output import say, say_table, say_wrapped
from domain.words import counted, counted_with_verb
from projections.rounds.coverage import OVERLAP_NOTE, CountedReason, Coverage


def say_coverage(coverage: Coverage, partial: bool) -> None:
    """Print one book's shares and reasons. `partial` says that some rounds were not judged."""
    of_book = " (play money)" if coverage.book == "play" else ""
    say()
    say(f"Verified{', of what could be judged' if partial else ''}{of_book}", bold=True)
    rounds = coverage.percent(coverage.verified), f"{coverage.verified:,}", f"{coverage.rounds:,}"
    rows: list[Sequence[str]] = [("rounds", rounds[0], rounds[1], "of", rounds[2])]
    for portion in coverage.stakes:
        currency, verified, staked = portion
        amounts = currency.format(verified), "of", currency.format(staked)
        rows.append((f"stakes in {currency.in_words}", portion.percent, *amounts))
    say_table(rows, "<>><>")
    if not coverage.reasons:
        return
    say()
    say(f"Not verified{of_book}, the largest reason first", bold=True)
    for reason in coverage.reasons:
        say_wrapped(reason.in_words, "  ")
        say_wrapped(_size_of(reason, coverage), "    ")
        say_wrapped(reason.remedy, "    What would clear it: ")
    if others := coverage.other_reasons:
        say(f"... and {counted(others, 'more reason')}, with no more rounds each than the last.")
    if coverage.has_overlap:
        say_wrapped(OVERLAP_NOTE)


def _size_of(reason: CountedReason, coverage: Coverage) -> str:
    size = f"{counted(reason.rounds, 'round')} ({coverage.percent(reason.rounds)})"
    for portion in reason.stakes:
        currency = portion.currency
        size += f", {currency.format(portion.amount)} {currency.code} ({portion.percent})"
    if shared := reason.rounds - reason.alone:
        size += f"; {counted_with_verb(shared, 'has', 'have')} another reason too"
    return size
