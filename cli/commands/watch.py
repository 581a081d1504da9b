"""The `watch` command, which imports the files that land in an inbox."""

import os
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import click

from cli import options
from cli.printing.notices import warn_of_failures
from cli.printing.output import say, say_json, say_on_stderr, say_wrapped, warn
from cli.printing.summary import say_report
from domain.errors import CutcardError
from domain.streams import inbox_actor
from domain.words import counted
from projections.queries.summary import summarise
from service.core.home import open_stores
from service.core.logs import Level, error_fields, log, logging_at, report
from service.core.stores import storage_errors
from service.inbox.outcomes import Outcome
from service.inbox.watcher import Watcher
from service.notices.background import sending_notices
from service.notices.sending import Pass, Sender

MAX_SETTLE_SECONDS = 3600
GRACE_SECONDS = 5  # For the file in hand, once the watcher is told to stop.


def _read_settle_seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (seconds := float(text)) <= MAX_SETTLE_SECONDS:
            return seconds
    raise ValueError(f"write a number of seconds from 0 to {MAX_SETTLE_SECONDS}")


@click.command()
@click.argument("folder", type=options.PATH)
@click.option("--once", is_flag=True, help="Take the files that are there now, and exit.")
@click.option(
    "--settle",
    metavar="SECONDS",
    default="5",
    show_default=True,
    callback=options.parsed_with(_read_settle_seconds),
    help="How long a file has to stay unchanged before it is taken.",
)
@options.workers
@options.dashboard_url
@options.log_level
@options.as_json
@click.pass_obj
def watch(
    home_path: Path,
    folder: Path,
    once: bool,
    settle: float,
    workers: int | None,
    url: str | None,
    log_level: Level,
    as_json: bool,
) -> int:
    """Import the files that land in FOLDER/SOURCE/.

    Each is read with the saved options of its source, and then moved to done/ or failed/ in that
    source's folder. Names that start with a dot or end in .part are ignored.
    """
    if as_json and not once:
        raise click.UsageError("--json needs --once. Without it, the log is JSON already.")
    watcher = Watcher(home_path, folder, options.actor(inbox_actor), settle, workers)
    if not once:
        with logging_at(log_level):
            return _keep_watching(watcher, folder, home_path, url)
    try:
        with storage_errors(home_path), watcher:
            status = _run_once(watcher, as_json)
    except CutcardError:
        _send_notices(home_path, url)  # A damaged home is worth one.
        raise
    _send_notices(home_path, url)
    return status


def _send_notices(home_path: Path, url: str | None) -> None:
    """Send the notices that are due. A failure is a warning, and changes no exit status."""
    try:
        with open_stores(home_path) as stores:
            result = Sender(home_path, stores, url).send_now()
    except CutcardError as error:
        result = Pass(error=error)
    warn_of_failures(result)


def _run_once(watcher: Watcher, as_json: bool) -> int:
    """Print what becomes of each file, and then a summary of their rounds, as `import` does."""
    watcher.open()
    states: Counter[str] = Counter()
    has_erred = False
    for outcome in watcher.once():
        states[outcome.state] += 1
        has_erred |= outcome.error is not None
        _say_outcome(outcome, as_json)
    if not as_json:
        parts = ", ".join(f"{states[state]:,} {state}" for state in ("done", "failed", "left"))
        say(f"In all: {parts}." if states else "No files were waiting.")
    if has_erred:  # The home may be closed, and its selection of rounds with it.
        return options.BAD_INPUT
    home, importer = watcher.open()
    home.views.refresh(importer.connection)
    summary = summarise(importer.connection, selected=True)
    is_partial = states.total() > states["done"]
    if not as_json and (summary.rounds or summary.kinds):
        say()
        say_report(importer.connection, summary, selected=True, partial=is_partial)
    if is_partial:
        return options.BAD_INPUT
    return options.FINDINGS if summary.unresolved else options.OK


def _say_outcome(outcome: Outcome, as_json: bool) -> None:
    for warning in outcome.warnings:
        warn(warning)
    for rejection in outcome.rejections:
        say_on_stderr(f"Rejected {outcome.path.name}, {rejection}")
    if outcome.reason:
        say_on_stderr(f"{outcome.state.capitalize()}: {outcome.path}: {outcome.reason}")
    if outcome.error and not isinstance(outcome.error, CutcardError | OSError):
        report("error", "error", "the file will be tried again.", **error_fields(outcome.error))
    if as_json:
        place = {"source": outcome.source, "file": outcome.path.name, "path": str(outcome.path)}
        result = {"state": outcome.state, "reason": outcome.reason, "imports": outcome.imports}
        say_json(place | result | vars(outcome.counts))
    elif outcome.state != "left":
        name = f"{outcome.source}/{outcome.path.name}"
        as_imports = f", as {counted(len(outcome.imports), 'import')}: " * bool(outcome.imports)
        say_wrapped(
            f"{name}: {outcome.state} ({outcome.counts_in_words})"
            f"{as_imports}{' and '.join(outcome.imports)}."
        )


def _keep_watching(watcher: Watcher, folder: Path, home_path: Path, url: str | None) -> int:
    """Log what becomes of each file, until Ctrl-C or SIGTERM."""
    with suppress(KeyboardInterrupt), watcher, ExitStack() as running:
        is_stopping = running.enter_context(_stopping_on_signals())
        log("info", "watch-started", folder=str(folder), pid=os.getpid())
        try:
            watcher.open()  # It makes a new home, and shows a wrong address before any file comes.
        except (CutcardError, OSError) as error:
            log("error", "error", error)
        running.enter_context(sending_notices(home_path, url))
        for outcome in watcher.until(is_stopping):
            _log_outcome(outcome)
    log("info", "watch-stopped")
    return options.OK


def _log_outcome(outcome: Outcome) -> None:
    """Log the file's folder. Its name and its report could hold anything that a sender wrote."""
    place = {"source": outcome.source, "folder": str(outcome.path.parent)}
    result = {"counts": vars(outcome.counts), "imports": outcome.imports}
    if outcome.state == "done":
        log("info", "file-done", None, **place, **result, warnings=len(outcome.warnings))
    elif outcome.state == "failed":
        log("warning", "file-failed", None, **place, **result, warnings=len(outcome.warnings))
    elif outcome.error is None:
        log("warning", "file-left", None, **place, message=outcome.reason)
    else:
        log("error", "file-put-off", outcome.error, **place)


@contextmanager
def _stopping_on_signals() -> Iterator[Callable[[], bool]]:
    """Yield whether Ctrl-C or SIGTERM has come. A second one, or the grace's end, interrupts."""
    grace = threading.Timer(GRACE_SECONDS, signal.raise_signal, [signal.SIGINT])
    is_stopping = False

    def stop(_number: int, _frame: object) -> None:
        nonlocal is_stopping
        if is_stopping:
            raise KeyboardInterrupt
        is_stopping = True
        grace.start()

    with ExitStack() as undo:
        for number in signal.SIGINT, signal.SIGTERM:
            undo.callback(signal.signal, number, signal.signal(number, stop))
        undo.callback(grace.cancel)
        yield lambda: is_stopping
