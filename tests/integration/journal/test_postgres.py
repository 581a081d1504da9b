"""What only matters on PostgreSQL: its address, its settings and its limits."""

import sys
from random import Random

import pytest

from importers.rulesets.loading import settings_of
from service.core import stores
from service.core.audit_log import record_action
from service.core.home import open_home
from tests.support import postgres
from tests.support.homes import SERVER, select, sql
from tests.support.rounds import box, hand, round_, rules, win


@pytest.fixture
def at(monkeypatch):
    return lambda url: monkeypatch.setattr(stores, "database_url", lambda _: url)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://u:hunter2@%2Fnowhere/db", "is not of the form"),
        ("postgresql://u:x@hunter2@%2Fnowhere/db", "write @ as %40"),
        ("postgresql://u:1/hunter2@%2Fnowhere/db", "is not of the form"),
        ("postgresql://u:hunter2%zz@%2Fnowhere/db", "is not of the form"),
        ("postgresql://u:hunter2@%2Fnowhere/db?colour=red", "is not of the form"),
        (
            "postgresql://u:hunter2@%2Fnowhere/db",
            "Cannot use the PostgreSQL database db at /nowhere",
        ),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(cutcard, history, home, at, url, cause):
    at(url)
    for command in ["import", history(win())], ["verify"]:
        refused = cutcard(*command)
        assert (refused.status, refused.err.count("\n"), home.exists()) == (2, 1, False)
        assert (cause in refused.err, "hunter2" in refused.err) == (True, False)


def test_without_the_driver_the_extra_is_named(cutcard, at, monkeypatch):
    at("postgresql://%2Fnowhere/db")
    monkeypatch.setitem(sys.modules, "journal.postgres.server", None)
    assert "`postgres` extra" in cutcard("verify").err


@pytest.mark.postgres
def test_a_command_that_only_reads_makes_nothing(cutcard, home):
    assert "There is no journal in the PostgreSQL database" in cutcard("verify").err
    assert select(home, "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'cutcard%'") == []
    assert not home.exists()


@pytest.mark.postgres
def test_commits_are_durable_whatever_the_databases_default(home, databases):
    name = stores.database_url(home).rpartition("/")[2]
    sql(home, f"ALTER DATABASE {name} SET synchronous_commit = off")
    with open_home(home, create=True) as opened, opened.journal.recorder.locked() as tables:
        assert tables.select("SHOW synchronous_commit") == [("on",)]


@pytest.mark.postgres
def test_a_database_that_cannot_hold_every_name_is_refused(cutcard, history, home, databases):
    latin = "TEMPLATE template0 ENCODING LATIN1 LOCALE_PROVIDER libc"
    databases[home] = postgres.new_database(SERVER, latin)
    assert "not in UTF8" in cutcard("import", history(win())).err


@pytest.mark.postgres
def test_an_auditors_role_verifies_without_the_secrets(cutcard, history, home, databases, at):
    cutcard("import", history(win()))
    name = databases[home].rpartition("/")[2]
    postgres.run_as_owner(SERVER, f"CREATE ROLE of_{name} LOGIN")
    sql(
        home,
        f"GRANT USAGE ON SCHEMA cutcard_journal, cutcard_views TO of_{name}; "
        f"GRANT SELECT ON ALL TABLES IN SCHEMA cutcard_journal, cutcard_views TO of_{name}",
    )
    (home / "signing.key").unlink()
    at(postgres.url_of(SERVER, name, f"of_{name}"))
    assert cutcard("verify", "--json").json["intact"]
    assert "permission denied" in cutcard("rebuild").err


@pytest.mark.postgres
def test_an_index_that_hides_a_sealed_event_is_not_intact(cutcard, history, home, databases):
    cutcard("import", history(*(win(str(n)) for n in range(60))))
    hide = (
        "SET search_path = cutcard_journal; ALTER TABLE stored_events "
        "DROP CONSTRAINT stored_events_originator_id_originator_version_key; "
        "CREATE UNIQUE INDEX short ON stored_events (originator_id, originator_version) "
        "WHERE position != 20; "
        "UPDATE pg_index SET indpred = NULL WHERE indexrelid = 'short'::regclass"
    )
    postgres.run_as_owner(SERVER, hide, databases[home].rpartition("/")[2])
    assert "REINDEX" in cutcard("verify").err


@pytest.mark.postgres
def test_a_column_that_was_added_by_mistake_can_be_dropped_again(cutcard, history, home):
    cutcard("import", history(win()))
    for change, is_intact in ("ADD x int", False), ("DROP x", True):
        sql(home, f"ALTER TABLE stored_events {change}")
        assert cutcard("verify", "--json").json["intact"] == is_intact


@pytest.mark.parametrize("alphabet", [range(0x20000, 0x2A6D0), [*range(1, 9), *range(14, 28)]])
def test_the_longest_names_fit_every_index(cutcard, history, alphabet):
    random = Random(1)
    source, table, shoe, id_, player, game = (
        "".join(map(chr, random.choices(alphabet, k=200))) for _ in range(6)
    )
    played = round_("TS 8H", box(hand("KH QD", paid=19), player=player), id=id_, ruleset=game)
    played |= {"source": source, "table": table, "shoe": shoe}
    played["rules"] = settings_of(rules()) | {"name": game}
    assert cutcard("import", history(played), "--json").json["recorded"] == 1
    verified = cutcard("verify", "--json").json
    assert (verified["intact"], verified["faults"]) == (True, 1)


def test_a_nul_in_a_sealed_event_does_not_stop_the_views(dashboard):
    record_action(dashboard.home, "ann", "downloaded", "rounds.csv", "a=\0")
    assert "a=%00" in dashboard.user().get("/activity").text


def test_lists_are_in_the_order_of_their_bytes(cutcard, history):
    names = ["B", "_", "a", "a b", "ab", "é"]
    boxes = [box(hand("KH QD", paid=20), number=n, player=x) for n, x in enumerate(names[::-1], 1)]
    cutcard("import", history(round_("TS 8H", *boxes)))
    assert [x["player"] for x in cutcard("balances", "--json").lines] == names
