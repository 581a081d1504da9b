"""The `simulate` command."""

from pathlib import Path
from typing import Any

import click

from cli import options
from cli.printing.output import progress_bar, say, say_json
from cli.printing.summary import say_report
from domain.table.table import round_name
from domain.words import counted
from projections.queries.summary import summarise
from service.core.home import open_sandbox
from service.simulation import simulate as simulating


@click.command()
@click.option(
    "--rounds", type=click.IntRange(min=1), metavar="N", required=True, help="How many to play."
)
@click.option("--seed", type=int, metavar="S", help="The same seed gives the same cards and bets.")
@click.option(
    "--players", type=click.IntRange(1, 1000), default=4, show_default=True, help="How many play."
)
@click.option("--table", metavar="NAME", help="The table to open, or to play on at.")
@click.option(
    "--keep-shoe", is_flag=True, help="Leave the last shoe in play, with its seed secret."
)
@options.ruleset
@options.as_json
@click.pass_obj
def simulate(path: Path, /, as_json: bool, **given: Any) -> int:
    """Play rounds for play money, in a sandbox home."""
    plan = simulating.Simulation(**given)
    with open_sandbox(path) as home, home.views.current() as connection:
        with progress_bar("Playing") as progress:
            table = simulating.simulate(home, connection, plan, progress)
        summary = summarise(connection, selected=True)
        if as_json:
            say_json({"rounds": summary.rounds, "seed": plan.seed, "table": table.name})
        else:
            seeded = "" if plan.seed is None else f", with seed {plan.seed}"
            first = round_name(table.name, table.rounds_dealt - plan.rounds + 1)
            say(f"Played {counted(plan.rounds, 'round')} at table {table.name} in {path}{seeded}.")
            say(f"`cutcard replay {first}` tells the first.")
            say()
            say_report(connection, summary, selected=True)
    return options.FINDINGS if summary.kinds else options.ALL_WELL
