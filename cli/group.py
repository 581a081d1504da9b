"""The `cutcard` command, with its commands gathered under it."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path

import click

from cli import options

# By module. Loading only the one that is called saves a third of the start-up.
_COMMANDS = {
    "audit": "replay findings",
    "books": "balances rebuild export",
    "corrections": "imports retract accept",
    "dashboard": "demo serve",
    "evidence": "evidence verify-evidence",
    "fairness": "fairness returns",
    "games": "rules simulate",
    "incidents": "incidents",
    "imports": "check import",
    "reconcile": "reconcile",
    "seals": "key checkpoint consistency verify-consistency replace-key",
    "shoes": "shoes add-seed retire",
    "access": "user token",
    "storage": "backup migrate",
    "table": "table",
    "verify": "verify",
}
_MODULES = {name: module for module, names in _COMMANDS.items() for name in names.split()}


class _Commands(Mapping[str, click.Command]):
    def __getitem__(self, name: str) -> click.Command:
        found = vars(import_module(f"cli.commands.{_MODULES[name]}")).values()
        return next(x for x in found if isinstance(x, click.Command) and x.name == name)

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


@click.group(
    commands=_Commands(),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 all is well, 1 findings or a failed proof, 2 wrong input or call.",
)
@click.option(
    "--home",
    type=options.PATH,
    metavar="DIR",
    envvar="CUTCARD_HOME",
    default="cutcard-data",
    help="The folder of the journal. [default: $CUTCARD_HOME, or ./cutcard-data]",
)
@click.version_option(package_name="cutcard", prog_name="cutcard")
@click.pass_context
def cutcard(context: click.Context, home: Path) -> None:
    """Audit blackjack rounds: were they dealt and paid by the rules, and who is owed what?"""
    context.obj = home
