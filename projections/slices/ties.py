"""A worker's task: find what a slice's events are tied to, in the rest of the journal."""

from collections import Counter
from collections.abc import Collection
from functools import partial

from msgspec import Struct

from domain import events as e
from domain.casework.events import AdjustmentListed, AlarmClosed, FindingAccepted, FindingReopened
from domain.rounds.fold import fold
from domain.rounds.versions import RoundVersion, first_openings
from domain.streams import (
    ADJUSTMENT_PREFIX,
    DISPUTE_PREFIX,
    IMPORT_PREFIX,
    ROUND_PREFIX,
    SHOE_PREFIX,
    TRANSACTION_PREFIX,
    WRITE_OFF_PREFIX,
    RoundKey,
    round_key_of,
    round_version_number,
)
from journal.reader import Reader, Run
from journal.round_versions import each_round_version, every_version_of
from projections.fairness.monitors import key_for
from projections.judging.card_counts import shoe_key_of
from projections.judging.places import place_of
from projections.judging.seeds import nonce_key_of
from projections.slices.reading import JournalSource, read_slice
from projections.slices.spans import Slice
from projections.wallet.projection import round_named_by

# In these streams, each event bears on the rows of the others.
_KEPT_AS_ONE = (
    IMPORT_PREFIX,
    DISPUTE_PREFIX,
    ADJUSTMENT_PREFIX,
    TRANSACTION_PREFIX,
    WRITE_OFF_PREFIX,
)


class Novelty(Struct, frozen=True):
    """What has happened since a checkpoint."""

    after: int  # The checkpoint's size.
    stop: int
    retracted: Collection[str]  # Imports.


class Ties(Struct):
    """What has to be derived together with a slice."""

    rest: Slice  # What the slice that was asked for still lacks.
    positions: set[int] = set()
    rounds: set[RoundKey] = set()  # With their wallet rows and adjustments.
    shoes: set[str] = set()
    committed_shoes: set[str] = set()
    nonce_keys: set[str] = set()
    tables: set[str | None] = set()  # Built-in ones, whose latest shoe matters.
    # These bear on older rounds only if they are new, or newly retracted.
    commitments: set[str] = set()
    periods: list[e.TimeCovered] = []
    findings: set[str] = set()
    monitors: dict[str, int] = {}  # By key, the position from which their rounds have changed.


def ties_of(source: JournalSource, slice_: Slice, novelty: Novelty) -> Ties:
    with source.open() as journal:
        events = read_slice(journal, slice_, novelty.stop)
        ties = Ties(events.rest)
        for run in events.runs:
            if not run.stream.startswith(ROUND_PREFIX):
                _add_events(ties, run, novelty)
        for version in events.versions:
            _add_round(ties, journal, version, novelty)
        streams = {run.stream for run in events.runs}
        whole = [stream for stream in streams if stream.startswith(_KEPT_AS_ONE)]
        seen = Counter(run.stream for run in events.runs for _ in run.events)
        longer = [name for name, length in journal.lengths_of(whole).items() if length > seen[name]]
        ties.positions.update(row[0] for row in journal.rows_of(longer, novelty.stop))
        for stream in streams - {version.stream for version in events.versions}:
            if stream.startswith(ROUND_PREFIX):
                ties.positions.update(row[0] for row in journal.stream_rows(stream, lte=1))
        with_rivals = {
            round_key_of(version.stream)
            for version in events.versions
            if version.retractions or round_version_number(version.stream) > 1
        }
        rivals = every_version_of(
            with_rivals, partial(each_round_version, journal, stop=novelty.stop)
        )
        ties.positions.update(version.position for version in rivals)
        return ties


def _add_events(ties: Ties, run: Run, novelty: Novelty) -> None:
    if run.stream.startswith(SHOE_PREFIX):
        ties.committed_shoes.add(run.stream.removeprefix(SHOE_PREFIX))
    for position, event in enumerate(run.events, run.position):
        is_new = position > novelty.after
        match event:
            case e.WalletRowRecorded() | e.TransactionRejected():
                if (round_id := round_named_by(event)) is not None:
                    ties.rounds.add((event.source, round_id))
            case AdjustmentListed():
                ties.rounds.add((event.source, event.round))
            case e.TimeCovered() if is_new or any(x in novelty.retracted for x in event.imports):
                ties.periods.append(event)
            case e.SeedRevealed() if is_new or event.origin.import_id in novelty.retracted:
                ties.commitments.add(event.commitment)
            case FindingAccepted() | FindingReopened() if is_new:
                ties.findings.add(event.finding)
            case AlarmClosed() if is_new:
                _add_monitor(ties, key_for(event), event.tested_to + 1)


def _add_round(ties: Ties, journal: Reader, version: RoundVersion, novelty: Novelty) -> None:
    opened, openings = version.opened, first_openings(version)
    ties.rounds.add((opened.source, opened.round))
    ties.shoes.update(shoe_key_of(one) for one in (opened, *openings) if one.shoe is not None)
    if opened.committed_shoe:
        ties.committed_shoes.add(opened.committed_shoe)
        ties.tables.add(opened.table)
    if e.RoundSeeded in map(type, version.events) and (key := nonce_key_of(fold(version.events))):
        ties.nonce_keys.add(key)
    if (since := _changed_since(journal, version, novelty)) is not None:
        for key in map(key_for, openings):
            _add_monitor(ties, key, since)


def _add_monitor(ties: Ties, key: str, since: int) -> None:
    ties.monitors[key] = min(since, ties.monitors.get(key, since))


def _changed_since(journal: Reader, version: RoundVersion, novelty: Novelty) -> int | None:
    """Return from where a round changes its table's fairness tests, or None if it does not."""
    news = [entry.event for entry in version.stored if entry.position > novelty.after]
    is_retracted = any(name in novelty.retracted for name in version.retractions)
    only_contested = all(type(event) is e.RoundContested for event in news)
    if not is_retracted and (only_contested or version.state == "contests"):
        return None
    return place_of(journal, version, novelty.stop).first
