"""The pages that only read: overview, rounds, replay and player."""

import re
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from projections.ledger import accounts
from projections.queries import search
from service.core.home import now, open_sandbox
from service.integrity.last_check import record_check
from service.simulation.demo import SOURCE, fill
from tests.support.homes import edit, tamper
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import at, statement
from web.requests.paging import ROWS_PER_PAGE


@pytest.fixture
def viewer_after(cutcard, history, dashboard):
    def import_rounds(*rounds):
        cutcard("import", history(*rounds))
        return dashboard.user("viewer")

    return import_rounds


def round_ids(page):
    return [re.search("&id=([^&]*)", link)[1] for link in page.links("/round?")]


def test_an_empty_home_says_how_to_start_and_claims_no_check(dashboard):
    page = dashboard.user().get("/")
    assert "Nothing is recorded yet" in page.text
    assert "has not been checked yet" in page.text
    assert page.follow("Import a history").offers("Upload for a dry run")


def test_the_overview_tells_what_the_last_check_found(viewer_after, cutcard, home):
    viewer = viewer_after(win(paid=19))
    cutcard("verify")
    assert "The journal was intact when last checked, just now" in viewer.get("/").text
    tamper(home, edit('"paid":1900', '"paid":2000'))
    cutcard("verify")
    assert "The journal was not intact" in viewer.get("/").text


def test_a_check_of_newer_events_never_passes_for_a_whole_one(dashboard, monkeypatch):
    viewer, home = dashboard.user("viewer"), dashboard.home

    def shown_after(events, problems, since=None, days_ago=0):
        at = now() - timedelta(days=days_ago)
        monkeypatch.setattr("service.integrity.last_check.now", lambda: at)
        record_check(home, events, problems, since)
        return viewer.get("/").text

    shown = shown_after(50, [], since=40)
    assert "? The newer events were intact" in shown
    assert (
        "covered 10 events, and not the 40 before. The whole journal has not been checked" in shown
    )
    shown_after(40, [], days_ago=9)
    assert "Another is overdue" in shown_after(50, [], since=40)
    shown_after(40, [], days_ago=3)
    shown = shown_after(50, [], since=40)
    assert "✓ The newer events were intact" in shown
    assert "The last whole check found 40 events intact, 3 days ago" in shown
    assert "The journal was intact" not in shown
    shown_after(14, ["Event 15 was changed."])
    shown = shown_after(60, [], since=50)
    assert "The journal was not intact" in shown
    assert "Event 15 was changed." in shown
    assert "It takes a whole check to clear this" in shown


def test_each_figure_of_the_overview_leads_to_its_rounds(viewer_after):
    left = round_("TS", hand("KH QD", "", None), id="left", status="open", time=at(0))
    playing = left | {"round": "playing", "time": now().isoformat()}
    unknown = round_("TS 5H", hand("KH QD", paid=0), id="stopped", time=at(9))
    page = viewer_after(
        win("short", 17, time=at(1)),
        win("over", 25, time=at(3 * 1440)),
        left,
        playing,
        unknown,
        win("pounds", 19, currency="GBP", time=at(2)),
    ).get("/")
    assert "EUR 50.00 42.00 3.00 0.00 5.00 1 GBP 10.00 19.00 1.00 0.00 0.00 0" in page.text
    assert round_ids(page.follow("3.00")) == ["short"]
    assert round_ids(page.follow("5.00")) == ["over"]
    assert round_ids(
        page.visitor.get(page.links("/rounds?book=real&currency=EUR&owed=unknown")[0])
    ) == ["stopped"]
    assert round_ids(page.follow("1 round open over an hour")) == ["left"]
    assert "default has no round from 2026-03-02 to 2026-03-03" in page.text
    bars = page.links("/rounds?book=real&verdict=fault&from=")
    assert sorted(id_ for bar in bars for id_ in round_ids(page.visitor.get(bar))) == [
        "over",
        "pounds",
        "short",
        "stopped",
    ]


def test_a_source_that_has_gone_quiet_is_on_the_overview(viewer_after):
    days_ago = [(now() - timedelta(days)).isoformat() for days in (4, 1)]
    page = viewer_after(win("a", time=days_ago[0], source="gone"), win("b", time=days_ago[1])).get(
        "/"
    )
    assert f"gone has no round from {(now() - timedelta(3)).date()} to yesterday" in page.text
    assert "default has no round" not in page.text


@pytest.mark.parametrize("many_entries", [0, 1000])
def test_filters_narrow_the_rounds(viewer_after, monkeypatch, many_entries):
    monkeypatch.setattr(search, "_MANY_ENTRIES", many_entries)
    q_box = box(hand("KH QD", paid=100, stake=50), number=2, player="q", bet=50)
    viewer = viewer_after(
        win("a", time=at(0), table="t1"),
        win("b", 17, time=at(60), table="t2", source="other"),
        round_("TS 8H", box(hand("KH QD", paid=20)), q_box, id="c", time=at(1440), table="t1"),
        round_(
            "TS 8H", box(hand("KH QD", paid=20)), q_box | {"currency": "JPY"}, id="d", time=at(1441)
        ),
        round_(
            "TS 8H",
            box(hand("KH QD", paid=40, stake=20), bet=20, player="a"),
            id="e",
            ruleset="chips",
            time=at(1442),
        ),
    )
    asked = {
        "": "edcba", "q=p": "dcba", "q=q": "dc", "q=a": "ea", "q=other/b": "b", "q=nobody": "",
        "table=t1": "ca", "source=other": "b", "ruleset=chips": "e", "verdict=verified&q=p": "dca",
        "kind=payout": "b", "kind=payout&q=q": "", "kind=payout&q=p": "b", "state=unresolved&table=t2": "b",
        "from=2026-03-01T00:30&to=2026-03-01": "b", "to=2026-03-01T01:00": "a",
        "from=2026-03-01T02:00&to=2026-03-01T02:01&zone=Europe/Malta": "b",
        "min_stake=60": "c", "min_stake=50&max_stake=50": "d", "max_stake=10.001&currency=eur": "dba",
        "q=q&min_stake=50&max_stake=50": "dc", "q=p&min_stake=11": "", "currency=JPY": "d",
    }  # fmt: skip
    for query, rounds in asked.items():
        assert "".join(round_ids(viewer.get(f"/rounds?{query}"))) == rounds, query
        rows = viewer.get(f"/rounds.csv?{query}").rows
        assert "".join(dict.fromkeys(row["round"] for row in rows)) == rounds, query


def test_a_players_rounds_show_their_hands(viewer_after):
    assert "20 against 18" in viewer_after(win()).get("/rounds?q=p").text


@pytest.mark.parametrize("query", ["", "q=p", "kind=payout"])
def test_paging_reaches_every_round_once(viewer_after, query):
    first = viewer_after(*(win(str(number), 19) for number in range(ROWS_PER_PAGE + 3))).get(
        f"/rounds?{query}"
    )
    second = first.follow("Played earlier")
    assert sorted(map(int, round_ids(first) + round_ids(second))) == list(range(ROWS_PER_PAGE + 3))
    assert "Played earlier" not in second.text


def test_rounds_imported_meanwhile_appear(viewer_after, spawn, history):
    viewer = viewer_after(win("a"))
    spawn("import", history(win("b"))).communicate()
    assert round_ids(viewer.get("/rounds")) == ["b", "a"]


def test_a_replay_shows_due_beside_paid_and_leads_to_its_proof(viewer_after, cutcard):
    page = viewer_after(win("good", time=at(0)), win("short", 17, time=at(1))).get(
        "/round?id=short"
    )
    assert "p is owed 3.00 EUR." in page.text
    assert "20.00 was due on a stake of 10.00, and 17.00 was paid.Clause “payout”" in page.text
    assert "Not checked" in page.text
    assert "p 10.00 EUR 17.00 EUR" in page.text
    assert page.follow("JSON").response.json == cutcard("replay", "short", "--json").json
    assert '"paid": 1700' in page.follow("Raw events").text
    evidence = page.follow("Evidence file").response
    Path("evidence.json").write_bytes(evidence.data)
    assert cutcard("verify-evidence", "evidence.json", "--key", cutcard("key").out, "--json").json[
        "intact"
    ]


def test_a_replay_says_what_was_open_and_who_chose(viewer_after):
    actions = [{"action": "hit", "by": "player"}, "hit", {"action": "stand", "by": "system"}]
    played = hand("4H 4D 2C 9S", paid=20) | {"actions": actions}
    text = viewer_after(round_("TS 8H", played)).get("/round?id=r").text
    assert "Open: hit (chosen), stand, double, split. Chosen by: the player" in text
    assert "Open: hit (chosen), stand. Chosen by: not known" in text
    assert "Open: hit, stand (chosen). Chosen by: a time-out" in text


def test_a_table_rounds_page_shows_its_shuffle_as_far_as_it_is_known(cutcard, request):
    cutcard("simulate", "--rounds", 1, "--seed", 1, "--keep-shoe")
    viewer = request.getfixturevalue("dashboard").user("viewer")
    before = viewer.get("/round?id=t1-1").text
    assert cutcard("shoes", "--json").lines[0]["commitment"] in before
    assert "Not checked" in before
    seed = cutcard("retire", "t1", "--json").json["seed"]
    after = viewer.get("/round?id=t1-1").text
    assert (seed in before, seed in after, "Not checked" in after) == (False, True, False)


def test_a_round_that_was_edited_is_not_shown(viewer_after, home):
    viewer = viewer_after(win(paid=19))
    tamper(home, edit('"paid":1900', '"paid":2000'))
    page = viewer.get("/round?id=r")
    assert page.status == 500
    assert "not intact" in page.text
    assert "not the one that was sealed" in page.text


def test_an_open_rounds_hole_card_reaches_no_page_or_reply(viewer_after, dashboard):
    left = round_("AS QC", hand("8H 8D", "", None), status="open")
    viewer_after(left, round_("AS QC", hand("8H 7D")), round_("9S QC", hand("8H 8D")))
    analyst = dashboard.user()
    dispute = analyst.get("/disputes/new").submit(
        "Open the dispute", player="p", words="?", rounds="r"
    )
    addresses = "/round?id=r", "/round.json?id=r", "/round/events?id=r", "/evidence.json?id=r"
    more = (
        "/api/v1/events",
        "/api/v1/round?id=r",
        "/rounds?q=p",
        dispute.url,
        f"{dispute.url}/answer",
    )
    shown = "".join(analyst.get(address).response.text for address in (*addresses, *more))
    assert "ace of spades" in shown
    assert not re.search(
        r'QC\.svg|[" ]QC[\\" .&]|;QC&|queen|blackjack</b>|against blackjack<', shown
    )


def test_a_rounds_page_shows_its_wallet_rows_and_a_retraction(cutcard, viewer_after):
    cutcard("import", statement("<b> bet 10", "2 win 15"))
    viewer = viewer_after(win())
    page = viewer.get("/round?id=r")
    assert "wallet is 5.00 EUR short" in page.text
    assert "<b>" in page.text
    assert "20.00 EUR 5.00 EUR" in viewer.get("/rounds").text
    cutcard("retract", "history-1.jsonl", "--reason", "the wrong file")
    page = viewer.get("/round?id=r")
    assert "the wrong file" in page.text
    assert not page.links("/evidence.json")
    assert "play that is not recorded" in viewer.get("/incidents").text


def test_a_statement_runs_from_opening_to_closing_balance(viewer_after, cutcard):
    cutcard("import", statement("d deposit 100 - p 0", "w withdrawal 30 - p 3000"))
    viewer = viewer_after(
        *(win(str(number), 20 * (number % 3), time=at(60 * number)) for number in range(1, 70))
    )
    period = "from=2026-03-01T03:30&to=2026-03-03T18:00&zone=%2B01:00"
    page = viewer.get(f"/player?id=p&{period}")
    opening, closing = (
        cutcard("balances", "--as-of", time, "--json").json["balance"]
        for time in ("2026-03-01T02:29:59Z", "2026-03-03T16:59:59Z")
    )
    assert f"{opening} Opening balance 0.00 Deposits 30.00 Withdrawals" in page.text
    assert f"{closing} Closing balance" in page.text
    last, *lines, first = page.follow("Download as CSV").rows
    assert (first["balance"], last["balance"], len(lines)) == (opening, closing, 63)
    balance = Decimal(opening)
    for line in reversed(lines):
        balance += Decimal(line["change"])
        assert Decimal(line["balance"]) == balance
    assert f"{lines[-1]['change']} {lines[-1]['balance']}" in page.follow("Earlier").text


@pytest.mark.parametrize(("minutes_apart", "step"), [(1, "minute"), (1440, "day")])
def test_a_long_statement_is_charted_from_its_totals(
    viewer_after, monkeypatch, minutes_apart, step
):
    monkeypatch.setattr(accounts, "_ENTRIES_TO_CHART", 2)
    paid = 20, 20, 20, 0, 0, 0, 0, 20
    viewer = viewer_after(
        *(
            win(str(number), amount, time=at(number * minutes_apart))
            for number, amount in enumerate(paid)
        )
    )
    text = viewer.get(f"/player?id=p&from={at(minutes_apart)}").text
    assert f"each {step} of play, from -10.00 at its lowest to 30.00 at its highest" in text


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("/round?id=nope", 404, "Unknown round"),
        ("/round.json?id=nope", 404, "Unknown round"),
        ("/round", 400, "“id” is missing"),
        ("/rounds?verdict=fine", 400, "“verdict” must be one of"),
        ("/rounds?cursor=99999999999999999999999_1", 400, "“cursor” is not one"),
        ("/rounds?from=yesterday", 400, "“from” must be like"),
        ("/rounds?from=2026-02-01&to=2026-01-01", 400, "“to” is before the start"),
        ("/rounds.csv?zone=Mars", 400, "unknown time zone"),
        ("/rounds?min_stake=1e999", 400, "is too large"),
        ("/rounds?max_stake=-1e15", 400, "is below zero"),
        ("/player?id=nobody", 404, "Unknown player"),
        ("/player.csv?id=p&currency=GBP", 404, "no such account"),
        ("/reports/revenue?zone=%2B01:07", 400, "quarters of an hour"),
        ("/reports/nothing.csv", 404, "The reports are"),
        ("/incidents/x", 404, "No finding is in"),
        ("/incidents/x%00", 400, "NUL"),
        ("/rounds.csv?%00", 400, "NUL"),
        ("/elsewhere", 404, "Not found"),
    ],
)
def test_a_wrong_address_says_why(viewer_after, address, status, cause):
    page = viewer_after(win()).get(address)
    assert page.status == status
    assert cause in page.response.text


def test_the_largest_cursor_is_past_the_end(viewer_after):
    visitor = viewer_after(win(paid=19))
    (incident,) = visitor.get("/incidents").links("/incidents/")
    assert visitor.get(f"{incident}?cursor={'_'.join(['9' * 18] * 3)}").status == 200


def test_the_demo_has_an_incident_for_each_thing_that_its_supplier_does_wrong(cutcard, home):
    with open_sandbox(home) as sandbox:
        fill(sandbox, "test")
        recorded = sandbox.journal.last_position()
        fill(sandbox, "test")
        assert sandbox.journal.last_position() == recorded
    found = cutcard("incidents", "--json").lines
    assert {incident["source"] for incident in found} == {SOURCE}
    assert {
        incident["setting"]: incident["tables"] for incident in found if incident["setting"]
    } == {
        "blackjack_pays = 6:5": ["east"],
        "dealer = hit-soft-17": ["south"],
        "insurance_pays = 1:1": ["west"],
        "pairs.perfect = 25:1": ["west"],
    }
    assert {incident["title"] for incident in found if not incident["setting"]} == {
        "The wallet took bets twice",
        "Bets behind were paid wrongly",
    }
    live = [each for each in cutcard("export").lines if each.get("table") == "studio"]
    assert any("player" not in box and box["behind"] for each in live for box in each["boxes"])
    (short,) = (each for each in cutcard("findings", "--json").lines if "studio" in each["round"])
    assert "wallet" not in cutcard("replay", short["round"], "--json").json["unchecked"]
    assert '"cash-out"' in str(live).replace("'", '"')
    assert {test["table"] for test in cutcard("fairness", "--json").lines if test["alarm"]} == {
        "harbour"
    }
    assert {each["tags"]["licence"] for each in cutcard("export", "--book=real").lines} == {
        "MT",
        "UK",
    }
    assert "qa-1" in cutcard("test-account", "list").out
    assert cutcard("verify", "--json").json["intact"]
    played = cutcard("export", "--book", "play").lines
    assert {written["ruleset"] for written in played} == {"five-box", "chips"}
