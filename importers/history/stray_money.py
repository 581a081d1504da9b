"""Find amounts under misspelt keys or columns, so that no round is judged without them."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from string import digits

from importers.history.fast_load import UNKNOWN_KEYS, Data
from importers.parsing.amounts import values_by_mark
from importers.parsing.fields import error_at, quoted
from importers.parsing.names import column_name

_SIDE_BET_KEYS = ("insurance", "pairs", "other_bets", "behind")
# Each side bet, by the start of our keys for it, with the names that it goes by.
_SIDE_BET_NAMES = {
    "insurance": ("insurance",),
    "pairs": ("pairs", "perfectpairs"),
    "other": ("other", "sidebet", "sidebets"),
    "behind": ("behind", "betbehind", "betsbehind"),
}
# What may follow a side bet's name, besides `stake` and `paid`, as in `Pairs Win`.
_WORDS_FOR_AMOUNTS = ("bet", "bets", "amount", "win", "payout")
# One letter from a money key, and words in their own right.
_OTHER_WORDS = frozenset(("pid", "state", "net", "set"))
_LONG_WORD_LETTERS = 8  # From here on, a word may have two typing errors.


def require_no_stray_money(loaded_round: Data) -> None:
    """Raise ValidationError if an unknown key holds an amount and resembles a missing money key."""
    boxes = loaded_round["boxes"]
    if UNKNOWN_KEYS in loaded_round:
        absent = [key for key in _SIDE_BET_KEYS if not any(box[key] for box in boxes)]
        _refuse_misspelt_keys(absent, loaded_round, "")
    for number, box in enumerate(boxes):
        _check_box(box, f"boxes[{number}]")
        for index, bet in enumerate(box["behind"] or ()):
            _check_box(bet, f"boxes[{number}].behind[{index}]")


def _check_box(box: Data, box_path: str) -> None:
    for path, part, money_keys in _parts_with_unknown_keys(box):
        absent = [key for key in _SIDE_BET_KEYS if not box.get(key)]
        absent += [key for key in money_keys if part[key] is None]
        _refuse_misspelt_keys(absent, part, box_path + path)


def _parts_with_unknown_keys(box: Data) -> Iterator[tuple[str, Data, tuple[str, ...]]]:
    """Yield the box or its bets, each with its path from the box and the keys of its amounts."""
    if UNKNOWN_KEYS in box:
        yield "", box, ("bet", "paid")
    for key in "insurance", "pairs":
        if box.get(key) and UNKNOWN_KEYS in box[key]:
            yield f".{key}", box[key], ("stake", "paid")
    for key in "hands", "other_bets":
        for number, bet in enumerate(box[key] or ()):
            if UNKNOWN_KEYS in bet:
                yield f".{key}[{number}]", bet, ("stake", "paid")


def _refuse_misspelt_keys(absent: list[str], part: Data, path: str) -> None:
    for key, value in part[UNKNOWN_KEYS].items():
        if (meant := money_key_like(key, absent)) and holds_money(value):
            whose = "the box's " if meant in _SIDE_BET_KEYS else ""
            cause = (
                f"the unknown key {quoted(key)} holds an amount, and looks like "
                f"{whose}`{meant}`, which is missing. Correct the key, or remove it"
            )
            raise error_at(path, cause)


def holds_money(value: object, depth: int = 4) -> bool:
    """Return whether the value is, or contains, an amount other than zero."""
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return depth > 0 and any(holds_money(member, depth - 1) for member in inner)
    if isinstance(value, str):
        return any(values_by_mark(value).values())
    return type(value) in (int, float, Decimal) and value != 0


def money_key_like(unknown: str, keys: Iterable[str]) -> str | None:
    """Return the first of Cutcard's money keys or columns that the unknown name may stand for."""
    name = column_name(unknown)
    return next((key for key in keys if _stands_for(name, key)), None)


def is_misspelling(written: str, right: str) -> bool:
    """Return whether two names differ by no more than case, separators and a typing error."""
    written, right = column_name(written), column_name(right)
    is_numbered_apart = written != right and written.rstrip(digits) == right.rstrip(digits)
    return not is_numbered_apart and _is_close(written, right)


@lru_cache(maxsize=1024)  # An unknown name usually comes on every line of its file.
def _stands_for(name: str, key: str) -> bool:
    bet = key.partition("_")[0]
    if bet not in _SIDE_BET_NAMES:
        return _is_close(name, column_name(key))
    return any(_names_the_bet(name, alias) for alias in _SIDE_BET_NAMES[bet])


def _names_the_bet(name: str, bet: str) -> bool:
    if bet != "other" and _is_close(name, bet):
        return True
    cuts = range(len(bet) - 1, len(bet) + 2)
    return any(_is_close(name[:cut], bet) and _names_an_amount(name[cut:]) for cut in cuts)


def _names_an_amount(word: str) -> bool:
    return word in _WORDS_FOR_AMOUNTS or _is_close(word, "stake") or _is_close(word, "paid")


@lru_cache(maxsize=1024)
def _is_close(written: str, right: str) -> bool:
    if written in _OTHER_WORDS or abs(len(written) - len(right)) > 1:
        return False
    return _is_within(2 if len(right) >= _LONG_WORD_LETTERS else 1, written, right)


def _is_within(errors: int, written: str, right: str) -> bool:
    """Return whether two words differ by no more than this many typing errors.

    A letter that is added, dropped, changed or swapped with the next is one error.
    """
    while written and right and written[0] == right[0]:
        written, right = written[1:], right[1:]
    if written == right or not errors:
        return written == right
    rests = [(written[1:], right), (written, right[1:]), (written[1:], right[1:])]
    if written[:2] == right[:2][::-1]:
        rests.append((written[2:], right[2:]))
    return any(_is_within(errors - 1, *rest) for rest in rests)
