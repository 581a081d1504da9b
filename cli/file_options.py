"""The options that say how a file is to be read, for `check`, `import` and `source add`."""

from collections.abc import Callable
from typing import Any, TypeVar, get_args

import click

from cli import options
from importers.files.text import read_encoding
from importers.parsing.amounts import Mark
from importers.parsing.fields import read_known_currency
from importers.parsing.times import Order, read_zone

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Return one decorator that adds these options in this order."""

    def add(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return add


# A source can have these saved.
reading_options = _together(
    click.option(
        "--ruleset",
        metavar="NAME_OR_FILE",
        help="The rules to use: a name from `cutcard rules`, or a TOML ruleset or schedule.",
    ),
    click.option(
        "--mapping",
        type=options.PATH,
        metavar="FILE",
        help="A TOML file that describes a supplier's own layout.",
    ),
    click.option(
        "--timezone",
        "zone",
        metavar="ZONE",
        callback=options.parsed_with(read_zone),
        help="The zone of times that have none, such as Europe/Malta or +01:00. [default: UTC]",
    ),
    click.option(
        "--decimal-mark",
        "mark",
        type=click.Choice(get_args(Mark), case_sensitive=False),
        help="How to read amounts like 1,250, if the file leaves it unclear.",
    ),
    click.option(
        "--date-order",
        "order",
        type=click.Choice(get_args(Order), case_sensitive=False),
        help="How to read dates like 03/04/2026, if the file leaves it unclear.",
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        callback=options.parsed_with(read_encoding),
        help="The file's encoding, such as windows-1250, if it is not Unicode or Windows-1252.",
    ),
    click.option(
        "--currency",
        metavar="CODE",
        callback=options.parsed_with(read_known_currency),
        help="The currency of a file that names none, such as EUR.",
    ),
)
statement_options = _together(
    click.option(
        "--game",
        "games",
        metavar="NAME",
        multiple=True,
        help="Take only this game's bets and wins from a wallet statement. Can be repeated.",
    ),
    click.option(
        "--extract",
        is_flag=True,
        help="The statement covers only some players or rounds: do not report others as missing.",
    ),
)

# A command hands the values of these to a `FileReader`.
file_options = _together(
    options.source,
    reading_options,
    options.tag_option("Tag every round, such as licence=MT. Can be repeated.", may_be_empty=False),
    click.option(
        "--seeds",
        type=options.PATH,
        metavar="FILE",
        help="Revealed server seeds, one to a line, to check the shuffles with.",
    ),
    click.option(
        "--rejects",
        type=options.PATH,
        metavar="FILE",
        help="Save the rejected rows here with their reasons, to correct and send again.",
    ),
    options.bom,
)
