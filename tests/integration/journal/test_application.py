"""All that the journal inherits from `eventsourcing` goes through the seal."""

from types import SimpleNamespace

import pytest
from eventsourcing.application import AggregateNotFoundError, Application
from eventsourcing.persistence import ApplicationRecorder
from eventsourcing.system import NotificationLogReader

from domain.casework.dispute import dispute_from, opening, project_dispute
from domain.casework.events import DisputeAcknowledged, DisputeAssigned, StaffActed
from domain.errors import BrokenSealError
from domain.streams import Entry, entries
from domain.table.state import project_account
from journal.journal import StaleWriteError
from tests.support.homes import edit, journal_in, select, tamper
from tests.support.rounds import NOON
from tests.support.tables import Seat

STREAM = "dispute/D-1"
EVENTS = [
    opening("p", "0" * 64, NOON, "ana", NOON),
    DisputeAssigned("ana", NOON, "bo"),
    DisputeAssigned("ana", NOON, "cy"),
    DisputeAcknowledged("ana", NOON),
]
SIGN_IN = Entry("staff/ana", 1, StaffActed("ana", NOON, "signed-in"))


@pytest.fixture
def journal(home):
    with journal_in(home) as opened:
        opened.save(*entries(STREAM, EVENTS), SIGN_IN)
        yield opened


def load(journal, version=None):
    return journal.repository.get(STREAM, version=version, projector_func=project_dispute)


def follow(journal):
    return list(NotificationLogReader(journal.notification_log, section_size=2).read(start=1))


def test_an_aggregate_is_loaded_through_the_repository_and_stored_through_save(journal):
    before = load(journal)
    (recording,) = journal.save(*before.assign("di", "ana", NOON))
    assert (recording.notification.id, journal.seal().size) == (6, 6)
    assert (before.owner, load(journal).owner, load(journal, version=2).owner) == ("cy", "di", "bo")
    assert before == dispute_from("D-1", EVENTS)
    assert journal.auditor().finish().problem is None
    with pytest.raises(AggregateNotFoundError):
        journal.repository.get("dispute/D-2", projector_func=project_dispute)


def test_of_two_commands_on_one_version_only_the_first_is_saved(journal):
    dispute = load(journal)
    journal.save(*dispute.assign("di", "ana", NOON))
    with pytest.raises(StaleWriteError):
        journal.save(Entry("staff/ana", 2, SIGN_IN.event), *dispute.assign("ed", "ana", NOON))
    assert (load(journal).owner, journal.last_position()) == ("di", 6)


@pytest.mark.parametrize(
    ("after", "conflicts_with", "is_saved"),
    [
        (5, (), True),
        (4, (), False),
        (3, (DisputeAssigned,), True),
        (3, (DisputeAssigned, DisputeAcknowledged), False),
    ],
)
def test_a_save_can_depend_on_what_was_recorded_since(journal, after, conflicts_with, is_saved):
    command = load(journal).assign("di", "ana", NOON)
    assert journal.save(after=after, conflicts_with=conflicts_with) == []
    if is_saved:
        journal.save(*command, after=after, conflicts_with=conflicts_with)
    else:
        with pytest.raises(StaleWriteError):
            journal.save(*command, after=after, conflicts_with=conflicts_with)
    assert journal.last_position() == 5 + is_saved


def test_save_stores_the_same_bytes_as_a_bulk_append(home, monkeypatch):
    monkeypatch.setattr("journal.salt.secrets", SimpleNamespace(token_bytes=bytes))
    seat = Seat("KS 8H QD TC").deal(100).play("stand")
    with journal_in(home) as journal:
        journal.save(*seat.entries)
    with journal_in(home.parent / "bulk") as journal:
        journal.append(seat.entries)
    assert select(home) == select(home.parent / "bulk")


def test_the_notification_log_gives_every_event_in_order(journal):
    assert [each.id for each in follow(journal)] == [1, 2, 3, 4, 5]
    assert [journal.mapper.to_domain_event(each).event for each in follow(journal)[:4]] == EVENTS
    topics = ["staff-acted/1", "dispute-assigned/1"]
    assert [each.id for each in journal.notification_log.select(3, 9, topics=topics)] == [3, 5]
    assert journal.notification_log.select(5, 9, inclusive_of_start=False) == []


READS = {
    "repository": load,
    "repository, an old version": lambda journal: load(journal, version=3),
    "in repository": lambda journal: STREAM in journal.repository,
    "events": lambda journal: list(journal.events.get(STREAM, gt=1)),
    "events, newest first": lambda journal: list(journal.events.get(STREAM, desc=True, limit=3)),
    "notification_log": follow,
    "notification_log.select": lambda journal: journal.notification_log.select(2, 3),
    "recorder.select_events": lambda journal: journal.recorder.select_events(STREAM),
    "recorder.select_notifications": lambda journal: journal.recorder.select_notifications(None, 9),
}


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize(
    "change", [edit("bo", "xx"), "DELETE FROM stored_events WHERE position = 2"]
)
def test_no_inherited_read_passes_an_edited_or_removed_event(home, journal, read, change):
    tamper(home, change)
    with pytest.raises(BrokenSealError):
        READS[read](journal)


def test_a_read_by_topic_passes_no_edited_event(home, journal):
    tamper(home, edit("bo", "xx"))
    with pytest.raises(BrokenSealError, match="position 2 "):
        journal.notification_log.select(1, 9, topics=["dispute-assigned/1"])


def test_a_journal_that_was_cut_short_gives_no_last_notification_and_takes_no_save(home, journal):
    command = load(journal).assign("di", "ana", NOON)
    tamper(home, "DELETE FROM stored_events WHERE position = 5")
    with pytest.raises(BrokenSealError, match="cut short"):
        journal.recorder.max_notification_id()
    with pytest.raises(BrokenSealError, match="cut short"):
        journal.save(*command)
    assert len(select(home)) == 4


def test_nothing_but_the_journal_can_write_through_the_recorder(home, journal):
    entry = Entry("staff/ana", 2, SIGN_IN.event)
    for write in (
        lambda: Application.save(journal, entry),
        lambda: journal.events.put([entry]),
        lambda: journal.recorder.insert_events([journal.mapper.to_stored_event(entry)]),
    ):
        with pytest.raises(KeyError, match="seal"):
            write()
    assert len(select(home)) == 5


def test_the_recorder_inherits_no_sql_from_the_library(journal):
    bases = type(journal.recorder).__mro__
    assert {base for base in bases if "eventsourcing" in base.__module__} < set(
        ApplicationRecorder.__mro__
    )
    with pytest.raises(NotImplementedError):
        journal.recorder.subscribe()


def test_no_variable_turns_on_a_cache_or_snapshots_outside_the_seal(home, monkeypatch):
    monkeypatch.setenv("IS_SNAPSHOTTING_ENABLED", "y")
    monkeypatch.setenv("AGGREGATE_CACHE_MAXSIZE", "9")
    with journal_in(home) as journal:
        journal.save(*entries(STREAM, EVENTS))
        with pytest.raises(AssertionError, match="without snapshots store"):
            journal.take_snapshot(STREAM, projector_func=project_dispute)
        assert load(journal).owner == "cy"
        tamper(home, edit("bo", "xx"))
        with pytest.raises(BrokenSealError):
            load(journal)


def test_an_account_is_loaded_from_its_last_event_which_is_proved(home):
    seat = Seat("KS 8H QD TC", funds=500).deal(100).play("stand")
    seen = []

    def project(_, history):
        seen.extend(history)
        return project_account(None, seen)

    with journal_in(home) as journal:
        journal.save(*seat.entries)
        account = journal.snapshot_repository.get(seat.account.stream, projector_func=project)
        assert (account.balance, account.version, len(seen)) == (600, 3, 1)
        tamper(home, edit('"balance":600', '"balance":900'))
        with pytest.raises(BrokenSealError):
            journal.snapshot_repository.get(seat.account.stream, projector_func=project)
