"""Decide what a batch of imported rounds adds to the journal."""

import secrets
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from domain import events as e
from domain.fold import opening_of
from domain.rules import Ruleset, digest_of
from domain.streams import Entry, entries, round_stream
from importers.files import ReadRound
from importers.retelling import differences, is_told_already, the_rest
from importers.unfold import unfold
from journal.journal import Journal


class Recording:
    """A plan, made against the journal as it is now. It holds only if `entries` commit."""

    def __init__(
        self, journal: Journal, rounds: Sequence[ReadRound], import_id: str, at: datetime
    ) -> None:
        self.entries: list[Entry] = []
        self.streams = [round_stream(read.record.source, read.record.round) for read in rounds]
        self.recorded = self.duplicates = self.conflicts = 0
        self.under_other_rules = 0
        self._journal = journal
        self._import_id = import_id
        self._at = at
        self._stored = journal.read_many(self.streams)
        self._adopted: set[str] = set()
        for stream, read in zip(self.streams, rounds, strict=True):
            if stream in self._stored:
                self._retell(stream, read)
            else:
                self._open(stream, read)
                self.recorded += 1

    def _retell(self, stream: str, read: ReadRound) -> None:
        first = self._stored[stream]
        opened = opening_of(first)
        self.under_other_rules += opened.ruleset != digest_of(read.rules)
        if is_told_already(first, read.record, read.rules):
            self.duplicates += 1
            return
        # Only our own table can finish a round that it began.
        rest = the_rest(first, read.record, read.rules) if opened.origin else None
        if rest is not None:
            continued = e.RoundContinued(self._origin(read), self._at, read.record.time)
            self._add(stream, [continued, *_hidden_while_open(rest, read)])
            self.recorded += 1
            return
        rivals = [event.rival for event in first if isinstance(event, e.RoundContested)]
        self._stored |= self._journal.read_many([r for r in rivals if r not in self._stored])
        if any(is_told_already(self._stored[rival], read.record, read.rules) for rival in rivals):
            self.duplicates += 1
            return
        rival = round_stream(read.record.source, read.record.round, telling=len(rivals) + 2)
        differs = differences(first, read.record, read.rules)
        self._open(rival, read, contests=stream)
        self._add(stream, [e.RoundContested(rival, differs, self._origin(read), self._at)])
        self.conflicts += 1

    def _open(self, stream: str, read: ReadRound, contests: str | None = None) -> None:
        record = read.record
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
        self._add(stream, [opened, *_hidden_while_open(unfold(record, read.rules), read)])

    def _adopt(self, rules: Ruleset) -> str:
        digest = digest_of(rules)
        if digest not in self._adopted:
            self._adopted.add(digest)
            self.entries += self._journal.adoption_of(rules)
        return digest

    def _add(self, stream: str, events: list[e.Event]) -> None:
        so_far = self._stored.setdefault(stream, [])
        self.entries += entries(stream, events, after=len(so_far))
        so_far += events

    def _origin(self, read: ReadRound) -> e.Origin:
        return e.Origin(self._import_id, read.line)


def _hidden_while_open(events: list[e.Event], read: ReadRound) -> list[e.Event]:
    if read.record.status != "open":
        return events
    return [
        replace(event, nonce=secrets.token_hex(16))
        if isinstance(event, e.CardDealt) and event.to == "hole"
        else event
        for event in events
    ]
