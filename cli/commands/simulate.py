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
from service.simulation.simulate import Simulation, simulate


@click.command("simulate")
@click.option(
    "--rounds",
    type=click.IntRange(min=1),
    metavar="N",
    required=True,
    help="How many rounds to play.",
)
@click.option("--seed", type=int, metavar="S", help="The same seed gives the same cards and bets.")
@click.option(
    "--players",
    type=click.IntRange(1, 1000),
    default=4,
    metavar="N",
    show_default=True,
    help="How many players.",
)
@click.option("--table", metavar="NAME", help="The table to play at. It is opened if it is new.")
@click.option(
    "--keep-shoe", is_flag=True, help="Leave the last shoe in play, with its seed secret."
)
@options.ruleset
@options.as_json
@click.pass_obj
def simulate_rounds(home_path: Path, /, as_json: bool, **settings: Any) -> int:
    """Play rounds for play money, in a sandbox home."""
    plan = Simulation(**settings)
    with open_sandbox(home_path) as home, home.views.current() as connection:
        with progress_bar("Playing") as progress:
            table = simulate(home, connection, plan, progress)
        summary = summarise(connection, selected=True)
        if as_json:
            say_json({"rounds": summary.rounds, "seed": plan.seed, "table": table.name})
        else:
            seeded = "" if plan.seed is None else f", with seed {plan.seed}"
            first = round_name(table.name, table.rounds_dealt - plan.rounds + 1)
            played = counted(plan.rounds, "round")
            say(f"Played {played} at table {table.name} in {home_path}{seeded}.")
            say(f"`cutcard replay {first}` tells the first.")
            say()
            say_report(connection, summary, selected=True)
    return options.FINDINGS if summary.kinds else options.OK
