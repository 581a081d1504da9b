"""Decide what a batch of imported rounds adds to the journal.

A round with a new id is recorded. One with a known id is a duplicate, the continuation of an
open round, or a conflict, which is kept as another version (docs/history.md).
"""

import secrets
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial

from msgspec.structs import replace

from domain.events import (
    CardDealt,
    Event,
    Origin,
    RoundContested,
    RoundContinued,
    RoundOpened,
    TableOpened,
)
from domain.rounds.fold import fold
from domain.rounds.unfold import unfold
from domain.rounds.versions import RoundVersion, round_version_of
from domain.rules import Ruleset, digest_of
from domain.streams import TABLE_SOURCE, Placed, RoundKey, entries, round_stream, table_stream
from importers.history.repeats import differences, is_already_stored, remaining_events
from importers.reading import ReadRound, Rejection
from service.imports.plans import MAX_VERSIONS, TOO_MANY_VERSIONS, ImportStore, Plan, origin_at
from service.rounds.versions import Versions, read_versions


def plan_rounds(
    store: ImportStore, rounds: Sequence[ReadRound], import_id: str, at: datetime
) -> Plan:
    """Compare the rounds with what the store holds, and return the entries to append."""
    keys = [(read.record.source, read.record.round) for read in rounds]
    repeated = {key for key, times in Counter(keys).items() if times > 1}
    planner = _Planner(store, import_id=import_id, at=at, repeated=repeated)
    plan, versions = planner.plan, read_versions(store, keys)
    for key, read in zip(keys, rounds, strict=True):
        if problem := planner.add(read, versions[key]):
            plan.rejections.append(Rejection(read.place, read.as_sent, [("round", problem)]))
        else:
            plan.rounds_to_report.append((read.number, *key))
    return plan


class _Planner:
    def __init__(
        self, store: ImportStore, *, import_id: str, at: datetime, repeated: set[RoundKey]
    ) -> None:
        self.plan = Plan()
        self._store = store
        self._import_id = import_id
        self._at = at
        self._repeated = repeated  # The ids that come more than once in the batch.
        self._adopted: set[str] = set()  # Digests of rulesets.
        self._first_event_of_table = cache(partial(_first_event_of_table, store))

    def add(self, read: ReadRound, versions: Versions) -> str | None:
        """Add a round to the plan, or return the reason to reject it."""
        if current := versions.current:
            return self._add_known(read, versions, current)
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
        if is_already_stored(events, record, rules):
            counts.duplicates += 1
            self.plan.duplicates_without_seeds += bool(record.seeds and not fold(events).seeds)
        # Only our own table can finish a round that it began.
        elif was_imported and (rest := remaining_events(events, record, rules)) is not None:
            continued = RoundContinued(
                origin=self._origin(read),
                recorded_at=self._at,
                played_at=record.time,
                rests_on=current.rests_on,
            )
            self._extend(versions, current, [continued, *_with_hole_nonce_if_open(rest, read)])
            counts.recorded += 1
        elif any(is_already_stored(other.events, record, rules) for other in others):
            counts.duplicates += 1
        elif len(others) + 1 >= MAX_VERSIONS:
            return TOO_MANY_VERSIONS
        else:
            contested = RoundContested(
                rival=self._add_version(read, versions, contests=current.stream),
                differs=differences(events, record, rules),
                origin=self._origin(read),
                recorded_at=self._at,
            )
            self._extend(versions, current, [contested])
            counts.conflicts += 1
        return None

    def _add_version(self, read: ReadRound, versions: Versions, contests: str | None = None) -> str:
        """Plan a new stream with the round's events, and return its name."""
        record = read.record
        stream = round_stream(record.source, record.round, len(versions) + 1)
        opened = RoundOpened(
            round=record.round,
            source=record.source,
            book="real",
            ruleset=self._adopt(read.rules),
            recorded_at=self._at,
            played_at=record.time,
            table=record.table,
            shoe=record.shoe,
            origin=self._origin(read),
            contests=contests,
            own_rules=read.own_rules,
        )
        events = [opened, *_with_hole_nonce_if_open(unfold(record, read.rules), read)]
        self.plan.entries += entries(stream, events)
        if (record.source, record.round) in self._repeated:  # Else `versions` is not used again.
            versions.append(round_version_of(stream, _without_positions(events), {}))
        return stream

    def _extend(self, versions: Versions, version: RoundVersion, events: list[Event]) -> None:
        """Plan more events on a version's stream, and show them to the rest of the batch."""
        self.plan.entries += entries(version.stream, events, after=len(version.stored))
        stored = version.stored + _without_positions(events)
        versions[versions.index(version)] = round_version_of(
            version.stream, stored, version.retractions
        )

    def _adopt(self, rules: Ruleset) -> str:
        """Plan to record the ruleset, unless the journal has it. Return its digest."""
        digest = digest_of(rules)
        if digest not in self._adopted:
            self._adopted.add(digest)
            self.plan.entries += self._store.adoption_of(rules)
        return digest

    def _is_a_users_table(self, table: str) -> bool:
        opened = self._first_event_of_table(table)
        return isinstance(opened, TableOpened) and opened.player is not None

    def _origin(self, read: ReadRound) -> Origin:
        return origin_at(read.place, self._import_id)


def _first_event_of_table(store: ImportStore, name: str) -> Event | None:
    stored = store.read_placed([table_stream(name)]).get(table_stream(name))
    return stored[0].event if stored else None


def _without_positions(events: list[Event]) -> list[Placed]:
    return [Placed(0, event) for event in events]


def _with_hole_nonce_if_open(events: list[Event], read: ReadRound) -> list[Event]:
    """Give an open round's hole card a nonce, so that it cannot be guessed from its hash."""
    if read.record.status != "open":
        return events
    return [
        replace(event, nonce=secrets.token_hex(16))
        if isinstance(event, CardDealt) and event.to == "hole"
        else event
        for event in events
    ]
