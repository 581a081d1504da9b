"""Decide what the rows of a wallet statement add to the journal."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import cast

from msgspec.structs import replace

from domain.events import (
    BonusRecorded,
    Contest,
    TimeCovered,
    TransactionRecorded,
    TransactionRejected,
    TransactionType,
    WalletRowRecorded,
)
from domain.money import Currency, rescale
from domain.streams import Entry, coverage_stream, rejection_stream, transaction_stream
from domain.times import format_time
from domain.wallet import BONUS_TYPES, round_ids_meant_by
from importers.files.place import Place
from importers.reading import ReadTransaction, Rejection, UnreadRow
from service.imports.planned_streams import PlannedStreams
from service.imports.plans import MAX_VERSIONS, TOO_MANY_VERSIONS, ImportStore, Plan, origin_at


def plan_transactions(
    store: ImportStore,
    rows: Sequence[ReadTransaction],
    rejected_rows: Sequence[tuple[Place, UnreadRow]],
    import_id: str,
) -> Plan:
    """Sort the rows into new ones, duplicates and conflicts, and return the entries to append."""
    plan = Plan(rows=[read.transaction for read in rows])
    _add_rejected_rows(plan, store, rejected_rows, import_id)
    names = [transaction_stream(row.source, row.type, row.id) for row in plan.rows]
    streams = PlannedStreams(store, names, WalletRowRecorded, plan)
    for stream, read in zip(names, rows, strict=True):
        event, known = _as_event(read, import_id), streams.in_force(stream)
        first = next((version for version in known if not version.contests), event)
        differs = _differences(first, event)
        if first is event:
            streams.add(stream, event)
            plan.counts.recorded += 1
        elif any(not _differences(version, event) for version in known):
            plan.counts.duplicates += 1
            if first.origin.import_id == import_id:
                plan.first_repeated_row = plan.first_repeated_row or read.place
        elif len(known) >= MAX_VERSIONS:
            problem = "transaction", TOO_MANY_VERSIONS
            plan.rejections.append(Rejection(read.place, read.as_sent, [problem]))
        else:
            contest = Contest(first.origin.import_id, differs, first.round)
            streams.add(stream, replace(event, contests=contest))
            plan.counts.conflicts += 1
        plan.rests_on.add(first.origin.import_id)
        if first.round:
            meant = round_ids_meant_by(first.round)
            plan.rounds_to_report += [(0, first.source, round_id) for round_id in meant]
        elif differs:
            plan.contested_cashier_rows.append((first.source, first.transaction))
    return plan


def plan_coverage(
    store: ImportStore,
    covers: Mapping[str, tuple[datetime, datetime]],
    import_id: str,
    rests_on: set[str],
) -> Plan:
    """Plan to record the period for which a statement has all of each source's rows.

    `rests_on` are the imports that first recorded the statement's rows.
    """
    plan = Plan()
    other_imports = tuple(sorted(rests_on - {import_id}))
    for source, (start, end) in covers.items():
        stream = coverage_stream(source)
        covered = TimeCovered(source, start, end, import_id, rests_on=other_imports)
        # A statement with new rows must not rely on another's period, which may be retracted.
        if import_id in rests_on:
            plan.entries.append(Entry(stream, store.version_of(stream) + 1, covered))
            continue
        streams = PlannedStreams(store, [stream], TimeCovered, plan)
        if not any(old.start <= start and end <= old.end for old in streams.in_force(stream)):
            streams.add(stream, covered)
    return plan


def _add_rejected_rows(
    plan: Plan, store: ImportStore, rows: Sequence[tuple[Place, UnreadRow]], import_id: str
) -> None:
    """Plan to record that the rounds which these rows name lack a row, unless that is known."""
    names = [rejection_stream(row.source, row.round) for _, row in rows]
    streams = PlannedStreams(store, names, TransactionRejected, plan)
    for stream, (place, row) in zip(names, rows, strict=True):
        known = ((event.transactions, event.type) for event in streams.in_force(stream))
        # The event has only the types of cash rows.
        type_ = None if row.type in BONUS_TYPES else cast(TransactionType | None, row.type)
        if (row.transactions, type_) not in known:
            rejected = TransactionRejected(
                source=row.source,
                round=row.round,
                origin=origin_at(place, import_id),
                transactions=row.transactions,
                type=type_,
                at=row.at,
            )
            streams.add(stream, rejected)


def _as_event(read: ReadTransaction, import_id: str) -> WalletRowRecorded:
    row = read.transaction
    event_type: type[WalletRowRecorded] = BonusRecorded if row.is_bonus else TransactionRecorded
    return event_type(
        source=row.source,
        transaction=row.id,
        type=row.type,
        player=row.player,
        currency=row.currency.code,
        digits=row.currency.digits,
        amount=row.amount,
        at=row.at,
        origin=origin_at(read.place, import_id),
        round=row.round,
        game=read.game,
    )


def _differences(earlier: WalletRowRecorded, later: WalletRowRecorded) -> tuple[str, ...]:
    """Say in words how two versions of a transaction differ."""
    if earlier is later:
        return ()
    digits = max(earlier.digits, later.digits)
    old, new = _comparable(earlier, digits), _comparable(later, digits)
    return tuple(f"{key} was {old[key]}, now {new[key]}" for key in old if old[key] != new[key])


def _comparable(row: WalletRowRecorded, digits: int) -> dict[str, str | None]:
    currency = Currency(row.currency, digits)
    minor = rescale(row.amount, Currency(row.currency, row.digits), currency)
    amount = f"{currency.format(minor)} {row.currency}"
    return {"amount": amount, "player": row.player, "round": row.round, "time": format_time(row.at)}
