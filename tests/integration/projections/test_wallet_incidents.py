"""Incidents on the wallet: they stay once paid, and lead to their rounds."""

from functools import cache

import pytest

from projections.runner import views
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import at, statement
from tests.support.views import rows

MARCH = "/reports/findings?from=2026-03-01&to=2026-03-31"


@pytest.fixture
def taken_twice(cutcard, history, dashboard):
    """Return the address of an incident in which two players of a round are each 10.00 short."""
    dashboard.user = cache(dashboard.user)
    boxes = (box(hand("KH QD", paid=20), number=n, player=p) for n, p in enumerate("pq", 1))
    play = ["1 bet 10 r p", "2 bet 10 r p", "3 win 20 r p", "4 bet 10 r q", "5 bet 10 r q"]
    cutcard(
        "import", history(round_("TS 8H", *boxes, time=at(0))), statement(*play, "6 win 20 r q")
    )
    return f"/incidents/{cutcard('incidents', '--json').json['id']}"


def brief(cutcard):
    found = cutcard("incidents", "--json").json
    (money,) = found["money"]
    return found["status"], found["rounds"], found["findings"], money["underpaid"], money["unpaid"]


def test_a_paid_wallet_incident_stays_closed(cutcard, dashboard, home, taken_twice, monkeypatch):
    found = {finding["id"] for finding in cutcard("findings", "--json").lines}
    dashboard.make_good(taken_twice)
    cutcard("import", statement("7 adjustment 10 r p"))
    assert brief(cutcard) == ("unpaid", 1, 2, "20.00", "10.00")
    cutcard("import", statement("8 refund 10 r q"))
    assert brief(cutcard) == ("closed", 1, 2, "20.00", "0.00")

    assert cutcard("replay", "r", "--json").json["verdict"] == "verified"
    for command in ["findings"], ["reconcile"], ["incidents", "--open"]:
        assert (cutcard(*command, "--json").lines, cutcard(*command).status) == ([], 0)
    viewer = dashboard.user("viewer")
    assert "No incident is open" in viewer.get("/incidents").text
    page = viewer.get("/incidents?show=all").follow("The wallet took bets twice")
    assert (page.url, page.text.count("has since put this right")) == (taken_twice, 2)
    listed = viewer.get(f"{taken_twice}/findings.csv").rows
    assert {row["finding"] for row in listed} == found
    assert {(x["state"], x["owed"], x["unresolved"]) for x in listed} == {
        ("adjusted", "10.00", "0.00")
    }
    report = viewer.get(MARCH).text
    assert (report.count("has since put this right"), "2 adjusted" in report) == (2, True)

    kept = rows(home)
    monkeypatch.setattr(views, "EVENTS_PER_BATCH", 1)
    cutcard("rebuild")
    assert rows(home) == kept


def test_it_is_unpaid_again_if_the_payment_is_retracted(cutcard, dashboard, taken_twice):
    dashboard.make_good(taken_twice)
    cutcard("import", paying := statement("7 adjustment 10 r p", "8 adjustment 10 r q"))
    cutcard("retract", paying.name, "--reason", "a mistake")
    assert brief(cutcard) == ("unpaid", 1, 2, "20.00", "20.00")


def test_a_reversed_adjustment_leaves_nothing_closed(cutcard, dashboard, taken_twice):
    approved = dashboard.make_good(taken_twice)
    cutcard("import", statement("7 adjustment 10 r p", "8 adjustment 10 r q"))
    reversal = approved.submit("Propose a reversal", reason="a mistake")
    dashboard.user().get(reversal.url).submit("Approve")
    assert "closed" not in [found["status"] for found in cutcard("incidents", "--json").lines]


def test_an_incident_of_unrecorded_rounds_leads_to_them(cutcard, history, dashboard):
    cutcard("import", history(win()), statement("1 bet 10 nowhere", "2 bet 5 r q"), "--extract")
    page = dashboard.user().get(f"/incidents/{cutcard('incidents', '--json').json['id']}")
    assert page.links("/rounds?") == []
    assert ('id="findings"' in page.response.text, page.links("#findings")) == (True, ["#findings"])
    assert "Propose an adjustment" in page.follow("nowhere").text


def test_a_post_hears_only_of_the_conflicts_on_its_own_deposits(cutcard, dashboard):
    def post(*deposits):
        known = {"time": at(0), "player": "p", "type": "deposit", "currency": "EUR"}
        batch = [known | {"transaction": id_, "amount": amount} for id_, amount in deposits]
        reply = client.post("/api/v1/transactions", json=batch).json
        return reply["import"], [x["message"].split()[5] for x in reply["without_a_round"]]

    client = dashboard.token("post").client
    post(("a", "1"), ("b", "1"), ("c", "1"))
    contesting, named = post(("a", "2"), ("b", "2"))
    assert named == ["a", "b"]
    assert (post(("c", "2"))[1], post(("b", "2"))[1], post(("d", "1"))[1]) == (["c"], ["b"], [])
    assert len(cutcard("findings", "--json").lines) == 3
    cutcard("retract", contesting, "--reason", "a mistake")
    assert "deposit c again" in cutcard("findings", "--json").json["message"]
    assert cutcard("verify", "--json").json["intact"]


def test_a_payment_made_twice_is_another_finding(cutcard, history, dashboard):
    cutcard("import", history(win(time=at(0))), statement("1 bet 10", "2 win 17"))
    dashboard.make_good("/round?id=r")
    cutcard("import", statement("3 adjustment 3", "4 adjustment 3"))
    assert brief(cutcard)[:4] == ("open", 1, 2, "3.00")
    cutcard("import", statement("5 adjustment -3"))
    assert brief(cutcard)[:4] == ("closed", 1, 1, "3.00")
    assert cutcard("verify", "--json").json["intact"]


def test_a_finding_that_took_two_adjustments_is_closed_once(cutcard, history, dashboard):
    cutcard("import", history(win(time=at(0))), statement("1 bet 10", "2 win 17"))
    dashboard.make_good("/round?id=r")
    cutcard("import", statement("3 bet 5"))
    dashboard.make_good("/round?id=r")
    cutcard("import", statement("4 adjustment 3"))
    assert brief(cutcard)[:3] == ("unpaid", 1, 1)
    cutcard("import", statement("5 adjustment 5"))
    assert brief(cutcard) == ("closed", 1, 1, "8.00", "0.00")


def test_a_round_that_comes_after_its_bet_was_given_back_invents_no_paid_finding(
    cutcard, history, dashboard
):
    cutcard("import", statement("1 bet 10"))
    form = dashboard.user().get("/round?source=default&id=r").form("Propose")
    (amount,) = (name for name in form["names"] if name.startswith("amount"))
    dashboard.make_good("/round?source=default&id=r", **{amount: "10"})
    cutcard("import", statement("2 adjustment 10"), history(win(time=at(0))))
    assert brief(cutcard)[:4] == ("open", 1, 1, "10.00")
