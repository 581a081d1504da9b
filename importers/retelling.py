"""A round id has come again. Is it the same round, the rest of it, or another one?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import fields, replace

from domain import events as e
from domain.errors import DamagedJournalError
from domain.fold import fold
from domain.record import RoundRecord
from domain.rules import Ruleset
from importers.unfold import unfold

MAX_DIFFERENCES = 10

_NAMES = {"decisions": "actions", "number": "box"}


def differences(stored: Sequence[e.Event], record: RoundRecord) -> tuple[str, ...]:
    """The fields in which `record` departs from the stored round, as history names them."""
    ours = fold(stored)
    times = [ours.time] + [event.played_at for event in stored if type(event) is e.RoundContinued]
    if record.time in times:
        ours.time = record.time
    return () if ours == record else tuple(_differences(ours, record, ""))[:MAX_DIFFERENCES]


def _differences(ours: Any, theirs: Any, path: str) -> Iterator[str]:
    if ours == theirs:
        return
    if path.endswith("actions"):
        if ours or theirs:  # No list and an empty one name the same decisions.
            yield path
    elif isinstance(ours, msgspec.Struct) and theirs is not None:
        for field in fields(ours):
            name = f"{path} {_NAMES.get(field.name, field.name)}".strip()
            yield from _differences(getattr(ours, field.name), getattr(theirs, field.name), name)
    elif path.endswith(("boxes", "hands")) and len(ours) == len(theirs):
        one = path.removesuffix("es" if path == "boxes" else "s")
        for index, (mine, other) in enumerate(zip(ours, theirs, strict=True), 1):
            yield from _differences(mine, other, f"{one} {getattr(mine, 'number', index)}")
    else:
        yield path


def is_told_already(stored: Sequence[e.Event], record: RoundRecord, rules: Ruleset) -> bool:
    """The record is the stored round, or an earlier part of it."""
    if not differences(stored, record):
        return True
    if record.status != "open":
        return False
    opening = replace(stored[0], table=record.table, shoe=record.shoe)
    return the_rest([opening, *unfold(record, rules)], fold(stored), rules) is not None


def the_rest(so_far: Sequence[e.Event], later: RoundRecord, rules: Ruleset) -> list[e.Event] | None:
    """The events that take an open round to `later`, or None if that would unsay anything."""
    earlier = fold(so_far)
    if earlier.status != "open":
        return None
    dealt = any(box.hands[0].cards for box in earlier.boxes)
    if dealt and _bets(earlier) != _bets(later):
        return None  # No bet is taken after the deal.
    known = Counter(_fact(event) for event in so_far)
    rest = []
    for event in unfold(later, rules):
        if known[event] > 0:
            known[event] -= 1
        else:
            rest.append(event)
    try:
        rest = _with_stakes_squared(so_far, rest, later)
        joined = fold([*so_far, *rest])
    except DamagedJournalError:
        return None
    # A source may stamp each record with the time of its latest step.
    joined.time = later.time
    return None if any(_differences(joined, later, "")) else rest


def _bets(record: RoundRecord) -> list[tuple[int, bool]]:
    return [(box.number, box.pairs is not None) for box in record.boxes]


def _fact(event: e.Event) -> e.Event:
    return replace(event, nonce=None) if type(event) is e.CardDealt else event


def _with_stakes_squared(
    so_far: Sequence[e.Event], rest: list[e.Event], later: RoundRecord
) -> list[e.Event]:
    """Two records can reach one stake by other steps. Where they do, add the rise as one step."""
    wanted, reached = _stakes(later), _stakes(fold([*so_far, *rest]))
    astray = [hand for hand, stake in reached.items() if wanted.get(hand, stake) != stake]
    if not astray:
        return rest
    rest = [x for x in rest if not (type(x) is e.StakeChanged and (x.box, x.hand) in astray)]
    reached = _stakes(fold([*so_far, *rest]))
    rises = [e.StakeChanged(*hand, wanted[hand] - reached[hand]) for hand in astray]
    cut = len(rest)
    while cut and isinstance(rest[cut - 1], e.BetSettled | e.RoundClosed | e.RoundVoided):
        cut -= 1
    return [*rest[:cut], *(rise for rise in rises if rise.amount > 0), *rest[cut:]]


def _stakes(record: RoundRecord) -> dict[tuple[int, int], int]:
    return {
        (box.number, number): hand.stake
        for box in record.boxes
        for number, hand in enumerate(box.hands, 1)
    }
