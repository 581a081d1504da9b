"""The options that say how a file is to be read, which `check` and `import` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from cli import options
from importers.files.text import read_encoding
from importers.mappings.mapping import load_mapping
from importers.parsing.amounts import Mark
from importers.parsing.times import Order, read_zone
from importers.reading import Options
from importers.rulesets.schedule import load_rules

F = TypeVar("F", bound=Callable[..., Any])


def _read_with(read: Callable[[str], object]) -> Callable[..., object]:
    def callback(_: click.Context, __: click.Parameter, value: str | None) -> object:
        try:
            return None if value is None else read(value)
        except ValueError as error:
            raise click.BadParameter(f"{error}.") from None

    return callback


_OPTIONS = (
    click.option(
        "--ruleset",
        metavar="NAME_OR_FILE",
        help="The rules to use: a name from `cutcard rules`, or a TOML ruleset or schedule.",
    ),
    options.source,
    click.option(
        "--mapping", type=options.PATH, metavar="FILE", help="A TOML file for a supplier's layout."
    ),
    click.option(
        "--seeds",
        type=options.PATH,
        metavar="FILE",
        help="Revealed server seeds, one to a line, to check the shuffles with.",
    ),
    click.option(
        "--timezone",
        "zone",
        metavar="ZONE",
        callback=_read_with(read_zone),
        help="For times that name none, such as Europe/Malta or +01:00. [default: UTC]",
    ),
    click.option(
        "--decimal-mark",
        "mark",
        type=click.Choice(get_args(Mark), case_sensitive=False),
        help="For amounts like 1,250, where the file does not settle it.",
    ),
    click.option(
        "--date-order",
        "order",
        type=click.Choice(get_args(Order), case_sensitive=False),
        help="For dates like 03/04/2026, where the file does not settle it.",
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        callback=_read_with(read_encoding),
        help="For text that is not Unicode or Windows-1252, such as windows-1250.",
    ),
    click.option(
        "--rejects",
        type=options.PATH,
        metavar="FILE",
        help="Save the rejected rows here with their reasons, to mend and send again.",
    ),
    options.bom,
)


def file_options(command: F) -> F:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def read_options(ruleset: str | None, mapping: Path | None, **others: Any) -> Options:
    rules = None if ruleset is None else load_rules(ruleset, others["zone"])
    return Options(rules=rules, mapping=load_mapping(mapping) if mapping else None, **others)
