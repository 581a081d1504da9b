"""Decide what control totals and running balances add to the journal."""

import hashlib
from collections.abc import Sequence

import msgspec

from domain.feeds.events import BalanceRow, BalanceStated, TotalsStated
from domain.money import Currency
from domain.streams import balance_stream, totals_stream
from importers.reading import ReadTotals, Rejection
from service.imports.planned_streams import PlannedStreams
from service.imports.plans import MAX_VERSIONS, TOO_MANY_VERSIONS, ImportStore, Plan, origin_at


def plan_totals(store: ImportStore, rows: Sequence[ReadTotals], import_id: str) -> Plan:
    """Sort the rows into new ones and duplicates. New figures for a period replace its old ones."""
    plan, events = Plan(), [_as_event(read, import_id) for read in rows]
    names = [
        totals_stream(event.source, _digest([event.start, event.end, event.currency, event.table]))
        for event in events
    ]
    streams = PlannedStreams(store, names, TotalsStated, plan)
    for stream, read, event in zip(names, rows, events, strict=True):
        known = streams.in_force(stream)
        if _figures(event) in map(_figures, known):
            plan.counts.duplicates += 1
            if _figures(event) != _figures(known[-1]):
                plan.outdated_totals += 1
        elif len(known) >= MAX_VERSIONS:
            plan.rejections.append(Rejection(read.place, read.as_sent, [("", TOO_MANY_VERSIONS)]))
        else:
            if known:
                plan.restated_totals += 1
            streams.add(stream, event)
            plan.counts.recorded += 1
    return plan


def add_balances(
    plan: Plan, store: ImportStore, rows: Sequence[BalanceRow], import_id: str, is_extract: bool
) -> None:
    """Plan to record each row's balance, unless the very same one is in force."""
    names = [balance_stream(_digest([row, is_extract])) for row in rows]
    streams = PlannedStreams(store, names, BalanceStated, plan)
    for stream, row in zip(names, rows, strict=True):
        if not streams.in_force(stream):
            streams.add(stream, BalanceStated(import_id, row, is_extract))


def _as_event(read: ReadTotals, import_id: str) -> TotalsStated:
    totals = read.totals._asdict()
    totals["currency"], totals["digits"] = read.totals.currency
    return TotalsStated(origin=origin_at(read.place, import_id), **totals)


def _figures(totals: TotalsStated) -> tuple[object, ...]:
    currency = Currency(totals.currency, totals.digits)
    return totals.rounds, currency.to_major(totals.staked), currency.to_major(totals.paid)


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]
