"""The `verify` command."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from cli import options
from cli.printing.output import progress_bar, say, say_json, say_on_stderr, say_wrapped
from cli.printing.summary import say_report
from domain.errors import DamagedJournalError
from domain.times import time_in_words
from domain.words import counted
from projections.queries.summary import coverage_by_book, summarise
from projections.rounds.coverage import Coverage, coverage_json
from service.core.home import Home, open_home
from service.integrity.trusted_inputs import NO_TRUSTED_INPUTS, TrustedInputs
from service.integrity.verify import Verification, verify


@click.command("verify")
@options.trusted_checkpoints
@options.trusted_keys
@options.workers
@options.as_json
@click.pass_obj
def verify_home(
    home_path: Path,
    checkpoints: tuple[Path, ...],
    keys: tuple[str, ...],
    workers: int | None,
    as_json: bool,
) -> int:
    """Check the seal, and recompute all verdicts and balances."""
    trusted = options.read_trusted_inputs(keys, checkpoints)
    try:
        with open_home(home_path, trusted=trusted.current_key) as home:
            return run_verify(home, trusted, as_json, workers)
    except DamagedJournalError as error:
        say_on_stderr(f"Not intact: {error} No round was judged.")
        if as_json:
            say_json(_verify_json(0, Counter(), [], [str(error)]))
        return options.FINDINGS


def run_verify(
    home: Home,
    trusted: TrustedInputs = NO_TRUSTED_INPUTS,
    as_json: bool = False,
    workers: int | None = None,
) -> int:
    """Verify an open home, print the result, and return the exit status."""
    with ExitStack() as stack:
        with progress_bar("Verifying") as progress:
            result = stack.enter_context(verify(home, trusted, progress, workers))
        summary = summarise(result.derived)
        for problem in result.problems:
            say_on_stderr(f"Not intact: {problem}")
        if as_json:
            books = coverage_by_book(result.derived)
            say_json(_verify_json(result.events, summary.verdicts, books, result.problems))
        elif result.intact:
            _say_what_is_proved(result)
            say()
            say_report(result.derived, summary, selected=False)
        elif not result.events:
            say(
                "NOT intact, or not the journal that your key and checkpoints are of.",
                "red",
                bold=True,
            )
            say("No round was judged.")
        else:
            say_report(result.derived, summary, selected=False, partial=True)
            say()
            judged = counted(result.events, "event")
            say(
                f"The home is NOT intact. These figures are of its first {judged}.",
                "red",
                bold=True,
            )
    return options.OK if result.intact and not summary.unresolved else options.FINDINGS


def _verify_json(
    events: int, verdicts: Counter[str], books: list[Coverage], problems: list[str]
) -> dict[str, Any]:
    return {
        "events": events,
        "rounds": verdicts.total(),
        "verified": verdicts["verified"],
        "faults": verdicts["fault"],
        "unverifiable": verdicts["unverifiable"],
        "coverage": list(map(coverage_json, books)),
        "intact": not problems,
        "problems": problems,
    }


def _say_what_is_proved(result: Verification) -> None:
    say_wrapped(
        f"Intact: {counted(result.events, 'event')}, as sealed by the key {result.seal.key.label}. "
        "The views agree with them."
    )
    if result.seal.trusted_size is None:
        say_wrapped(
            "Not checked: whether the holder of that key rewrote the journal or cut it short. "
            "That takes --checkpoint and --key."
        )
    else:
        say_wrapped(
            f"The journal has only grown since your checkpoint of "
            f"{counted(result.seal.trusted_size, 'event')}."
        )
    for replaced in result.replaced_keys:
        say_wrapped(f"The key was replaced on {time_in_words(replaced.at)}: {replaced.reason}")
