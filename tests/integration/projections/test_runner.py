"""Each projection stands alone, and judging is a pure stage that each round passes once."""

import inspect
import re
import sys
from collections import Counter
from types import ModuleType

import pytest
from sqlalchemy import Engine, event

from projections.judging import judge as judging
from projections.judging import planner
from projections.projection import Projection
from projections.runner.registry import PROJECTIONS, tables_of
from service.core.audit_log import record_action
from service.core.home import open_home
from tests.support.homes import sql
from tests.support.manual import examples
from tests.support.rounds import hand, round_, win
from tests.support.views import rows

BY_NAME = {kind.name: kind for kind in PROJECTIONS}


def empty(home, *names):
    for table in tables_of(BY_NAME[name] for name in names):
        sql(home, f"DELETE FROM {table.name}", "views")


def without(tables, *names):
    """Return the rows as they would be with these projections emptied."""
    return tables | {table.name: [] for table in tables_of(BY_NAME[name] for name in names)}


@pytest.fixture
def listed():
    """The runner's list of projections, which the test may change."""
    before = list(PROJECTIONS)
    yield PROJECTIONS
    PROJECTIONS[:] = before


def test_no_two_projections_share_a_name_or_a_table():
    names = [table.name for table in tables_of(PROJECTIONS)]
    assert (len(BY_NAME), len(set(names))) == (len(PROJECTIONS), len(names))


def test_each_projection_is_rebuilt_alone_to_the_same_rows(cutcard, filled):
    honest, waiting = rows(filled), list(BY_NAME)
    empty(filled, *waiting)
    while waiting:
        assert cutcard("rebuild", "--only", waiting.pop()).status == 0
        assert rows(filled) == without(honest, *waiting)


def test_an_unknown_projection_is_refused_with_the_known_ones(cutcard):
    refused = cutcard("rebuild", "--only", "legder")
    assert (refused.status, "ledger, rounds" in refused.err) == (2, True)


def test_a_raised_version_rebuilds_that_projection_and_no_other(cutcard, filled, monkeypatch):
    honest = rows(filled)
    empty(filled, "disputes")
    sql(filled, "DROP TABLE revenue; ALTER TABLE ledger DROP COLUMN paid", "views")
    monkeypatch.setattr(BY_NAME["ledger"], "version", 99)
    assert cutcard("balances").status == 0
    rebuilt = rows(filled)
    assert ("ledger", "99") in {row[:2] for row in rebuilt["progress"]}
    assert rebuilt == without(honest, "disputes") | {"progress": rebuilt["progress"]}


def test_a_raised_judging_version_rebuilds_everything(cutcard, filled, monkeypatch):
    honest = rows(filled)
    empty(filled, "disputes", "ledger")
    monkeypatch.setattr(planner.Planner, "version", 99)
    assert cutcard("balances").status == 0
    assert rows(filled) | {"progress": []} == honest | {"progress": []}


def test_a_projection_is_swapped_in_at_the_position_that_the_others_have_reached(
    cutcard, history, home
):
    cutcard("import", history(win()))
    with open_home(home) as opened:

        def record_meanwhile(*_):
            record_action(opened, "a", "signed-in")
            opened.views.catch_up()

        opened.views.rebuild(["activity"], progress=record_meanwhile)
    assert cutcard("verify", "--json").json["intact"]


def test_no_projection_writes_the_tables_of_another(cutcard, filled):
    written = set()

    def note_writer(_connection, _cursor, statement, *_):
        if write := re.match(r"(?:INSERT[A-Z ]* INTO|UPDATE|DELETE FROM) (\w+)", statement):
            frame = inspect.currentframe()
            while frame and not isinstance(frame.f_locals.get("self"), Projection):
                frame = frame.f_back
            written.add((frame and frame.f_locals["self"].name, write[1]))

    event.listen(Engine, "before_cursor_execute", note_writer)
    try:
        cutcard("rebuild", *(f"--only={name}" for name in BY_NAME))
    finally:
        event.remove(Engine, "before_cursor_execute", note_writer)
    owners = {table.name: kind.name for kind in PROJECTIONS for table in tables_of([kind])}
    pairs = {(writer, owners[table]) for writer, table in written if writer and table in owners}
    assert pairs == {(name, name) for name in BY_NAME}


def test_a_correction_judges_each_round_that_it_touches_once(cutcard, history, monkeypatch):
    """The shoe's seventh king of hearts is one too many, until the first is retracted."""
    kings = [round_("9C 9S", hand("KH 9D", paid=20), id=f"{n}", shoe="s") for n in range(7)]
    begun = round_("TS", hand("2C 5D", "", None), status="open", shoe="s")
    ended = round_("TS 8H", hand("2C 5D 3H", "hit stand", 0), shoe="s")
    cutcard("import", history(begun), mistake := history(kings[0], ended), history(*kings[1:]))
    judged, judge_round = Counter(), judging.judge_round
    monkeypatch.setattr(
        judging, "judge_round", lambda one: judged.update([one.record.round]) or judge_round(one)
    )
    cutcard("retract", mistake.name, "--reason", "a mistake")
    assert cutcard("findings", "--json").lines == []
    assert judged == {"r": 1, "6": 1}


def test_the_projection_in_the_guide_can_be_added_and_removed(
    cutcard, history, home, listed, monkeypatch
):
    source, its_test, _ = examples("docs/developing/adding-a-projection.md", "python")
    module, test = ModuleType("projections.voids.projection"), {}
    exec(source, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(its_test, test)
    cutcard("import", history(win("earlier")))
    listed.append(module.VoidsProjection)
    test["test_a_voided_round_is_listed_until_it_is_retracted"](cutcard, history, home)
    listed.pop()
    assert cutcard("verify", "--json").json["intact"]
    with open_home(home) as opened, opened.views.connect() as connection:
        assert not connection.dialect.has_table(connection, "voids")
