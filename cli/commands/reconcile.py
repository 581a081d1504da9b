"""The `reconcile` command."""

from collections import Counter
from pathlib import Path

import click

from cli import options
from cli.printing.output import say, say_json, say_table, say_wrapped, warn
from cli.printing.summary import reference_to, say_wallet_owes
from cli.views import current_views
from domain.words import counted
from projections.findings.queries import count_contested
from projections.queries import reconciliation
from projections.queries.reconciliation import Extent
from replay.wallet.reconcile import KINDS


@click.command()
@options.as_json
@click.pass_obj
def reconcile(home_path: Path, as_json: bool) -> int:
    """Compare the wallet statements with the rounds."""
    kinds: Counter[str] = Counter()
    is_all_accepted = True
    with current_views(home_path) as connection:
        for found in reconciliation.disagreements(connection):
            finding = found.finding
            kinds[finding.rule] += 1
            is_all_accepted &= found.state == "accepted"
            if as_json:
                say_json(reconciliation.disagreement_json(found))
            else:
                say(f"{reference_to(found.source, found.round)}, {finding.player}", bold=True)
                state = "" if found.state == "open" else f" ({found.state})"
                say_wrapped(finding.message + state, f"  {finding.rule}  ")
        extent = reconciliation.extent(connection)
        contested = count_contested(connection)
        if not as_json:
            if kinds:
                say()
                rows = [(kind, f"{kinds[kind]:,}", KINDS[kind]) for kind in KINDS if kinds[kind]]
                say_table(rows, "<><", indent="")
                say_wallet_owes(connection, selected=False)
                say()
            _say_extent(extent, kinds.total())
    if as_json and extent.unchecked:
        warn(f"{counted(extent.unchecked, 'round')} could not be compared with a statement.")
    if contested:
        warn(f"{counted(contested, 'wallet row')} came twice with other content: see `findings`.")
    return options.OK if is_all_accepted and not contested else options.FINDINGS


def _say_extent(extent: Extent, disagreements: int) -> None:
    """Print how much was compared, and what could not be."""
    if not extent.rows:
        say("No wallet statement is recorded, so nothing was checked.", "yellow", bold=True)
        return
    compared = extent.rounds - extent.unchecked
    say(
        f"{counted(disagreements, 'disagreement')}, from {compared:,} of "
        f"{counted(extent.rounds, 'imported round')} and {counted(extent.rows, 'wallet row')}.",
        "red" if disagreements else "yellow" if extent.unchecked or not compared else "green",
        bold=True,
    )
    if uncovered := extent.unchecked - extent.with_a_bonus - extent.lacking_a_row:
        say(f"Not checked: {counted(uncovered, 'round')} that no statement covers.")
    if extent.with_a_bonus:
        say(f"Not checked: {counted(extent.with_a_bonus, 'round')} that a bonus row names.")
    if extent.lacking_a_row:
        rounds = counted(extent.lacking_a_row, "round")
        say(f"Not checked: {rounds} with a row that was rejected or is still open.")
