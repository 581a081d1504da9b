"""Compare a round that comes again with the stored one: a duplicate, more of it, or a conflict."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec.structs import replace

from domain.errors import DamagedJournalError
from domain.events import (
    BetPlaced,
    CardDealt,
    Event,
    HandSplit,
    RoundContinued,
    SideBetPlaced,
    StakeChanged,
)
from domain.rounds.fold import fold
from domain.rounds.record import HandRecord, RoundRecord
from domain.rounds.unfold import unfold
from domain.rules import Ruleset
from importers.history.json_format import history_json

MAX_DIFFERENCES = 10


def is_already_stored(stored: Sequence[Event], record: RoundRecord, rules: Ruleset) -> bool:
    """Return whether the record is the stored round, or an earlier part of it."""
    ours = fold(stored)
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
    if earlier.status != "open":
        return None
    rest = unfold(later, rules, since=earlier)
    try:
        joined = fold([*so_far, *rest])
    except DamagedJournalError:
        return None
    fits = _same_play(joined, later) and not _comes_too_late(rest, earlier)
    return rest if fits else None


def _same_play(ours: RoundRecord, theirs: RoundRecord) -> bool:
    """Return whether two records agree, apart from their time.

    A source may stamp each record with the time of the round's latest step.
    """
    if ours.seeds is None or theirs.seeds is None:  # Leaving them out contradicts nothing.
        ours = replace(ours, seeds=theirs.seeds)
    return replace(ours, time=theirs.time) == theirs or _comparable(ours) == _comparable(theirs)


def _comparable(record: RoundRecord) -> RoundRecord:
    def comparable(hand: HandRecord) -> HandRecord:
        # For a hand that took no card, no list of decisions says the same as an empty one.
        return replace(hand, decisions=hand.decisions or []) if len(hand.cards) <= 2 else hand

    boxes = [replace(box, hands=list(map(comparable, box.hands))) for box in record.boxes]
    return replace(record, time=None, boxes=boxes)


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
    found = _differences(history_json(ours, rules), history_json(record, rules), "")
    if ours.status == "open":
        # The other version's hole card may well be this one's.
        shown = ((path, old, new[:1] if path == "dealer" else new) for path, old, new in found)
        found = (change for change in shown if not _is_progress(*change))
    words = (f"{path} was {_in_words(old)}, now {_in_words(new)}" for path, old, new in found)
    return tuple(islice(words, MAX_DIFFERENCES)) or ("it does not follow from the open round",)


def _differences(ours: Any, theirs: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """Yield (where, our value, their value) for each difference between two rounds in JSON."""
    if ours == theirs:
        return
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours | theirs:
            yield from _differences(ours.get(key), theirs.get(key), f"{path} {key}".strip())
    elif not path.endswith(("boxes", "hands")):
        yield path, ours, theirs
    elif path == "boxes" and (old := _box_numbers(ours)) != (new := _box_numbers(theirs)):
        yield "the list of boxes", old, new
    elif len(ours) != len(theirs):
        yield f"the number of {path}", len(ours), len(theirs)
    else:
        singular = path.removesuffix("es" if path == "boxes" else "s")
        for number, (mine, other) in enumerate(zip(ours, theirs, strict=True), 1):
            yield from _differences(mine, other, f"{singular} {mine.get('box', number)}")


def _box_numbers(boxes: list[dict[str, Any]]) -> list[int]:
    return [box["box"] for box in boxes]


def _is_progress(path: str, old: Any, new: Any) -> bool:
    """Return whether the change is one that an open round may go through as it is played."""
    if isinstance(old, list) and isinstance(new, list):
        return old == new[: len(old)]
    unpaid = path.endswith("paid") and not (old or "").strip("0.")
    return unpaid or path in ("status", "reason", "dealer_looked", "time")


def _in_words(value: Any) -> str:
    if value is None or value == []:
        return "none"
    if isinstance(value, list):
        return " ".join(map(_in_words, value))
    return value if isinstance(value, str) else json.dumps(value)
