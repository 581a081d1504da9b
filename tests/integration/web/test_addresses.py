"""What the dashboard and the API do with the query of an address."""

import io
import re
from codecs import BOM_UTF8
from datetime import datetime, timedelta
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import pytest
from openpyxl import load_workbook

from tests.support.rounds import box, hand, round_, win
from web.requests.ignored_parameters import HEADER

MARCH = "from=2026-03-01&to=2026-03-31"


@pytest.fixture
def analyst(cutcard, history, dashboard):
    short = round_(
        "TS 8H", box(hand("KH QD", paid=17), player="Zoë"), id="z", time="2026-03-01T20:00:00Z"
    )
    cutcard("import", history(win(), short))
    return dashboard.user()


@pytest.mark.usefixtures("analyst")
def test_every_reply_names_a_parameter_that_it_ignored(dashboard):
    admin = dashboard.user("admin")
    plain = [
        rule.rule
        for rule in dashboard.app.url_map.iter_rules()
        if "GET" in rule.methods and not rule.arguments and "/sso" not in rule.rule
    ]
    answered = 0
    for path in plain:
        query = "id=Zoë&" * path.startswith("/player") + "id=z&" * bool(
            re.search(r"/(round|evidence)\b", path)
        )
        usual, page = admin.get(f"{path}?{query}"), admin.get(f"{path}?{query}verdcit=fault")
        assert HEADER not in usual.response.headers, path
        if page.status == 422:
            assert path.startswith("/api/v1/")
            assert "verdcit" in page.response.text
            continue
        answered += 1
        assert (page.status, page.response.headers[HEADER]) == (200, "verdcit"), path
        if b"<main" in page.response.data and path != "/checker":  # It is the same file for all.
            assert "Ignored in the address: “verdcit”" in page.text, path
            assert "Ignored" not in usual.text
    assert answered > 30


def test_json_gains_a_key_but_files_stay_as_they_are(analyst, dashboard):
    posted = dashboard.token("post").client.post("/api/v1/rounds?dry_run=1", json=[win("new")])
    assert (posted.json["recorded"], posted.json["ignored_parameters"]) == (1, ["dry_run"])
    assert analyst.get("/api/v1/checkpoint?zone=UTC").response.json["ignored_parameters"] == [
        "zone"
    ]
    assert "ignored_parameters" not in analyst.get("/api/v1/checkpoint").response.json
    for address in "/rounds.csv?", "/api/v1/openapi.json?", "/evidence.json?id=z&":
        assert b"verdcit" not in analyst.get(f"{address}verdcit=fault").response.data
    assert analyst.get("/rounds.csv?verdcit=fault").rows == analyst.get("/rounds.csv").rows


def test_a_downloaded_report_says_what_was_ignored(analyst):
    page, said = analyst.get(f"/reports?{MARCH}&table=t1"), "Ignored in the address: “table”."
    assert "2026-03-01 to 2026-03-31" in page.text
    assert f"Warning,{said}" in page.follow("as CSV").response.text
    about = load_workbook(io.BytesIO(page.follow("as XLSX").response.data))["About"]
    assert ("Warning", said) in list(about.values)
    assert "Warning" not in analyst.get("/reports").follow("as CSV").response.text


def test_a_second_value_and_a_zone_that_is_not_used_count_as_ignored(analyst):
    assert (
        "all but the first “verdict”" in analyst.get("/rounds?verdict=fault&verdict=verified").text
    )
    assert analyst.get("/rounds?days=7").response.headers[HEADER] == "days"
    assert analyst.get("/imports.csv?zone=Mars").response.headers[HEADER] == "zone"
    many = "&".join(f"%0A{'é' * 500}{number}=" for number in range(50))
    assert len(analyst.get(f"/rounds?{many}").response.headers[HEADER]) < 2500


@pytest.mark.parametrize("page", ["/rounds?q=Zoë", "/player?id=Zoë", f"/reports/balances?{MARCH}"])
def test_a_link_to_a_csv_gets_a_byte_order_mark_and_a_script_does_not(analyst, page):
    linked = analyst.get(page).follow("Download as CSV").response
    plain = analyst.get(page.replace("?", ".csv?")).response
    assert linked.data.startswith(BOM_UTF8 + plain.data[:20])
    assert "Zoë" in linked.text
    assert HEADER not in linked.headers


@pytest.mark.parametrize("address", ["/rounds?q=z", "/player?id=Zoë", "/reports/revenue?book=real"])
@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"zone": "PST"}, "America/Los_Angeles or"),
        ({"zone": "Malta"}, "Try Europe/Malta."),
        ({"zone": "Los Angeles"}, "Try America/Los_Angeles."),
        ({"zone": "Xyzzy"}, "Write one like"),
        ({"from": "2026-03-09", "to": "2026-03-01", "zone": "Asia/Manila"}, "before"),
    ],
)
def test_a_wrong_filter_comes_back_in_its_form_with_no_figures(analyst, address, typed, said):
    page = analyst.get(address + "".join(f"&{name}={value}" for name, value in typed.items()))
    assert (page.status, said in page.text) == (400, True)
    assert page.form("Find" if "rounds" in address else "Show")["fields"].items() >= typed.items()
    assert "<table" not in page.response.text
    assert not [href for href, _ in page.anchors if ".csv" in href]


def test_the_returns_keep_a_reversed_period_too(analyst):
    page = analyst.get("/fairness?from=2026-03-09&to=2026-03-01")
    assert (page.status, page.form("Show")["fields"]["from"]) == (400, "2026-03-09")
    assert "Opening stakes" not in page.text


def test_the_chosen_zone_follows_through_links_and_forms(analyst):
    page = analyst.get("/rounds?zone=Asia/Manila").follow("Zoë").follow("Search the rounds")
    assert "2026-03-02 04:00:00 PST" in page.text
    form = page.follow("Disputes").follow("Open a dispute")
    opened = form.submit("Open the dispute", player="Zoë", words="!", received="2026-03-02T08:00")
    assert "Received 2026-03-02 08:00 PST" in opened.text
    assert "Received 2026-03-02 00:00 UTC" in opened.follow("Times in Asia/Manila").text


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_yesterday_is_that_of_the_zone_in_the_form(analyst, zone, monkeypatch):
    moment = datetime.fromisoformat("2026-03-05T10:30Z")
    monkeypatch.setattr("web.pages.rounds.now", lambda: moment)
    page = analyst.get(f"/rounds?q=z&from=2020-01-01&zone={zone}&days=yesterday")
    day = [str(moment.astimezone(ZoneInfo(zone)).date() - timedelta(1))]
    assert parse_qs(urlsplit(page.url).query) == {
        "q": ["z"],
        "from": day,
        "to": day,
        "zone": [zone],
    }


def test_the_list_does_not_call_an_open_round_unverifiable(cutcard, history, dashboard):
    cutcard("import", history(round_("TS", box(hand("KH 2D", "", None)), id="o", status="open")))
    assert "o … not finished" in dashboard.user().get("/rounds").text
