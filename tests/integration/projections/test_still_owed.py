"""Money that has been paid, or that cannot be, is shown as such on every page and sheet."""

import io
from functools import cache

import pytest
from openpyxl import load_workbook

from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import at, statement

ROUND = "/round?source=default&id=r"


@pytest.fixture
def dashboard(dashboard):
    """Everyone stays signed in."""
    dashboard.user = cache(dashboard.user)
    return dashboard


def columns(dashboard, address, *names):
    return [tuple(row[name] for name in names) for row in dashboard.user().get(address).rows]


def test_a_player_who_was_paid_is_not_owed_while_another_still_is(cutcard, history, dashboard):
    boxes = box(hand("KH QD", paid=17)), box(hand("KS QC", paid=26), number=2, player="q")
    cutcard("import", history(round_("TS 8H", *boxes)))
    owed = "player", "owed", "still_owed", "unpaid"
    of_q = "q", "-6.00", "-6.00", "0.00"
    assert "p is owed 3.00 EUR." in dashboard.user().get(ROUND).text
    assert columns(dashboard, "/rounds.csv", *owed) == [("p", "3.00", "3.00", "0.00"), of_q]
    dashboard.make_good(ROUND)
    assert columns(dashboard, "/rounds.csv", *owed) == [("p", "3.00", "3.00", "3.00"), of_q]
    assert "approved 3.00 EUR" in dashboard.user().get("/rounds").text
    cutcard("import", statement("1 adjustment 3"))
    assert columns(dashboard, "/rounds.csv", *owed) == [("p", "3.00", "0.00", "0.00"), of_q]
    listed = dashboard.user().get("/rounds").text
    assert ("overpaid 6.00 EUR" in listed, " 3.00 EUR" in listed) == (True, False)
    (in_json,) = dashboard.user().get("/api/v1/rounds").response.json["rounds"]
    assert in_json["still_owed"] == [{"player": "q", "currency": "EUR", "owed": "-6.00"}]
    for told in dashboard.user().get(ROUND).text, cutcard("replay", "r").out:
        assert "is owed 3.00" not in told
        assert "p was paid 3.00 EUR too little. Nothing is left to settle." in told
        assert "q was overpaid 6.00 EUR." in told
    assert cutcard("replay", "r", "--json").json["owed"] == {"p": "3.00", "q": "-6.00"}


@pytest.mark.parametrize(
    ("win_row", "is_accepted", "says", "still_owed"),
    [
        (20, False, "Nothing is left to settle.", "0.00"),
        (18, False, "counted, 2.00 EUR is still owed.", "2.00"),
        (21, False, "counted, 1.00 EUR is still overpaid.", "-1.00"),
        (17, True, "Nothing is left to settle.", "0.00"),
        (20, True, "Nothing is left to settle.", "0.00"),
    ],
)
def test_what_the_wallet_paid_by_itself_or_staff_accepted_is_not_owed(
    cutcard, history, dashboard, win_row, is_accepted, says, still_owed
):
    cutcard("import", history(win(paid=17)), statement("1 bet 10", f"2 win {win_row}"))
    if is_accepted:
        dashboard.accept(ROUND, reason="by voucher")
    assert says in dashboard.user().get(ROUND).text
    assert columns(dashboard, "/rounds.csv", "owed", "still_owed") == [("3.00", still_owed)]


def test_a_wallet_with_finer_digits_is_counted_in_the_sheet_of_rounds(cutcard, history, dashboard):
    rows = statement("1 bet 10 r p 0 4", "2 win 17.0005 r p 0 4", extra=",currency_digits")
    cutcard("import", history(win(paid=17)), rows)
    owed = columns(dashboard, "/rounds.csv", "owed", "wallet_owes", "still_owed")
    assert owed == [("3.00", "-0.0005", "2.9995")]


def test_a_reversed_adjustment_shows_only_what_was_moved(cutcard, history, dashboard):
    cutcard("import", history(win(paid=17)))
    page = dashboard.make_good(ROUND)
    cutcard("import", statement("1 adjustment 1"))
    reversal = page.submit("Propose a reversal", reason="a mistake")
    assert columns(dashboard, f"{page.url}/lines.csv", "status") == [("approved",)]
    dashboard.user().get(reversal.url).submit("Approve")
    lines = columns(dashboard, f"{page.url}/lines.csv", "status", "amount", "moved", "unpaid")
    assert lines == [("reversed", "3.00", "1.00", "0.00")]
    listed = columns(dashboard, "/adjustments.csv", "status", "to_players", "moved_to_players")
    assert listed == [("approved", "0.00", "0.00"), ("reversed", "3.00", "1.00")]
    assert "reversed 1 3.00 EUR (1.00 moved)" in dashboard.user().get("/adjustments").text
    assert "was reversed after the wallet had moved 1.00 EUR" in dashboard.user().get(ROUND).text
    assert "for p: reversed, with 1.00 moved." in cutcard("replay", "r").out
    assert columns(dashboard, "/rounds.csv", "still_owed", "unpaid") == [("2.00", "-1.00")]


def test_the_sheet_of_incidents_has_their_state(cutcard, history, dashboard):
    cutcard("import", history(win(paid=17)))
    states = columns(dashboard, "/incidents.csv?show=all", "state")
    dashboard.make_good(ROUND)
    states += columns(dashboard, "/incidents.csv?show=all", "state")
    cutcard("import", statement("1 adjustment 3"))
    states += columns(dashboard, "/incidents.csv?show=all", "state")
    assert states == [("open",), ("unpaid",), ("closed",)]


def test_the_workbook_of_payments_keeps_ids_as_text(cutcard, history, dashboard):
    boxes = box(hand("KH QD", paid=17), player="0042")
    cutcard("import", history(round_("TS 8H", boxes, id="007"), win("other", 16)))
    page = dashboard.make_good("/round?id=007")
    dashboard.make_good("/round?id=other")
    header, row = load_workbook(io.BytesIO(page.follow("as XLSX").response.data)).active.rows
    cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
    assert list(cells) == list(page.follow("Download the sheet").rows[0])
    assert [cells[name].value for name in ("player", "round", "amount")] == ["0042", "007", 3]
    assert cells["player"].number_format == "@"


def test_a_proposal_waits_for_approval_only_while_its_findings_stand(cutcard, history, dashboard):
    def waiting():
        admin = dashboard.user("admin")
        return [
            "1 adjustment to approve" in admin.get("/").text,
            "Waiting for approval" in admin.get("/adjustments").text,
            admin.get(proposed.url).offers("Approve"),
            columns(dashboard, "/adjustments.csv", "status") == [("proposed",)],
            columns(dashboard, f"{proposed.url}/lines.csv", "status") == [("proposed",)],
        ]

    cutcard("import", file := history(win(paid=17, time=at(0))))
    proposed = dashboard.user().get(ROUND).submit("Propose", reason="short")
    assert all(waiting())
    cutcard("retract", file.name, "--reason", "the wrong file")
    assert not any(waiting())
    assert "It cannot be approved" in dashboard.user().get(proposed.url).text
    cutcard("import", file)
    assert all(waiting())
    assert not dashboard.user().get(ROUND).offers("Propose")
    assert "is approved" in dashboard.user("admin").get(proposed.url).submit("Approve").text


def test_declining_a_partly_retracted_proposal_frees_the_rest(cutcard, history, dashboard):
    cutcard("import", history(win(paid=17)), other := history(win("other", 16)))
    incident = dashboard.user().get("/incidents").links("/incidents/")[0]
    proposed = dashboard.user().get(incident).submit("Propose", reason="short")
    cutcard("retract", other.name, "--reason", "the wrong file")
    listed = dashboard.user().get("/adjustments").text
    assert ("Outdated" in listed, "Waiting for approval" in listed) == (True, False)
    dashboard.user("admin").get(proposed.url).submit("Decline", reason="retracted")
    assert "3.00 EUR to players" in dashboard.make_good(incident).text
