"""The statements that make the views' tables."""

from sqlalchemy import Dialect, Table
from sqlalchemy.schema import CreateIndex, CreateTable


def create_table(table: Table, dialect: Dialect) -> str:
    return str(CreateTable(table).compile(dialect=dialect))


def create_indexes(table: Table, dialect: Dialect) -> list[str]:
    return sorted(
        f"{CreateIndex(index).compile(dialect=dialect)}"
        + (f" WHERE {index.info[dialect.name]}" if index.info else "")
        for index in table.indexes
    )
