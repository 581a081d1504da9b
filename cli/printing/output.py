"""Write to the terminal. Results go to standard output, and all else to standard error."""

import errno
import json
import re
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

# A file's text must not be able to move the cursor, or to reorder or forge a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

ROWS_PER_TABLE = 1000  # A longer list is printed as several tables, to keep memory level.
COLOURS = {"verified": "green", "fault": "red", "unverifiable": "yellow"}


def _escape_controls(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str = "", colour: str | None = None, *, bold: bool = False) -> None:
    """Print a line of results, with any control characters escaped."""
    text = _escape_controls(text)
    click.echo(click.style(text, fg=colour, bold=bold or None) if colour or bold else text)


def say_wrapped(text: str, lead: str = "") -> None:
    """Print `lead` and the text, wrapped on a terminal. In a pipe it stays one line, for grep."""
    if not sys.stdout.isatty():
        say(lead + text)
        return
    width = max(min(shutil.get_terminal_size().columns, 110), len(lead) + 30)
    indent = " " * len(lead)
    for line in textwrap.wrap(
        _escape_controls(text), width, initial_indent=lead, subsequent_indent=indent
    ):
        say(line)


def say_table(rows: Sequence[Sequence[str]], align: str, *, indent: str = "  ") -> None:
    """Print rows in columns. `align` has a `<` or `>` for each column."""
    cells = [[_escape_controls(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        columns = zip(row, align, widths, strict=True)
        line = "  ".join(f"{cell:{side}{width}}" for cell, side, width in columns)
        say(f"{indent}{line}".rstrip())


def say_json(value: Any) -> None:
    sys.stdout.write(json.dumps(value) + "\n")


def full_disk_hint(error: OSError) -> str:
    """Return advice to add to the message of a full disk, or nothing for any other error.

    The system does not say which disk, and work files are gone by the time we could look.
    """
    if error.errno != errno.ENOSPC:
        return ""
    return f" Work files go to {tempfile.tempdir or 'TMPDIR'}: if that is full, set TMPDIR."


def say_on_stderr(text: str) -> None:
    print(_escape_controls(text), file=sys.stderr)


def warn(text: str) -> None:
    say_on_stderr(f"Warning: {text}")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a callback for `(done, total)`, or None if standard error is no terminal.

    The bar appears only once the work turns out to have more than one step.
    """
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(_escape_controls(label), total=None)

    def advance(done: int, total: int) -> None:
        if done != total:
            bar.start()
        bar.update(task, completed=done, total=total or None)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
