"""Paths into one round of a supplier's JSON or XML, in the JMESPath language.

JMESPath gives null for whatever does not fit a path, and here that would lose a bet without a word.
So this departs from it in three ways. One value and a list of them are alike, since XML cannot
tell them apart. A key that is asked of plain text is an error, and so is a gap in a sum.
"""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError
from jmespath.visitor import TreeInterpreter
from marshmallow import ValidationError

from importers.history.stray_money import holds_money, is_misspelling
from importers.parsing import fields as f

MAX_PATH_LENGTH = 1000
XML_TEXT = "text"  # The key of an element's own text, where it has attributes or children too.

_SHORTEST_TELLING_KEY = 5  # Suppliers' shorter keys are often a letter apart by design.
_PROJECTIONS = ("projection", "filter_projection")
_NEED_A_LIST = (*_PROJECTIONS, "flatten", "index_expression")

_Node = dict[str, Any]  # Of the library's syntax tree.


class Path:
    def __init__(self, text: Any) -> None:
        """Raises ValidationError."""
        self.text = f.read_text(text, MAX_PATH_LENGTH)
        try:
            self.tree = _adapted(jmespath.compile(self.text).parsed)
        except (JMESPathError, RecursionError):
            raise ValidationError(
                f"{f.quoted(self.text)} is not a JMESPath. A key with signs or spaces in it needs "
                "double quotes, as in 'bets.\"21+3\"'"
            ) from None


class PathFinder(TreeInterpreter):
    """Follows paths through one file, and remembers which paths and keys never found anything."""

    def __init__(self, paths: Iterable[Path] = (), side_bets: Iterable[Path] = ()) -> None:
        """`paths` are all of the mapping's. `side_bets` are those to money that may be absent."""
        super().__init__(jmespath.Options(custom_functions=_Functions()))
        self._known_keys = {key for path in paths for key in _keys_in(path.tree)}
        self._side_bets = set(side_bets)
        self._is_after_a_side_bet = False
        self._has_found: dict[Path, bool] = {}
        self._keys_found: dict[Path, dict[str, bool]] = {}
        self._keys: dict[str, bool] = {}  # Of the path that is being followed.

    def find(self, path: Path, within: Any) -> Any:
        """Return None if the path finds nothing. Raises ValueError or ValidationError."""
        self._keys = self._keys_found.setdefault(path, {})
        self._is_after_a_side_bet = path in self._side_bets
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

    def doubts(self, path: Path, field: str) -> Iterator[str]:
        """Yield a warning if the path, or a key in it, never found anything. It may be mistyped."""
        if not self._has_found.get(path, True):
            yield f"the path `{path.text}` for {field} found nothing in any round"
            return
        for key, was_found in self._keys_found.get(path, {}).items():
            if not was_found:
                yield f"the key `{key}` in the path for {field} is in no round"

    def visit_field(self, node: Any, value: Any) -> Any:
        key = node["value"]
        if isinstance(value, dict):
            self._keys[key] = self._keys.get(key, False) or key in value
            if self._is_after_a_side_bet and key not in value:
                self._require_no_misspelling(key, value)
            return value.get(key)
        if isinstance(value, list):
            return [found for item in value for found in as_list(self.visit_field(node, item))]
        if not value or key == XML_TEXT:
            return value if key == XML_TEXT else None
        raise ValueError(f"asks for `{key}` in {f.quoted(value)}, which has no keys")

    def _require_no_misspelling(self, key: str, within: dict[str, Any]) -> None:
        if len(key) < _SHORTEST_TELLING_KEY:
            return
        for other, value in within.items():
            if other not in self._known_keys and is_misspelling(other, key) and holds_money(value):
                raise ValueError(
                    f"finds no `{key}`, and {f.quoted(other)} holds an amount. "
                    "Correct the key or the path"
                )


def as_list(value: Any) -> list[Any]:
    if value is None or value == "":
        return []
    return value if isinstance(value, list) else [value]


def _keys_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if node["type"] == "field":
            yield node["value"]
        for child in node["children"]:
            yield from _keys_in(child)


def _adapted(node: Any, is_summed: bool = False) -> Any:
    """Return a copy of the syntax tree with calls of `as_list` and `addend` put in."""
    if not isinstance(node, dict):
        return node
    is_a_sum = (node["type"], node.get("value")) == ("function_expression", "sum")
    children = [_adapted(child, is_a_sum) for child in node["children"]]
    if node["type"] in _NEED_A_LIST:
        children[0] = _call("as_list", children[0])
    if is_summed and node["type"] in _PROJECTIONS:
        children[1] = _call("addend", children[1])
    return node | {"children": children}


def _call(function: str, argument: _Node) -> _Node:
    return {"type": "function_expression", "value": function, "children": [argument]}


class _Functions(functions.Functions):
    """Those on numbers are exact here and take text too. The library's own know no Decimal."""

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
            return f.read_decimal(value)
        except ValidationError:
            return None

    @functions.signature({"types": []})
    def _func_abs(self, value: Any) -> Decimal | None:
        return None if value is None else abs(f.read_decimal(value))

    @functions.signature({"types": []})
    def _func_sum(self, values: Any) -> Decimal | None:
        return None if values is None else sum(map(f.read_decimal, as_list(values)), Decimal(0))
