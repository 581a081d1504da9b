"""The events of casework and administration: what staff did, with who and when.

Like those of play, their fields are the stored format (docs/journal.md). What people wrote is
not in them: a `Text` is only the salted hash of free text that the private store keeps.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from domain.events import Book, Digits, Event, Number, Time

Text = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Corrects = Literal["settlement", "wallet"]
Ruling = Literal["upheld", "rejected"]


class StaffEvent(Event, frozen=True):
    """An event that a person caused."""

    by: str
    at: Time


# A member of staff's stream


class StaffActed(StaffEvent, frozen=True):
    """An action for the audit log that changes no verdict, balance or case, such as a sign-in."""

    action: str
    subject: str | None = None
    detail: str | None = None


# A setting's stream


class SettingChanged(StaffEvent, frozen=True):
    value: str


# A game's stream


class GameOffered(StaffEvent, frozen=True):
    ruleset: str  # The digest.


class GameWithdrawn(StaffEvent, frozen=True):
    pass


# The stream of a player's marks


class AccountMarked(StaffEvent, frozen=True):
    """The player is a test account. Reports set all their money apart, whenever it moved."""

    player: str
    reason: Text


class AccountUnmarked(StaffEvent, frozen=True):
    player: str
    reason: Text


# A dispute's stream


class DisputeOpened(StaffEvent, frozen=True):
    player: str
    words: Text
    received_at: Time
    acknowledge_by: Time
    decide_by: Time


class DisputeRoundAdded(StaffEvent, frozen=True):
    source: str
    round: str


class DisputeRoundRemoved(StaffEvent, frozen=True):
    source: str
    round: str


class DisputeAssigned(StaffEvent, frozen=True):
    owner: str


class DisputeRescheduled(StaffEvent, frozen=True):
    acknowledge_by: Time
    decide_by: Time


class DisputeAcknowledged(StaffEvent, frozen=True):
    pass


class DisputeNoted(StaffEvent, frozen=True):
    key: str  # So that a retry adds it once.
    note: Text


class Ground(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """A disputed round as it stood at the decision. Later evidence can change that."""

    source: str
    round: str
    verdict: str
    findings: tuple[str, ...]


class DisputeDecided(StaffEvent, frozen=True):
    outcome: Ruling
    reason: Text
    grounds: tuple[Ground, ...]


class DisputeReopened(StaffEvent, frozen=True):
    reason: Text


# A case's stream: an incident or a fairness alarm


class CaseAssigned(StaffEvent, frozen=True):
    owner: str


class CaseNoted(StaffEvent, frozen=True):
    key: str  # So that a retry adds it once.
    note: Text


class IncidentTakenUp(StaffEvent, frozen=True):
    """What the incident was when staff first worked on it. Its findings may go later."""

    title: str
    source: str
    book: Book
    detected_at: Time


class IncidentRescheduled(StaffEvent, frozen=True):
    """The dates that staff give a notification from now on. None leaves one to Cutcard."""

    number: Number  # Of the notification. Findings that come after an answer make the next.
    detected_at: Time | None = None
    deadline: Time | None = None


class RegulatorTold(StaffEvent, frozen=True):
    """An answer to a notification. A later one with the same number corrects it."""

    number: Number
    detected_at: Time  # By Cutcard, as it stood then.
    told_at: Time
    reference: str


class RegulatorNotTold(StaffEvent, frozen=True):
    """The other answer: that there is no need."""

    number: Number
    detected_at: Time
    reason: Text


# A fairness alarm's stream: proposals to close it, their answers, and at most one closing


class AlarmClosingProposed(StaffEvent, frozen=True):
    key: str  # So that a retry proposes it once, and an answer says which proposal it is to.
    reason: Text
    raised: dict[str, str]  # By test with an alarm, the round at which it first had one.


class AlarmClosingDeclined(StaffEvent, frozen=True):
    reason: Text


class TestedAlarm(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """One test's alarm as it stood. A correction or a later release can change the test."""

    test: str
    title: str
    p: float
    message: str
    first_round: str
    last_round: str | None  # None for impossible cards, of which only the first is kept.


class AlarmClosed(StaffEvent, frozen=True):
    """The approval of the proposal before it. The table's tests start afresh after `tested_to`."""

    book: Book
    source: str
    table: str | None
    ruleset: str  # The digest.
    number: int  # Of the share of the risk that raised it, which is never used again.
    tested_to: int  # The journal's last position when the approver's results were read.
    rounds: int  # How many its tests had taken.
    tests: tuple[TestedAlarm, ...]


# An adjustment's stream: the proposal and its lines, then one answer


class AdjustmentProposed(StaffEvent, frozen=True):
    reason: Text
    lines: int  # How many follow.
    incident: str | None = None
    reverses: str | None = None  # The adjustment whose lines these undo.


class AdjustmentListed(Event, frozen=True):
    """One line of an adjustment: what a player gets for a finding, or below zero gives back."""

    source: str
    round: str
    finding: str
    corrects: Corrects
    player: str
    currency: str
    digits: Digits
    amount: int
    by_hand: bool = False  # The referee could not work the amount out.
    earlier_rows: tuple[str, ...] = ()  # Wallet adjustments made before. They cannot pay this.
    wallet_net: int | None = None  # What the wallet moved, if the play is not on record.


class AdjustmentApproved(StaffEvent, frozen=True):
    pass


class AdjustmentDeclined(StaffEvent, frozen=True):
    reason: Text


# An acceptance's stream: the reason, the findings, and any reopenings


class AcceptanceMade(StaffEvent, frozen=True):
    reason: Text
    findings: int  # How many follow.
    incident: str | None = None


class FindingAccepted(Event, frozen=True):
    source: str
    round: str | None
    finding: str
    facts: str  # A digest of its money and cards. The acceptance lapses if they change.


class FindingReopened(StaffEvent, frozen=True):
    finding: str


# A write-off's stream: the proposal and its findings, then one answer


class Owed(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    currency: str
    digits: Digits
    amount: int


class WriteOffProposed(StaffEvent, frozen=True):
    reason: Text
    incident: str
    findings: int  # How many follow.
    owed: tuple[Owed, ...]  # What they leave players owed, as far as it is known.
    unknown: int  # How many more amounts may be owed.


class WriteOffListed(Event, frozen=True):
    source: str
    round: str | None
    finding: str
    facts: str  # As in `FindingAccepted`. It cannot be approved once they have changed.


class WriteOffApproved(StaffEvent, frozen=True):
    """It is recorded together with an acceptance that has the same id."""


class WriteOffDeclined(StaffEvent, frozen=True):
    reason: Text
