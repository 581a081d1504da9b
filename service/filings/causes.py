"""Tell which import, correction or decision each of the journal's events belongs to."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import chain, groupby
from operator import itemgetter
from typing import Literal, NamedTuple

from domain import events as e
from domain.casework.events import StaffActed, StaffEvent
from domain.errors import DamagedJournalError
from domain.streams import IMPORT_PREFIX, import_stream, round_key_of
from journal.reader import Reader, Run
from journal.round_versions import read_retractions
from projections.activity.projection import describe


class Cause(NamedTuple):
    """What recorded some events. Equal causes are one, even where other events come between."""

    kind: Literal["import", "play", "version", "retraction", "decision"]
    subject: str = ""  # An import's id, the accepted version's stream, or a decision in words.
    by: str | None = None
    at: datetime | None = None
    detail: str | None = None

    @property
    def only_adds(self) -> bool:
        """Whether it brings new records, and takes none back."""
        return self.kind in ("import", "play")


class Span(NamedTuple):
    """Consecutive events that have one cause."""

    cause: Cause
    runs: list[Run]


class Described(NamedTuple):
    at: datetime | None
    words: str
    by: str


def spans_of(runs: Iterable[Run]) -> Iterator[Span]:
    for cause, parts in groupby(chain.from_iterable(map(_commands_in, runs)), itemgetter(0)):
        yield Span(cause, [run for _, run in parts])


def described(
    journal: Reader, cause: Cause, reason_of: Callable[[e.ImportRetracted], str]
) -> Described:
    """Say what a cause is, who was behind it and when."""
    if cause.kind == "play":
        return Described(None, "Play at the built-in table", "")
    if cause.kind == "import":
        started = _start_of(journal, cause.subject)
        return Described(started.at, f"Import {cause.subject}, {_what(started)}", started.by or "")
    if cause.kind == "version":
        accepted = next(
            event
            for event in journal.read(cause.subject)
            if isinstance(event, e.VersionAccepted) and event.at == cause.at
        )
        words = f"Another version of round {'/'.join(round_key_of(cause.subject))} was accepted"
        return Described(cause.at, f"{words}: {accepted.reason}", accepted.by or "")
    words, detail = cause.subject, cause.detail
    if cause.kind == "retraction":
        detail = reason_of(read_retractions(journal, [cause.subject])[cause.subject])
        words = f"Retraction of import {words}, {_what(_start_of(journal, words))}"
    return Described(cause.at, f"{words}: {detail}" if detail else words, cause.by or "")


def _commands_in(run: Run) -> Iterator[tuple[Cause, Run]]:
    """Yield a run's parts with their causes. Several decisions in a row can write to one stream."""
    cause, start = None, 0
    for place, event in enumerate(run.events):
        decided = _decision_in(run.stream, event)
        if decided and cause and (decided.at, decided.by) != (cause.at, cause.by):
            yield cause, _part_of(run, start, place)
            cause, start = None, place
        cause = cause or decided
    yield cause or _source_of(run), _part_of(run, start, len(run.events))


def _part_of(run: Run, start: int, stop: int) -> Run:
    return Run(run.stream, run.position + start, run.version + start, run.events[start:stop])


def _decision_in(stream: str, event: e.Event) -> Cause | None:
    match event:
        case e.VersionAccepted():
            return Cause("version", stream, at=event.at)
        case e.VersionReplaced():  # The same acceptance, in the other version's stream.
            return Cause("version", event.by, at=event.at)
        case e.ImportRetracted():
            return Cause("retraction", event.import_id, event.by, event.at)
        case StaffEvent() if not isinstance(event, StaffActed):
            action, subject, detail = describe(stream, event)
            words = f"{action.replace('-', ' ').capitalize()} {subject or ''}".strip()
            return Cause("decision", words, event.by, event.at, detail)
    return None


def _source_of(run: Run) -> Cause:
    if run.stream.startswith(IMPORT_PREFIX):
        return Cause("import", run.stream.removeprefix(IMPORT_PREFIX))
    for event in run.events:
        if import_id := getattr(getattr(event, "origin", None) or event, "import_id", None):
            return Cause("import", import_id)
    return Cause("play")  # Or something that is in no report, such as a sign-in.


def _what(started: e.ImportStarted) -> str:
    return started.file if started.file.startswith("posted by ") else f"of {started.file}"


def _start_of(journal: Reader, import_id: str) -> e.ImportStarted:
    first = journal.first_entry(import_stream(import_id))
    if first is None or not isinstance(first.event, e.ImportStarted):
        raise DamagedJournalError(f"The start of import {import_id} is missing from the journal.")
    return first.event
