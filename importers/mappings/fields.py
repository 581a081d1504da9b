"""Look up a mapping's fields in one round, box, hand or bet of a supplier's JSON or XML."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

from marshmallow import ValidationError

from importers.history.schema import MAX_CARDS
from importers.mappings.mapping import Mapping
from importers.mappings.paths import XML_TEXT, PathFinder, as_list
from importers.parsing import fields as f

T = TypeVar("T")

_KEYS_NAMED = 20


class NothingFoundError(ValidationError):
    """The path to something that every round has found nothing."""


def what_is_in(value: Any) -> str:
    if not isinstance(value, dict):
        return f"only {f.quoted(value)}"
    return ", ".join(f"{key:.50}" for key in list(value)[:_KEYS_NAMED]) or "no keys"


class Fields:
    """Each method raises ValidationError, with the field and its path."""

    def __init__(
        self,
        mapping: Mapping,
        table: str,
        within: Any,
        finder: PathFinder,
        parent: "Fields | None" = None,
    ) -> None:
        assert mapping.nested
        self._mapping, self._table, self._within = mapping, table, within
        self._paths, self._finder, self._parent = mapping.nested.paths[table], finder, parent

    def has(self, name: str) -> bool:
        """Whether the mapping gives the field, here or in an enclosing table."""
        return name in self._mapping.constants or name in self._owner(name)._paths

    def get(self, name: str) -> Any:
        """Return one value, translated, or None."""
        value = self._found(name)
        if isinstance(value, list) and len(value) <= 1:  # As a filter leaves it.
            value = value[0] if value else None
        if isinstance(value := _own_text(value), list | dict):
            raise self._error(name, f"finds {f.quoted(value)}, where one value is needed")
        if value is not None and name in self._mapping.values:
            value = value if (ours := self._translated(name, value)) == _text(value) else ours
        return None if value == "" else value

    def need(self, name: str) -> Any:
        if (value := self.get(name)) is None:
            raise self._nothing_found(name)
        return value

    def read(self, name: str, read: Callable[[Any], T]) -> T | None:
        value = self.get(name)
        return None if value is None else self._read(name, read, value)

    def flag(self, name: str) -> bool | None:
        return self.read(name, lambda value: f.read_yes_or_no(_text(value)))

    def words(
        self, name: str, read: Callable[[str], list[T]], is_needed: bool = False
    ) -> list[T] | None:
        """Return cards or actions, from a list or from one text that has them all."""
        found = self._found(name)
        if is_needed and not as_list(found):
            raise self._nothing_found(name)
        if found is None:
            return None
        words: list[T] = []
        for value in self._limited(name, as_list(found), MAX_CARDS):
            if isinstance(value := _own_text(value), list | dict):
                what = f"objects with {what_is_in(value)}" if isinstance(value, dict) else "lists"
                raise self._error(name, f"finds {what}, where text or numbers are needed")
            words += self._read(name, read, self._translated(name, value))
        return words

    def children(self, name: str, table: str, most: int, is_needed: bool = True) -> list["Fields"]:
        """Return the boxes, hands or bets. With no path to them, this part is the one needed."""
        if name in self._paths:
            parts = self._limited(name, as_list(self._found(name)), most)
        else:
            parts = [self._within] if is_needed else []
        if is_needed and not parts:
            raise self._nothing_found(name)
        return [Fields(self._mapping, table, part, self._finder, self) for part in parts]

    def _owner(self, name: str) -> "Fields":
        return self if name in self._paths or not self._parent else self._parent._owner(name)

    def _found(self, name: str) -> Any:
        owner = self._owner(name)
        if name not in owner._paths:
            return self._mapping.constants.get(name)
        return self._read(name, partial(self._finder.find, owner._paths[name]), owner._within)

    def _translated(self, name: str, value: Any) -> str:
        translate = self._mapping.values.get(name)
        return translate(_text(value)) if translate else _text(value)

    def _limited(self, name: str, values: list[Any], most: int) -> list[Any]:
        if len(values) > most:
            raise self._error(name, f"has {len(values)} items, and the limit is {most}")
        return values

    def _read(self, name: str, read: Callable[[Any], T], value: Any) -> T:
        try:
            return read(value)
        except ValidationError as error:
            raise self._error(name, next(f.problems(error.messages))[1]) from None
        except ValueError as error:
            raise self._error(name, str(error)) from None

    def _error(self, name: str, cause: str) -> ValidationError:
        path = self._owner(name)._paths.get(name)
        return ValidationError({f"{name} (`{path.text}`)" if path else name: [cause]})

    def _nothing_found(self, name: str) -> NothingFoundError:
        owner = self._owner(name)
        if (path := owner._paths.get(name)) is None:
            return NothingFoundError({name: ["is missing"]})
        if self._found(name) in ("", [""]):
            return NothingFoundError({name: [f"the path `{path.text}` finds only empty text"]})
        where, there = f"the {owner._table.replace('_', ' ')}", owner._within
        for key in path.text.split(".")[:-1]:  # As far as plain keys lead.
            if not isinstance(there, dict) or not isinstance(there.get(key), dict):
                break
            where, there = f"`{key}`", there[key]
        cause = f"the path `{path.text}` finds nothing, and {where} has {what_is_in(there)}"
        return NothingFoundError({name: [cause]})


def _own_text(value: Any) -> Any:
    """Return the text of an XML element that has attributes too, and any other value as it is."""
    return value.get(XML_TEXT, value) if isinstance(value, dict) else value


def _text(value: Any) -> str:
    if isinstance(value, bool) or value is None:
        return f.quoted(value)
    return f"{value:f}" if isinstance(value, Decimal) and abs(value.adjusted()) < 40 else str(value)
