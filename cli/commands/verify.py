"""The `verify` command."""

from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import click

from cli import options
from cli.printing.output import progress_bar, say, say_json, say_on_stderr, say_wrapped
from cli.printing.summary import say_report
from domain.errors import CutcardError, DamagedJournalError
from domain.times import time_in_words
from domain.words import counted
from projections.queries.summary import coverage_by_book, summarise
from projections.rounds.coverage import Coverage, coverage_json
from service.core.home import Home, open_home, open_stores
from service.integrity.last_check import record_check
from service.integrity.sliced import Crew, crew_of
from service.integrity.trusted_inputs import (
    NO_TRUSTED_INPUTS,
    FailedProofError,
    TrustedCheckpoint,
    TrustedInputs,
    read_trusted_checkpoint,
)
from service.integrity.verify import Verification, verify

_WHY_WHOLE = (
    "The whole journal was checked, and not only what is new. That is done after a failed check, "
    "when there are no views, and when too much is tied to the new events."
)


@click.command("verify")
@options.trusted_checkpoints
@options.trusted_keys
@click.option(
    "--since",
    type=options.PATH,
    metavar="CHECKPOINT",
    help="Check only what is newer than this verified checkpoint, and the rounds tied to that.",
)
@options.workers
@options.cluster
@options.as_json
@click.pass_obj
def verify_home(
    home_path: Path,
    checkpoints: tuple[Path, ...],
    keys: tuple[str, ...],
    since: Path | None,
    workers: int | None,
    cluster: str | None,
    as_json: bool,
) -> int:
    """Check the seal, and recompute all verdicts and balances."""
    trusted = options.read_trusted_inputs(keys, checkpoints)
    checkpoint = read_trusted_checkpoint(since) if since else None
    try:
        with (
            open_home(home_path, trusted=trusted.current_key) as home,
            crew_of(workers, cluster) as crew,
        ):
            return run_verify(home, trusted, as_json, crew, checkpoint)
    except (DamagedJournalError, FailedProofError) as error:
        say_on_stderr(f"Not intact: {error} No round was judged.")
        if isinstance(error, DamagedJournalError):
            with suppress(CutcardError), open_stores(home_path) as stores:
                record_check(stores, 0, [str(error)])
        if as_json:
            figures = _verify_json(0, Counter(), [], [str(error)])
            say_json(figures | {"since": None, "not_checked": []})
        return options.FINDINGS


def run_verify(
    home: Home,
    trusted: TrustedInputs = NO_TRUSTED_INPUTS,
    as_json: bool = False,
    crew: Crew | None = None,
    since: TrustedCheckpoint | None = None,
) -> int:
    """Verify an open home, print the result, and return the exit status."""
    with ExitStack() as stack:
        with progress_bar("Verifying") as progress:
            result = stack.enter_context(verify(home, trusted, progress, crew, since))
        summary = summarise(result.derived)
        for problem in result.problems:
            say_on_stderr(f"Not intact: {problem}")
        if as_json:
            books = coverage_by_book(result.derived)
            figures = _verify_json(result.events, summary.verdicts, books, result.problems)
            say_json(figures | {"since": result.since, "not_checked": _left_out(result)})
        elif result.intact:
            if since and result.since is None:
                say_wrapped(_WHY_WHOLE)
            _say_what_is_proved(result)
            say()
            say_report(result.derived, summary, selected=False, partial=bool(result.since))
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
    has_findings = summary.unresolved or result.unresolved_elsewhere
    return options.OK if result.intact and not has_findings else options.FINDINGS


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


def _left_out(result: Verification) -> list[str]:
    """Return what a check since a checkpoint has not checked, in sentences."""
    if result.since is None:
        return []
    sentences = [
        "Not checked: the older events, running totals such as balances, and the databases' "
        "indexes. An edit to an older event goes unseen until a whole `cutcard verify`."
    ]
    if count := result.unresolved_elsewhere:
        sentences.append(
            f"The views have {counted(count, 'unresolved finding')} outside this check, which "
            "`cutcard findings` lists."
        )
    if result.follows_a_gap:
        sentences.append(
            "This home has no record that all events up to the checkpoint passed a check. "
            "Unless you know that they did, run a whole `cutcard verify`."
        )
    return sentences


def _say_what_is_proved(result: Verification) -> None:
    as_sealed = f"as sealed by the key {result.seal.key.label}"
    if result.since is None:
        say_wrapped(
            f"Intact: {counted(result.events, 'event')}, {as_sealed}. The views agree with them."
        )
    else:
        say_wrapped(
            f"Intact since the checkpoint: {counted(result.events - result.since, 'new event')}, "
            f"{as_sealed}. The views agree with them, and with the older rounds that are tied to "
            "them. The figures below are of those rounds alone."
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
    for sentence in _left_out(result):
        say_wrapped(sentence)
    for replaced in result.replaced_keys:
        say_wrapped(f"The key was replaced on {time_in_words(replaced.at)}: {replaced.reason}")
