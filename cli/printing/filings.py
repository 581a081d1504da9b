"""Print filings, and whether one could be produced again."""

from cli.printing.output import say, say_on_stderr, say_table, say_wrapped, warn
from domain.times import time_in_words
from importers.sheets.grid import text_of
from service.filings.comparing import Comparison
from service.filings.records import subject_in_words
from service.filings.reproducing import Reproduction

_SHOWN = 10  # Figures of one filing.
_COLOURS = {"changed": "red", "unchanged": "green"}


def say_comparison(comparison: Comparison) -> None:
    filing, filed = comparison.filing, comparison.filing.filed
    say(
        f"{filing.id}  {comparison.state:9}  {subject_in_words(filed)}",
        _COLOURS.get(comparison.state),
    )
    reference = f", as {filed.reference}" if filed.reference else ""
    say_wrapped(
        f"Filed by {filed.by}, {time_in_words(filed.at)}{reference}. {comparison.in_words}", "  "
    )
    if changes := comparison.changes[:_SHOWN]:
        rows = [(*name, text_of(old), text_of(new)) for name, old, new in changes]
        say_table([("", "", "", "as filed", "now"), *rows], "<<<>>")
    if more := len(comparison.changes[_SHOWN:]):
        say(f"  ... and {more:,} more, which `cutcard filings restate {filing.id}` lists.")


def say_reproduction(reproduction: Reproduction) -> None:
    """Say on standard error whether the report at a filing's checkpoint is the one filed."""
    if reproduction.is_exact:
        say_on_stderr(reproduction.in_words)
        return
    warn(reproduction.in_words)
    for name, old, new in reproduction.totals[:_SHOWN]:
        values = f"filed as {text_of(old) or 'nothing'}, derived as {text_of(new) or 'nothing'}"
        say_on_stderr(f"  {', '.join(filter(None, name))}: {values}")
