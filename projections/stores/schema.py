"""The statements that make the views' tables."""

from sqlalchemy import Dialect
from sqlalchemy.schema import CreateIndex, CreateTable

from projections import tables as t


def tables_for(dialect: Dialect) -> list[str]:
    return [str(CreateTable(table).compile(dialect=dialect)) for table in t.metadata.sorted_tables]


def indexes_for(dialect: Dialect) -> list[str]:
    indexes = (index for table in t.metadata.sorted_tables for index in table.indexes)
    return sorted(str(CreateIndex(index).compile(dialect=dialect)) for index in indexes)
