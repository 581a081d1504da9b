"""The events of the compliance desk: what staff did, with who and when.

Like those of play, their fields are the stored format (docs/journal.md). What people wrote is
not in them: a `Text` is only the salted hash of words that `private.db` keeps.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from domain.events import Digits, Event, Time

Text = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Corrects = Literal["settlement", "wallet"]
Ruling = Literal["upheld", "rejected"]


class Act(Event, frozen=True):
    by: str
    at: Time


# A member of staff's stream


class StaffActed(Act, frozen=True):
    """An act that changes no verdict, balance or case, such as a sign-in or a download."""

    action: str
    subject: str | None = None
    detail: str | None = None


# A game's stream


class GameOffered(Act, frozen=True):
    ruleset: str  # The digest.


class GameWithdrawn(Act, frozen=True):
    pass


# A dispute's stream


class DisputeOpened(Act, frozen=True):
    player: str
    words: Text
    received_at: Time
    acknowledge_by: Time
    decide_by: Time


class DisputeRoundAdded(Act, frozen=True):
    source: str
    round: str


class DisputeRoundRemoved(Act, frozen=True):
    source: str
    round: str


class DisputeAssigned(Act, frozen=True):
    owner: str


class DisputeRescheduled(Act, frozen=True):
    acknowledge_by: Time
    decide_by: Time


class DisputeAcknowledged(Act, frozen=True):
    pass


class DisputeNoted(Act, frozen=True):
    key: str  # So that a retry adds it once.
    note: Text


class Ground(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """A disputed round as it stood at the decision. Later evidence can change that."""

    source: str
    round: str
    verdict: str
    findings: tuple[str, ...]


class DisputeDecided(Act, frozen=True):
    outcome: Ruling
    reason: Text
    grounds: tuple[Ground, ...]


class DisputeReopened(Act, frozen=True):
    reason: Text


# An adjustment's stream: the proposal and its lines, then one answer


class AdjustmentProposed(Act, frozen=True):
    reason: Text
    lines: int
    incident: str | None = None
    reverses: str | None = None  # The adjustment whose lines these undo.


class AdjustmentListed(Event, frozen=True):
    """What one finding leaves one player to get, or below zero to give back."""

    source: str
    round: str
    finding: str
    corrects: Corrects
    player: str
    currency: str
    digits: Digits
    amount: int
    by_hand: bool = False  # The referee could not work the amount out.
    earlier_rows: tuple[str, ...] = ()  # The wallet's adjustments so far, which cannot pay this.
    wallet_net: int | None = None  # Of the rows that it is for, where they name no recorded play.


class AdjustmentApproved(Act, frozen=True):
    pass


class AdjustmentDeclined(Act, frozen=True):
    reason: Text


# An acceptance's stream: the reason, the findings, and any that were taken up again


class AcceptanceMade(Act, frozen=True):
    reason: Text
    findings: int
    incident: str | None = None


class FindingAccepted(Event, frozen=True):
    source: str
    round: str | None
    finding: str
    facts: str  # A digest of its money and cards. It is accepted for as long as they stay so.


class FindingReopened(Act, frozen=True):
    finding: str
