"""Compile a mapping's path to a field of nested JSON or XML. Paths are written in JMESPath."""

from collections.abc import Iterator
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from marshmallow import ValidationError

from importers.parsing.fields import quoted, read_text

MAX_PATH_LENGTH = 1000

# Types of node in the library's syntax tree.
_PROJECTIONS = ("projection", "filter_projection")
_NEED_A_LIST = (*_PROJECTIONS, "flatten", "index_expression")


class FieldPath:
    """A path as the user wrote it, and its syntax tree, which a `PathFinder` follows."""

    def __init__(self, text: Any) -> None:
        """Raises ValidationError."""
        self.text = read_text(text, MAX_PATH_LENGTH)
        try:
            self.tree = _adapt(jmespath.compile(self.text).parsed)
        except (JMESPathError, RecursionError):
            raise ValidationError(
                f"{quoted(self.text)} is not a JMESPath. A key with signs or spaces in it needs "
                "double quotes, as in 'bets.\"21+3\"'"
            ) from None

    def named_keys(self) -> set[str]:
        return set(_keys_in(self.tree))


def _keys_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if node["type"] == "field":
            yield node["value"]
        for child in node["children"]:
            yield from _keys_in(child)


def _adapt(node: Any, is_summed: bool = False) -> Any:
    """Return a copy of the syntax tree that calls two functions which `PathFinder` provides.

    `as_list` lets one value stand where a list is needed, and `addend` refuses a gap in a sum.
    """
    if not isinstance(node, dict):
        return node
    is_a_sum = (node["type"], node.get("value")) == ("function_expression", "sum")
    children = [_adapt(child, is_a_sum) for child in node["children"]]
    if node["type"] in _NEED_A_LIST:
        children[0] = _call("as_list", children[0])
    if is_summed and node["type"] in _PROJECTIONS:
        children[1] = _call("addend", children[1])
    return node | {"children": children}


def _call(function: str, argument: dict[str, Any]) -> dict[str, Any]:
    return {"type": "function_expression", "value": function, "children": [argument]}
