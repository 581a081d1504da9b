"""A statement's bonus rows are recorded, and kept apart from cash."""

import csv
import io

import pytest

from importers.parsing import row_types
from tests.support.feeds import state, with_balances
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import at, import_counts, saved, statement
from tests.support.slices import check_since, snapshot

MARCH = "--from=2026-03-01", "--to=2026-03-31"
PLAYED = win(time=at(0))


def report(cutcard, kind="balances", *options):
    return list(csv.reader(io.StringIO(cutcard("report", kind, *MARCH, *options).out)))


def bonuses(cutcard, *options):
    """Each player's row, and then the totals."""
    rows = report(cutcard, "balances", *options)
    rows = rows[rows.index(["Bonuses"]) :] if ["Bonuses"] in rows else []
    return [" ".join(row) for row in rows if "EUR" in row]


def wallet_check(cutcard):
    """Whether the round `r` was compared with the wallet, and who has a finding in it."""
    replayed = cutcard("replay", "r", "--json").json
    return "wallet" not in replayed["unchecked"], [x["player"] for x in replayed["findings"]]


def test_bonuses_are_reported_apart_and_move_no_cash(cutcard, history):
    cutcard("import", history(PLAYED), statement("d deposit 50 -", "1 bet 10", "2 win 20"))
    cash = cutcard("balances", "--json").lines
    assert "onus" not in str(report(cutcard))
    rows = "g bonus 25 -", "h Bonus-Credit 5 - q", "i bonus -1 -", "g BONUS_EXPIRED 4 -"
    told = cutcard("import", statement(*rows, "j bonuscancelled -2 -"))
    assert (told.status, "5 bonus rows" in told.out + told.err) == (0, True)
    assert bonuses(cutcard) == [
        "p EUR 25.00 7.00 18.00",
        "q EUR 5.00 0.00 5.00",
        "EUR 30.00 7.00 23.00",
    ]
    assert bonuses(cutcard, "--book=play") == bonuses(cutcard, "--from=2026-03-02") == []
    assert (cutcard("balances", "--json").lines, wallet_check(cutcard)) == (cash, (True, []))


def test_the_bonuses_of_test_accounts_are_set_apart(cutcard):
    cutcard("import", statement("1 bonus 25 -", "2 bonus 5 - q", "3 bonus -1 - q"))
    before, of_q = report(cutcard), ["q EUR 5.00 1.00 4.00", "EUR 5.00 1.00 4.00"]
    cutcard("test-account", "add", "idle", "--reason=QA")
    assert report(cutcard)[before.index(["Bonuses"]) :] == before[before.index(["Bonuses"]) :]
    cutcard("test-account", "add", "q", "--reason=QA")
    assert bonuses(cutcard) == ["p EUR 25.00 0.00 25.00", "EUR 25.00 0.00 25.00", *of_q]
    cutcard("test-account", "add", "p", "--reason=QA")
    assert bonuses(cutcard) == ["p EUR 25.00 0.00 25.00", of_q[0], "EUR 30.00 1.00 29.00"]
    assert ["Bonuses of test accounts"] in report(cutcard)


def test_a_mapping_names_other_types_and_unknown_ones_stay_rejected(cutcard):
    mapping = saved('signed = true\n[values.type]\nPromo = "bonus"\nLapsed = "bonus-forfeit"')
    file = statement("1 promo 8 -", "2 lapsed -3 -", "3 bonus_release 5 -", "4 bonus_bet 1")
    assert import_counts(cutcard("import", file, "--mapping", mapping, "--json")) == [2, 0, 0, 2]
    assert bonuses(cutcard)[-1] == "EUR 8.00 3.00 5.00"


@pytest.mark.parametrize("round_id", ["-", "r", "unrecorded"])
def test_a_bonus_counts_once_can_conflict_and_can_be_retracted(cutcard, history, home, round_id):
    first, other = statement(f"g bonus 5 {round_id}"), statement(f"g bonus 6 {round_id}")
    cutcard("import", history(PLAYED), first)
    assert cutcard("findings", "--json").lines == []
    before = snapshot(home)
    assert import_counts(cutcard("import", first, other, "--json")) == [0, 1, 1, 0]
    assert [found["kind"] for found in cutcard("findings", "--json").lines] == ["conflict"]
    assert bonuses(cutcard)[-1] == "EUR 5.00 0.00 5.00"
    check_since(home, before)
    before = snapshot(home)
    cutcard("retract", first.name, "--reason=x")
    assert (bonuses(cutcard), cutcard("findings", "--json").lines) == ([], [])
    check_since(home, before)
    cutcard("import", other)
    assert bonuses(cutcard)[-1] == "EUR 6.00 0.00 6.00"
    assert cutcard("verify", "--json").json["intact"]


@pytest.mark.parametrize(
    "rows",
    [
        ["1 bonus -10", "2 win 20"],
        ["1 bet 10", "2 bonus 20"],
        ["1 bonus -10", "2 bonus 20"],
        ["1 bet 10", "2 win 20", "3 bonus -10"],
        ["1 bonus ten", "2 win 20"],
    ],
)
def test_a_round_that_a_bonus_row_names_is_neither_accused_nor_reconciled(cutcard, history, rows):
    cutcard("import", statement(*rows, "x bet 1 other z"), history(PLAYED))
    assert wallet_check(cutcard) == (False, [])


def test_the_other_players_of_that_round_are_still_compared(cutcard, history, home):
    boxes = [box(hand("KH QD", paid=20), number=n, player=name) for n, name in enumerate("pq", 1)]
    cutcard("import", history(round_("TS 8H", *boxes, time=at(0))))
    cutcard("import", statement("1 win 20", "2 bet 10 r q"))
    assert wallet_check(cutcard) == (True, ["p", "q"])
    before = snapshot(home)
    cutcard("import", file := statement("3 bonus -10"))
    assert wallet_check(cutcard) == (False, ["q"])
    assert "Not checked: 1 round that a bonus row names." in cutcard("reconcile").out
    check_since(home, before)
    cutcard("retract", file.name, "--reason=x")
    assert wallet_check(cutcard) == (True, ["p", "q"])


def test_a_bonus_row_does_not_stretch_the_time_that_a_statement_covers(cutcard, history):
    rows = "1 bet 10", "2 win 20", "3 bonus 5 - p 9"
    assert cutcard("import", history(PLAYED, win("late", time=at(5))), statement(*rows)).status == 0


def test_a_choice_of_games_leaves_out_only_the_bonuses_in_rounds_of_others(cutcard, history):
    rows = "1 bet 1 x p 0 bj", "2 bonus 1 - p 0 slot", "3 bonus 2 r p 0 -", "4 bonus 4 s p 0 slot"
    cutcard("import", history(PLAYED), statement(*rows, extra=",game"), "--game=bj")
    assert (bonuses(cutcard)[-1], wallet_check(cutcard)) == ("EUR 3.00 0.00 3.00", (False, []))


def test_a_stake_of_bonus_money_does_not_pay_off_an_adjustment(cutcard, history, dashboard):
    cutcard("import", history(win(paid=15, time=at(0))))
    dashboard.make_good(dashboard.user().get("/incidents").links("/incidents/")[0])
    told = cutcard("import", statement("1 win 15", "2 bonus -10"))
    assert "settles 0 of the 1 line" in told.out + told.err
    assert "5.00 EUR is in no statement yet" in cutcard("reconcile").out
    cutcard("import", statement("3 adjustment 5"))
    assert cutcard("reconcile", "--json").lines == []


def test_rows_that_an_earlier_release_rejected_are_mended_by_the_same_file(cutcard, history):
    file = with_balances("1 bet 10 0 90", "g bonus 7 1 97", "2 win 20 2 117")
    with pytest.MonkeyPatch.context() as earlier:
        earlier.setattr(row_types, "read_choice", lambda *_: int("unknown"))
        earlier.delitem(row_types._SPELLINGS, "bonus")
        cutcard("import", history(PLAYED), file)
    assert state(cutcard, "rejected") == "open"
    assert import_counts(cutcard("import", file, "--json")) == [1, 2, 0, 0]
    assert (state(cutcard, "rejected"), state(cutcard, "balance")) == ("agrees", "agrees")
    assert (bonuses(cutcard)[-1], wallet_check(cutcard)) == ("EUR 7.00 0.00 7.00", (False, []))


def test_posted_bonuses_are_in_the_event_feed_and_on_the_players_page(dashboard):
    row = {"time": at(0), "player": "p", "currency": "EUR", "transaction": "<g>"}
    rows = [row | {"type": "bonus", "amount": "9"}, row | {"type": "Bonus expired", "amount": "2"}]
    reply = dashboard.token("post").client.post("/api/v1/transactions", json={"transactions": rows})
    assert reply.json["recorded"] == 2
    events = dashboard.token("read").client.get("/api/v1/events").json["events"]
    assert [x["body"]["amount"] for x in events if x["topic"] == "bonus-recorded/1"] == [900, -200]
    text = dashboard.user().get("/player?id=p").text
    assert "9.00 EUR Granted 2.00 EUR Taken back 7.00 EUR Net" in text
    assert "<g> +9.00 EUR" in text
