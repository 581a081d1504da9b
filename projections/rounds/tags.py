"""Find rounds by their tags. A round matches a filter if the tags of any one of its players do."""

from collections.abc import Callable, Iterator
from functools import partial

from sqlalchemy import ColumnElement, Connection, select, true

from domain.errors import InputError
from domain.tags import Tags, tags_from
from domain.words import join_with_and
from projections.db.bulk import is_empty
from projections.db.tags import MIXED, has_tags
from projections.rounds.tables import TAG_SETS

_SETS_SEARCHED = 1000  # For names and values to suggest.
_MOST_SUGGESTED = 10
_set = TAG_SETS.c


def is_mixed(key: ColumnElement[str]) -> ColumnElement[bool]:
    """Return the condition that a round's players have different tags."""
    return key.startswith(MIXED)


def round_has_tags(key: ColumnElement[str], wanted: Tags) -> ColumnElement[bool]:
    """Return the condition that a round, given its `key_of_tags`, matches a filter."""
    return _for_any_player(key, partial(has_tags, wanted=wanted)) if wanted else true()


def round_has_another_value(key: ColumnElement[str], name: str, value: str) -> ColumnElement[bool]:
    return _for_any_player(key, partial(_has_another_value, name=name, value=value))


def _for_any_player(
    key: ColumnElement[str], holds: Callable[[ColumnElement[str]], ColumnElement[bool]]
) -> ColumnElement[bool]:
    mixed = select(_set.round_tags).where(is_mixed(_set.round_tags), holds(_set.tags))
    return (is_mixed(key) & key.in_(mixed)) | (~is_mixed(key) & holds(key))


def _has_another_value(tags: ColumnElement[str], name: str, value: str) -> ColumnElement[bool]:
    return ~has_tags(tags, {name: ""}) & ~has_tags(tags, {name: value})


def unknown_tag_in_words(connection: Connection, wanted: Tags) -> str:
    """Say so if a filter names a tag that no round has. Otherwise return nothing."""
    for name in wanted:
        if is_empty(connection, TAG_SETS, ~has_tags(_set.tags, {name: ""})):
            names = _first_few(other for tags in _some_sets(connection) for other in tags)
            in_use = f"Rounds have {join_with_and(names)}." if names else "No round has any tag."
            return f"No round has a tag named {name}. {in_use}"
    return ""


def require_known_tags(connection: Connection, wanted: Tags) -> None:
    """Raise InputError if a filter names a tag that no round has, which is likely to be a typo."""
    if problem := unknown_tag_in_words(connection, wanted):
        raise InputError(problem)


def is_in_use(connection: Connection, name: str, value: str) -> bool:
    return not is_empty(connection, TAG_SETS, has_tags(_set.tags, {name: value}))


def other_values(connection: Connection, name: str, value: str) -> list[str]:
    """Return the first few values that any round has for a tag, apart from this one."""
    is_other = _has_another_value(_set.tags, name, value)
    return _first_few(tags[name] for tags in _some_sets(connection, is_other))


def _some_sets(connection: Connection, *where: ColumnElement[bool]) -> Iterator[Tags]:
    query = select(_set.tags).distinct().where(*where).order_by(_set.tags).limit(_SETS_SEARCHED)
    return map(tags_from, connection.scalars(query).all())


def _first_few(words: Iterator[str]) -> list[str]:
    return sorted(set(words))[:_MOST_SUGGESTED]
