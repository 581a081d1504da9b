"""The `settings` command."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import say_json, say_table
from service.core.home import open_home
from service.core.settings import SETTING_NAMES, change_setting, settings_of


@click.command()
@click.argument("name", type=click.Choice(SETTING_NAMES), metavar="[NAME", required=False)
@click.argument("value", metavar="VALUE]", required=False)
@options.as_json
@click.pass_obj
def settings(home_path: Path, name: str | None, value: str | None, as_json: bool) -> int:
    """Show the home's settings, or change one.

    \b
    operator              The operator's name, for reports.
    two-person-write-off  Whether writing off a debt to a player takes two people: on or off.
    regulator-days        The working days for telling the regulator of an incident.
    """
    if name and value is None:
        raise click.UsageError(f"Give the new value after {name}.")
    with open_home(home_path, create=bool(name)) as home:
        if name and value is not None:
            change_setting(home, name, value, options.actor())
        found = settings_of(home)
    if as_json:
        say_json(found._asdict())
    else:
        switch = "on" if found.two_person_write_off else "off"
        values = found.operator or "(not set)", switch, str(found.regulator_days)
        say_table(list(zip(SETTING_NAMES, values, strict=True)), "<<", indent="")
    return options.OK
