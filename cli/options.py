"""What the commands share: options, and exit statuses."""

import getpass
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import click

from domain.errors import CutcardError
from domain.rules import Ruleset
from domain.streams import at_the_command_line
from domain.times import parse_time
from service.integrity.trusted_inputs import Held, read_held_checkpoint, read_key

ALL_WELL, FINDINGS, BAD_INPUT = 0, 1, 2


def who() -> str:
    """The account that runs the command, for the record."""
    try:
        return at_the_command_line(getpass.getuser().encode(errors="replace").decode())
    except (ImportError, KeyError, OSError):  # By system and release of Python.
        return at_the_command_line("unknown")


def _rules(_: click.Context, __: click.Parameter, value: str | None) -> Ruleset | None:
    from importers.rulesets.loading import load_ruleset

    return None if value is None else load_ruleset(value)


def _source(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    from marshmallow import ValidationError

    from importers.parsing.fields import read_source

    try:
        return None if value is None else read_source(value)
    except ValidationError as error:
        raise click.BadParameter(f"the name {error}.") from None


def read_time(_: click.Context, __: click.Parameter, value: str | None) -> datetime | None:
    try:
        time = None if value is None else parse_time(value)
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None
    return time.replace(tzinfo=UTC) if time else None


def read_url(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", value.strip()):
        raise click.BadParameter("write it like https://audit.example.com, with no path.")
    return value and value.strip().rstrip("/")


def read_held(keys: Sequence[str], checkpoints: Sequence[Path]) -> Held:
    if checkpoints and not keys:
        raise CutcardError("--checkpoint needs --key: your own copy of the key that signed it.")
    return Held(list(map(read_key, keys)), list(map(read_held_checkpoint, checkpoints)))


PATH = click.Path(path_type=Path, readable=False)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
ruleset = click.option(
    "--ruleset",
    "rules",
    metavar="NAME_OR_FILE",
    callback=_rules,
    help="The rules to use: five-box, chips or a TOML file.",
)
source = click.option(
    "--source", metavar="NAME", callback=_source, help="Who sent the rounds. Overrides the file."
)
held_keys = click.option(
    "--key",
    "keys",
    metavar="VERIFIER_KEY",
    multiple=True,
    help="What `cutcard key` printed, or a file with it. Repeat for each key, newest last.",
)
held_checkpoints = click.option(
    "--checkpoint",
    "checkpoints",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="What `cutcard checkpoint` printed earlier. Needs --key, and can be repeated.",
)
reason = click.option(
    "--reason", metavar="TEXT", required=True, help="Why. It is recorded for good."
)
output = click.option(
    "--output", type=PATH, metavar="FILE", required=True, help="The file to write; - prints it."
)
optional_output = click.option(
    "--output", type=PATH, metavar="FILE", default="-", help="The file to write."
)
bom = click.option(
    "--bom", is_flag=True, help="Start CSV with a byte-order mark, for Excel to read its accents."
)
workers = click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many processes may share the work. Up to 2 are used. [default: 2 for a long job]",
)
port = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8021,
    show_default=True,
    help="The port to serve on; 0 takes any free one.",
)
