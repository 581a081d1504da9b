"""Match a column of tags, which holds them as `domain.tags.tag_text` writes them."""

import hashlib
from collections.abc import Collection

from sqlalchemy import ColumnElement, and_, func, true

from domain.tags import SEPARATOR, Tags

# The key of a round whose players have different tags starts with this, as no tag's name does.
MIXED = "+"


def key_of_tags(texts: Collection[str]) -> str:
    """Return what a round is counted under, given the different tags that its players have."""
    if len(texts) == 1:
        return next(iter(texts))
    return MIXED + hashlib.sha256("\n".join(sorted(texts)).encode()).hexdigest()[:32]


def has_tags(column: ColumnElement[str], wanted: Tags) -> ColumnElement[bool]:
    """Return the condition that one player's tags match a filter. An empty filter matches all."""
    enclosed = SEPARATOR + column + SEPARATOR

    def contains(text: str) -> ColumnElement[bool]:
        return func.replace(enclosed, text, "") != enclosed  # SQLite's LIKE would ignore case.

    return and_(
        true(),
        *(
            contains(f"{SEPARATOR}{name}={value}{SEPARATOR}")
            if value
            else ~contains(f"{SEPARATOR}{name}=")
            for name, value in wanted.items()
        ),
    )
