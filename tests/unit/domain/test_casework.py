"""Disputes and adjustments as immutable aggregates."""

from dataclasses import FrozenInstanceError

import pytest

from domain.casework.adjustment import adjustment_from, project_adjustment
from domain.casework.dispute import dispute_from, opening, project_dispute
from domain.casework.events import AdjustmentListed, AdjustmentProposed
from domain.errors import DamagedJournalError
from tests.support.rounds import NOON

TEXT = "0" * 64
OPENED = opening("p", TEXT, NOON, "ana", NOON)
PROPOSED = AdjustmentProposed("ana", NOON, TEXT, lines=2)
LINE = AdjustmentListed("default", "r", "f", "settlement", "p", "EUR", 2, 100)


def test_a_command_changes_nothing_until_its_entries_are_applied():
    dispute = dispute_from("D-1", [OPENED])
    decided = project_dispute(dispute, dispute.decide("upheld", TEXT, [], "bo", NOON))
    assert (dispute.status, dispute.version) == ("new", 1)
    assert (decided.status, decided.version, decided.acknowledged_at) == ("upheld", 2, NOON)
    with pytest.raises(FrozenInstanceError):
        dispute.owner = "bo"


def test_an_answer_follows_the_last_line_of_an_adjustment():
    adjustment = adjustment_from("A-1", [PROPOSED, LINE, LINE])
    (approval,) = adjustment.approve("bo", NOON)
    approved = project_adjustment(adjustment, [approval])
    assert (approval.originator_id, approval.originator_version) == ("adjustment/A-1", 4)
    assert (adjustment.state, approved.state, approved.lines) == (
        "proposed",
        "approved",
        (LINE, LINE),
    )
    assert approved.approve("cy", NOON) == []


@pytest.mark.parametrize(
    ("project", "events", "cause"),
    [
        (dispute_from, [], "do not start with its opening"),
        (dispute_from, [LINE, OPENED], "do not start with its opening"),
        (adjustment_from, [], "does not start with its proposal"),
        (adjustment_from, [LINE, PROPOSED, LINE], "does not start with its proposal"),
        (adjustment_from, [PROPOSED, LINE], "does not have the lines it proposes"),
    ],
)
def test_events_that_make_no_aggregate_are_called_damage(project, events, cause):
    with pytest.raises(DamagedJournalError, match=cause):
        project("X-1", events)
