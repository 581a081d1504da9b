"""Read the type of a wallet row, and check the round and the sign that go with it."""

import re
from typing import get_args

from domain.events import RowType
from domain.wallet import BONUS_TYPES, CASHIER_TYPES
from domain.words import with_article
from importers.parsing.fields import error_at, read_choice

# What may follow "bonus". "Release" is not here: in some wallets it turns a bonus into cash.
_GRANTED = "credit", "grant", "granted", "award", "awarded"
_TAKEN_BACK = "debit", "forfeit", "forfeited", "expiry", "expired", "cancel", "cancelled"
_SPELLINGS: dict[str, RowType] = {type_: type_ for type_ in get_args(RowType)}
_SPELLINGS |= {f"bonus{word}": "bonus" for word in _GRANTED}
_SPELLINGS |= {f"bonus{word}": "bonus-forfeit" for word in _TAKEN_BACK}
_BETWEEN_WORDS = re.compile(r"(?<=^bonus)[ _-](?=.)")


def row_type_in(text: str) -> RowType | None:
    """Return the type that a text spells, in any case, or None if it spells none."""
    return _SPELLINGS.get(_BETWEEN_WORDS.sub("", text.strip().lower()))


def read_row_type(value: object) -> RowType:
    """Read a row's type. Raises ValidationError."""
    spelt = row_type_in(value) if isinstance(value, str) else None
    type_: RowType = spelt or read_choice(value, get_args(RowType))
    return type_


def round_for(type_: RowType, named: str | None) -> str | None:
    """Return the round that a row of this type keeps. Raises ValidationError if it needs one."""
    if type_ in CASHIER_TYPES:
        return None
    if named is None and type_ not in BONUS_TYPES:
        raise error_at("round", f"is missing, and {with_article(type_)} has to name one")
    return named


def has_a_sign(type_: RowType) -> bool:
    """Whether a row of this type may be written with an amount below zero."""
    return type_ == "adjustment" or type_ in BONUS_TYPES


def amount_for(type_: RowType, written: int) -> int:
    """Return the amount to record. A forfeit takes money back, whichever sign it was given."""
    return -abs(written) if type_ == "bonus-forfeit" else written
