"""The `source` commands, which save the options that a source's files are imported with."""

from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import Any, get_args

import click

from cli import file_options, options
from cli.printing.output import say, say_json, say_table, say_wrapped
from domain.feeds.due_times import read_due_time
from domain.feeds.events import (
    Nonces,
    RoundNumbers,
    SourceSaved,
    SourceSettings,
    TaggedSourceSettings,
)
from domain.times import format_time, time_in_words
from domain.words import make_storable
from importers.parsing.times import read_zone
from importers.rulesets.schedule import load_rules
from service.core.home import has_journal, open_home
from service.core.periods import zone_name
from service.sources import changes, saved, wording

_SETTINGS = [name.replace("_", "-") for name in TaggedSourceSettings.__struct_fields__]

_name = click.argument("name", callback=options.parsed_with(options.read_source_name))


def _read_due_times(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> tuple[str, ...]:
    try:
        return tuple(dict.fromkeys(map(read_due_time, texts)))
    except ValueError as error:
        raise click.BadParameter(f"{error}.") from None


@click.group()
def source() -> None:
    """Save a source's options, and when its files are due."""


@source.command("add")
@_name
@file_options.reading_options
@file_options.statement_options
@options.tag_option("Tag all its rounds, such as licence=MT. NAME= drops a tag. Can be repeated.")
@click.option(
    "--source",
    metavar="OTHER",
    callback=options.parsed_with(options.read_source_name),
    help="Record the files under this source, such as that of a statement's rounds.",
)
@click.option(
    "--due",
    metavar="TIME",
    multiple=True,
    callback=_read_due_times,
    help="When a file is due, in --timezone: 06:00, 'mon-fri 06:00', or :15 for every hour. "
    "Can be repeated.",
)
@click.option(
    "--round-numbers",
    type=click.Choice(get_args(RoundNumbers)),
    help="With count-up, a number that is left out of its round ids is a gap.",
)
@click.option(
    "--nonces",
    type=click.Choice(get_args(Nonces)),
    help="With own, no other game uses a seed's nonces, so one that is left out is a gap.",
)
@click.option(
    "--without",
    type=click.Choice(_SETTINGS),
    metavar="OPTION",
    multiple=True,
    help="Drop an option that was saved before, such as mapping. Can be repeated.",
)
@options.as_json
@click.pass_obj
def add_source(
    home_path: Path,
    /,
    name: str,
    ruleset: str | None,
    mapping: Path | None,
    zone: tzinfo | None,
    without: tuple[str, ...],
    as_json: bool,
    **values: Any,
) -> int:
    """Save a source, or change some of its options. The others stay as they were."""
    values |= {
        "mapping": mapping and changes.read_mapping_to_save(mapping),
        "timezone": zone and zone_name(zone),
        "decimal_mark": values.pop("mark"),
        "date_order": values.pop("order"),
        "tag": values.pop("tags"),
        "game": tuple(map(make_storable, values.pop("games"))),
    }
    given = {key: value for key, value in values.items() if value}
    dropped = [option.replace("-", "_") for option in without]
    if ruleset and not zone and "timezone" not in dropped:
        zone = _saved_zone(home_path, name)  # For a schedule's times.
    rules = None if ruleset is None else load_rules(ruleset, zone)
    with open_home(home_path, create=True) as home:
        old, new = changes.save(home, name, given, rules, dropped, options.actor())
        stored = saved.require_saved(home, name)
    if as_json:
        say_json(wording.source_json(stored))
    elif old is None:
        say(f"Saved the source {name}.")
        _say_settings(new)
    elif old == new:
        say(f"The source {name} already has these options.")
    else:
        say_wrapped(f"Changed the source {name}: {'; '.join(wording.differences(old, new))}.")
    return options.OK


def _saved_zone(home_path: Path, name: str) -> tzinfo | None:
    if not has_journal(home_path):
        return None
    with open_home(home_path) as home:
        found = saved.saved_source(home.journal, name)
    return read_zone(found.settings.timezone) if found and found.settings.timezone else None


@source.command("list")
@options.as_json
@click.pass_obj
def list_sources(home_path: Path, as_json: bool) -> int:
    """List the saved sources."""
    with open_home(home_path) as home:
        found = saved.saved_sources(home).values()
    if as_json:
        for each in found:
            say_json(wording.source_json(each))
    elif found:
        columns = "source", "ruleset", "mapping", "timezone", "due", "tag"
        described = ((each.name, wording.settings_in_words(each.settings)) for each in found)
        rows = [(name, *(words.get(key, "-") for key in columns)) for name, words in described]
        say_table([("name", *columns), *rows], "<<<<<<<", indent="")
    else:
        say("No source is saved.")
    return options.OK


@source.command()
@_name
@options.as_json
@click.pass_obj
def show(home_path: Path, name: str, as_json: bool) -> int:
    """Show a source's options, and who changed them when."""
    with open_home(home_path) as home:
        found, history = saved.require_saved(home, name), saved.changes_of(home, name)
    if as_json:
        listed = [
            {"at": format_time(change.at), "by": change.by, "changed": words}
            for change, words in _described(history)
        ]
        toml = found.settings.mapping and found.settings.mapping.toml
        say_json(wording.source_json(found) | {"mapping_toml": toml, "changes": listed})
        return options.OK
    say(name, bold=True)
    _say_settings(found.settings)
    say()
    say("Changes", bold=True)
    for change, words in _described(history):
        say_wrapped("; ".join(words), f"  {time_in_words(change.at)}, {change.by}: ")
    return options.OK


def _say_settings(settings: SourceSettings) -> None:
    for option, words in wording.settings_in_words(settings).items():
        say_wrapped(words, f"  {option:13}  ")


def _described(history: list[saved.Change]) -> Iterator[tuple[saved.Change, list[str]]]:
    """Yield each change with what it changed, in words."""
    old = None
    for change in history:
        if isinstance(change, SourceSaved):
            yield change, wording.differences(old, change.settings) or ["saved"]
            old = change.settings
        else:
            yield change, ["removed"]
            old = None


@source.command()
@_name
@click.pass_obj
def remove(home_path: Path, name: str) -> int:
    """Stop using a source's options, and expect no more files from it."""
    with open_home(home_path) as home:
        changes.remove(home, name, options.actor())
    say(f"The source {name} is removed. What it sent stays recorded.")
    return options.OK
