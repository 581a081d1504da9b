import csv
import io
from collections import Counter
from datetime import datetime, time, timedelta
from decimal import Decimal
from random import Random
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest
from openpyxl import load_workbook

from projections.ledger.balances import balances
from service.core.home import now
from service.reports.kinds import KINDS
from tests.support.rounds import bet, box, hand, round_, win
from tests.support.sheets import at, statement

ALL_TIME = "from=2026-01-01&to=2199-12-31"


def parts(visitor, kind, query):
    """The CSV's facts, and each of its tables by title."""
    rows = list(csv.reader(io.StringIO(visitor.get(f"/reports/{kind}.csv?{query}").response.text)))
    gaps = [number for number, row in enumerate(rows) if not row]
    found = {"facts": dict(rows[: gaps[0]])}
    for start, end in zip(gaps, [*gaps[1:], len(rows)], strict=True):
        header = rows[start + 2]
        found[rows[start + 1][0]] = [
            dict(zip(header, x, strict=True)) for x in rows[start + 3 : end]
        ]
    return found


def total(rows, column, **where):
    return sum(Decimal(x[column]) for x in rows if all(x[k] == v for k, v in where.items()))


@pytest.fixture
def march(cutcard, history, dashboard):
    """Rounds of every kind at odd minutes, across the change to summer time, and an adjustment."""
    random, rounds = Random(1), []
    for number in range(150):
        known = {"id": str(number), "time": at(random.randrange(25 * 1440, 31 * 1440))}
        known |= {"table": random.choice("ab"), "currency": random.choice(["EUR", "JPY"])}
        player = random.choice("pqs")
        rounds.append(
            random.choice(
                [
                    round_("TS 8H", box(hand("KH QD", paid=20), player=player), **known),
                    round_("AS 9H", box(hand("8H 8D"), player=player, pairs=bet(1, 11), insurance=bet(5, 0)), **known),
                    round_("TS", box(hand("KH QD", "", None), player=player), status="open", **known),
                    round_("TS", box(hand("KH QD", "", 10), player=player), status="void", reason="cut off", **known),
                ]
            )
        )  # fmt: skip
    cutcard("import", history(*rounds, win(paid=17, time=at(27 * 1440))))
    cutcard("import", statement("d deposit 100 - p 38000", "w withdrawal 30 - q 40000"))
    dashboard.make_good("/round?id=r")
    return dashboard.user("viewer")


def test_totals_agree_with_their_rows_and_with_the_balances(march, dashboard):
    for zone in "UTC", "Europe/Malta", "Asia/Kathmandu", "America/St_Johns":
        assert_totals_agree(march, dashboard, zone)


def assert_totals_agree(march, dashboard, zone):
    def books(day):
        before = datetime.combine(day, time(), ZoneInfo(zone)) - timedelta(microseconds=1)
        sums = Counter()
        with dashboard.home.views.current() as connection:
            for x in balances(connection, before):
                for account in "balance", "house", "on_game":
                    sums[x.currency.code, account] += x.currency.to_major(getattr(x, account))
                sums[x.currency.code, x.player] = x.currency.to_major(x.balance)
        return sums

    first = datetime.fromisoformat("2026-03-28").date()
    for last in first, first + timedelta(2), now().date() + timedelta(1):
        query = f"from={first}&to={last}&zone={zone}"
        opening, closing = books(first), books(last + timedelta(1))
        revenue, players, unsettled, findings = (
            parts(march, kind, query) for kind in ("revenue", "balances", "unsettled", "findings")
        )
        for code in "EUR", "JPY":
            won = closing[code, "house"] - opening[code, "house"]
            assert total(revenue["By day"], "Revenue", Currency=code) == won
            assert total(revenue["By day: totals"], "Revenue", Currency=code, Bet="all") == won
            for rows in players["By player"], players["By player: totals"]:
                assert total(rows, "Opening", Currency=code) == opening[code, "balance"]
                assert total(rows, "Closing", Currency=code) == closing[code, "balance"]
            assert (
                total(players["By player"], "Closing", Currency=code, Player="p")
                == closing[code, "p"]
            )
            for rows in unsettled["Rounds"], unsettled["Rounds: totals"]:
                assert total(rows, "On game", Currency=code) == closing[code, "on_game"]
        assert total(findings["Adjustments"], "Amount") == total(
            players["By player"], "Adjustments"
        )
        for day in {x["Day"] for x in revenue["By day"]}:
            start, end = (books(datetime.fromisoformat(day).date() + timedelta(n)) for n in (0, 1))
            assert (
                total(revenue["By day"], "Revenue", Day=day, Currency="EUR")
                == end["EUR", "house"] - start["EUR", "house"]
            )
    assert {x["Bet"] for x in revenue["By day"]} == {
        "main bet",
        "Perfect Pairs",
        "insurance",
        "adjustment",
    }
    assert {x["Reason"] for x in unsettled["Rounds"]} == {"", "cut off"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_says_what_it_stands_on_in_every_form(cutcard, history, dashboard, kind):
    cutcard(
        "import",
        history(*(win(x, time=at(n)) for n, x in enumerate("rst"))),
        statement("1 bet 10", "2 win 20"),
    )
    viewer, query = dashboard.user("viewer"), "from=2026-03-01&to=2026-03-02&zone=Europe/Malta"
    head = cutcard("checkpoint", "--json").json
    page, facts = viewer.get(f"/reports/{kind}?{query}"), parts(viewer, kind, query)["facts"]
    assert facts["Period"] == "2026-03-01 to 2026-03-02, in the time zone Europe/Malta"
    assert facts["Held against the wallet"] == "1 of 3 rounds (33.3%)"
    assert facts["Signed checkpoint"] == head["checkpoint"]
    assert head["root"] in facts["Checkpoint"]
    assert abs(datetime.fromisoformat(facts["Made"]) - now()) < timedelta(hours=1)
    book = load_workbook(io.BytesIO(page.follow("XLSX").response.data))
    for name in "Period", "Held against the wallet":
        assert facts[name] in page.text
        assert (name, facts[name]) in book["About"].values
    assert (
        ("no activity" in page.text)
        == ("Activity" in facts)
        == (kind in ("findings", "unsettled", "disputes"))
    )
    assert "no activity" in viewer.get(f"/reports/{kind}?from=2026-04-01&to=2026-04-02").text


def test_the_workbook_has_amounts_as_numbers_and_rounds_none(cutcard, history, dashboard):
    most = "9" * 13 + ".99"
    rounds = [
        round_("TS 8H", box(hand("KH 7D", stake=most), bet=most), id=str(n), time=at(0))
        for n in range(3)
    ]
    cutcard("import", history(*rounds, win(currency="GBP", time=at(0))))
    data = dashboard.user().get(f"/reports/revenue.xlsx?{ALL_TIME}").response.data
    assert [row[-1] for row in load_workbook(io.BytesIO(data))["By day"].values] == [
        "Revenue",
        "29999999999999.97",
        -10,
    ]


def test_the_disputes_report_shows_missed_deadlines(cutcard, history, dashboard):
    cutcard("import", history(win()))
    analyst = dashboard.user()
    page = analyst.get("/disputes/new").submit(
        "Open the dispute", player="p", words="secret", received="2026-03-01T10:00"
    )
    page.submit("I have told the player that we have it")
    (row,) = parts(analyst, "disputes", ALL_TIME)["Disputes"]
    assert (row["Status"], row["Acknowledgement"], row["Decision"]) == (
        "acknowledged",
        "late",
        "overdue",
    )


@pytest.mark.parametrize("odd", ["<script>../a b?#&\"'", "=1+1"])
def test_any_name_stays_text_on_every_page_and_in_every_download(cutcard, history, dashboard, odd):
    source = odd.replace("/", "")
    known = {"table": odd, "source": source, "time": at(0), "shoe": odd}
    bets = {"player": odd, "other_bets": [bet(1, 0, name=odd)]}
    short = round_("TS 8H", box(hand("KH QD", paid=17), **bets), id=odd, **known)
    void = round_("TS", box(hand("KH QD", "", 10), **bets), status="void", reason=odd, **known)
    file = history(short, void)
    cutcard("import", file.rename(file.with_name(source)))
    dashboard.make_good(f"/round?id={quote(odd)}")
    admin = dashboard.user("admin")
    admin.get("/disputes/new").submit("Open the dispute", player=odd, words=odd, rounds=odd)
    reports = [f"/reports/{kind}?{ALL_TIME}" for kind in KINDS]
    waiting, seen, holding = ["/", *reports], set(), Counter()
    while waiting:
        address = waiting.pop()
        shape = (
            address.partition("?")[0],
            address in reports or "to=2199" in address,
            "show=" in address,
            "q=" in address,
        )
        if shape in seen or address.startswith("/api"):
            continue
        seen.add(shape)
        page = admin.get(address)
        assert page.status == 200, address
        waiting += page.links("/")
        kind = page.response.mimetype
        if kind == "text/html":
            assert "<script>" not in page.response.text, address
            holding[kind] += odd in page.text
        elif kind == "text/csv":
            cells = [cell for row in csv.reader(io.StringIO(page.response.text)) for cell in row]
            assert not [cell for cell in cells if cell.startswith("=")], address
            holding[kind] += any(cell.lstrip("'") == odd for cell in cells)
        elif "spreadsheet" in kind:
            cells = [
                c
                for sheet in load_workbook(io.BytesIO(page.response.data))
                for row in sheet
                for c in row
            ]
            assert not [cell for cell in cells if cell.data_type == "f"], address
            holding["xlsx"] += any(cell.value == odd for cell in cells)
    assert min(holding["text/html"] - 10, holding["text/csv"] - 5, holding["xlsx"]) >= 5, holding
