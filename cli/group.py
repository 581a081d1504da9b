"""The `cutcard` command, with its commands gathered under it."""

from pathlib import Path

import click

from cli import (
    audit,
    books,
    corrections,
    dashboard,
    evidence,
    fairness,
    games,
    incidents,
    intake,
    options,
    reconcile,
    seals,
    shoes,
    staff,
    storage,
    table,
    verify,
)


@click.group(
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


for command in (
    *(intake.check, intake.import_, audit.replay, verify.verify, audit.findings),
    *(reconcile.reconcile, corrections.imports, corrections.retract, corrections.accept),
    *(books.balances, books.rebuild, books.export, games.rules_, games.simulate),
    *(seals.key, seals.checkpoint, seals.consistency, seals.verify_consistency, seals.replace_key),
    *(evidence.evidence, evidence.verify_evidence, shoes.shoes, shoes.add_seed, shoes.retire),
    *(fairness.fairness, fairness.returns_, storage.backup, storage.migrate),
    *(incidents.incidents, staff.user, staff.token, table.table, dashboard.demo, dashboard.serve),
):
    cutcard.add_command(command)
