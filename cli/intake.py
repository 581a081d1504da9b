"""Commands that read history files: `check` and `import`."""

from pathlib import Path

import click

from cli import options
from cli.output import complain, counted, progress_bar, say, say_json, say_wrapped, warn
from cli.summary import say_report
from domain.rules import Ruleset
from importers.text import UnreadableFileError, require_readable
from projections.summary import summarise
from projections.verdicts import selected_verdicts
from replay.verdict import verdict_json
from service.home import open_home
from service.importing import Importer, Listener, checking, importing

TERMINAL = Listener(reject=lambda rejection: complain(f"Rejected {rejection}"), warn=warn)


@click.command()
@click.argument("file", type=options.PATH)
@options.ruleset
@options.source
@options.as_json
def check(file: Path, rules: Ruleset | None, source: str | None, as_json: bool) -> int:
    """Judge a history file. Needs no home, and stores nothing."""
    with checking(TERMINAL) as checker:
        with progress_bar(f"Checking {file.name}") as progress:
            checker.add(file, rules, source, progress)
        counts, summary = checker.counts, summarise(checker.connection, selected=True)
        if as_json:
            for verdict in selected_verdicts(checker.connection):
                say_json(verdict_json(verdict))
        else:
            say_report(
                checker.connection,
                summary,
                selected=True,
                in_full=True,
                partial=counts.rejected > 0,
            )
            if counts.duplicates:
                say(f"{counted(counts.duplicates, 'line')} repeated a round, which counts once.")
            _say_left_out(checker)
    return _status(counts.rejected > 0, summary.verdicts["fault"])


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@options.ruleset
@options.source
@options.as_json
@click.pass_obj
def import_(
    path: Path, files: tuple[Path, ...], rules: Ruleset | None, source: str | None, as_json: bool
) -> int:
    """Record history files in the journal, and judge them."""
    for file in files:
        require_readable(file)  # A mistyped name should not leave half the job done.
    unread = 0
    with open_home(path, create=True) as home, importing(home, TERMINAL) as importer:
        if home.is_sandbox:
            warn(f"the home {path} is a sandbox, which also holds made-up rounds.")
        for file in files:
            try:
                with progress_bar(f"Importing {file.name}") as progress:
                    importer.add(file, rules, source, progress)
            except UnreadableFileError as error:
                complain(f"Error: {error}")
                unread += 1
        counts, summary = importer.counts, summarise(importer.connection, selected=True)
        if as_json:
            say_json(vars(counts))
        elif unread < len(files) or summary.rounds:
            say_wrapped(
                f"Recorded {counted(counts.recorded, 'round')} in {path}, with "
                f"{counted(counts.duplicates, 'duplicate')}, "
                f"{counted(counts.conflicts, 'conflict')} and {counts.rejected:,} rejected."
            )
            say()
            partial = counts.rejected + unread > 0
            say_report(importer.connection, summary, selected=True, partial=partial)
            _say_left_out(importer, unread)
    return _status(counts.rejected + unread > 0, summary.verdicts["fault"])


def _say_left_out(importer: Importer, unread: int = 0) -> None:
    """Standard error has the details, but a saved summary must not look complete without them."""
    for number, noun in (importer.counts.rejected, "line"), (unread, "file"):
        if number:
            say(f"Not judged: {counted(number, noun)} that could not be read.", "red")
    if importer.warnings:
        say(f"See {counted(importer.warnings, 'warning')} on how the input was read.", "yellow")


def _status(bad_input: bool, faults: int) -> int:
    return options.BAD_INPUT if bad_input else options.FINDINGS if faults else options.ALL_WELL
