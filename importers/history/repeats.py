"""A round id has come again. Is it the same round, the rest of it, or another one?"""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from msgspec.structs import replace

from domain import events as e
from domain.errors import DamagedJournalError
from domain.rounds.fold import fold
from domain.rounds.record import HandRecord, RoundRecord
from domain.rules import Ruleset
from importers.history.json_format import history_json
from importers.history.unfold import unfold

MAX_DIFFERENCES = 10


def is_told_already(stored: Sequence[e.Event], record: RoundRecord, rules: Ruleset) -> bool:
    """The record is the stored round, or an earlier part of it."""
    ours = fold(stored)
    if record.status == "open":
        opening = replace(stored[0], table=record.table, shoe=record.shoe)
        return the_rest([opening, *unfold(record, rules)], ours, rules) is not None
    times = [ours.time] + [event.played_at for event in stored if type(event) is e.RoundContinued]
    return record.time in times and _same_play(ours, record)


def the_rest(so_far: Sequence[e.Event], later: RoundRecord, rules: Ruleset) -> list[e.Event] | None:
    """The events that take an open round to `later`, or None if that would unsay anything."""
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
    """Time aside, since a source may stamp each record with the time of its latest step."""
    if ours.seeds is None or theirs.seeds is None:  # Leaving them out contradicts nothing.
        ours = replace(ours, seeds=theirs.seeds)
    return replace(ours, time=theirs.time) == theirs or _plainly(ours) == _plainly(theirs)


def _plainly(record: RoundRecord) -> RoundRecord:
    def plain(hand: HandRecord) -> HandRecord:
        # For a hand that took no card, no list of decisions says the same as an empty one.
        return replace(hand, decisions=hand.decisions or []) if len(hand.cards) <= 2 else hand

    boxes = [replace(box, hands=list(map(plain, box.hands))) for box in record.boxes]
    return replace(record, time=None, boxes=boxes)


def _comes_too_late(rest: list[e.Event], earlier: RoundRecord) -> bool:
    """Some event of `rest` belongs to a moment that `earlier` had already passed."""
    hands = {(box.number, n): hand for box in earlier.boxes for n, hand in enumerate(box.hands, 1)}
    dealer_drew = len(earlier.dealer) > 2
    newly_insured = {x.box for x in rest if type(x) is e.SideBetPlaced and x.bet == "insurance"}

    def is_late(event: e.Event) -> bool:
        match event:
            case e.SideBetPlaced(bet="insurance"):
                return earlier.play_has_begun
            case e.BetPlaced() | e.SideBetPlaced():
                return any(hand.cards for hand in hands.values())
            case e.CardDealt(to="hand") | e.HandSplit():
                return dealer_drew
            case e.StakeChanged(box=box, hand=number) if (box, number) in hands:
                falls = event.amount < 0 and box not in newly_insured
                return falls or dealer_drew or len(hands[box, number].cards) > 2
        return False

    return any(map(is_late, rest))


def differences(stored: Sequence[e.Event], record: RoundRecord, rules: Ruleset) -> tuple[str, ...]:
    """Where the record departs from the stored round, in words that keep a hole card hidden."""
    ours = fold(stored)
    found = _differences(history_json(ours, rules), history_json(record, rules), "")
    if ours.status == "open":
        # The other version's hole card may well be this one's.
        shown = ((path, old, new[:1] if path == "dealer" else new) for path, old, new in found)
        found = (change for change in shown if not _is_progress(*change))
    words = (f"{path} was {_shown(old)}, now {_shown(new)}" for path, old, new in found)
    return tuple(islice(words, MAX_DIFFERENCES)) or ("it does not follow from the open round",)


def _differences(ours: Any, theirs: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    if ours == theirs:
        return
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours | theirs:
            yield from _differences(ours.get(key), theirs.get(key), f"{path} {key}".strip())
    elif not path.endswith(("boxes", "hands")):
        yield path, ours, theirs
    elif path == "boxes" and (old := _numbers(ours)) != (new := _numbers(theirs)):
        yield "the list of boxes", old, new
    elif len(ours) != len(theirs):
        yield f"the number of {path}", len(ours), len(theirs)
    else:
        one = path.removesuffix("es" if path == "boxes" else "s")
        for number, (mine, other) in enumerate(zip(ours, theirs, strict=True), 1):
            yield from _differences(mine, other, f"{one} {mine.get('box', number)}")


def _numbers(boxes: list[dict[str, Any]]) -> list[int]:
    return [box["box"] for box in boxes]


def _is_progress(path: str, old: Any, new: Any) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        return old == new[: len(old)]
    unpaid = path.endswith("paid") and not (old or "").strip("0.")
    return unpaid or path in ("status", "reason", "dealer_looked", "time")


def _shown(value: Any) -> str:
    if value is None or value == []:
        return "none"
    if isinstance(value, list):
        return " ".join(map(_shown, value))
    return value if isinstance(value, str) else json.dumps(value)
