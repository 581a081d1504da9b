"""What a bet was due, and the settlement that sets this beside what it was paid."""

from msgspec import Struct

from domain.events import BetKind
from domain.rounds.record import BoxRecord, HandRecord, SideBetRecord
from replay.reasons import Reason
from replay.verdict import Settlement


class Due(Struct, gc=False):
    rule: str  # The key of the clause that decides it.
    why: str
    amounts: tuple[int, ...] = ()  # Each payment that would be right. Empty if none can be named.
    reason: Reason | None = None  # Why it is not one amount.
    bounds: tuple[int, int] | None = None  # With no amounts: the least and most that can be due.


def any_of(*amounts: int) -> tuple[int, ...]:
    """Return the amounts of a `Due` that the record leaves open: in order, and each once."""
    return tuple(sorted(set(amounts)))


def returned_by_a_void(stake: int) -> Due:
    return Due("void", "A void round returns the stake", (stake,))


def returned_as_not_offered(stake: int, rule: str) -> Due:
    return Due(rule, "A bet that was not on offer is returned", (stake,))


def settlement_of(
    box: BoxRecord,
    kind: BetKind,
    bet: HandRecord | SideBetRecord,
    due: Due,
    hand: int | None = None,
    name: str | None = None,
) -> Settlement:
    # By position, since keywords take several times as long and this runs for every bet.
    return Settlement(
        box.player,
        box.currency,
        box.number,
        hand,
        kind,
        bet.stake,
        bet.paid,
        due.rule,
        due.why,
        due.amounts,
        False,
        name,
        box.is_behind,
        due.reason,
        due.bounds,
    )
