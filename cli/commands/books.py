"""Commands on what is stored: `balances`, `rebuild` and `export`."""

import codecs
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from datetime import datetime
from itertools import groupby, islice
from pathlib import Path
from typing import get_args

import click

from cli import options
from cli.commands.audit import catch_up
from cli.printing.output import (
    ROWS_PER_TABLE,
    progress_bar,
    say,
    say_json,
    say_table,
    say_wrapped,
    warn,
)
from cli.saving import saving
from domain.errors import CutcardError
from domain.events import Book
from domain.times import time_in_words
from domain.words import counted
from projections.ledger import balances as projected
from projections.rounds.counts import rounds_by
from projections.runner.views import position_of
from service.core.home import open_home
from service.integrity import rebuild as rebuilding
from service.rounds import export as exporting


@click.command()
@click.option(
    "--as-of",
    metavar="TIME",
    callback=options.read_time,
    help="Count only what was played up to and at this time, such as 2026-03-01T20:15:00Z.",
)
@options.as_json
@click.pass_obj
def balances(path: Path, as_of: datetime | None, as_json: bool) -> int:
    """Show each player's balance."""
    with open_home(path) as home:
        catch_up(home)
        with home.views.current() as connection:
            found = projected.balances(connection, as_of)
            if as_json:
                for balance in found:
                    say_json(projected.balance_json(balance))
            else:
                say(f"Balances as of {time_in_words(as_of)}" if as_of else "Balances now")
                _say_balances(found)
    return options.ALL_WELL


def _say_balances(found: Iterable[projected.Balance]) -> None:
    books = set()
    for (book, currency), group in groupby(found, lambda b: (b.book, b.currency)):
        books.add(book)
        money = currency.format
        say()
        say(f"{currency.in_words}, {book} book", bold=True)
        players = on_game = house = cashier = 0
        while chunk := list(islice(group, ROWS_PER_TABLE)):
            rows = [(b.player, money(b.balance), money(b.on_game)) for b in chunk]
            say_table([("player", "balance", "on game"), *rows], "<>>")
            players += sum(b.balance for b in chunk)
            on_game += sum(b.on_game for b in chunk)
            house += sum(b.house for b in chunk)
            cashier += sum(b.cashier for b in chunk)
        say(
            f"  In all: players {money(players)}, on game {money(on_game)}, "
            f"house {money(house)}, cashier {money(cashier)}."
        )
    if "real" in books:
        say()
        say_wrapped(
            "A real balance holds blackjack, and the deposits and withdrawals of the statements "
            "imported, only. Other games and bonuses are not in it, so it is not the wallet's."
        )
    elif not books:
        say("No money has moved.")


@click.command()
@options.workers
@options.as_json
@click.pass_obj
def rebuild(path: Path, workers: int | None, as_json: bool) -> int:
    """Drop the views, and derive them again from the journal."""
    with open_home(path) as home:
        with progress_bar("Rebuilding") as progress:
            rebuilding.rebuild(home, progress, workers)
        with home.views.current() as connection:
            events, rounds = position_of(connection), rounds_by(connection, "book").total()
    if as_json:
        say_json({"events": events, "rounds": rounds})
    else:
        say(f"Rebuilt the views from {counted(events, 'event')}, in {counted(rounds, 'round')}.")
    return options.ALL_WELL


@click.command()
@click.option("--book", type=click.Choice(get_args(Book)), help="Only real, or only play money.")
@click.option(
    "--conflicts", is_flag=True, help="Write the versions that conflict, or were replaced."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(get_args(exporting.Format), case_sensitive=False),
    help="jsonl, unless the name of the --output says csv or xlsx.",
)
@options.optional_output
@options.bom
@click.option("--json", "as_json", is_flag=True, help="The same as --format jsonl.")
@click.pass_obj
def export(
    path: Path,
    book: Book | None,
    conflicts: bool,
    form: exporting.Format | None,
    output: Path,
    bom: bool,
    as_json: bool,
) -> int:
    """Write recorded rounds to standard output as round history."""
    if as_json and form not in (None, "jsonl"):
        raise CutcardError(f"--json and --format {form} ask for different things.")
    by_suffix: dict[str, exporting.Format] = {} if as_json else {".csv": "csv", ".xlsx": "xlsx"}
    form = form or by_suffix.get(output.suffix.lower(), "jsonl")
    if bom and form != "csv":
        raise CutcardError("--bom is for CSV: add --format csv.")
    to_screen = str(output) == "-" and sys.stdout.isatty()
    if to_screen and form != "jsonl":
        # A workbook is not text, and CSV has no way to escape a control character.
        raise CutcardError(f"Name a file for the {form.upper()} with --output, or redirect it.")
    # A bar would be torn up by rounds written to the same screen.
    bar = nullcontext() if to_screen else progress_bar("Exporting")
    books: set[Book] = set()
    with open_home(path) as home, saving(path, output, "the rounds") as file, bar as progress:
        if bom:
            file.write(codecs.BOM_UTF8)
        exporting.write(exporting.export(home, book, conflicts, progress, books), form, file)
    if len(books) > 1:
        warn("this holds real and play money, and an import takes all as real. See --book.")
    return options.ALL_WELL
