"""Follow a mapping's paths into one round of a supplier's JSON or XML.

JMESPath gives null for whatever does not fit a path, and here that would lose a bet without a word.
So this departs from it in three ways:

- One value and a list of one are treated alike, since XML cannot tell them apart.
- Asking for a key in plain text is an error.
- So is an entry with nothing to add to a sum.
"""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError
from jmespath.visitor import TreeInterpreter
from marshmallow import ValidationError

from importers.files.xml_stream import XML_TEXT
from importers.history.stray_money import holds_money, is_misspelling
from importers.mappings.field_path import FieldPath
from importers.parsing.fields import quoted, read_decimal

# Shorter keys are not checked for misspellings, since they are often a letter apart by design.
_MIN_CHECKED_KEY_LENGTH = 5


class PathFinder(TreeInterpreter):
    """Follows paths through one file, and remembers which paths and keys never found anything."""

    def __init__(
        self, paths: Iterable[FieldPath] = (), side_bets: Iterable[FieldPath] = ()
    ) -> None:
        """`paths` are all of the mapping's. `side_bets` are those to money that may be absent."""
        super().__init__(jmespath.Options(custom_functions=_Functions()))
        self._known_keys = {key for path in paths for key in path.named_keys()}
        self._side_bets = set(side_bets)
        self._has_found: dict[FieldPath, bool] = {}
        self._keys_found: dict[FieldPath, dict[str, bool]] = {}
        # Of the path that is being followed:
        self._current_keys: dict[str, bool] = {}
        self._is_a_side_bet = False

    def find(self, path: FieldPath, within: Any) -> Any:
        """Return what the path leads to, or None. Raises ValueError or ValidationError."""
        self._current_keys = self._keys_found.setdefault(path, {})
        self._is_a_side_bet = path in self._side_bets
        try:
            found = self.visit(path.tree, within)
        except TypeError:
            raise ValueError("compares text with a number: put to_number() around it") from None
        except (JMESPathError, ArithmeticError, RecursionError) as error:
            name = getattr(error, "function_name", None)  # Its own message would quote the file.
            cause = f"{name}() was given the wrong arguments" if name else f"{error!s:.100}"
            raise ValueError(f"cannot be followed: {cause}") from None
        self._has_found[path] = self._has_found.get(path, False) or found not in (None, [])
        # A number that is written in the path itself comes as a float.
        return Decimal(repr(found)) if type(found) is float else found

    def warnings_about(self, path: FieldPath, field: str) -> Iterator[str]:
        """Yield a warning if the path, or a key in it, never found anything. It may be mistyped."""
        if not self._has_found.get(path, True):
            yield f"the path `{path.text}` for {field} found nothing in any round"
            return
        for key, was_found in self._keys_found.get(path, {}).items():
            if not was_found:
                yield f"the key `{key}` in the path for {field} is in no round"

    def visit_field(self, node: Any, value: Any) -> Any:
        """Look up one key. The library calls this for each key in a path."""
        key = node["value"]
        if isinstance(value, dict):
            self._current_keys[key] = self._current_keys.get(key, False) or key in value
            if self._is_a_side_bet and key not in value:
                self._require_no_misspelling(key, value)
            return value.get(key)
        if isinstance(value, list):
            return [found for item in value for found in as_list(self.visit_field(node, item))]
        if not value or key == XML_TEXT:
            return value if key == XML_TEXT else None
        raise ValueError(f"asks for `{key}` in {quoted(value)}, which has no keys")

    def _require_no_misspelling(self, key: str, within: dict[str, Any]) -> None:
        """Refuse an object that lacks the key, but has money under one that is nearly the same."""
        if len(key) < _MIN_CHECKED_KEY_LENGTH:
            return
        for other, value in within.items():
            if other not in self._known_keys and is_misspelling(other, key) and holds_money(value):
                raise ValueError(
                    f"finds no `{key}`, and {quoted(other)} holds an amount. "
                    "Correct the key or the path"
                )


def as_list(value: Any) -> list[Any]:
    """Return a list as it is, one value as a list of one, and null or "" as an empty list."""
    if value is None or value == "":
        return []
    return value if isinstance(value, list) else [value]


class _Functions(functions.Functions):
    """The functions that a path can call. Ours take Decimal and text, unlike the library's."""

    @functions.signature({"types": []})
    def _func_as_list(self, value: Any) -> list[Any] | None:
        return None if value is None else as_list(value)

    @functions.signature({"types": []})
    def _func_addend(self, value: Any) -> Any:
        if value is None:
            raise ValueError("has an entry with nothing to add to its sum")
        return value

    @functions.signature({"types": []})
    def _func_to_number(self, value: Any) -> Decimal | None:
        try:
            return read_decimal(value)
        except ValidationError:
            return None

    @functions.signature({"types": []})
    def _func_abs(self, value: Any) -> Decimal | None:
        return None if value is None else abs(read_decimal(value))

    @functions.signature({"types": []})
    def _func_sum(self, values: Any) -> Decimal | None:
        return None if values is None else sum(map(read_decimal, as_list(values)), Decimal(0))
