"""Put into words how two records of a round differ, for the finding on a conflict."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from domain.money import has_usual_digits
from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from domain.words import first_few
from importers.history.json_format import history_json

MAX_DIFFERENCES = 10
_MAX_ITEMS_SHOWN = 64


def changes_in_words(ours: RoundRecord, theirs: RoundRecord, rules: Ruleset) -> tuple[str, ...]:
    """Describe the first differences. Of an open round, leave out its progress and hole card."""
    ours, theirs = replace(ours, tags={}), replace(theirs, tags={})  # They make no conflict.
    is_mixed = any(len({bet.currency for bet in each.bettors}) > 1 for each in (ours, theirs))
    as_json = _with_every_currency if is_mixed else history_json
    found = _differences(as_json(ours, rules), as_json(theirs, rules), "")
    if ours.status == "open":
        # The other version's hole card may well be this one's.
        shown = ((path, old, new[:1] if path == "dealer" else new) for path, old, new in found)
        found = (change for change in shown if not _is_progress(*change))
    words = (f"{path} was {_in_words(old)}, now {_in_words(new)}" for path, old, new in found)
    return tuple(islice(words, MAX_DIFFERENCES))


def bets_in_words(record: RoundRecord) -> str:
    """List a record's first players with their boxes, or its boxes if it has no player."""
    bets = [
        f"{bet.player} {'behind' if bet.is_behind else 'on'} box {bet.number}"
        for bet in record.bettors
    ]
    return first_few(bets or [f"box {box.number}" for box in record.boxes], MAX_DIFFERENCES)


def _with_every_currency(record: RoundRecord, rules: Ruleset) -> dict[str, Any]:
    """Return round history in which each bet names its currency, and the round names none."""
    written = history_json(record, rules)
    written.update(currency=None, currency_digits=None)
    for box, entry in zip(record.boxes, written["boxes"], strict=True):
        for bet, money in zip((box, *box.behind), (entry, *entry.get("behind", ())), strict=True):
            if bet.player:
                digits = None if has_usual_digits(bet.currency) else bet.currency.digits
                money.update(currency=bet.currency.code, currency_digits=digits)
    return written


def _differences(ours: Any, theirs: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """Yield (where, our value, their value) for each difference between two rounds in JSON."""
    if ours == theirs:
        return
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours | theirs:
            yield from _differences(ours.get(key), theirs.get(key), f"{path} {key}".strip())
    elif path.endswith(" behind"):
        mine, other = ({bet["player"]: bet for bet in bets or ()} for bets in (ours, theirs))
        for player in mine | other:
            yield from _differences(mine.get(player), other.get(player), f"{path} ({player})")
    elif not path.endswith(("boxes", "hands")):
        yield path, ours, theirs
    elif path == "boxes" and _box_numbers(ours) != _box_numbers(theirs):
        yield "the list of boxes", _box_numbers(ours), _box_numbers(theirs)
    elif len(ours) != len(theirs):
        yield f"the number of {path}", len(ours), len(theirs)
    else:
        singular = path.removesuffix("es" if path == "boxes" else "s")
        for number, (old, new) in enumerate(zip(ours, theirs, strict=True), 1):
            yield from _differences(old, new, f"{singular} {old.get('box', number)}")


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
        more = f" … ({len(value):,} in all)" if len(value) > _MAX_ITEMS_SHOWN else ""
        return " ".join(map(_in_words, value[:_MAX_ITEMS_SHOWN])) + more
    return value if isinstance(value, str) else json.dumps(value)
