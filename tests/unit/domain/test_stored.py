"""The stored form of events."""

import pytest

from domain import stored
from domain.errors import CutcardError
from domain.streams import placed_from
from proofs.merkle import leaf_hash, leaf_hashes
from tests.support.tables import Seat


@pytest.mark.parametrize(
    ("topic", "body", "cause"),
    [
        ("card-dealt/2", b"{}", "newer release"),
        ("os:system", b"{}", "does not know"),
        ("card-dealt/1", b'{"card": "1S", "to": "up"}', "not a valid card-dealt/1"),
        ("card-dealt/1", b'{"card": "AS", "to": "up", "more": 1}', "unknown field"),
        ("round-closed/1", b"\xff", "not a valid"),
    ],
)
def test_what_is_stored_is_validated_on_reading(topic, body, cause):
    with pytest.raises(CutcardError, match=cause):
        stored.decode("stream", 1, topic, body)


def test_many_events_are_sealed_and_placed_as_each_is_alone():
    entries = Seat("KS 8H QD TC").deal(100).entries
    rows = [
        (1, entry.originator_id, entry.originator_version, *stored.encode(entry.event))
        for entry in entries
    ]
    assert leaf_hashes(stored.leaves(rows)) == [leaf_hash(stored.leaf(*row[1:])) for row in rows]
    events = [entry.event for entry in entries]
    assert [(placed.position, placed.event) for placed in placed_from(1, events)] == list(
        enumerate(events, 1)
    )
