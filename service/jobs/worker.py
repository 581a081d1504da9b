"""The process that carries out one step of a job. `Job.start` runs this module."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from domain.errors import CutcardError, DamagedJournalError
from domain.money import Currency
from domain.progress import Progress
from domain.words import counted, counted_with_verb
from importers.read_file import open_reading
from importers.reading import Rejection
from importers.rejects import Rejects
from importers.rulesets.schedule import Schedule
from projections.db.rollups import Totals, add_to
from projections.queries.summary import Owed, coverage_by_book, money_owed, summarise, wallet_owes
from service.core.home import Home, open_home
from service.core.logs import Level, log, logging_at
from service.core.redaction import causes_of
from service.imports.importer import Importer, open_dry_run, open_importer, read_seeds
from service.imports.preview import Preview, coverage_in_words
from service.integrity import verify
from service.integrity.last_check import record_check
from service.jobs.jobs import Outcome, State
from service.jobs.restating import FilingJob
from service.jobs.uploads import Upload

REJECTIONS_SHOWN = 50


def work(job: Upload, state: State) -> None:
    """Carry out the step, and write its progress and its result to the job's state."""

    def progress(done: int, total: int) -> None:
        if (percent := 100 * done // max(total, 1)) != state.percent:
            state.percent = percent
            job.write(state)

    def log_end(level: Level, event: str, **fields: Any) -> None:
        fields = {"duration_ms": round(1000 * (time.perf_counter() - began), 1), **fields}
        log(level, event, job=job.name, step=state.step, who=state.by, **fields)

    began = time.perf_counter()
    try:
        with open_home(job.home) as home:
            if state.step == "check":
                intact = _verify(home, progress)
                log_end("info" if intact else "error", "job-done", intact=intact)
            elif state.step == "restatement":
                FilingJob(job.home, job.name).run(home, progress)
                log_end("info", "job-done")
            else:
                state.outcome = _import(home, job, state, progress)
                log_end("info", "job-done", counts=state.outcome.counts)
        state.status = "done"
    except (CutcardError, OSError) as error:
        state.status, state.error = "failed", job.in_words(error)
        is_about_a_file = state.step in ("dry-run", "import")
        log_end("warning", "job-failed", causes=causes_of(error, is_about_a_file=is_about_a_file))
    except Exception as error:
        state.status = "failed"
        state.error = f"Cutcard failed unexpectedly ({type(error).__name__}). The log has more."
        log("error", "error", error, job=job.name)
    job.write(state)
    if (state.step, state.status) == ("import", "done"):
        job.file.unlink()


def _verify(home: Home, progress: Progress) -> bool:
    """Verify the home, and return whether it is intact."""
    try:
        with verify.verify(home, progress=progress) as verification:
            return verification.intact
    except DamagedJournalError as error:
        record_check(home, 0, [str(error)])
        return False


def _import(home: Home, job: Upload, state: State, progress: Progress) -> Outcome:
    """Import the uploaded file, for real or as a dry run."""
    outcome, options = Outcome(), job.options(home)

    def warn(message: str) -> None:
        outcome.warnings.append(job.in_words(message))

    def reject(rejection: Rejection) -> None:
        rejects.add(rejection)
        if len(outcome.rejections) < REJECTIONS_SHOWN:
            outcome.rejections.append(job.in_words(rejection))

    seeds = read_seeds(job.seeds, warn) if job.seeds else None
    with (
        open_reading(job.file, options, warn) as reading,
        Rejects(job.folder / "rejects.txt", lambda _: None, options.encoding) as rejects,
        open_dry_run(home)
        if state.step == "dry-run"
        else open_importer(home, state.by) as importer,
    ):
        preview = Preview(reading)
        if seeds:
            importer.add_seeds(seeds)
        importer.add(reading, reject, progress)
        if seeds:
            importer.warn_of_unused_seeds(seeds)
        if new_seeds := sum(file.new_seeds for file in importer.imports):
            outcome.remarks.append(f"It reveals {counted(new_seeds, 'new seed')}.")
        _add_summary(importer, outcome)
    if isinstance(options.rules, Schedule) and (warning := options.rules.unused_entries_warning()):
        warn(warning)
    outcome.holds, outcome.rejects = reading.holds, [path.name for path in rejects.paths]
    outcome.import_id = importer.files[0].id if state.step == "import" else None
    outcome.facts = {name: job.in_words(words) for name, words in preview.facts().items()}
    outcome.beginning, outcome.in_all = list(preview.describe_first_items()), preview.totals_table()
    outcome.remarks += map(job.in_words, (*coverage_in_words(reading), *reading.notes))
    return outcome


def _add_summary(importer: Importer, outcome: Outcome) -> None:
    """Add the counts, verdicts and findings of the imported rounds, and the money owed."""
    summary = summarise(importer.connection, selected=True)
    outcome.counts, outcome.verdicts = vars(importer.counts), dict(summary.verdicts)
    outcome.coverage = coverage_by_book(importer.connection, selected=True)
    outcome.rulesets = sorted(summary.rulesets)
    outcome.kinds = {kind: count.findings for kind, count in summary.kinds.items()}
    if summary.resolved:
        how_many = counted_with_verb(summary.resolved, "is", "are")
        outcome.remarks.append(f"Of the findings below, {how_many} adjusted or accepted.")
    outcome.owed += _owed_in_words(money_owed(importer.connection, selected=True))
    outcome.owed += _owed_in_words(
        wallet_owes(importer.connection, selected=True), " by the wallet"
    )


def _owed_in_words(debts: Iterable[Owed], by_whom: str = "") -> Iterator[str]:
    """Add up what all players are owed, and yield a line for each currency."""
    totals: Totals = {}
    for owed in debts:
        add_to(totals, owed.currency, (owed.underpaid, owed.overpaid, owed.unknown_rounds))
    for key, (underpaid, overpaid, unknown_rounds) in totals.items():
        currency = Currency(*key)
        unknown = f", and {unknown_rounds:,} not known" if unknown_rounds else ""
        yield (
            f"{currency.code}: {currency.format(underpaid)} underpaid and "
            f"{currency.format(overpaid)} overpaid{by_whom}{unknown}"
        )


def main(home: str, name: str, level: str) -> int:
    """Run the job, and return the exit status. Ctrl-C or a kill leaves it as interrupted."""
    with logging_at(cast(Level, level)), suppress(KeyboardInterrupt):
        try:
            job = Upload(Path(home), name)
            with job.claim() as state:
                if state:
                    work(job, state)
        except Exception as error:  # Python would print its message, which may quote the file.
            log("error", "error", error, job=name)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
