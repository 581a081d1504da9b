"""Decide what the rows of a wallet statement add to the journal."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Generic, TypeVar

from msgspec.structs import replace

from domain import events as e
from domain.money import Currency, rescaled
from domain.streams import Entry, coverage_stream, rejection_stream, transaction_stream
from domain.times import format_time
from importers.files.place import Place
from importers.reading import ReadTransaction, Rejection, Unread
from journal.round_versions import read_retractions
from service.core.plans import MAX_VERSIONS, TOO_MANY_VERSIONS, Plan, Store

E = TypeVar("E", e.TransactionRecorded, e.TransactionRejected, e.TimeCovered)


class _Streams(Generic[E]):
    """Some streams' events that no retraction has withdrawn, and the entries that add to them."""

    def __init__(self, store: Store, streams: Iterable[str], kind: type[E], plan: Plan) -> None:
        stored = store.read_placed(list(streams))
        events = {s: [x for _, x in placed if isinstance(x, kind)] for s, placed in stored.items()}
        imports = {name for found in events.values() for x in found for name in x.imports}
        gone = read_retractions(store, imports).keys()
        self._in_force: dict[str, list[E]] = {
            stream: [x for x in found if gone.isdisjoint(x.imports)]
            for stream, found in events.items()
        }
        self._versions = {stream: len(placed) for stream, placed in stored.items()}
        self._plan = plan

    def __getitem__(self, stream: str) -> list[E]:
        return self._in_force.setdefault(stream, [])

    def add(self, stream: str, event: E) -> None:
        self._versions[stream] = self._versions.get(stream, 0) + 1
        self._plan.entries.append(Entry(stream, self._versions[stream], event))
        self[stream].append(event)


def plan_transactions(
    store: Store,
    rows: Sequence[ReadTransaction],
    unread: Sequence[tuple[Place, Unread]],
    import_id: str,
) -> Plan:
    plan = Plan(rows=[read.transaction for read in rows])
    _note_unread(store, unread, import_id, plan)
    names = [transaction_stream(x.source, x.type, x.id) for x in (r.transaction for r in rows)]
    streams = _Streams(store, names, e.TransactionRecorded, plan)
    for stream, read in zip(names, rows, strict=True):
        event, known = _event(read, import_id), streams[stream]
        first = next((x for x in known if not x.contests), event)
        differs = _differences(first, event)
        if first is event:
            streams.add(stream, event)
            plan.counts.recorded += 1
        elif not all(_differences(x, event) for x in known):
            plan.counts.duplicates += 1
            if first.origin.import_id == import_id:
                plan.repeated = plan.repeated or read.place
        elif len(known) >= MAX_VERSIONS:
            problem = "transaction", TOO_MANY_VERSIONS
            plan.rejections.append(Rejection(read.place, read.as_sent, [problem]))
        else:
            contest = e.Contest(first.origin.import_id, differs, first.round)
            streams.add(stream, replace(event, contests=contest))
            plan.counts.conflicts += 1
        plan.rests_on.add(first.origin.import_id)
        if first.round:
            plan.named.append((0, first.source, first.round))
        elif differs:
            plan.contested_at_the_cashier.append((first.source, first.transaction))
    return plan


def plan_coverage(
    store: Store,
    covers: Mapping[str, tuple[datetime, datetime]],
    import_id: str,
    rests_on: set[str],
) -> Plan:
    """`rests_on` are the imports that recorded the statement's rows."""
    plan = Plan()
    streams = _Streams(store, map(coverage_stream, covers), e.TimeCovered, plan)
    for source, (start, end) in covers.items():
        stream = coverage_stream(source)
        # One with rows of its own must not depend on another, which may be retracted.
        is_covered = any(x.start <= start and end <= x.end for x in streams[stream])
        if import_id in rests_on or not is_covered:
            streams.add(
                stream,
                e.TimeCovered(source, start, end, import_id, tuple(sorted(rests_on - {import_id}))),
            )
    return plan


def _note_unread(
    store: Store, unread: Sequence[tuple[Place, Unread]], import_id: str, plan: Plan
) -> None:
    names = [rejection_stream(row.source, row.round) for _, row in unread]
    streams = _Streams(store, names, e.TransactionRejected, plan)
    for stream, (place, row) in zip(names, unread, strict=True):
        if all((x.transactions, x.type) != (row.transactions, row.type) for x in streams[stream]):
            origin = e.Origin(import_id, *place)
            streams.add(
                stream,
                e.TransactionRejected(
                    row.source, row.round, origin, row.transactions, row.type, row.at
                ),
            )


def _event(read: ReadTransaction, import_id: str) -> e.TransactionRecorded:
    row = read.transaction
    return e.TransactionRecorded(
        *(row.source, row.id, row.type, row.player, row.currency.code, row.currency.digits),
        *(row.amount, row.at, e.Origin(import_id, *read.place), row.round, read.game),
    )


def _differences(ours: e.TransactionRecorded, theirs: e.TransactionRecorded) -> tuple[str, ...]:
    if ours is theirs:
        return ()
    digits = max(ours.digits, theirs.digits)
    old, new = _content(ours, digits), _content(theirs, digits)
    return tuple(f"{key} was {old[key]}, now {new[key]}" for key in old if old[key] != new[key])


def _content(row: e.TransactionRecorded, digits: int) -> dict[str, str | None]:
    currency = Currency(row.currency, digits)
    minor = rescaled(row.amount, Currency(row.currency, row.digits), currency)
    amount = f"{currency.format(minor)} {row.currency}"
    return {"amount": amount, "player": row.player, "round": row.round, "time": format_time(row.at)}
