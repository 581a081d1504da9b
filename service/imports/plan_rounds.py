"""Decide what a batch of imported rounds adds to the journal.

A round with a new id is recorded. One with a known id is a duplicate, the continuation of an
open round, or a conflict, which is kept as another version (docs/history.md). Once a partial
record is involved, `plan_parts` decides.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import chain

from domain.events import (
    Event,
    RoundContinued,
    RoundTagged,
    TableOpened,
)
from domain.rounds.fold import fold
from domain.rounds.versions import RoundVersion, round_version_of
from domain.rules import digest_of
from domain.streams import TABLE_SOURCE, Placed, RoundKey, entries, round_stream, table_stream
from importers.history.repeats import (
    differences,
    has_other_tags,
    is_already_stored,
    remaining_events,
)
from importers.reading import ReadRound, Rejection
from service.imports.plan_parts import PartsPlanner
from service.imports.plans import MAX_VERSIONS, TOO_MANY_VERSIONS, ImportStore, Plan
from service.imports.round_writer import RoundWriter, with_hole_nonce_if_open
from service.rounds.versions import Versions, read_versions


def plan_rounds(
    store: ImportStore, rounds: Sequence[ReadRound], import_id: str, at: datetime
) -> Plan:
    """Compare the rounds with what the store holds, and return the entries to append."""
    writer, with_parts = RoundWriter(store, import_id, at), set()
    plan, keys = writer.plan, [(read.record.source, read.record.round) for read in rounds]
    for planner in _planners(writer, store, keys):
        for key, read in zip(keys, rounds, strict=True):
            if key not in planner.keys:
                continue
            if problem := planner.add(key, read):
                plan.rejections.append(Rejection(read.place, read.as_sent, [("round", problem)]))
            elif key not in with_parts:  # A round's parts get one verdict between them.
                plan.rounds_to_report.append((read.number, *key))
                if read.record.is_partial:
                    with_parts.add(key)
    return plan


def _planners(
    writer: RoundWriter, store: ImportStore, keys: Sequence[RoundKey]
) -> Iterator["_Planner"]:
    """Yield a planner for each portion of the rounds, with what the store has of them."""
    stop, times, growing = store.last_position(), Counter(keys), store.growing_rounds
    in_parts = {
        key: PartsPlanner.of_remembered(writer, store, found)
        for key in times
        if growing and (found := growing.get(key))
    }
    repeated = {key for key in times if times[key] > 1}
    if in_parts:
        yield _Planner(writer, store, stop, repeated, {}, in_parts)
    streams = {round_stream(*key): key for key in times if key not in in_parts}
    for portion in store.in_portions(list(streams)):
        versions = read_versions(store, map(streams.__getitem__, portion), stop)
        for version in chain.from_iterable(versions.values()):
            if growing:
                growing.remember(version, stop)
        yield _Planner(writer, store, stop, repeated, versions, {})


class _Planner:
    def __init__(
        self,
        writer: RoundWriter,
        store: ImportStore,
        stop: int,
        repeated: set[RoundKey],
        versions: dict[RoundKey, Versions],
        in_parts: dict[RoundKey, PartsPlanner],
    ) -> None:
        self.plan = writer.plan
        self.keys = {*versions, *in_parts}
        self._writer = writer
        self._stop = stop  # Where the journal ended before anything was read.
        self._repeated = repeated  # The ids that come more than once in the batch.
        self._versions = versions
        self._in_parts = in_parts
        self._first_event_of_table = cache(partial(_first_event_of_table, store))

    def add(self, key: RoundKey, read: ReadRound) -> str | None:
        """Add a round to the plan, or return the reason to reject it."""
        if key not in self._in_parts:
            versions = self._versions[key]
            if (current := versions.current) is None:
                return self._add_new(read, versions)
            if current.opened.origin is None or not (read.record.is_partial or current.is_in_parts):
                return self._add_known(read, versions, current)
            if fold(current.events).status == "open":
                return "is recorded as open, so it has to be ended by a whole record"
            self._in_parts[key] = PartsPlanner.of_versions(self._writer, versions, current)
        self.plan.planned_at = self._stop
        return self._in_parts[key].add(read)

    def _add_new(self, read: ReadRound, versions: Versions) -> str | None:
        table = read.record.round.rpartition("-")[0]
        if read.record.source == TABLE_SOURCE and self._first_event_of_table(table):
            return f"this home's own table {table} will need that id: pass another --source"
        self._add_version(read, versions)
        self.plan.counts.recorded += 1
        return None

    def _add_known(self, read: ReadRound, versions: Versions, current: RoundVersion) -> str | None:
        """Add a round whose id already has a version in force, or return why to reject it."""
        counts, events, record, rules = self.plan.counts, current.events, read.record, read.rules
        others = versions.contesting + versions.replaced
        was_imported = current.opened.origin is not None
        if not was_imported and self._is_a_users_table(current.opened.table or ""):
            # Counting it as a duplicate would tell the sender that they had the hole card right.
            guesses_hole_card = record.dealer[1:] and fold(events).status == "open"
            if guesses_hole_card or not is_already_stored(events, record, rules):
                return "that is the id of a user's round at this home's own table"
        self.plan.duplicates_under_other_rules += current.opened.ruleset != digest_of(rules)
        tags = fold(events).tags if record.tags or RoundTagged in map(type, events) else {}
        is_retagged = tags != record.tags and has_other_tags(tags, record, record.tag_holders)
        if is_already_stored(events, record, rules):
            counts.duplicates += 1
            self.plan.duplicates_with_other_tags += is_retagged
            self.plan.duplicates_without_seeds += bool(record.seeds and not fold(events).seeds)
        # Only our own table can finish a round that it began.
        elif was_imported and (rest := remaining_events(events, record, rules)) is not None:
            continued = RoundContinued(
                origin=self._writer.origin_of(read),
                recorded_at=self._writer.at,
                played_at=record.time,
                rests_on=current.rests_on,
            )
            self._extend(versions, current, [continued, *with_hole_nonce_if_open(rest, read)])
            counts.recorded += 1
            self.plan.duplicates_with_other_tags += has_other_tags(tags, record, tags)
        elif same := [it for it in others if is_already_stored(it.events, record, rules)]:
            counts.duplicates += 1
            its_tags = fold(same[0].events).tags
            self.plan.duplicates_with_other_tags += has_other_tags(
                its_tags, record, record.tag_holders
            )
        elif len(others) + 1 >= MAX_VERSIONS:
            return TOO_MANY_VERSIONS
        else:
            rival = self._add_version(read, versions, contests=current.stream)
            contested = self._writer.contest(read, rival, differences(events, record, rules))
            self._extend(versions, current, [contested])
            counts.conflicts += 1
            self.plan.conflicts_with_other_tags += is_retagged
        return None

    def _add_version(self, read: ReadRound, versions: Versions, contests: str | None = None) -> str:
        """Plan a new stream with the round's events, and return its name."""
        stream, events = self._writer.open_version(read, len(versions) + 1, contests)
        if (read.record.source, read.record.round) in self._repeated:  # Else it is not used again.
            versions.append(round_version_of(stream, _without_positions(events), {}))
        return stream

    def _extend(self, versions: Versions, version: RoundVersion, events: list[Event]) -> None:
        """Plan more events on a version's stream, and show them to the rest of the batch."""
        self.plan.entries += entries(version.stream, events, after=len(version.stored))
        stored = version.stored + _without_positions(events)
        versions[versions.index(version)] = round_version_of(
            version.stream, stored, version.retractions
        )

    def _is_a_users_table(self, table: str) -> bool:
        opened = self._first_event_of_table(table)
        return isinstance(opened, TableOpened) and opened.player is not None


def _first_event_of_table(store: ImportStore, name: str) -> Event | None:
    stored = store.read_placed([table_stream(name)]).get(table_stream(name))
    return stored[0].event if stored else None


def _without_positions(events: list[Event]) -> list[Placed]:
    return [Placed(0, event) for event in events]
