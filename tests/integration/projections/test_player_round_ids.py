"""Wallet rows that name a shared round by the id which its supplier gave one player."""

import re
from functools import cache
from itertools import permutations

import pytest

from service.casework import disputes
from service.casework.answers.rounds import rounds_in
from service.core.free_text import new_id
from service.core.home import open_home
from tests.support.api import row
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import at, import_counts, statement
from tests.support.views import rows

GAME = "17a0c3e5f2b4d6981c2e4f60"
OF_P, OF_Q = f"{GAME}-r2d2c3po4bb8k2so", f"{GAME}-q7w8e9r0t1y2u3i4"
BOXES = box(hand("KH QD", paid=20)), box(hand("KS 7D"), number=2, player="q")
SHARED = round_("TS 8H", *BOXES, id=GAME, time=at(0))
ROWS_OF_P = f"1 bet 4 {OF_P}", f"2 bet 6 {OF_P}", f"3 win 15 {OF_P}", f"4 win 5 {OF_P}"
ROW_OF_Q = f"5 bet 10 {OF_Q} q"
WHY = "--reason", "a mistake"


def findings(cutcard):
    return [(x["round"], x["rule"], x["owed"]) for x in cutcard("findings", "--json").lines]


def is_compared(cutcard, name=GAME):
    return "wallet" not in cutcard("replay", name, "--json").json["unchecked"]


def sheet_to_pay(dashboard):
    return dashboard.user().get("/adjustments/for-the-wallet.csv").rows


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_rows_reconcile_in_any_order_and_a_rebuild_agrees(cutcard, history, home, order):
    files = history(SHARED), statement(*ROWS_OF_P), statement(ROW_OF_Q)
    for number in order:
        cutcard("import", files[number], "--source", "live")
    assert (findings(cutcard), is_compared(cutcard)) == ([], True)
    before = rows(home)
    for only in [], ["--only", "wallet"]:
        assert (cutcard("rebuild", *only).status, rows(home)) == (0, before)


@pytest.mark.parametrize("order", [1, -1])
def test_the_last_import_reports_a_short_win_on_the_shared_round(cutcard, history, order):
    first, last = [history(SHARED), statement(*ROWS_OF_P[:3], ROW_OF_Q)][::order]
    cutcard("import", first, "--extract")
    result = cutcard("import", last, "--extract")
    assert (result.status, "5.00 EUR short" in result.out) == (1, True)
    assert findings(cutcard) == [(GAME, "amounts-differ", "5.00")]


@pytest.mark.parametrize("order", [1, -1])
def test_a_rejected_row_leaves_the_shared_round_unchecked(cutcard, history, order):
    for file in [history(SHARED), statement(*ROWS_OF_P, f"5 bet ten {OF_Q} q")][::order]:
        cutcard("import", file)
    assert (findings(cutcard), is_compared(cutcard)) == ([], False)
    cutcard("import", statement(ROW_OF_Q))
    assert (findings(cutcard), is_compared(cutcard)) == ([], True)


@pytest.mark.parametrize("order", [1, -1])
def test_posted_rows_get_the_verdict_of_the_shared_round(dashboard, order):
    posted = [
        row("1", "bet", "10", round=OF_P),
        row("2", "win", "17", round=OF_P),
        row("3", "bet", "10", round=OF_Q, player="q"),
    ]
    client = dashboard.token("post").client
    for name, items in [("rounds", [SHARED]), ("transactions", posted)][::order]:
        reply = client.post(f"/api/v1/{name}", json={name: items}).json
    (verdict,) = reply["verdicts"]
    assert (verdict["round"], [x["owed"] for x in verdict["findings"]]) == (GAME, ["3.00"])
    assert not reply.get("without_a_round")


def test_a_statement_that_comes_again_after_its_rounds_is_only_duplicates(cutcard, history):
    file = statement(*ROWS_OF_P, ROW_OF_Q)
    cutcard("import", file)
    assert set(findings(cutcard)) == {(OF_P, "no-round", None), (OF_Q, "no-round", None)}
    cutcard("import", history(SHARED))
    assert import_counts(cutcard("import", file, "--json")) == [0, 5, 0, 0]
    cutcard("import", statement(f"5 bet 11 {OF_Q} q"))
    assert findings(cutcard) == [(GAME, "conflict", None)]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_round_with_the_whole_id_keeps_its_rows(cutcard, history, order):
    other = round_("TS 8H", BOXES[1], id=GAME, time=at(0))
    files = history(win(OF_P, time=at(0))), history(other), statement(*ROWS_OF_P, ROW_OF_Q)
    for number in order:
        cutcard("import", files[number])
    assert (findings(cutcard), is_compared(cutcard), is_compared(cutcard, OF_P)) == ([], True, True)
    assert cutcard("replay", OF_P, "--json").json["round"] == OF_P


def test_another_sources_round_takes_no_rows(cutcard, history):
    cutcard("import", history(SHARED), "--source", "other")
    cutcard("import", statement(ROW_OF_Q))
    assert findings(cutcard) == [(OF_Q, "no-round", None)]


@pytest.mark.parametrize("order", [1, -1])
def test_rows_go_to_the_shared_round_when_their_own_is_retracted(cutcard, history, home, order):
    own = history(win(OF_P, time=at(0)))
    cutcard("import", own, statement(*ROWS_OF_P, ROW_OF_Q))
    for command in [("retract", own.name, *WHY), ("import", history(SHARED))][::order]:
        assert cutcard(*command).status < 2
    assert (findings(cutcard), is_compared(cutcard)) == ([], True)
    before = rows(home)
    assert (cutcard("rebuild").status, rows(home)) == (0, before)


def test_the_rows_of_a_retracted_shared_round_have_no_round(cutcard, history):
    file = history(SHARED)
    cutcard("import", file, statement(*ROWS_OF_P, ROW_OF_Q))
    cutcard("retract", file.name, *WHY)
    assert findings(cutcard) == [(GAME, "no-round", None)] * 2


def test_a_row_with_the_players_id_pays_an_adjustment(cutcard, history, dashboard):
    dashboard.user = cache(dashboard.user)
    cutcard("import", history(win(GAME, paid=17)))
    dashboard.make_good(f"/round?id={GAME}")
    (line,) = sheet_to_pay(dashboard)
    payment = statement(f"{line['transaction']} adjustment 3 {OF_P}")
    for options in ["--dry-run"], []:
        result = cutcard("import", payment, *options)
        assert ("settles 1 of the 1 line" in result.out, result.err) == (True, "")
    assert sheet_to_pay(dashboard) == []


def test_a_refund_made_before_the_round_came_is_not_asked_for_again(cutcard, history, dashboard):
    dashboard.user = cache(dashboard.user)
    cutcard("import", statement(ROW_OF_Q))
    address = f"/round?id={OF_Q}&source=default"
    amount = re.search(r'name="([^"]+)" inputmode', dashboard.user().get(address).response.text)[1]
    dashboard.make_good(address, **{amount: "10"})
    (line,) = sheet_to_pay(dashboard)
    cutcard("import", statement(f"{line['transaction']} adjustment 10 {OF_Q} q"))
    cutcard("import", history(SHARED), statement(*ROWS_OF_P))
    assert (sheet_to_pay(dashboard), is_compared(cutcard)) == ([], True)


def test_staff_find_the_round_by_a_players_id(cutcard, history, dashboard):
    cutcard("import", history(SHARED), "--source", "live")
    viewer = dashboard.user("viewer")
    for pasted in OF_P, f" live/{OF_Q} ":
        assert cutcard("replay", pasted, "--json").json["round"] == GAME
        assert f"id={GAME}" in viewer.get(f"/rounds?q={pasted.strip()}").links("/round?")[0]
    for unknown in OF_P[:-1], f"other/{OF_P}":
        assert "Unknown round" in cutcard("replay", unknown).err


@pytest.mark.parametrize("is_opened_first", [True, False])
def test_a_dispute_takes_a_players_id(cutcard, history, home, is_opened_first):
    cutcard("import", statement(*ROWS_OF_P, ROW_OF_Q))
    if not is_opened_first:
        cutcard("import", history(SHARED))
    with open_home(home) as opened:
        disputes.open_dispute(opened, id_ := new_id("D"), "p", "I won", [OF_P], None, "a")
        cutcard("import", history(SHARED))
        (disputed,) = rounds_in(opened, disputes.load_dispute(opened, id_))
    assert (disputed.found.ground.round, disputed.found.ground.verdict) == (GAME, "verified")


@pytest.mark.parametrize("reference", [OF_Q, f"default/{OF_Q}"])
def test_a_players_id_for_the_round_shows_that_player_first(cutcard, history, dashboard, reference):
    cutcard("import", history(SHARED), statement(*ROWS_OF_P, ROW_OF_Q))
    user = dashboard.user()
    listed = user.get(f"/rounds?q={reference}")
    assert "player=q" in listed.links("/round?")[0]
    assert "The amounts are those of q." in listed.text
    assert user.get(f"/round?id={reference}").links("/player?id=")[0] == "/player?id=q"
    printed = cutcard("replay", reference).out
    assert printed == cutcard("replay", GAME, "--player", "q").out != cutcard("replay", GAME).out
    assert cutcard("replay", reference, "--player", "p").out == cutcard("replay", GAME).out


def test_an_id_that_two_players_rows_have_names_neither(cutcard, history, dashboard):
    cutcard("import", history(SHARED), statement(f"1 bet 10 {OF_Q}", ROW_OF_Q))
    assert "player=" not in dashboard.user().get(f"/rounds?q={OF_Q}").links("/round?")[0]


def test_a_statement_under_the_wrong_source_adds_no_rounds_and_is_told_the_right_one(
    cutcard, history
):
    cutcard("import", history(win("other")))
    cutcard("import", history(SHARED), "--source", "live")
    file = statement(*ROWS_OF_P, ROW_OF_Q)
    assert "pass --source live" in cutcard("import", file, "--dry-run").err
    assert "--source" not in cutcard("import", file, "--source", "live", "--dry-run").err
    result = cutcard("import", file)
    assert "pass --source live" in result.err
    assert "wallet no round 2 findings" in " ".join(result.out.split())
    assert "2 rounds" not in result.out
