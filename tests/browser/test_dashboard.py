"""Answering a complaint and paying an incident, in a real Chromium, against `cutcard serve`."""

import json
import re
from urllib.parse import urljoin

from playwright.sync_api import expect

from tests.support.browsing import click, download, press, served_by_the_command, tab_to
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import statement

pytestmark = served_by_the_command

PLAYER = "<script>alert(1)</script>"


def test_a_support_agent_answers_a_complaint_with_proof(signed_in, cutcard, history):
    lost = round_(
        "6S 5H TD", box(hand("KH QD"), player=PLAYER), id="lost", time="2026-03-01T20:04:00Z"
    )
    earlier = round_(
        "TS 8H", box(hand("KH 9D", paid=20), player=PLAYER), id="won", time="2026-03-01T12:00:00Z"
    )
    with signed_in("analyst") as page:
        cutcard("import", history(lost, earlier))
        click(page, "Rounds")
        page.get_by_label("Round or player id").fill(PLAYER)
        page.get_by_label("From").fill("2026-03-01T20:30")
        page.get_by_label("Time zone").fill("Europe/Malta")
        press(page, "Find")
        expect(page.locator("tbody tr")).to_have_text([re.compile(r"21:04:00 CET\s+20 against 21")])
        assert "table=" not in page.url
        click(page, "lost")
        dealer = page.locator(".dealer img:visible")
        expect(dealer).to_have_count(3)
        press(page, "Start")
        expect(dealer).to_have_count(0)
        for _ in range(5):
            page.keyboard.press("ArrowRight")
        expect(page.locator(".stepper")).to_contain_text("stand (chosen), double, split")
        assert [card.get_attribute("alt") for card in dealer.all()] == [
            "six of spades",
            "face down",
        ]
        press(page, "Forward →")
        expect(dealer.last).to_have_attribute("alt", "five of hearts")
        page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")
        click(page, "Open a dispute")
        page.get_by_label("The player's words").fill("I had 20 and lost, last night about nine")
        press(page, "Open the dispute")
        press(page, "I have told the player that we have it")
        page.get_by_label("rejected").check()
        page.get_by_label("The reason").fill("The dealer made 21.")
        press(page, "Decide")
        expect(page.locator(".letter")).to_contain_text("20 loses to the dealer's 21")
        expect(page.locator(".letter")).to_contain_text(PLAYER)
        key = page.locator(".letter code").inner_text().split()[-1]
        assert cutcard("verify-evidence", download(page, "evidence file"), "--key", key).status == 0
        page.emulate_media(media="print")
        expect(page.get_by_role("navigation")).to_have_count(0)
        page.emulate_media(media="screen")
        click(page, "Disputes")
        expect(page.get_by_text("None is waiting")).to_be_visible()


def test_an_analyst_takes_an_incident_from_upload_to_paid(signed_in, cutcard, history):
    rounds = [
        round_(
            "9S 8H", box(hand("AS KH", "", 22), player=f"p{number}"), id=f"r{number}", table="t2"
        )
        for number in range(3)
    ]

    def upload(page, file):
        click(page, "Import")
        page.get_by_label("A round history").set_input_files(file)
        press(page, "Upload for a dry run")
        expect(page.get_by_text("Would record 3")).to_be_visible()
        press(page, "Import it")
        expect(page.get_by_text("Recorded 3")).to_be_visible()

    with signed_in("analyst") as page, signed_in("admin") as second:
        upload(page, history(*rounds))
        click(page, "Overview")
        press(page, "Check now")
        expect(page.get_by_text("The journal was intact")).to_be_visible()
        click(page, "Blackjack was paid at other odds")
        expect(page.get_by_text("These 3 rounds fit blackjack_pays = 6:5, on t2")).to_be_visible()
        page.get_by_text("Propose an adjustment").click()
        page.get_by_label("Why, for whoever").fill("The supplier confirms it.")
        press(page, "Propose")
        expect(page.get_by_text("You proposed it")).to_be_visible()
        second.reload()
        click(second, "1 adjustment to approve")
        click(second, re.compile("^A-"))
        second.get_by_role("button", name="Approve").dblclick()
        assert download(second, "sheet for the wallet team").read_text().count(",3.00,EUR,") == 3
        upload(
            second,
            statement(*(f"{number} adjustment 3 r{number} p{number}" for number in range(3))),
        )
        page.reload()
        expect(page.get_by_role("heading", level=1)).to_contain_text("✓ paid")
        click(page, "an incident")
        expect(page.get_by_role("heading", level=1)).to_contain_text("closed")
    assert [row["balance"] for row in cutcard("balances", "--json").lines] == ["15.00"] * 3


def test_the_pages_work_by_keyboard_and_fit_a_phone(signed_in, cutcard, history, dashboard, server):
    long = "x" * 200
    cutcard(
        "import",
        history(
            win(paid=17), round_("TS 8H", box(hand("KH QD"), player=long), id=long, table=long)
        ),
    )
    adjustment = (
        dashboard.user("analyst", "other").get("/round?id=r").submit("Propose", reason=long).url
    )
    with signed_in("admin", width=360) as page:
        for words, typed in [
            ("Disputes", None), ("Open a dispute", None), ("Player id", long),
            ("The player's words", "I won"), ("Rounds, one", long), ("Open the dispute", None),
        ]:  # fmt: skip
            tab_to(page, words)
            if typed:
                page.keyboard.insert_text(typed)
            else:
                with page.expect_navigation():
                    page.keyboard.press("Enter")
        dispute, incident = page.url, json.loads(cutcard("incidents", "--json").out)["id"]
        for address in (
            "/",
            "/rounds",
            f"/rounds?q={long}&table={long}",
            f"/round?id={long}",
            "/round/events?id=r",
            f"/player?id={long}",
            "/incidents",
            f"/incidents/{incident}",
            "/adjustments",
            adjustment,
            "/disputes",
            dispute,
            f"{dispute}/answer",
            "/reports/findings",
            "/imports",
            "/activity",
            "/fairness",
            "/fairness/1",
            "/games",
            "/table/rounds",
            "/account",
            "/api",
        ):
            assert page.goto(urljoin(server.url, address)).ok
            page.evaluate(
                "document.querySelectorAll('details').forEach(details => details.open = true)"
            )
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        page.locator('[data-path="/api/v1/checkpoint"]').click()
        press(page, "Try it out")
        press(page, "Execute")
        expect(page.locator(".live-responses-table")).to_contain_text("cutcard/")
