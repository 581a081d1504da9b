"""Decide what a batch of imported rounds adds to the journal."""

import secrets
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial

from msgspec.structs import replace

from domain import events as e
from domain.rounds.fold import fold
from domain.rounds.versions import Telling, telling_of
from domain.rules import Ruleset, digest_of
from domain.streams import TABLE_SOURCE, Placed, RoundKey, entries, round_stream, table_stream
from importers.history.repeats import differences, is_told_already, the_rest
from importers.history.unfold import unfold
from importers.reading import ReadRound, Rejection
from service.core.plans import MAX_VERSIONS, TOO_MANY_VERSIONS, Plan, Store
from service.rounds.versions import Versions, read_versions


def plan_rounds(store: Store, rounds: Sequence[ReadRound], import_id: str, at: datetime) -> Plan:
    keys = [(read.record.source, read.record.round) for read in rounds]
    repeated = {key for key, times in Counter(keys).items() if times > 1}
    recording = _Recording(store, import_id, at, repeated)
    versions = read_versions(store, keys)
    for key, read in zip(keys, rounds, strict=True):
        if problem := recording.take(read, versions[key]):
            recording.plan.rejections.append(
                Rejection(read.place, read.as_sent, [("round", problem)])
            )
        else:
            recording.plan.named.append((read.number, *key))
    return recording.plan


def _read_table(store: Store, name: str) -> e.Event | None:
    placed = store.read_placed([table_stream(name)]).get(table_stream(name))
    return placed[0].event if placed else None


class _Recording:
    def __init__(self, store: Store, import_id: str, at: datetime, repeated: set[RoundKey]) -> None:
        """`repeated` are the ids that come more than once in the batch."""
        self.plan = Plan()
        self._store = store
        self._import_id = import_id
        self._at = at
        self._repeated = repeated
        self._adopted: set[str] = set()
        self._table_named = cache(partial(_read_table, store))

    def take(self, read: ReadRound, versions: Versions) -> str | None:
        """Returns why it cannot be, if so."""
        if standing := versions.standing:
            return self._retell(read, versions, standing)
        table = read.record.round.rpartition("-")[0]
        if read.record.source == TABLE_SOURCE and self._table_named(table):
            return f"this home's own table {table} will need that id: pass another --source"
        self._open(read, versions)
        self.plan.counts.recorded += 1
        return None

    def _is_a_users(self, table: str) -> bool:
        opened = self._table_named(table)
        return isinstance(opened, e.TableOpened) and opened.player is not None

    def _retell(self, read: ReadRound, versions: Versions, standing: Telling) -> str | None:
        counts, events, record, rules = self.plan.counts, standing.events, read.record, read.rules
        others = versions.contesting + versions.replaced
        if standing.opened.origin is None and self._is_a_users(standing.opened.table or ""):
            # Whether it counted as a duplicate would tell the sender if he had the hole card right.
            guesses = record.dealer[1:] and fold(events).status == "open"
            if guesses or not is_told_already(events, record, rules):
                return "that is the id of a user's round at this home's own table"
        self.plan.under_other_rules += standing.opened.ruleset != digest_of(rules)
        if is_told_already(events, record, rules):
            counts.duplicates += 1
            self.plan.without_their_seeds += bool(record.seeds and not fold(events).seeds)
        # Only our own table can finish a round that it began.
        elif standing.opened.origin and (rest := the_rest(events, record, rules)) is not None:
            continued = e.RoundContinued(
                self._origin(read), self._at, record.time, standing.rests_on
            )
            self._add(versions, standing, [continued, *_hidden_while_open(rest, read)])
            counts.recorded += 1
        elif any(is_told_already(other.events, record, rules) for other in others):
            counts.duplicates += 1
        elif len(others) + 1 >= MAX_VERSIONS:
            return TOO_MANY_VERSIONS
        else:
            rival = self._open(read, versions, contests=standing.stream)
            differs = differences(events, record, rules)
            contested = e.RoundContested(rival, differs, self._origin(read), self._at)
            self._add(versions, standing, [contested])
            counts.conflicts += 1
        return None

    def _open(self, read: ReadRound, versions: Versions, contests: str | None = None) -> str:
        record = read.record
        stream = round_stream(record.source, record.round, len(versions) + 1)
        opened = e.RoundOpened(
            record.round,
            record.source,
            "real",
            self._adopt(read.rules),
            self._at,
            record.time,
            record.table,
            record.shoe,
            origin=self._origin(read),
            contests=contests,
            own_rules=read.own_rules,
        )
        events = [opened, *_hidden_while_open(unfold(record, read.rules), read)]
        self.plan.entries += entries(stream, events)
        if (record.source, record.round) in self._repeated:  # Or nobody will ask for it.
            versions.append(telling_of(stream, _unplaced(events), {}))
        return stream

    def _add(self, versions: Versions, telling: Telling, events: list[e.Event]) -> None:
        self.plan.entries += entries(telling.stream, events, after=len(telling.stored))
        longer = telling_of(telling.stream, telling.stored + _unplaced(events), telling.retractions)
        versions[versions.index(telling)] = longer

    def _adopt(self, rules: Ruleset) -> str:
        digest = digest_of(rules)
        if digest not in self._adopted:
            self._adopted.add(digest)
            self.plan.entries += self._store.adoption_of(rules)
        return digest

    def _origin(self, read: ReadRound) -> e.Origin:
        return e.Origin(self._import_id, *read.place)


def _unplaced(events: list[e.Event]) -> list[Placed]:
    return [Placed(0, event) for event in events]


def _hidden_while_open(events: list[e.Event], read: ReadRound) -> list[e.Event]:
    if read.record.status != "open":
        return events
    return [
        replace(event, nonce=secrets.token_hex(16))
        if isinstance(event, e.CardDealt) and event.to == "hole"
        else event
        for event in events
    ]
