"""Compare a round that comes again with the stored one: a duplicate, more of it, or a conflict."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from domain.errors import DamagedJournalError
from domain.events import (
    BetPlaced,
    CardDealt,
    ErasableVoid,
    Event,
    HandSplit,
    PartRecorded,
    RoundContinued,
    SideBetPlaced,
    StakeChanged,
)
from domain.rounds.fold import fold
from domain.rounds.parts import JoinedRound, goes_by_player
from domain.rounds.record import HandRecord, RoundRecord
from domain.rounds.unfold import unfold
from domain.rules import Ruleset
from importers.history.changes import bets_in_words, changes_in_words


def is_already_stored(stored: Sequence[Event], record: RoundRecord, rules: Ruleset) -> bool:
    """Return whether the record is the stored round, or an earlier part of it."""
    ours = fold(stored)
    if record.reason and ErasableVoid in map(type, stored):
        record = replace(record, reason=ours.reason)  # An export has the words, and we a hash.
    record = numbered_as_in(ours, record, rules)
    if _has_parts(stored, record):
        joined = JoinedRound(ours)
        return not part_differences(joined, record, rules) and not is_new_to(joined, record)
    if record.status == "open":
        opening = replace(stored[0], table=record.table, shoe=record.shoe)
        return remaining_events([opening, *unfold(record, rules)], ours, rules) is not None
    times = [ours.time] + [event.played_at for event in stored if type(event) is RoundContinued]
    return record.time in times and _same_play(ours, record)


def remaining_events(
    so_far: Sequence[Event], later: RoundRecord, rules: Ruleset
) -> list[Event] | None:
    """Return the events that take an open round to `later`, or None if the two contradict."""
    earlier = fold(so_far)
    if earlier.status != "open" or later.is_partial:
        return None
    later = numbered_as_in(earlier, later, rules)
    rest = unfold(later, rules, since=earlier)
    try:
        joined = fold([*so_far, *rest])
    except DamagedJournalError:
        return None
    fits = _same_play(joined, later) and not _comes_too_late(rest, earlier)
    return rest if fits else None


def numbered_as_in(ours: RoundRecord, record: RoundRecord, rules: Ruleset) -> RoundRecord:
    """Return the record with our box numbers, where a shared hand's boxes go by player."""
    if not goes_by_player(record, rules):  # An ordinary round need not be joined to find that out.
        return record
    return JoinedRound(ours).renumbered(record, rules)


def _has_parts(stored: Sequence[Event], record: RoundRecord) -> bool:
    return record.is_partial or PartRecorded in map(type, stored[1:2])


def has_other_tags(ours: Mapping[str, str], theirs: RoundRecord, players: Iterable[str]) -> bool:
    """Return whether a record gives any of these players other tags than ours, or none."""
    return any(ours.get(player) != theirs.tags.get(player) for player in players)


def is_new_to(joined: JoinedRound, record: RoundRecord) -> bool:
    """Return whether a record that agrees with a round adds to it, or says that it is whole."""
    is_now_whole = joined.header.is_partial and not record.is_partial
    return is_now_whole or joined.additions(record) is not None


def part_differences(joined: JoinedRound, record: RoundRecord, rules: Ruleset) -> tuple[str, ...]:
    """Describe why a record cannot be joined to a round. It is empty if it can."""
    ours = joined.restated(record)
    if joined.is_at_another_time(record):
        ours = replace(ours, time=joined.header.time)
    if ours != record:
        return changes_in_words(ours, record, rules) or (
            "it does not fit the round's other records",
        )
    if not joined.header.is_partial and (extra := joined.additions(record)):
        return (f"the whole round does not have {bets_in_words(extra)}",)
    if not record.is_partial and (lacking := JoinedRound(record).additions(joined.record())):
        return (f"as a whole record it lacks {bets_in_words(lacking)}",)
    return ()


def _same_play(ours: RoundRecord, theirs: RoundRecord) -> bool:
    """Return whether two records agree, apart from their time and their tags.

    A source may stamp each record with the time of the round's latest step.
    """
    if ours.seeds is None or theirs.seeds is None:  # Leaving them out contradicts nothing.
        ours = replace(ours, seeds=theirs.seeds)
    ours = replace(ours, time=theirs.time, tags=theirs.tags)
    return ours == theirs or _comparable(ours) == _comparable(theirs)


def _comparable(record: RoundRecord) -> RoundRecord:
    def comparable(hand: HandRecord) -> HandRecord:
        # For a hand that took no card, no list of decisions says the same as an empty one.
        return replace(hand, decisions=hand.decisions or []) if len(hand.cards) <= 2 else hand

    boxes = [replace(box, hands=list(map(comparable, box.hands))) for box in record.boxes]
    return replace(record, boxes=boxes)


def _comes_too_late(rest: list[Event], earlier: RoundRecord) -> bool:
    """Return whether some event of `rest` belongs to a stage that `earlier` had already passed."""
    hands = {
        (box.number, number): hand
        for box in earlier.boxes
        for number, hand in enumerate(box.hands, 1)
    }
    dealer_drew = len(earlier.dealer) > 2
    newly_insured = {
        event.box for event in rest if type(event) is SideBetPlaced and event.bet == "insurance"
    }

    def is_late(event: Event) -> bool:
        match event:
            case SideBetPlaced(bet="insurance"):
                return earlier.play_has_begun
            case BetPlaced() | SideBetPlaced():
                return any(hand.cards for hand in hands.values())
            case CardDealt(to="hand") | HandSplit():
                return dealer_drew
            case StakeChanged(box=box, hand=number) if (box, number) in hands:
                falls = event.amount < 0 and box not in newly_insured
                return falls or dealer_drew or len(hands[box, number].cards) > 2
        return False

    return any(map(is_late, rest))


def differences(stored: Sequence[Event], record: RoundRecord, rules: Ruleset) -> tuple[str, ...]:
    """Describe where the record differs from the stored round. An open hole card stays hidden."""
    ours = fold(stored)
    record = numbered_as_in(ours, record, rules)
    if _has_parts(stored, record) and ours.status != "open":
        found_in_parts = part_differences(JoinedRound(ours), record, rules)
        return found_in_parts or ("it has other players, and agrees on the rest",)
    return changes_in_words(ours, record, rules) or ("it does not follow from the open round",)
