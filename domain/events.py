"""The journal's events. They say what happened, never whether it was right.

Their fields are the stored format (docs/journal.md). Amounts are in minor units. A field that
is None was not said by the source.
"""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from domain.cards import Card
from domain.rules import Ruleset

Time = Annotated[datetime, Meta(tz=True)]
Number = Annotated[int, Meta(ge=1)]
Stake = Annotated[int, Meta(ge=0)]
Digits = Annotated[int, Meta(ge=0, le=18)]

Book = Literal["real", "play"]
TableAction = Literal["hit", "stand", "double", "split", "surrender"]  # Of the built-in table.
Action = Literal[TableAction, "even-money", "cash-out"]
Chooser = Literal["player", "system"]
SideBetKind = Literal["pairs", "insurance", "other"]
BetKind = Literal["main", "pairs", "insurance", "other"]
Place = Literal["hand", "hole", "up", "draw"]
# What a source's word can stand for. A "form" is a way of laying cards or money out.
UnknownKind = Literal["decision", "bet", "game", "status", "form"]
TransactionType = Literal["deposit", "withdrawal", "bet", "win", "refund", "adjustment"]
BonusType = Literal["bonus", "bonus-forfeit"]
RowType = Literal[TransactionType, BonusType]  # Of any row of a statement.
# What an imported file contains.
ImportContent = Literal["rounds", "transactions", "seeds", "totals"]


class Event(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """The base of all events. Fields that have their default are not stored."""


class Origin(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """The import that an event came from, and the place in its file."""

    import_id: str
    line: int  # Or the row of a worksheet.
    sheet: str | None = None
    item: int | None = None  # Of a JSON array, which may all be on one line.


# A round's stream


class RoundOpened(Event, frozen=True):
    round: str
    source: str
    book: Book
    ruleset: str  # The digest.
    recorded_at: Time
    played_at: Time | None = None
    table: str | None = None
    shoe: str | None = None
    cards_before: int | None = None  # Dealt from the shoe in earlier rounds.
    origin: Origin | None = None  # None at the built-in table, where we saw each step happen.
    contests: str | None = None  # The stream in force, if this version is only evidence.
    own_rules: bool = False  # The audited file itself supplied the ruleset.

    @property
    def committed_shoe(self) -> str | None:
        """The shoe, if our own table dealt from it. An import may name any shoe it likes."""
        return self.shoe if self.origin is None else None

    def rules_in_words(self, rules: Ruleset) -> str:
        return f"{rules.name} (set by the file itself)" if self.own_rules else rules.name


class RoundSeeded(Event, frozen=True):
    """What a supplier says that it dealt the round from (docs/shuffles.md)."""

    scheme: str
    commitment: str  # The hash of the server's seed.
    client_seed: str
    nonce: Annotated[int, Meta(ge=0)]


class RoundTagged(Event, frozen=True):
    """What the money of some players is reported under (docs/tags.md). The first tags stay."""

    tags: dict[str, str]
    players: tuple[str, ...] = ()  # Left out for all who have bet so far in this record.


class BetPlaced(Event, frozen=True):
    """A box's opening bet. It starts hand 1, and names the player and currency of the box."""

    box: Number
    player: str
    currency: str
    digits: Digits
    stake: Stake


class BoxDealtIn(Event, frozen=True):
    """A box whose player is another operator's. It starts hand 1, and has cards and no money."""

    box: Number


class SideBetPlaced(Event, frozen=True):
    box: Number
    bet: SideBetKind
    stake: Stake
    name: str | None = None  # Of an `other` bet.
    at: Time | None = None
    by: Chooser | None = None


class InsuranceDeclined(Event, frozen=True):
    box: Number
    at: Time | None = None
    by: Chooser | None = None


class StakeChanged(Event, frozen=True):
    """Money put on a hand after the opening bet, or taken off it to pay for insurance."""

    box: Number
    hand: Number
    amount: int
    at: Time | None = None


class StakesDerived(Event, frozen=True):
    """The source does not give each of the box's stakes, so they were worked out from the rules."""

    box: Number


class CardDealt(Event, frozen=True):
    card: Card
    to: Place
    box: int = 0  # Box and hand are left out for the dealer's cards.
    hand: int = 0
    nonce: str | None = None  # So that a hash of a hidden card cannot be guessed.


class DealerLooked(Event, frozen=True):
    """The dealer checked the hole card for blackjack before play."""


class DecisionMade(Event, frozen=True):
    box: Number
    hand: Number
    action: Action
    at: Time | None = None
    by: Chooser | None = None


class DecisionsOmitted(Event, frozen=True):
    """The source does not say how this hand was played."""

    box: Number
    hand: Number


class HandSplit(Event, frozen=True):
    """A new hand. It takes the second card of `from_hand`, or starts empty if that is unknown."""

    box: Number
    new_hand: Number
    from_hand: Number | None = None


class BetSettled(Event, frozen=True):
    """All that came back on a bet, stake included: 0 for a loss."""

    box: Number
    bet: BetKind
    paid: int
    hand: Number | None = None  # A main bet without a hand is all the box's hands together.
    with_insurance: bool = False  # That sum also holds whatever the insurance returned.
    number: Number | None = None  # Which of the box's `other` bets.
    at: Time | None = None


# A bet behind has money of its own, and the cards and decisions of its box. So each event about a
# box's money has a twin, which says the same of one player's bet behind that box.


class BetPlacedBehind(BetPlaced, frozen=True):
    pass


class SideBetPlacedBehind(SideBetPlaced, frozen=True, kw_only=True):
    player: str


class StakeChangedBehind(StakeChanged, frozen=True, kw_only=True):
    player: str


class BetSettledBehind(BetSettled, frozen=True, kw_only=True):
    player: str


MoneyEvent = BetPlaced | SideBetPlaced | StakeChanged | BetSettled  # Their twins too.
MONEY_BEHIND = (BetPlacedBehind, SideBetPlacedBehind, StakeChangedBehind, BetSettledBehind)


class NotUnderstood(Event, frozen=True):
    """The source used a word that its reader does not know, so what it bears on is not judged."""

    what: UnknownKind
    word: str
    box: int = 0  # Left out if it bears on the whole round.
    behind: str | None = None  # The player, if it bears only on their bet behind the box.


class RoundClosed(Event, frozen=True):
    at: Time | None = None


class RoundVoided(Event, frozen=True):
    reason: str
    at: Time | None = None
    dealer_looked: bool | None = None  # At the hole card, which settles insurance.
    by: str | None = None  # Who voided it, at the built-in table.


class ErasableVoid(RoundVoided, frozen=True):
    """Staff voided a round at the built-in table. `reason` is the salted hash of their words."""


ROUND_ENDINGS = frozenset((RoundClosed, RoundVoided, ErasableVoid))


class RoundContinued(Event, frozen=True):
    """The events that follow come from a later record of a round that was open."""

    origin: Origin
    recorded_at: Time
    played_at: Time | None = None
    rests_on: tuple[str, ...] = ()  # Imports of earlier continuations, which it depends on.


class PartRecorded(Event, frozen=True):
    """The events up to the next ending are one record of a round that comes in parts.

    Each part has the dealer's cards and all of its own boxes, so that any other can be retracted.
    """

    origin: Origin
    recorded_at: Time
    ruleset: str  # The digest. The round is judged by that of its first part in force.
    played_at: Time | None = None
    table: str | None = None
    shoe: str | None = None
    own_rules: bool = False
    is_whole: bool = False  # This record has all of the round's players.
    # The imports of an accepted version that took its place. It counts once all are retracted.
    replaced_by: tuple[str, ...] = ()


class RoundContested(Event, frozen=True):
    """The source sent this round again with other content, which is kept in stream `rival`."""

    rival: str
    differs: tuple[str, ...]
    origin: Origin
    recorded_at: Time


class VersionAccepted(Event, frozen=True):
    """An analyst has chosen this version of the round. That settles the conflicts before it."""

    reason: str
    at: Time
    by: str | None = None


class VersionReplaced(Event, frozen=True):
    """The version in stream `by` was accepted instead, unless its import is retracted."""

    by: str
    import_id: str  # Empty if that version is made of parts, which no one import has brought.
    at: Time


# A wallet's streams


class Contest(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """The version of a transaction that is in force, and how a later one differs from it."""

    import_id: str
    differs: tuple[str, ...]
    round: str | None = None


class WalletRowRecorded(Event, frozen=True):
    """One row of a wallet's statement."""

    source: str
    transaction: str
    type: RowType
    player: str
    currency: str
    digits: Digits
    amount: int
    at: Time
    origin: Origin
    round: str | None = None
    game: str | None = None
    contests: Contest | None = None  # If set, this row is only evidence.

    @property
    def imports(self) -> tuple[str, ...]:
        """The imports that it depends on. It is in force until one of them is retracted."""
        return (self.origin.import_id, *([self.contests.import_id] if self.contests else []))


class TransactionRecorded(WalletRowRecorded, frozen=True):
    """A row that moved cash."""

    type: TransactionType


class BonusRecorded(WalletRowRecorded, frozen=True):
    """A row that moved bonus money. Its amount is below zero if that was taken from the player."""

    type: BonusType


class TransactionRejected(Event, frozen=True):
    """A row that named this round could not be read, so the round's rows are incomplete."""

    source: str
    round: str
    origin: Origin
    transactions: tuple[str, ...] = ()  # What its id may be, where its cells are out of place.
    type: TransactionType | None = None
    at: Time | None = None

    @property
    def imports(self) -> tuple[str, ...]:
        return (self.origin.import_id,)


class TimeCovered(Event, frozen=True):
    """A statement had all of the source's rows from `start` to `end`, both included."""

    source: str
    start: Time
    end: Time
    import_id: str
    rests_on: tuple[str, ...] = ()  # The imports that had recorded some of its rows before.

    @property
    def imports(self) -> tuple[str, ...]:
        return (self.import_id, *self.rests_on)


# A shoe's stream, in this order


class ShoeCommitted(Event, frozen=True):
    """The table has drawn the shoe's seed, and can no longer change it (docs/shuffles.md)."""

    shoe: str
    table: str
    decks: Annotated[int, Meta(ge=1, le=8)]
    commitment: str  # The seed's SHA-256, in hex.
    at: Time


class PlayerSeedAdded(Event, frozen=True):
    player: str
    seed: str
    at: Time


class ShoeShuffled(Event, frozen=True):
    """The order of the cards is now fixed, and the shoe is in play."""

    at: Time


class ShoeRetired(Event, frozen=True):
    cards_dealt: int
    at: Time
    seed: str | None = None  # In hex. None if it was lost.
    reason: str | None = None  # Given by staff. None when the cut card came out.
    by: str | None = None


# A commitment's stream


class SeedRevealed(Event, frozen=True):
    """A file gave this as the server's seed behind a supplier's commitment. It may not fit."""

    commitment: str
    seed: str
    origin: Origin
    source: str | None = None  # Who says so. None for a seed that was matched by its hash.


# A table's stream


class TableOpened(Event, frozen=True):
    table: str
    ruleset: str  # The digest.
    at: Time
    player: str | None = None  # The user who alone plays there. None at a simulated table.


class TableAdvanced(Event, frozen=True):
    """The table's counts after a deal, an early retirement of a shoe, or its player's leaving.

    Two of those at once need the same version of this stream, so only one commits. That is why a
    shoe cannot be dealt from and revealed at once.
    """

    rounds: int  # Dealt so far.
    shoes: int  # Committed to so far.


# A seat's stream


class SeatTaken(Event, frozen=True):
    """Where a user plays a game from now on. A table keeps its rules, so new ones mean a move."""

    player: str
    game: str
    table: str
    at: Time


# An account's stream


class CashierEvent(Event, frozen=True):
    """Money paid into an account or out of it, apart from play."""

    book: Book
    player: str
    currency: str
    digits: Digits
    amount: Stake
    at: Time
    balance: int | None = None  # Afterwards. Only for an account at the built-in table.


class DepositMade(CashierEvent, frozen=True):
    pass


class WithdrawalMade(CashierEvent, frozen=True):
    pass


class FundsMoved(Event, frozen=True):
    """One table move's effect on an account.

    The books count the round's own events, not this. It is here so that two moves which spend
    the same money need the same version of the account's stream, and only one can commit.
    """

    round: str
    amount: int
    balance: int


# Housekeeping


class RulesetAdopted(Event, frozen=True):
    rules: Ruleset


class ImportStarted(Event, frozen=True):
    import_id: str
    file: str
    sha256: str
    holds: ImportContent
    read_as: dict[str, str]  # In words: its form, and the options that it was read with.
    at: Time
    by: str | None = None


class ImportFinished(Event, frozen=True):
    recorded: int
    duplicates: int
    conflicts: int
    rejected: int
    skipped: int
    at: Time


class ImportRetracted(Event, frozen=True):
    """All that the import recorded stays in the journal, and no longer counts."""

    import_id: str
    reason: str
    at: Time
    by: str | None = None


class ErasableRetraction(ImportRetracted, frozen=True):
    """A retraction whose `reason` is the salted hash of the words that were typed."""


REASON_KEPT_APART = "(the reason is kept outside the journal)"


def sealed_reason(event: RoundVoided | ImportRetracted) -> str:
    """Return the event's reason, or a placeholder if the journal has only its hash."""
    is_erasable = isinstance(event, ErasableVoid | ErasableRetraction)
    return REASON_KEPT_APART if is_erasable else event.reason


class SandboxMarked(Event, frozen=True):
    """This journal was made for play, and may take made-up rounds."""

    at: Time


class KeyReplaced(Event, frozen=True):
    """From this event on, another key signs the journal. That is no reason to trust either key."""

    old_key: str
    new_key: str
    checkpoint: str  # The last that the old key signed.
    reason: str
    at: Time
    by: str | None = None
