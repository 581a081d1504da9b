"""Turn the rounds that an import has read into the entries of a plan."""

import secrets
from datetime import datetime

from msgspec.structs import replace

from domain.events import CardDealt, Event, Origin, PartRecorded, RoundContested, RoundOpened
from domain.rounds.unfold import unfold
from domain.rules import Ruleset, digest_of
from domain.streams import entries, round_stream
from importers.reading import ReadRound
from service.imports.plans import ImportStore, Plan, origin_at


class RoundWriter:
    """Makes the events of one batch's rounds, and adds new streams and rulesets to its `plan`."""

    def __init__(self, store: ImportStore, import_id: str, at: datetime) -> None:
        self.plan = Plan()
        self.import_id = import_id
        self.at = at
        self._store = store
        self._adopted: set[str] = set()  # Digests of rulesets.

    def open_version(
        self, read: ReadRound, number: int, contests: str | None = None
    ) -> tuple[str, list[Event]]:
        """Plan a new version of a round. Return its stream's name, and its events."""
        record = read.record
        opened = RoundOpened(
            round=record.round,
            source=record.source,
            book="real",
            ruleset=self._adopt(read.rules),
            recorded_at=self.at,
            played_at=record.time,
            table=record.table,
            shoe=record.shoe,
            origin=self.origin_of(read),
            contests=contests,
            own_rules=read.own_rules,
        )
        if record.is_partial:
            events = [opened, *self.part(read)]
        else:
            events = [opened, *with_hole_nonce_if_open(unfold(record, read.rules), read)]
        stream = round_stream(record.source, record.round, number)
        self.plan.entries += entries(stream, events)
        return stream, events

    def part(self, read: ReadRound) -> list[Event]:
        """Return the events that add the record to a round in parts."""
        record = read.record
        recorded = PartRecorded(
            origin=self.origin_of(read),
            recorded_at=self.at,
            ruleset=self._adopt(read.rules),
            played_at=record.time,
            table=record.table,
            shoe=record.shoe,
            own_rules=read.own_rules,
            is_whole=not record.is_partial,
        )
        return [recorded, *unfold(record, read.rules)]

    def contest(self, read: ReadRound, rival: str, differs: tuple[str, ...]) -> RoundContested:
        return RoundContested(rival, differs, origin=self.origin_of(read), recorded_at=self.at)

    def origin_of(self, read: ReadRound) -> Origin:
        return origin_at(read.place, self.import_id)

    def _adopt(self, rules: Ruleset) -> str:
        """Plan to record the ruleset, unless the journal has it. Return its digest."""
        digest = digest_of(rules)
        if digest not in self._adopted:
            self._adopted.add(digest)
            self.plan.entries += self._store.adoption_of(rules)
        return digest


def with_hole_nonce_if_open(events: list[Event], read: ReadRound) -> list[Event]:
    """Give an open round's hole card a nonce, so that it cannot be guessed from its hash."""
    if read.record.status != "open":
        return events
    return [
        replace(event, nonce=secrets.token_hex(16))
        if isinstance(event, CardDealt) and event.to == "hole"
        else event
        for event in events
    ]
