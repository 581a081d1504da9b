"""Paths into one round of a supplier's JSON or XML, in the JMESPath language."""

from decimal import Decimal
from typing import Any

import jmespath
from jmespath import functions
from jmespath.exceptions import JMESPathError
from jmespath.visitor import TreeInterpreter
from marshmallow import ValidationError

from importers import fields as f

MAX_PATH_LENGTH = 1000

_NEED_A_LIST = ("flatten", "projection", "filter_projection", "index_expression")


class Path:
    """Where a path wants a list, one value counts as a list of one.

    XML cannot tell the two apart, and a filter that missed a lone bet would lose its money.
    """

    def __init__(self, text: Any) -> None:
        """Raises ValidationError."""
        self.text = f.read_text(text, MAX_PATH_LENGTH)
        try:
            self._tree = _with_lists(jmespath.compile(self.text).parsed)
        except (JMESPathError, RecursionError):
            raise ValidationError(
                f"{f.quoted(self.text)} is not a JMESPath. A key with signs or spaces in it needs "
                "double quotes, as in 'bets.\"21+3\"'"
            ) from None

    def find(self, within: Any) -> Any:
        """Return None if it finds nothing. Raises ValueError or ValidationError."""
        try:
            found = _INTERPRETER.visit(self._tree, within)
        except (JMESPathError, TypeError, ArithmeticError, RecursionError) as error:
            raise ValueError(f"cannot be followed: {_without_the_value(error)}") from None
        # A number that is written in the path itself comes as a float.
        return Decimal(repr(found)) if type(found) is float else found


def as_list(value: Any) -> list[Any]:
    if value is None or value == "":
        return []
    return value if isinstance(value, list) else [value]


def _without_the_value(error: Exception) -> str:
    if name := getattr(error, "function_name", None):
        return f"{name}() was given the wrong arguments"
    return f"{error!s:.100}"


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    children = [_with_lists(child) for child in node["children"]]
    if node["type"] in _NEED_A_LIST:
        children[0] = {"type": "function_expression", "value": "as_list", "children": children[:1]}
    return node | {"children": children}


class _Functions(functions.Functions):
    """Those on numbers are exact here and take text too. The library's own know no Decimal."""

    @functions.signature({"types": []})
    def _func_as_list(self, value: Any) -> list[Any] | None:
        return None if value is None else as_list(value)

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


_INTERPRETER = TreeInterpreter(jmespath.Options(custom_functions=_Functions()))
