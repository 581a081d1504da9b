"""The `balances` command."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby, islice
from pathlib import Path

import click

from cli import options
from cli.printing.output import (
    ROWS_PER_TABLE,
    say,
    say_json,
    say_table,
    say_wrapped,
)
from cli.views import catch_up
from domain.times import time_in_words
from projections.ledger import balances as projected
from service.core.home import open_home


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
