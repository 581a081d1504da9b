"""Look up a mapping's fields in one round, box, hand or bet of a supplier's JSON or XML."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from marshmallow import ValidationError

from importers.files.xml_stream import XML_TEXT
from importers.history.schema import MAX_CARDS
from importers.mappings.mapping import Mapping
from importers.nested.path_finder import PathFinder, as_list
from importers.parsing.fields import error_at, problems, quoted, read_yes_or_no
from importers.sheets.columns import TAG_PREFIX
from importers.sheets.grid import text_of

T = TypeVar("T")

_KEYS_NAMED = 20


class NothingFoundError(ValidationError):
    """The path to a required field found nothing."""


def describe_contents(value: Any) -> str:
    """Name an object's keys, or quote any other value, to help the user correct a path."""
    if not isinstance(value, dict):
        return f"only {quoted(value)}"
    return ", ".join(f"{key:.50}" for key in list(value)[:_KEYS_NAMED]) or "no keys"


class PathScope:
    """Reads the fields of one round, box, hand or bet, by the paths in the mapping's `table`.

    A field with no path in that table is looked up in the enclosing scopes, and then among the
    constants. Each method raises ValidationError, which names the field and its path.
    """

    def __init__(
        self,
        mapping: Mapping,
        table: str,
        part: Any,
        finder: PathFinder,
        parent: "PathScope | None" = None,
    ) -> None:
        assert mapping.nested
        self._mapping = mapping
        self.table = table
        self._part = part
        self._paths = mapping.nested.paths[table]
        self._finder = finder
        self._parent = parent

    def has(self, name: str) -> bool:
        """Whether the mapping gives the field, here or in an enclosing table."""
        return name in self._mapping.constants or name in self._owner(name)._paths

    def get(self, name: str) -> Any:
        """Return the field's one value, translated by the mapping's `values`, or None."""
        value = self._find(name)
        if isinstance(value, list) and len(value) <= 1:  # As a filter leaves it.
            value = value[0] if value else None
        if isinstance(value := _own_text(value), list | dict):
            raise self._error(name, f"finds {quoted(value)}, where one value is needed")
        if value is not None and name in self._mapping.values:
            value = value if (ours := self._translate(name, value)) == _text(value) else ours
        return None if value == "" else value

    def require(self, name: str) -> Any:
        """Return the field's value, or raise NothingFoundError."""
        if (value := self.get(name)) is None:
            raise self._nothing_found(name)
        return value

    def read(self, name: str, read: Callable[[Any], T]) -> T | None:
        """Return the field's value as `read` converts it, or None."""
        value = self.get(name)
        return None if value is None else self._read(name, read, value)

    def text(self, name: str) -> str:
        """Return the field's value as text, which is empty if there is none."""
        return "" if (value := self.get(name)) is None else _text(value).strip()

    def flag(self, name: str) -> bool | None:
        return self.read(name, lambda value: read_yes_or_no(_text(value)))

    def tags(self) -> dict[str, str]:
        """Return the tags that this table's own paths give. The constants are the round's."""
        names = self._paths if self._parent else (*self._paths, *self._mapping.tag_columns)
        return {
            name.removeprefix(TAG_PREFIX): self.text(name)
            for name in names
            if name.startswith(TAG_PREFIX)
        }

    def words(
        self, name: str, read: Callable[[str], list[T]], *, required: bool = False
    ) -> list[T] | None:
        """Return cards or actions, from a list or from one text that has them all."""
        found = self._find(name)
        if required and not as_list(found):
            raise self._nothing_found(name)
        if found is None:
            return None
        words: list[T] = []
        for value in self._require_at_most(name, as_list(found), MAX_CARDS):
            if isinstance(value := _own_text(value), list | dict):
                is_list = isinstance(value, list)
                what = "lists" if is_list else f"objects with {describe_contents(value)}"
                raise self._error(name, f"finds {what}, where text or numbers are needed")
            words += self._read(name, read, self._translate(name, value))
        return words

    def children(
        self, name: str, table: str, *, limit: int, required: bool = True
    ) -> list["PathScope"]:
        """Return the boxes, hands or bets within this part.

        If one is required and the mapping has no path to them, this part stands for that one.
        """
        if name in self._paths:
            parts = self._require_at_most(name, as_list(self._find(name)), limit)
        else:
            parts = [self._part] if required else []
        if required and not parts:
            raise self._nothing_found(name)
        return [PathScope(self._mapping, table, part, self._finder, parent=self) for part in parts]

    def as_child(self, table: str) -> "PathScope":
        """Return this part, to be read by the paths of another table."""
        return PathScope(self._mapping, table, self._part, self._finder, parent=self)

    def _owner(self, name: str) -> "PathScope":
        """Return the nearest scope, from this one outwards, that has a path for the field."""
        # A bet behind has nothing of its box's player, but for the currency.
        is_own = name in self._paths or (self.table == "behind" and "currency" not in name)
        return self if is_own or not self._parent else self._parent._owner(name)

    def _find(self, name: str) -> Any:
        owner = self._owner(name)
        if name not in owner._paths:
            return self._mapping.constants.get(name)
        return self._read(name, partial(self._finder.find, owner._paths[name]), owner._part)

    def _translate(self, name: str, value: Any) -> str:
        translate = self._mapping.values.get(name)
        return translate(_text(value)) if translate else _text(value)

    def _require_at_most(self, name: str, values: list[Any], limit: int) -> list[Any]:
        if len(values) > limit:
            raise self._error(name, f"has {len(values)} items, and the limit is {limit}")
        return values

    def _read(self, name: str, read: Callable[[Any], T], value: Any) -> T:
        try:
            return read(value)
        except ValidationError as error:
            raise self._error(name, next(problems(error.messages)).cause) from None
        except ValueError as error:
            raise self._error(name, str(error)) from None

    def _error(self, name: str, cause: str) -> ValidationError:
        path = self._owner(name)._paths.get(name)
        return error_at(f"{name} (`{path.text}`)" if path else name, cause)

    def _nothing_found(self, name: str) -> NothingFoundError:
        owner = self._owner(name)
        if (path := owner._paths.get(name)) is None:
            return NothingFoundError({name: ["is missing"]})
        if self._find(name) in ("", [""]):
            return NothingFoundError({name: [f"the path `{path.text}` finds only empty text"]})
        where, contents = f"the {owner.table.replace('_', ' ')}", owner._part
        for key in path.text.split(".")[:-1]:  # As far as plain keys lead.
            if not isinstance(contents, dict) or not isinstance(contents.get(key), dict):
                break
            where, contents = f"`{key}`", contents[key]
        cause = (
            f"the path `{path.text}` finds nothing, and {where} has {describe_contents(contents)}"
        )
        return NothingFoundError({name: [cause]})


def _own_text(value: Any) -> Any:
    """Return the text of an XML element that has attributes too, and any other value as it is."""
    return value.get(XML_TEXT, value) if isinstance(value, dict) else value


def _text(value: Any) -> str:
    return quoted(value) if isinstance(value, bool) or value is None else text_of(value)
