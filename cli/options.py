"""The options and exit statuses that several commands share."""

import getpass
import re
from collections.abc import Callable, Sequence
from datetime import date, tzinfo
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from domain.errors import CutcardError
from domain.events import Book
from domain.rules import Ruleset
from domain.streams import shell_actor
from domain.tags import read_tags
from domain.words import make_storable
from service.core.logs import LEVELS
from service.integrity.trusted_inputs import TrustedInputs, read_key, read_trusted_checkpoint

OK, FINDINGS, BAD_INPUT = 0, 1, 2

Command = TypeVar("Command", bound=Callable[..., Any])


def actor(named: Callable[[str], str] = shell_actor) -> str:
    """Return the name under which the journal records whoever runs the command."""
    try:
        return named(make_storable(getpass.getuser()))
    except (ImportError, KeyError, OSError):  # Which one depends on the system and on Python.
        return named("unknown")


def parsed_with(read: Callable[[str], object]) -> Callable[..., object]:
    """Make an option's callback from a function that raises ValueError for bad text."""

    def callback(_context: click.Context, _option: click.Parameter, text: str | None) -> object:
        try:
            return None if text is None else read(text)
        except ValueError as error:
            raise click.BadParameter(f"{error}.") from None

    return callback


def _load_rules(
    _context: click.Context, _option: click.Parameter, name: str | None
) -> Ruleset | None:
    from importers.rulesets.loading import load_ruleset  # Most commands need not load it.

    return None if name is None else load_ruleset(name)


def read_source_name(text: str) -> str:
    """Read the name of a source. Raises ValueError."""
    from marshmallow import ValidationError  # Most commands need not load these.

    from importers.parsing.fields import read_source

    try:
        return read_source(text)
    except ValidationError as error:
        raise ValueError(f"the name {error}") from None


def _read_cluster_address(text: str) -> str:
    from service.core.cluster import read_address  # Most commands need not load it.

    return read_address(text)


def _read_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError(f"write a day like 2026-03-01, not {text!r:.40}") from None


def _read_zone(text: str) -> tzinfo:
    from importers.parsing.times import read_zone  # Most commands need not load these.
    from service.core.periods import MACHINE_ZONE

    if text.strip().lower() == MACHINE_ZONE:
        raise ValueError("name the zone, such as Europe/Malta")
    return read_zone(text)


def period(*, required: bool = True) -> Callable[[Command], Command]:
    """Add --from, --to and --timezone to a command, as `first`, `last` and `zone`."""
    day: dict[str, Any] = {
        "metavar": "DAY",
        "required": required,
        "callback": parsed_with(_read_day),
    }
    first = click.option("--from", "first", help="The first day, such as 2026-03-01.", **day)
    last = click.option("--to", "last", help="The last day, which is included.", **day)
    zone = click.option(
        "--timezone",
        "zone",
        metavar="ZONE",
        default="UTC",
        show_default=True,
        callback=parsed_with(_read_zone),
        help="The zone of those days, such as Europe/Malta or +01:00.",
    )
    return lambda command: first(last(zone(command)))


def at(*, required: bool = False) -> Callable[[Command], Command]:
    """Add --at to a command, as `checkpoint`."""
    return click.option(
        "--at",
        "checkpoint",
        metavar="CHECKPOINT",
        required=required,
        callback=parsed_with(lambda name: read_trusted_checkpoint(Path(name))),
        help="Give the figures as they stood at this checkpoint: its own file, or a report's.",
    )


def read_url(text: str) -> str:
    """Read the dashboard's address, and drop its last slash."""
    if not re.fullmatch(r"https?://[\w.:\[\]-]+/?", text.strip()):
        raise ValueError("write it like https://audit.example.com, with no path")
    return text.strip().rstrip("/")


def read_trusted_inputs(keys: Sequence[str], checkpoints: Sequence[Path]) -> TrustedInputs:
    """Read the user's own copies of keys and checkpoints, from --key and --checkpoint."""
    if checkpoints and not keys:
        raise CutcardError("--checkpoint needs --key: your own copy of the key that signed it.")
    return TrustedInputs(list(map(read_key, keys)), list(map(read_trusted_checkpoint, checkpoints)))


def tag_option(help_text: str, may_be_empty: bool = True) -> Callable[[Command], Command]:
    """Return the option --tag, which gives the parameter `tags` a dict of values by name."""

    def read(_context: click.Context, _option: click.Parameter, texts: Sequence[str]) -> object:
        try:
            tags = read_tags(texts)
        except ValueError as error:
            raise click.BadParameter(f"{error}.") from None
        if not (may_be_empty or all(tags.values())) or not all(map(str.strip, texts)):
            raise click.BadParameter("write it as NAME=VALUE, such as licence=MT.")
        return tags

    return click.option(
        "--tag", "tags", metavar="NAME=VALUE", multiple=True, callback=read, help=help_text
    )


PATH = click.Path(path_type=Path, readable=False)

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
ruleset = click.option(
    "--ruleset",
    "rules",
    metavar="NAME_OR_FILE",
    callback=_load_rules,
    help="The rules to use: five-box, chips or a TOML file.",
)
source = click.option(
    "--source",
    metavar="NAME",
    callback=parsed_with(read_source_name),
    help="The name of whoever supplies the data. It overrides any name in the data.",
)
book = click.option(
    "--book",
    type=click.Choice(get_args(Book)),
    default="real",
    show_default=True,
    help="Real or play money.",
)
book_filter = click.option(
    "--book", type=click.Choice(get_args(Book)), help="Only real, or only play money."
)
tag_filter = tag_option(
    "Take only the rounds with this tag. NAME= takes those that lack it. Can be repeated."
)
player_first = click.option(
    "--player", metavar="ID", help="Show this player's bets first. The JSON has everyone's."
)
trusted_keys = click.option(
    "--key",
    "keys",
    metavar="VERIFIER_KEY",
    multiple=True,
    help="Your own copy of `cutcard key`, as text or a file. Repeat for each key, newest last.",
)
trusted_checkpoints = click.option(
    "--checkpoint",
    "checkpoints",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="A file saved earlier from `cutcard checkpoint`. Needs --key, and can be repeated.",
)
reason = click.option(
    "--reason", metavar="TEXT", required=True, help="The reason. It can never be erased."
)
erasable_reason = click.option(
    "--reason",
    metavar="TEXT",
    required=True,
    help="The reason. It is erased with the free text of any player whom this concerns.",
)
output = click.option(
    "--output", type=PATH, metavar="FILE", required=True, help="The file to write, or - to print."
)
optional_output = click.option(
    "--output", type=PATH, metavar="FILE", default="-", help="Write to this file instead."
)
bom = click.option(
    "--bom", is_flag=True, help="Start CSV with a byte-order mark, for Excel to read its accents."
)
workers = click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many processes may share the work, up to 64. [default: one a core, for a long job]",
)
cluster = click.option(
    "--cluster",
    metavar="ADDRESS",
    callback=parsed_with(_read_cluster_address),
    help="Run the work on the Dask cluster with this scheduler, such as tls://HOST:8786.",
)
dashboard_url = click.option(
    "--url",
    metavar="URL",
    envvar="CUTCARD_URL",
    callback=parsed_with(read_url),
    help="The dashboard's address, for the links in notices. [default: $CUTCARD_URL]",
)
log_level = click.option(
    "--log-level",
    type=click.Choice(LEVELS, case_sensitive=False),
    default="info",
    show_default=True,
    help="The lowest level to log. The log is JSON lines on standard error.",
)
port = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="PORT",
    default=8021,
    show_default=True,
    help="The port to listen on, or 0 for any free one.",
)
