"""What judging hands to the projections."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from domain.events import RoundOpened
from domain.rounds.record import RoundRecord
from domain.rounds.versions import RoundVersion
from domain.streams import RoundKey
from replay.judging import JudgedRound, JudgedUnmatched
from replay.wallet.payments import Payment


class RoundPlace(Struct, gc=False):
    """Where a round counts in the order of its shoe and of the fairness tests.

    That is where it was recorded. But a resettled round was played when its first version was, so
    an accepted version takes the place of the earliest one that has not been retracted.
    """

    position: int
    lent_by: str | None  # The import of the earlier version whose place it is, if any.
    first: int  # Where the earliest version opened, retracted or not.
    ended_at: int | None  # None while the round is open.


class EndedRound(Struct, gc=False, array_like=True):
    """A round that has been closed or voided."""

    position: int
    ended_at: int
    opened: RoundOpened
    record: RoundRecord


class CorrectedRound(Struct, gc=False, array_like=True):
    """A round that a correction has withdrawn, put in force, cut short or moved.

    A further part counts as a correction here, since it changes a round that has ended.
    """

    position: int
    opened: RoundOpened
    since: int  # The earliest place that it can have had.


class Results(Struct, kw_only=True):
    """One chunk of judging's output.

    A round is judged again whenever something new bears on it. So a projection first takes out
    whatever it holds under the `replaced` positions, and then adds the `judged` rounds.
    """

    replaced: Sequence[int] = ()  # Of rounds, and of deposits and withdrawals that were retracted.
    judged: Sequence[JudgedRound] = ()
    places: Mapping[int, RoundPlace] = {}  # Of the judged rounds, by position.
    # More players for rounds that were judged before, each judged as a round of only those players.
    # Their money and events add to the round's. Its verdict, findings, time and place stay as they
    # are.
    added: Sequence[JudgedRound] = ()
    retracted: Sequence[RoundVersion] = ()
    # For a projection that depends on the order of rounds. New rounds come in the order they ended.
    just_ended: Sequence[EndedRound] = ()
    corrected: Sequence[CorrectedRound] = ()
    # `unmatched` replaces all that was found on unmatched wallet rows that name these rounds.
    reconciled: Collection[RoundKey] = ()
    unmatched: Sequence[JudgedUnmatched] = ()
    payments: Mapping[int, Payment] = {}  # Of the approved lines on all of those, by position.
