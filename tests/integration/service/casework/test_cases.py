"""A case's owner and notes, which incidents and fairness alarms share."""

import pytest

from domain.casework.events import StaffActed
from domain.errors import InputError
from domain.streams import Entry, case_stream
from service.auth.users import add_user
from service.casework import cases
from service.core.free_text import erase
from service.core.home import now, open_home
from tests.support.rounds import win

STREAM = case_stream("alarm", "t1")


@pytest.fixture
def opened(cutcard, history, home):
    cutcard("import", history(win()))
    with open_home(home) as opened:
        yield opened


def test_only_an_analyst_can_own_a_case(opened):
    add_user(opened, "ann", "analyst", "root")
    add_user(opened, "vic", "viewer", "root")
    assert cases.read_case(opened, STREAM) == (None, [])
    for _ in range(2):
        cases.assign(opened, STREAM, "Ann", "ann")
    with pytest.raises(InputError, match="vic may not work on cases"):
        cases.assign(opened, STREAM, "vic", "ann")
    assert cases.read_case(opened, STREAM).owner == "ann"
    assert opened.journal.version_of(STREAM) == 1
    assert cases.possible_owners(opened) == ["ann"]


def test_a_note_is_added_once_among_other_events_and_can_be_erased(opened, monkeypatch):
    opened.journal.save(Entry(STREAM, 1, StaffActed("ann", now(), "looked")))
    for _ in range(2):
        cases.add_note(opened, STREAM, "N-00000001", "About the table", "ann")
    with pytest.raises(InputError, match="other content"):
        cases.add_note(opened, STREAM, "N-00000001", "Something else", "ann")
    cases.add_note(opened, STREAM, "N-00000002", "About p1", "bob", ["p1"])
    erase(opened, "p1", "root")
    notes = cases.read_case(opened, STREAM).notes
    assert [(note.by, note.text) for note in notes] == [("ann", "About the table"), ("bob", None)]
    monkeypatch.setattr(cases, "MAX_NOTES", 2)
    with pytest.raises(InputError, match="takes up to 2"):
        cases.add_note(opened, STREAM, "N-00000003", "One more", "ann")
