import os

import pytest

from projections.runner import views
from tests.support.homes import edit, lose, on_sqlite, reseal, sql, tamper
from tests.support.rounds import bet, box, hand, round_, win
from tests.support.views import rows


@pytest.mark.parametrize("events_per_batch", [3, 40, 10_000])
def test_a_rebuild_gives_the_same_rows_whatever_the_batches(
    cutcard, filled, monkeypatch, events_per_batch
):
    cutcard("simulate", "--rounds", 100, "--seed", 1, "--ruleset", "chips")  # One fairness look.
    before = rows(filled)
    unused = {"cleared", "stale_monitors", "rounds_to_retest"}  # The first has tests of its own.
    assert {name for name, found in before.items() if not found} == unused
    monkeypatch.setattr(views, "EVENTS_PER_BATCH", events_per_batch)
    assert cutcard("rebuild").status == 0
    assert rows(filled) == before


AS_RELEASED = """
DROP TABLE progress; DROP TABLE shoe_parts;
CREATE TABLE progress (version INTEGER, position BIGINT, fingerprint TEXT);
INSERT INTO progress VALUES (1, 0, '')
"""


@pytest.mark.parametrize(
    "change",
    [
        lambda home: lose(home, "views"),
        lambda home: sql(home, "UPDATE progress SET version = '0'; DROP TABLE debts", "views"),
        lambda home: sql(home, AS_RELEASED, "views"),
    ],
)
def test_missing_or_outdated_views_build_themselves(cutcard, filled, change):
    before = rows(filled)
    change(filled)
    assert cutcard("balances").status == 0
    assert rows(filled) == before


INDEX_WITHOUT_FAULTS = """
DROP INDEX ix_rounds_doubtful;
CREATE INDEX ix_rounds_doubtful ON rounds (verdict) WHERE verdict != 'fault';
PRAGMA writable_schema = 1;
UPDATE sqlite_master SET sql = 'CREATE INDEX ix_rounds_doubtful ON rounds (verdict)'
WHERE name = 'ix_rounds_doubtful'
"""


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ("UPDATE balances SET to_player_low = 1 WHERE player = 'p'", "p's EUR"),
        on_sqlite("UPDATE balances SET house_high = 'lots'", "balances"),
        ("UPDATE rounds SET verdict = 'verified'", "round default/"),
        ("DELETE FROM findings", "findings"),
        ("UPDATE progress SET position = 9999, fingerprint = ''", "how far"),
        ("INSERT INTO progress VALUES ('x', '1', 1, 'a')", "how far"),
        ("DROP TABLE ledger", "cannot be read"),
        on_sqlite("UPDATE balances SET digits = 'a'", "balances"),
        on_sqlite("UPDATE balances SET player = CAST(x'ff' || player AS TEXT)", "cannot be read"),
        on_sqlite("UPDATE progress SET position = 'x'", "how far"),
        on_sqlite(INDEX_WITHOUT_FAULTS, "missing from index"),
        on_sqlite(None, "cannot be read"),
    ],
)
def test_verify_does_not_trust_the_views_and_rebuild_cures_them(cutcard, filled, damage, named):
    honest = cutcard("verify", "--json").json
    if damage:
        sql(filled, damage, "views")
    else:
        (filled / "views.db").write_bytes(b"junk" * 999)
    assert cutcard("balances").status in (0, 2)
    verified = cutcard("verify", "--json")
    assert verified.status == 1
    assert verified.json | {"problems": []} == honest | {"intact": False}
    assert named in verified.err
    assert "rebuild" in verified.err
    assert cutcard("rebuild").status == 0
    assert cutcard("verify", "--json").json == honest


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("DELETE FROM stored_events WHERE position > 11", "cut short"),
        ("UPDATE stored_events SET state = '0' WHERE position = 5", "is not a valid"),
        ("UPDATE stored_events SET originator_version = 99 WHERE position = 5", "out of order"),
        (edit('"paid":2000', '"paid":1000'), "views differ"),
        (edit('"paid":2000', f'"paid":{2**63 + 2000}'), "beyond every limit"),
        (edit('"hand":1', '"hand":2'), "does not fit"),
        (edit("3:2", "6:5"), "is not as it was recorded"),
    ],
)
def test_a_damaged_journal_is_not_intact_even_when_it_is_signed_again(
    cutcard, history, home, change, named
):
    cutcard("import", history(win("a"), win("b")))
    tamper(home, change)
    reseal(home)
    verified = cutcard("verify", "--json")
    assert (verified.json["intact"], verified.status) == (False, 1)
    assert named in verified.err
    assert "NOT intact" in cutcard("verify").out


def test_balances_as_of_go_by_time_played_and_else_by_time_recorded(cutcard, history):
    noon, night = "2001-03-01T12:00:00Z", "2001-03-01T23:00:00Z"
    cutcard("import", history(win("a", time=night), win("b", paid=0, time=noon), win("c", paid=25)))

    def as_of(time):
        return [line["balance"] for line in cutcard("balances", "--as-of", time, "--json").lines]

    assert as_of("2001-03-01T11:59:59Z") == []
    assert as_of("2001-03-01T13:00:00+01:00") == ["-10.00"]
    assert as_of("2001-03-02") == ["0.00"]
    assert as_of("2999-01-01") == ["15.00"]


def test_books_and_currencies_are_kept_apart(cutcard, history):
    cutcard("simulate", "--rounds", 1, "--seed", 1, "--players", 1)
    in_euros = box(hand("KH QD", paid=20), player="sim-1", other_bets=[bet(1, 4, name="x")])
    in_dinars = box(hand("KH 5D"), number=2, player="sim-1", currency="KWD")
    cutcard("import", history(round_("TS 8H", in_euros, in_dinars)))
    found = [(b["book"], b["currency"], b["balance"]) for b in cutcard("balances", "--json").lines]
    assert found[0][:2] == ("play", "EUR")
    assert found[1:] == [("real", "EUR", "13.00"), ("real", "KWD", "-10.000")]


def test_totals_are_exact_beyond_the_databases_integers(cutcard, history):
    most = 10**15 - 1
    boxes = [box(*[hand("2 3", paid=most, stake=0)] * 16, number=n, bet=0) for n in range(1, 33)]
    rounds = [round_("T 8", *boxes, id=str(n), currency="CHIP") for n in range(19)]
    cutcard("import", history(*rounds), "--json")
    total = str(most * 16 * 32 * 19)
    assert int(total) > 2**63
    assert cutcard("balances", "--json").json["balance"] == total
    assert cutcard("balances", "--as-of", "2999-01-01", "--json").json["balance"] == total


def test_a_rebuild_that_meets_damage_leaves_the_views_and_verify_counts_up_to_it(
    cutcard, history, home
):
    cutcard("import", history(win("a"), win("b"), win("c", paid=19)))
    before = rows(home)
    tamper(home, edit("1900", "19x0"))
    rebuilt = cutcard("rebuild")
    assert (rebuilt.status, rows(home)) == (2, before)
    assert "not the one that was sealed" in rebuilt.err
    assert cutcard("verify", "--json").json["verified"] == 2


@pytest.mark.parametrize("size", [0, 100, 9000])
@pytest.mark.sqlite
def test_a_journal_file_that_is_cut_off_is_not_intact(cutcard, filled, size):
    os.truncate(filled / "journal.db", size)
    verified = cutcard("verify", "--json")
    assert (verified.json["intact"], verified.status) == (False, 1)
