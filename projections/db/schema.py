"""The statements that make the views' tables."""

from sqlalchemy import Dialect
from sqlalchemy.schema import CreateIndex, CreateTable

from projections import tables as t


def tables_for(dialect: Dialect) -> list[str]:
    return [str(CreateTable(table).compile(dialect=dialect)) for table in t.ALL]


def indexes_for(dialect: Dialect) -> list[str]:
    indexes = (index for table in t.ALL for index in table.indexes)
    return sorted(
        f"{CreateIndex(index).compile(dialect=dialect)}"
        + (f" WHERE {index.info[dialect.name]}" if index.info else "")
        for index in indexes
    )
