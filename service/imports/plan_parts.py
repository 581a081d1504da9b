"""Decide what a record adds to a known round, where either of them is partial (docs/live.md).

A record that agrees with the round joins it, and is not another version. Each costs as much as its
own players, however many the round has.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from domain.events import Event, RoundOpened
from domain.rounds.fold import opening_of
from domain.rounds.parts import JoinedRound
from domain.rounds.record import MAX_PLAYERS
from domain.rounds.versions import RoundVersion, ready_for_parts
from domain.rules import digest_of
from domain.streams import entries
from importers.history.repeats import has_other_tags, is_new_to, part_differences
from importers.reading import ReadRound
from journal.growing_rounds import GrowingRound
from service.imports.plans import MAX_VERSIONS, TOO_MANY_VERSIONS, ImportStore
from service.imports.round_writer import RoundWriter
from service.rounds.versions import Versions, read_versions


@dataclass
class _Version:
    """A version of the round, as it will be once the plan so far is committed."""

    stream: str
    opened: RoundOpened
    joined: JoinedRound
    length: int  # Of its stream.

    @classmethod
    def of(cls, version: RoundVersion) -> "_Version":
        return cls(version.stream, version.opened, ready_for_parts(version), len(version.stored))

    def matched(self, read: ReadRound) -> ReadRound:
        return replace(read, record=self.joined.renumbered(read.record, read.rules))


class PartsPlanner:
    """Plans one batch's records of one round."""

    def __init__(
        self, writer: RoundWriter, current: _Version, read_all: Callable[[], Versions]
    ) -> None:
        """`read_all` gives every version of the round, and is called only for a conflict."""
        self._writer = writer
        self._plan = writer.plan
        self._current = current
        self._read_all = read_all
        self._new_versions = 0

    @classmethod
    def of_versions(
        cls, writer: RoundWriter, versions: Versions, current: RoundVersion
    ) -> "PartsPlanner":
        return cls(writer, _Version.of(current), lambda: versions)

    @classmethod
    def of_remembered(
        cls, writer: RoundWriter, store: ImportStore, growing: GrowingRound
    ) -> "PartsPlanner":
        key = growing.opened.source, growing.opened.round
        current = _Version(growing.stream, growing.opened, growing.joined, growing.length)
        return cls(writer, current, lambda: read_versions(store, [key], growing.position)[key])

    def add(self, read: ReadRound) -> str | None:
        """Add a record to the plan, or return the reason to reject it."""
        if read.record.status == "open":
            return "has already ended in its partial records, and this one says that it is open"
        current, counts = self._current, self._plan.counts
        self._plan.duplicates_under_other_rules += current.opened.ruleset != digest_of(read.rules)
        matched = current.matched(read)
        known = filter(current.joined.has_player, filter(None, read.record.tag_holders))
        is_retagged = has_other_tags(current.joined.tags, read.record, known)
        if differs := part_differences(current.joined, matched.record, read.rules):
            self._plan.conflicts_with_other_tags += is_retagged
            return self._add_conflict(read, differs)
        self._plan.duplicates_with_other_tags += is_retagged
        if not is_new_to(current.joined, matched.record):
            counts.duplicates += 1
        elif problem := self._join(current, matched):
            return problem
        else:
            counts.recorded += 1
        return None

    @cached_property
    def _versions(self) -> Versions:
        return self._read_all()

    @cached_property
    def _others(self) -> list[_Version]:
        return list(map(_Version.of, self._versions.contesting + self._versions.replaced))

    def _add_conflict(self, read: ReadRound, differs: tuple[str, ...]) -> str | None:
        """Keep a record that disagrees with the round, in a version with others of its import."""
        counts = self._plan.counts
        agreeing = [
            (other, matched)
            for other in self._others
            if not part_differences(
                other.joined, (matched := other.matched(read)).record, read.rules
            )
        ]
        if any(not is_new_to(other.joined, matched.record) for other, matched in agreeing):
            counts.duplicates += 1
            return None
        for other, matched in agreeing:
            if other.opened.origin and other.opened.origin.import_id == self._writer.import_id:
                problem = self._join(other, matched)
                counts.conflicts += problem is None
                return problem
        if len(self._others) + 1 >= MAX_VERSIONS:
            return TOO_MANY_VERSIONS

        self._new_versions += 1
        number = len(self._versions) + self._new_versions
        stream, events = self._writer.open_version(read, number, contests=self._current.stream)
        self._others.append(
            _Version(stream, opening_of(events), JoinedRound(read.record), len(events))
        )
        self._extend(self._current, [self._writer.contest(read, stream, differs)])
        counts.conflicts += 1
        return None

    def _join(self, version: _Version, read: ReadRound) -> str | None:
        """Add a record to a version that it agrees with, or return why there is no room."""
        joined = version.joined
        if new := joined.additions(read.record):
            boxes = sum(joined.box(box.number) is None for box in new.boxes)
            if max(joined.player_count + new.player_count, joined.box_count + boxes) > MAX_PLAYERS:
                return f"would have more than the limit of {MAX_PLAYERS} players with this part"
        self._extend(version, self._writer.part(read))
        joined.add(read.record)
        return None

    def _extend(self, version: _Version, events: list[Event]) -> None:
        self._plan.entries += entries(version.stream, events, after=version.length)
        version.length += len(events)
