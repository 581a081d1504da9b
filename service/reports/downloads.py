"""Turn the dashboard's lists into sheets to download. Each sheet's first row is its header."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from decimal import Decimal
from typing import TypeVar

from domain.money import Currency
from domain.times import format_time, from_microseconds
from importers.reading import Cell
from projections.activity.queries import Activity
from projections.adjustments.queries import Line, ListedAdjustment
from projections.adjustments.totals import Flows
from projections.db.rollups import ALL_TIME, Period
from projections.disputes.queries import ListedDispute
from projections.findings.incidents import Incident, Owing
from projections.findings.queries import TrackedFinding
from projections.imports.queries import Import
from projections.imports.tables import COUNTS
from projections.ledger.accounts import Account, Movements
from projections.queries.listed_rounds import ListedRound
from projections.queries.outstanding import Outstanding
from projections.queries.player_statement import StatementLine
from replay.verdict import Debt
from service.core.periods import clock

Row = Sequence[Cell]
Due = TypeVar("Due", Debt, Outstanding)


def _header(names: str) -> list[str]:
    return names.split()


FINDING_COLUMNS = _header(
    "played source round finding kind incident state player currency owed unresolved message"
)
_OWING_COLUMNS = _header("currency underpaid overpaid open_underpaid open_overpaid unknown")


def money_cells(currency: Currency, *amounts: int) -> Row:
    """Return the currency's code, then each amount in major units."""
    return currency.code, *map(currency.to_major, amounts)


def owing_cells(owing: Owing) -> Row:
    money = money_cells(
        owing.currency, owing.underpaid, owing.overpaid, owing.open_underpaid, owing.open_overpaid
    )
    return *money, Decimal(owing.unknown)


def rounds(listed: Iterable[ListedRound], zone: tzinfo) -> Iterator[Row]:
    """Yield a row for each player and currency of a round, so that amounts can be added up."""
    yield _header(
        "source round time table ruleset book status verdict findings unchecked "
        "player currency staked paid owed wallet_owes still_owed unpaid"
    )
    for round_ in listed:
        round_cells = (
            round_.source,
            round_.round,
            clock(round_.played_at, zone),
            round_.table or "",
            round_.ruleset,
            round_.book,
            round_.status,
            round_.verdict,
            " ".join(round_.kinds),
            " ".join(round_.unchecked),
        )
        debts, wallet_debts = _by_holder(round_.debts), _by_holder(round_.wallet_debts)
        outstanding = _by_holder(round_.outstanding)
        for (bettor, currency), (staked, paid) in round_.money.items():
            holder = bettor, currency.code
            yield (
                *round_cells,
                bettor,
                *money_cells(currency, staked, paid),
                _owed(debts.get(holder), currency),
                _owed(wallet_debts.get(holder), currency),
                *_still_owed_and_unpaid(outstanding.get(holder), currency),
            )


def _by_holder(debts: Sequence[Due]) -> dict[tuple[str, str], Due]:
    """Return the first debt of each player and currency code. A wallet's digits may differ."""
    return {(debt.player, debt.currency.code): debt for debt in reversed(debts)}


def _owed(debt: Debt | None, currency: Currency) -> Cell:
    return _amount_if_known(debt.currency, debt.amount) if debt else currency.to_major(0)


def _still_owed_and_unpaid(left: Outstanding | None, currency: Currency) -> Row:
    if left is None:
        return currency.to_major(0), currency.to_major(0)
    return _amount_if_known(left.currency, left.total), left.currency.to_major(left.unpaid)


def findings(listed: Iterable[TrackedFinding], zone: tzinfo) -> Iterator[Row]:
    yield FINDING_COLUMNS
    yield from finding_rows(listed, zone)


def finding_rows(listed: Iterable[TrackedFinding], zone: tzinfo) -> Iterator[Row]:
    """Yield a row for each player that a finding concerns, with no header."""
    for tracked in listed:
        finding = tracked.finding
        finding_cells = (
            clock(tracked.at, zone),
            tracked.source,
            tracked.round or "",
            finding.id,
            finding.kind,
            tracked.incident,
            tracked.state,
        )
        if not tracked.shares:
            yield *finding_cells, "", "", "", "", finding.message
        for share in tracked.shares:
            currency = share.currency
            owed = _amount_if_known(currency, share.owed)
            unresolved = _amount_if_known(currency, 0 if tracked.is_resolved else share.remaining)
            yield *finding_cells, share.player, currency.code, owed, unresolved, finding.message


def statement(
    account: Account,
    lines: Iterable[StatementLine],
    moved: Movements,
    zone: tzinfo,
    period: Period,
) -> Iterator[Row]:
    """Yield a player's statement, from the closing balance back to the opening one.

    Every row ends with the period, which includes its start and not its end.
    """
    yield _header(
        "player currency time kind source reference staked paid change balance "
        "period_from period_to"
    )
    account_cells = account.player, account.currency.code
    to_major = account.currency.to_major
    start, end = period
    period_cells = (
        "the start" if start == ALL_TIME[0] else clock(from_microseconds(start), zone),
        "the latest entry" if end == ALL_TIME[1] else clock(from_microseconds(end), zone),
    )

    def balance_row(kind: str, balance: int) -> Row:
        return *account_cells, "", kind, "", "", "", "", "", to_major(balance), *period_cells

    yield balance_row("closing balance", moved.closing)
    for line in lines:
        entry_cells = clock(line.at, zone), line.kind, line.source, line.reference or ""
        amounts = map(to_major, (line.staked, line.paid, line.change, line.balance))
        yield *account_cells, *entry_cells, *amounts, *period_cells
    yield balance_row("opening balance", moved.opening)


def for_the_wallet(lines: Iterable[Line]) -> Iterator[Row]:
    """Yield the payments that the wallet has still to make, in the columns of a wallet statement.

    There is no time column, so that the sheet cannot be imported as if it had been paid.
    """
    yield _header(
        "transaction player type amount currency round source adjustment approved_by approved_on"
    )
    for line in lines:
        yield (
            line.transaction,
            line.player,
            "adjustment",
            line.currency.to_major(line.unpaid),
            line.currency.code,
            line.round,
            line.source,
            line.adjustment,
            line.answered_by or "",
            format_time(line.answered_at) if line.answered_at else "",
        )


def adjustment_lines(lines: Iterable[Line]) -> Iterator[Row]:
    yield _header(
        "adjustment source round finding corrects player currency amount status moved unpaid"
    )
    for line in lines:
        yield (
            line.adjustment,
            line.source,
            line.round,
            line.finding,
            line.corrects,
            line.player,
            *money_cells(line.currency, line.amount),
            line.status,
            line.currency.to_major(line.moved),
            line.currency.to_major(line.unpaid),
        )


def adjustment_list(listed: Iterable[ListedAdjustment], zone: tzinfo) -> Iterator[Row]:
    """Yield a row for each adjustment and currency."""
    yield _header(
        "adjustment status proposed_by proposed answered_by answered "
        "currency to_players from_players moved_to_players moved_from_players"
    )
    for adjustment in listed:
        for currency, to_players, from_players in adjustment.totals:
            moved = adjustment.moved.get(currency, Flows())
            yield (
                adjustment.id,
                adjustment.status,
                adjustment.proposed_by,
                clock(adjustment.proposed_at, zone),
                adjustment.answered_by or "",
                clock(adjustment.answered_at, zone),
                *money_cells(currency, to_players, from_players, *moved),
            )


def incident_list(listed: Iterable[Incident], zone: tzinfo) -> Iterator[Row]:
    """Yield a row for each incident and currency, or a single row if no money is at stake."""
    columns = _header("incident title setting source first last tables rounds players unresolved")
    yield *columns, *_OWING_COLUMNS, "state"
    no_money = [""] * len(_OWING_COLUMNS)
    for incident in listed:
        for money in [owing_cells(owing) for owing in incident.owings] or [no_money]:
            yield (
                incident.id,
                incident.title,
                incident.setting or "",
                incident.source,
                clock(incident.first, zone),
                clock(incident.last, zone),
                " ".join(incident.tables),
                Decimal(incident.rounds),
                Decimal(incident.players),
                Decimal(incident.unresolved),
                *money,
                incident.status,
            )


def incident_players(listed: Iterable[tuple[str, Owing]]) -> Iterator[Row]:
    yield "player", *_OWING_COLUMNS
    for player, owing in listed:
        yield player, *owing_cells(owing)


def dispute_list(listed: Iterable[ListedDispute], zone: tzinfo) -> Iterator[Row]:
    yield _header("dispute player owner status rounds received next_deadline")
    for dispute in listed:
        yield (
            dispute.id,
            dispute.player,
            dispute.owner,
            dispute.status,
            Decimal(dispute.rounds),
            clock(dispute.received_at, zone),
            clock(dispute.next_deadline, zone),
        )


def import_list(listed: Iterable[Import], zone: tzinfo) -> Iterator[Row]:
    columns = _header("import time by file sha256 holds")
    yield *columns, *COUNTS, "retracted", "reason", "retracted_by"
    for imported in listed:
        counts = [Decimal(imported.counts[name]) if imported.counts else "" for name in COUNTS]
        yield (
            imported.id,
            clock(imported.at, zone),
            imported.by or "",
            imported.file,
            imported.sha256,
            imported.holds,
            *counts,
            clock(imported.retracted_at, zone),
            imported.reason or "",
            imported.retracted_by or "",
        )


def activity_list(listed: Iterable[Activity], zone: tzinfo) -> Iterator[Row]:
    yield _header("position time by action subject detail")
    for entry in listed:
        yield (
            Decimal(entry.position),
            clock(entry.at, zone),
            entry.by,
            entry.action,
            entry.subject or "",
            entry.detail or "",
        )


def _amount_if_known(currency: Currency, amount: int | None) -> Cell:
    return "not known" if amount is None else currency.to_major(amount)
