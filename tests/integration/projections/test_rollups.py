"""Totals come out the same however they were added up."""

import pytest
from sqlalchemy import MetaData, select

from projections.db.columns import SPLIT
from projections.db.rollups import Rollup, add_from, totals
from projections.db.sqlite import ViewsFile
from projections.db.tables import rollup_table

TABLE = rollup_table("sums", MetaData(), keys=["player"], sums=["won"])


@pytest.fixture
def file_with(tmp_path):
    def make(name, amounts):
        file = ViewsFile(tmp_path / name, is_scratch=True)
        files.append(file)
        with file.writing() as connection:
            file.reset(connection, [TABLE])
            rollup = Rollup(connection, TABLE)
            for player, amount in amounts:
                rollup.add((player,), 1, amount)
            rollup.write()
        return file

    files = []
    yield make
    for file in files:
        file.close()


def test_totals_added_from_another_file_are_stored_as_if_added_up_at_once(file_with):
    first = [("a", SPLIT - 1), ("b", -5), ("c", 2**63)]
    second = [("a", 2), ("b", 5), ("c", 2**63), ("d", -1)]
    merged, other = file_with("first", first), file_with("second", second)
    with merged.connect() as connection, file_with("both", first + second).connect() as at_once:
        connection.exec_driver_sql("ATTACH ? AS other", (str(other.path),))
        add_from(connection, TABLE, "other")
        assert connection.execute(select(TABLE)).all() == at_once.execute(select(TABLE)).all()
        assert totals(connection, TABLE, "player")["c",] == [2, 2**64]
