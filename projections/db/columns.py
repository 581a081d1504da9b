"""Kinds of column that the views need beyond SQL's own."""

import hashlib
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
import sqlalchemy
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Dialect,
    Integer,
    Row,
    TypeDecorator,
    UnaryExpression,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.operators import custom_op

from domain.errors import DamagedViewsError

# Amounts are summed in two parts, so that no total can overflow the database's integers.
SPLIT = 10**9
_LONGEST_KEY = 300

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]

# Ordered by bytes on both databases, so that lists and their cursors are the same.
Text = sqlalchemy.Text().with_variant(sqlalchemy.Text(collation="C"), "postgresql")
# In SQLite, only a key that is spelt INTEGER is the row's own id.
Position = BigInteger().with_variant(Integer, "sqlite")


class Total(TypeDecorator[int]):
    """Minor units of any size, kept as text because SQLite turns an overflow into a float."""

    impl = sqlalchemy.Text
    cache_ok = True

    def process_bind_param(self, value: int | None, dialect: Dialect) -> str | None:
        return None if value is None else str(value)

    def process_result_value(self, value: Any, dialect: Dialect) -> int | None:
        try:
            return None if value is None else int(value)
        except ValueError:
            raise DamagedViewsError(f"{value!r:.40} is not an amount") from None


class Digits(TypeDecorator[int]):
    """A currency's number of decimals, which is checked as it is read."""

    impl = Integer
    cache_ok = True

    def process_result_value(self, value: Any, dialect: Dialect) -> int | None:
        if value is not None and value not in range(19):
            raise DamagedViewsError(f"{value!r:.40} is not a currency's digits")
        return None if value is None else int(value)


class _Unindexed(UnaryExpression[Any]):
    inherit_cache = True


@compiles(_Unindexed, "postgresql")
def _compile_without_the_hint(marked: _Unindexed, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(marked.element, **options)


def unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """Return the column, written so that SQLite will not pick its index over a better one."""
    return _Unindexed(column, operator=custom_op("+"), type_=column.type)


def as_total(amount: int | None) -> str | None:
    """Return the stored form of a `Total`, for rows that go straight to the driver."""
    return None if amount is None else str(amount)


def as_json(value: Any) -> str:
    """Encode with sorted keys, since the order they were added in depends on where batches end."""
    return msgspec.json.encode(value, order="deterministic").decode()


@lru_cache(maxsize=1024)
def key_of(*parts: str | None) -> str:
    """Join names, whatever characters they hold, into a key that is short enough for any index."""
    key = as_json(parts)
    return key if len(key) <= _LONGEST_KEY else hashlib.sha256(key.encode()).hexdigest()


def from_json(stored: str, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(stored, type=kind)
    except (msgspec.DecodeError, TypeError):
        raise DamagedViewsError("a stored value cannot be read") from None
