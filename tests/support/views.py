"""Read every row of the views, to compare two homes."""

from projections.runner.registry import PROJECTIONS, tables_of
from tests.support.homes import database


def rows(home):
    with database(home, "views") as connection:
        return {
            name: sorted(connection.execute(f"SELECT * FROM {name}"), key=repr)
            for name in ["progress", *(table.name for table in tables_of(PROJECTIONS))]
        }
