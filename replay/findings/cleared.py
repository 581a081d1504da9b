"""Recover the wallet findings that adjustments have settled, which a verdict no longer has."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from domain.money import Currency
from domain.rounds.record import RoundRecord
from replay.findings.claims import Claim
from replay.referee.citing import cite
from replay.verdict import Finding
from replay.wallet.payments import ApprovedLine, Payment
from replay.wallet.reconcile import Wallet, reconcile_round


@dataclass
class _Fault:
    """One wallet finding, and the adjustment lines that were approved to put it right."""

    finding: Finding  # As it was when the last of them was proposed.
    lines: dict[int, ApprovedLine]  # By position.

    def is_settled(self, payments: Mapping[int, Payment]) -> bool:
        return not any(payments[position].unpaid for position in self.lines)


def cleared_findings(
    record: RoundRecord, wallet: Wallet, payments: Mapping[int, Payment]
) -> Iterator[tuple[Finding, list[Claim], list[int]]]:
    """Yield each settled finding, what was approved for it, and the positions of those lines.

    `payments` are current.
    """
    faults = [fault for own in _by_player(record, wallet) for fault in _faults(*own)]
    for fault in sorted(faults, key=lambda fault: min(fault.lines)):
        if fault.is_settled(payments):
            amounts: dict[tuple[str, Currency], int] = {}
            for line in fault.lines.values():
                account = line.player, line.currency
                amounts[account] = amounts.get(account, 0) + line.amount
            fault.finding.message += " The wallet has since put this right."
            claims = [Claim(player, currency, owed) for (player, currency), owed in amounts.items()]
            yield fault.finding, claims, list(fault.lines)


def _by_player(record: RoundRecord, wallet: Wallet) -> Iterator[tuple[RoundRecord, Wallet]]:
    """Yield the bets, rows and lines of each player who has a line. Each is reconciled alone."""
    wallets: dict[str, Wallet] = {}
    for position, line in wallet.approved.items():
        own = wallets.setdefault(line.player, Wallet(covers_its_time=wallet.covers_its_time))
        own.approved[position] = line
    for row in wallet.rows:
        if row.player in wallets:
            wallets[row.player].rows.append(row)
    for row in wallet.bonuses:
        if row.player in wallets:
            wallets[row.player].bonuses.append(row)
    bettors = record.bettors_by_player()
    for player, own in wallets.items():
        yield replace(record, boxes=bettors.get(player, [])), own


def _faults(record: RoundRecord, wallet: Wallet) -> list[_Fault]:
    """Group the approved lines by the fault that they were for.

    A player's later fault in a round has the same finding id as the earlier one. So a line starts
    a new fault when the earlier lines had all been paid.
    """
    faults: list[_Fault] = []
    reversed_lines = {line.reverses for line in wallet.approved.values()}
    for position, line in wallet.approved.items():
        if line.corrects != "wallet" or line.reverses or position in reversed_lines:
            continue
        then = reconcile_round(record, _before(position, wallet))
        cite(then.findings, record.source, record.round)
        finding = next((found for found in then.findings if found.id == line.finding), None)
        if finding is None or finding.rule == "no-round":  # That kind stays in the verdict.
            continue
        earlier = [fault for fault in faults if fault.finding.id == finding.id]
        if earlier and not earlier[-1].is_settled(then.payments):
            earlier[-1].finding = finding
            earlier[-1].lines[position] = line
        else:
            faults.append(_Fault(finding, {position: line}))
    return faults


def _before(position: int, wallet: Wallet) -> Wallet:
    """Return the wallet as the journal had it before this position."""
    return Wallet(
        rows=[row for row in wallet.rows if row.position < position],
        bonuses=[row for row in wallet.bonuses if row.position < position],
        covers_its_time=wallet.covers_its_time,
        approved={place: line for place, line in wallet.approved.items() if place < position},
    )
