"""The `balances` command."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path

import click

from cli import options
from cli.printing.output import ROWS_PER_TABLE, say, say_json, say_table, say_wrapped
from cli.views import current_views
from domain.times import parse_time, time_in_words
from projections.ledger.balances import Balance, balance_json, balances


def _read_time(text: str) -> datetime:
    return parse_time(text).replace(tzinfo=UTC)


@click.command("balances")
@click.option(
    "--as-of",
    metavar="TIME",
    callback=options.parsed_with(_read_time),
    help="Count only what was played up to and at this time, such as 2026-03-01T20:15:00Z.",
)
@options.as_json
@click.pass_obj
def show_balances(home_path: Path, as_of: datetime | None, as_json: bool) -> int:
    """Show each player's balance."""
    with current_views(home_path) as connection:
        found = balances(connection, as_of)
        if as_json:
            for balance in found:
                say_json(balance_json(balance))
        else:
            say(f"Balances as of {time_in_words(as_of)}" if as_of else "Balances now")
            _say_balances(found)
    return options.OK


def _say_balances(found: Iterable[Balance]) -> None:
    books = set()
    for (book, currency), group in groupby(found, attrgetter("book", "currency")):
        books.add(book)
        money = currency.format
        say()
        say(f"{currency.in_words}, {book} book", bold=True)
        players = on_game = house = cashier = 0
        while chunk := list(islice(group, ROWS_PER_TABLE)):
            rows = [
                (account.player, money(account.balance), money(account.on_game))
                for account in chunk
            ]
            say_table([("player", "balance", "on game"), *rows], "<>>")
            players += sum(account.balance for account in chunk)
            on_game += sum(account.on_game for account in chunk)
            house += sum(account.house for account in chunk)
            cashier += sum(account.cashier for account in chunk)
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
