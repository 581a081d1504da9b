"""The `demo` command."""

from pathlib import Path

import click

from cli import options
from cli.commands.serve import run_server
from cli.commands.users import sign_in_link
from cli.commands.verify import run_verify
from cli.printing.output import say, say_wrapped
from service.core.home import open_sandbox
from service.core.logs import logging_at
from service.simulation.demo import (
    HISTORY_FILE,
    LIVE_HISTORY_FILE,
    PLAYER,
    STAFF,
    STATEMENT_FILE,
    fill,
)


@click.command()
@options.port
@click.pass_obj
def demo(home_path: Path, port: int) -> int:
    """Fill a sandbox home, audit it and serve the dashboard."""
    with open_sandbox(home_path) as home:
        fill(home, options.actor())
        say_wrapped(
            f"The sandbox {home_path} holds both games, and a supplier's {HISTORY_FILE}, "
            f"{LIVE_HISTORY_FILE} and {STATEMENT_FILE}. Three of the supplier's six tables play "
            "other rules than the ones they declare, one is short of tens, the live table has "
            "underpaid a bet behind a box, and the wallet has made mistakes. Last week's "
            "revenue was filed too soon. The rounds are tagged licence=MT or licence=UK."
        )
        say()
        run_verify(home)
        say()

        def say_links(url: str) -> None:
            say("Each link signs in once. Approving takes both: open one in a private window.")
            for name in STAFF:
                say(f"  {name:12}  {sign_in_link(home, name, url)}")
            say("This one sits down at the table, with play money.")
            say(f"  {PLAYER:12}  {sign_in_link(home, PLAYER, url)}")

        with logging_at("warning"):
            return run_server(home, say_links, port=port)
