"""Salt new events, so that nobody can test a guess at one against the hashes in a proof.

A proof gives away the hashes of the events that it leaves out, and a stake or a player's id is
easy to guess. The salt is white space after the body's JSON. So no topic gains a field, and every
reader of a released format, our older releases included, takes a salted event as it is.
"""

import secrets
from collections.abc import Sequence

from domain import events as e
from domain.stored import TOPICS
from journal.tables import NewRow

SALT_BYTES = 64  # Of two random bits each.

_AS_WHITE_SPACE = b" \t\n\r" * 64  # A table for `bytes.translate`.
# These name nobody and hold no money, and they are most of a journal. Every other event is salted.
_UNSALTED = frozenset(
    TOPICS[kind]
    for kind in (
        e.RoundOpened,
        e.RoundContinued,
        e.PartRecorded,
        e.BoxDealtIn,
        e.CardDealt,
        e.DealerLooked,
        e.DecisionMade,
        e.DecisionsOmitted,
        e.HandSplit,
        e.RoundClosed,
        e.RulesetAdopted,
        e.ShoeCommitted,
        e.ShoeShuffled,
        e.TableAdvanced,
    )
)


def salted(events: Sequence[NewRow]) -> list[NewRow]:
    """Return the events, with a salt after each body that could name a person or an amount."""
    rows = list(events)
    indexes = [index for index, row in enumerate(rows) if row[2] not in _UNSALTED]
    salts = secrets.token_bytes(SALT_BYTES * len(indexes)).translate(_AS_WHITE_SPACE)
    for start, index in zip(range(0, len(salts), SALT_BYTES), indexes, strict=True):
        stream, version, topic, body = rows[index]
        rows[index] = stream, version, topic, body + salts[start : start + SALT_BYTES]
    return rows
