"""The `cutcard` group: its own options, and the table of its commands."""

import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path

import click

from cli import options

# Each heading of --help, with its modules in `cli.commands` and the commands that each holds.
# A run loads only the module of its command, which saves a third of the start-up.
_SECTIONS = {
    "Check and import history": {
        "imports": "check import",
        "corrections": "imports retract accept",
        "rules": "rules",
    },
    "See what was found": {
        "findings": "findings",
        "incidents": "incidents",
        "replay": "replay",
        "reconcile": "reconcile",
        "fairness": "fairness returns",
        "balances": "balances",
        "export": "export",
    },
    "Report and file": {
        "reports": "report",
        "filings": "filings",
        "pack": "pack",
        "marks": "test-account",
    },
    "Run unattended": {
        "sources": "source",
        "watch": "watch",
        "feeds": "feeds",
        "notify": "notify",
    },
    "Prove that the record is intact": {
        "verify": "verify",
        "evidence": "evidence verify-evidence",
        "checkpoints": "checkpoint consistency verify-consistency",
        "keys": "key replace-key",
    },
    "Run the dashboard and the API": {
        "demo": "demo",
        "serve": "serve",
        "users": "user",
        "tokens": "token",
    },
    "Run the built-in table": {
        "table": "table",
        "shoes": "shoes add-seed retire",
        "simulate": "simulate",
    },
    "Look after the home": {
        "settings": "settings",
        "storage": "backup migrate",
        "rebuild": "rebuild",
    },
}
_MODULE_OF_COMMAND = {
    name: module
    for modules in _SECTIONS.values()
    for module, names in modules.items()
    for name in names.split()
}


class _LazyCommands(Mapping[str, click.Command]):
    """The commands by name. Looking one up imports its module."""

    def __getitem__(self, name: str) -> click.Command:
        members = vars(import_module(f"cli.commands.{_MODULE_OF_COMMAND[name]}")).values()
        return next(
            member
            for member in members
            if isinstance(member, click.Command) and member.name == name
        )

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULE_OF_COMMAND)

    def __len__(self) -> int:
        return len(_MODULE_OF_COMMAND)


class _SectionedGroup(click.Group):
    """A group whose help lists its commands under headings, each with its whole summary."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for heading, modules in _SECTIONS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=sys.maxsize))
                for name in " ".join(modules.values()).split()
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)


@click.group(
    "cutcard",
    cls=_SectionedGroup,
    commands=_LazyCommands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 all is well, 1 findings or a failed proof, 2 an error.",
)
@click.option(
    "--home",
    type=options.PATH,
    metavar="DIR",
    envvar="CUTCARD_HOME",
    default="cutcard-data",
    help="The folder that holds the journal. [default: $CUTCARD_HOME, or ./cutcard-data]",
)
@click.version_option(package_name="cutcard", prog_name="cutcard")
@click.pass_context
def command_group(context: click.Context, home: Path) -> None:
    """Audit blackjack rounds: were they dealt and paid by the rules, and who is owed what?"""
    context.obj = home
