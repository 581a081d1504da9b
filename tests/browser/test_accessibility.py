"""Every page is checked by axe-core for contrast, labels and the rest of WCAG 2.1 AA."""

import json
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browsing import AXE_CHECK, press
from tests.support.live import FREE_BET_FILE, LIVE_FILE, crowd_behind, shared_hand
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import at, statement
from tests.support.table_page import AtTheTable

# These send a file, a part of a page or a redirect. So does any address with a dot, or in the API.
NOT_PAGES = {"static", "reports.index", "table.latest", "uploads.rejects"}


@pytest.fixture
def addresses(cutcard, history, dashboard):
    """Fill the home, and return an address of each page that can be reached by one."""
    unknown = round_("TS 8H", box(hand("KH QD")), id="open", status="open")
    cutcard("import", history(win(paid=17), win("s", 19), win("fine"), unknown))
    cutcard("import", statement("1 bet 10 lost"))
    cutcard("import", history(shared_hand(30, 3, id="shared")), "--ruleset", FREE_BET_FILE)
    cutcard("import", history(crowd_behind(30, 3, id="behind")), "--ruleset", LIVE_FILE)
    dashboard.token("post", "acme")
    analyst = dashboard.user()
    form = analyst.get("/disputes/new")
    undecided = form.submit("Open the dispute", player="p", words="I won", rounds="r").url
    decided = analyst.get("/disputes/new").submit("Open the dispute", player="p", words="So did I")
    answer = decided.submit("Decide", outcome="upheld", reason="You did").url
    return [
        "/",
        "/rounds?zone=Europe/Malta&verdcit=fault",
        "/rounds?zone=PST",
        "/player?id=p",
        "/round?id=r",
        "/round?id=shared&player=p-7",
        "/round?id=behind",
        "/round?id=lost&source=default",
        "/round/events?id=r",
        "/round?id=nope",
        "/incidents",
        incident := analyst.get("/incidents").links("/incidents/")[0],
        f"{incident}/report",
        analyst.get("/round?id=lost&source=default").submit("Accept", reason="A fee").url,
        "/adjustments",
        dashboard.make_good("/round?id=s").url,
        "/disputes",
        "/disputes/new",
        undecided,
        decided.url,
        answer,
        "/imports",
        analyst.get("/imports").links("/imports/")[0],
        analyst.get("/reports/findings").submit("Mark as filed").url,
        "/reports/findings",
        "/fairness",
        "/fairness/1",
        "/activity",
        "/games",
        "/account",
        "/checker",
        "/users",
        "/tokens",
        "/sign-in",
        "/sign-in/sso",
        "/sign-in/sso/callback",
    ]


def test_no_page_breaks_a_rule_of_axe(
    axe, addresses, signed_in, server, dashboard, cutcard, history, browser_errors, provider
):
    found, seen = {}, set()
    provider.discovery = {"issuer": "another"}  # So that single sign-on ends on our own page.
    cutcard("import", history(win("unread", paid="?")))  # A feed check then fails.

    def check():
        seen.add(dashboard.app.url_map.bind("").match(urlsplit(page.url).path)[0])
        if violations := page.evaluate(AXE_CHECK):
            found[page.url] = violations

    with signed_in("admin", reduced_motion="reduce") as page:
        page.add_init_script(axe)
        for address in addresses:
            page.goto(server.url + address)
            check()
        page.goto(f"{server.url}/imports")
        page.get_by_label("A round history").set_input_files(history(win("new", 17), "{}"))
        press(page, "Upload for a dry run")
        expect(page.get_by_text("Would record")).to_be_visible()
        check()
        page.goto(f"{server.url}/api")
        expect(page.get_by_text("List rounds")).to_be_visible()
        check()
        page.goto(f"{server.url}/table")
        table = AtTheTable(page).wait().bet(10, 1)
        check()
        table.press("Deal")
        check()
        page.goto(f"{server.url}/table/rounds")
        check()
    browser_errors[:] = [
        error for error in browser_errors if not re.search("status of (40|502)", str(error))
    ]
    assert not found, json.dumps(found, indent=1)
    assert seen == {
        rule.endpoint
        for rule in dashboard.app.url_map.iter_rules()
        if "GET" in rule.methods and "." not in rule.rule and not rule.rule.startswith("/api/")
        if rule.endpoint not in NOT_PAGES and not rule.endpoint.startswith("monitoring.")
    }


def test_a_phone_shows_every_figure_of_reasons_and_bets(cutcard, history, signed_in, server):
    cashed_out = round_("TS 8H", hand("KH 6C", "cash-out", 4), id="s", time=at(0))
    cutcard("import", history(win(paid=17, time=at(0)), cashed_out), "--ruleset", LIVE_FILE)
    report = "/reports/verified?from=2026-03-01&to=2026-03-01"
    with signed_in("viewer") as page:
        page.set_viewport_size({"width": 390, "height": 800})
        for address, table in [
            ("/", "Why the rest is not verified"),
            (report, "Rounds by reason"),
            (report, "Stakes by reason: totals"),
            ("/round?id=r", "Due beside paid"),
        ]:
            page.goto(server.url + address)
            cells = page.get_by_role("region", name=table, exact=True).locator("td").all()
            edges = [(place := cell.bounding_box())["x"] + place["width"] for cell in cells]
            assert max(edges) <= 390, table
