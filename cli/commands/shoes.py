"""Commands on the shoes of built-in tables: `shoes`, `add-seed` and `retire`."""

from pathlib import Path
from typing import Any

import click
from marshmallow import ValidationError

from cli import options
from cli.printing.output import say, say_json, say_table
from domain.events import ShoeRetired
from domain.streams import SHOE_PREFIX
from domain.words import counted
from importers.parsing.fields import read_text
from service.core.home import open_home
from service.play import tables


@click.command()
@options.as_json
@click.pass_obj
def shoes(home_path: Path, as_json: bool) -> int:
    """Show the commitments of the current and next shoes."""
    with open_home(home_path) as home:
        live = [
            tables.shoe_json(table, shoe)
            for table in tables.tables_without_seeds(home)
            for shoe in table.shuffler.live
        ]
    if as_json:
        for shoe in live:
            say_json(shoe)
    elif live:
        header = "table", "shoe", "", "dealt", "seeds", "commitment"
        say_table([header, *map(_shoe_row, live)], "<<<>><", indent="")
    else:
        say("This home has no built-in table.")
    return options.OK


def _shoe_row(shoe: dict[str, Any]) -> tuple[str, ...]:
    dealt, seeds = str(shoe["cards_dealt"]), str(len(shoe["player_seeds"]))
    return shoe["table"], shoe["shoe"], shoe["state"], dealt, seeds, shoe["commitment"]


def _read_player(text: str) -> str:
    try:
        return read_text(text)
    except ValidationError as error:
        raise ValueError(f"the id {error}") from None


@click.command("add-seed")
@click.argument("table")
@click.argument("seed")
@click.option(
    "--player",
    metavar="ID",
    required=True,
    callback=options.parsed_with(_read_player),
    help="The player who chose the seed.",
)
@click.option(
    "--commitment",
    metavar="HEX",
    required=True,
    help="The next shoe's commitment, as the player was shown it.",
)
@options.as_json
@click.pass_obj
def add_seed(
    home_path: Path, table: str, seed: str, player: str, commitment: str, as_json: bool
) -> int:
    """Mix a player's own seed into a table's next shoe."""
    with open_home(home_path) as home:
        seeded = tables.add_seed(home, table, player, seed, commitment.strip().lower())
    if as_json:
        say_json(tables.shoe_json(seeded, seeded.shuffler.next))
    else:
        say(f"Shoe {seeded.shuffler.next.name} will be shuffled with the seed of {player}.")
    return options.OK


@click.command()
@click.argument("table")
@click.option(
    "--reason",
    metavar="TEXT",
    default="retired by staff",
    help="The reason. It can never be erased.",
)
@click.option(
    "--without-seed",
    is_flag=True,
    help="Retire shoes whose seed is lost. Each of their rounds gets a permanent finding.",
)
@click.option(
    "--and-next", is_flag=True, help="Retire the next shoe too, if its seed may be known."
)
@options.as_json
@click.pass_obj
def retire(
    home_path: Path, table: str, reason: str, without_seed: bool, and_next: bool, as_json: bool
) -> int:
    """Retire a shoe between rounds, and reveal its seed."""
    with open_home(home_path) as home:
        entries = tables.retire_shoe(
            home, table, reason, options.actor(), without_seed=without_seed, and_next=and_next
        )
    for entry in entries:
        if isinstance(retired := entry.event, ShoeRetired):
            name = entry.originator_id.removeprefix(SHOE_PREFIX)
            if as_json:
                say_json({"shoe": name, "cards_dealt": retired.cards_dealt, "seed": retired.seed})
            else:
                seed = f"Its seed was {retired.seed}." if retired.seed else "Its seed is lost."
                say(f"Retired shoe {name} after {counted(retired.cards_dealt, 'card')}. {seed}")
    return options.OK
