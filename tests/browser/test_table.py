"""Both games in a real Chromium, from stacked shoes."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browsing import click, download, served_by_the_command, tab_to
from tests.support.seats import every_shoe_holds, stack
from tests.support.table_page import AtTheTable

PAIRS = "2C AS JS 5D TC KS 3H 8C JH 5H TC 9D"
EVERY_RESULT = "AS JH 7H KH 6D JC QC TS AH 9D 8H 8D TS"
SOFT = "AS 9S 2C KC 4D"

# The page pauses after each card and each move, for the sake of eyes and fingers.
HURRY = "() => { const wait = setTimeout; window.setTimeout = (then, ms) => wait(then, ms / 10); }"


@pytest.fixture
def seated(signed_in, dashboard, cutcard):
    """Afterwards every round has to verify, shuffle and all, and the meter agree with the books."""

    @contextmanager
    def at(cards, game="five-box", reduced_motion="reduce", hurried=True, **options):
        stack(dashboard.home, cards, game)
        with signed_in("player", reduced_motion=reduced_motion, by_link=True, **options) as page:
            if game != "five-box":
                AtTheTable(page).wait()
                click(page, game)
                expect(page).to_have_title(re.compile(game))
            table = AtTheTable(page).wait()
            if hurried:
                page.evaluate(HURRY)
            yield table
            if page.get_by_role("button", name="New Shoe Now").is_visible():
                table.press("New Shoe Now")
            expect(page.locator("#latest tbody td").nth(1)).to_have_text("✓ verified")
            round_id, meter = table.texts("#latest td")[0], table.meters.split()[0]
        verdict = cutcard("replay", round_id, "--json").json
        assert (verdict["verdict"], verdict["unchecked"]) == ("verified", [])
        assert cutcard("verify").status == 0
        currency = "CHIP" if game == "chips" else "EUR"
        (booked,) = (
            row for row in cutcard("balances", "--json").lines if row["currency"] == currency
        )
        assert (booked["book"], booked["balance"]) == ("play", meter.replace(",", ""))

    return at


def test_five_boxes_with_pairs(seated, cutcard):
    with seated(PAIRS) as table:
        page = table.page
        expect(page.locator(".baize")).to_contain_text("BLACKJACK PAYS 3 TO 2")
        expect(page.locator(".baize")).to_contain_text("stand on all 17s")
        assert table.buttons == []
        table.bet(10, 1, 2, 3, 4, 5, 5).bet(1, 1, 2, 3, 4, 5, spot="pairs")
        assert table.meters == "935.00 60.00 5.00 0.00"
        assert table.ring(1).bounding_box()["x"] > table.ring(5).bounding_box()["x"]
        table.press("Deal")
        assert table.meters == "983.00 60.00 5.00 48.00"
        assert table.texts("[data-side=pairs]") == [
            *["No pair 1.00 lost"] * 2,
            "Mixed pair 6.00 paid",
            "Coloured pair 11.00 paid",
            "Perfect pair 31.00 paid",
        ]
        assert table.dealer == ["face down", "9 of diamonds"]
        assert (table.forward, table.buttons) == ("1: 5", ["Hit", "Stand", "Double"])
        assert table.press("Stand").forward == "2: soft 19"
        assert table.press("Stand").buttons == ["Hit", "Stand", "Double", "Split"]
        table.press("Stand", "Stand", "Stand")
        assert (table.forward, table.dealer) == ("", ["king of spades", "9 of diamonds"])
        assert table.meters == "1,053.00 60.00 5.00 118.00"
        assert table.press("Repeat Bets").meters == "988.00 60.00 5.00 0.00"
        assert table.press("Clear Bets").meters == "1,053.00 0.00 0.00 0.00"


def test_cards_come_in_the_order_of_the_deal_and_each_hand_gets_its_result(seated):
    with seated(EVERY_RESULT, reduced_motion="no-preference") as table:
        table.page.evaluate(
            """() => {
                window.seen = [];
                new MutationObserver((changes) => {
                    const cards = changes.flatMap((x) => [...x.addedNodes]).filter((x) => x.alt);
                    if (cards.length) seen.push(cards.map((x) => x.dataset.card).join("+"));
                }).observe(document.querySelector(".baize"), {childList: true, subtree: true});
            }"""
        )
        table.bet(10, 1, 2, 3, 4, 5).press("Deal", "Stand", "Stand", "Hit", "Stand")
        assert " ".join(table.page.evaluate("seen")) == EVERY_RESULT.replace("JC", "back")
        assert table.results == [
            "Blackjack 25.00 paid",
            "Win 20.00 paid",
            "Stand off 10.00 back",
            "Too Many 10.00 lost",
            "Lose 10.00 lost",
        ]
        assert table.press("New Game").texts(".hand") == []


def test_a_resplit_to_three_hands_with_a_double(seated):
    with seated("8C KS 8D 7H 8C 2C JH AS 9H") as table:
        table.bet(10, 3).press("Deal", "Split", "Split")
        assert (table.forward, table.buttons) == ("3: 10", ["Hit", "Stand", "Double"])
        assert table.press("Double").forward == "3: soft 19"
        table.press("Stand", "Stand")
        assert table.results == ["Win 40.00 paid", "Win 20.00 paid", "Stand off 10.00 back"]
        assert table.meters == "1,030.00 40.00 0.00 70.00"


def test_split_aces_get_one_card_each(seated):
    with seated("AS JH AS 8D KS AH") as table:
        table.bet(10, 1).press("Deal", "Split")
        assert table.texts(".held .total") == ["21", "soft 12"]
        assert table.results == ["Win 20.00 paid", "Lose 10.00 lost"]
        assert table.buttons == ["Repeat Bets", "New Game"]


@pytest.mark.parametrize(
    ("cards", "insurance", "hand", "meters"),
    [
        ("8D JC AD AD", "15.00 paid", "Lose 10.00 lost", "1,000.00 15.00 0.00 15.00"),
        ("9S 7H QC AH", "5.00 lost", "Win 20.00 paid", "1,005.00 15.00 0.00 20.00"),
    ],
)
def test_insurance(seated, cards, insurance, hand, meters):
    with seated(cards) as table:
        assert table.bet(10, 1).press("Deal").buttons == ["Insurance", "No Insurance"]
        table.press("Insurance")
        assert (table.texts(".side"), table.dealer[0]) == (["Insurance 5.00"], "face down")
        table.press("Stand")
        assert (table.texts(".side"), table.results) == ([f"Insurance {insurance}"], [hand])
        assert table.meters == meters


def test_chips_splits_four_ways_for_nothing(seated):
    with seated("7D KC 7C 6D 7H 7S AC JS AS 2C 9S", "chips") as table:
        expect(table.page.locator(".baize")).to_contain_text("equals or beats your best hand")
        assert table.page.locator(".ring").count() == 1
        assert table.bet(10, 1).buttons == ["Clear Bets"]
        assert "under the smallest bet of 20" in table.texts(".prompt")[0]
        table.bet(10, 1).press("Deal", "Split", "Split", "Split")
        assert (table.meters, table.buttons) == ("980 20 0", ["Hit", "Stand"])
        table.press(*["Stand"] * 4)
        assert (table.results, table.meters) == (["Win 40 paid"] * 4, "1,140 20 160")


@pytest.mark.parametrize(
    ("cards", "moves", "outcome"),
    [
        ("9H QH JC 9C", ["Stand"], ["Lose 100 lost", "900 100 0"]),
        ("KS TD 9H AC", ["Insurance"], ["Insurance 100 paid", "Lose 50 lost", "1,000 100 100"]),
        (
            "JH 5H JC AS KS TD",
            ["Insurance", "Stand"],
            ["Insurance 50 lost", "Win 100 paid", "1,000 100 100"],
        ),
    ],
    ids=["the dealer wins a tie", "insurance won", "insurance lost"],
)
def test_chips(seated, cards, moves, outcome):
    with seated(cards, "chips") as table:
        table.bet(100, 1).press("Deal", *moves)
        assert [*table.texts(".side"), *table.results, table.meters] == outcome


@served_by_the_command
def test_a_reload_and_a_restart_resume_the_round(seated, server, browser_errors):
    with seated(SOFT) as table:
        page = table.page
        table.bet(10, 2).page.reload()
        assert table.wait().meters == "990.00 10.00 0.00 0.00"
        table.press("Deal").page.reload()
        assert (table.wait().forward, table.dealer) == (
            "2: soft 13",
            ["face down", "king of clubs"],
        )
        server.kill()
        page.get_by_role("button", name="Hit").click()
        expect(page.get_by_role("alert")).to_contain_text("The connection is lost")
        server.start()
        assert table.wait().forward == "2: soft 13"
        assert table.press("Hit").forward == "2: soft 17"
        assert table.press("Stand").results == ["Lose 10.00 lost"]
    browser_errors[:] = [
        error for error in browser_errors if not re.search("ERR_(CONNECTION|EMPTY)", str(error))
    ]


def test_a_double_click_a_lost_reply_and_a_second_tab_never_act_twice(seated, browser_errors):
    with seated(SOFT, hurried=False) as table:
        page = table.page
        table.bet(10, 1, 2)
        page.route("**/move.json*", lambda route: route.abort(), times=1)
        page.evaluate("""() => ["[data-box='2'] .off", "[data-move=deal]"].forEach(
            (button) => document.querySelector(button).click())""")
        assert (table.wait().meters, table.results) == ("980.00 20.00 0.00 0.00", [])
        assert table.press("Remove the bet from box 2").buttons == ["Clear Bets", "Deal"]
        page.route("**/move.json*", lambda route: (route.fetch(), route.abort()), times=1)
        assert table.press("Deal").forward == "1: soft 13"
        other = AtTheTable(page.context.new_page())
        other.page.goto(page.url)
        other.wait()
        page.get_by_role("button", name="Hit").dblclick(delay=200)
        assert table.wait().forward == "1: soft 17"
        other.press("Hit")
        expect(other.page.get_by_role("alert")).to_contain_text("that move was not made")
        assert other.forward == "1: soft 17"
        table.press("Stand")
    browser_errors[:] = [
        error for error in browser_errors if not re.search("ERR_FAILED|status of 409", str(error))
    ]


def test_chips_come_off_by_dragging_and_a_pairs_spot_needs_a_bet(seated, browser_errors):
    def drag(spot, onto):
        spot.hover()
        mouse.down()
        onto.hover(force=True)
        mouse.up()
        return table.wait().meters

    with seated(SOFT) as table:
        page, mouse = table.page, table.page.mouse
        assert table.bet(5, 1, spot="pairs").meters == "1,000.00 0.00 0.00 0.00"
        expect(page.get_by_role("alert")).to_contain_text("box 1 has no main bet")
        table.bet(5, 1, 2).bet(1, 1, 2, spot="pairs")
        assert drag(table.ring(1), page.locator(".paytable")) == "988.00 10.00 2.00 0.00"
        assert drag(table.ring(1, "pairs"), page.locator(".meters")) == "989.00 10.00 1.00 0.00"
        assert drag(table.ring(2), page.locator(".prompt")) == "995.00 5.00 0.00 0.00"
        page.get_by_label("A chip of another amount").fill("7.34")
        table.ring(1).click()
        assert table.wait().press("Deal", "Stand").results == ["Lose 12.34 lost"]
    browser_errors[:] = [error for error in browser_errors if "status of 422" not in str(error)]


def test_a_player_seeds_a_shoe_and_takes_the_proof_away(seated, cutcard):
    with seated(SOFT) as table:
        page = table.page
        table.bet(10, 1).press("Deal", "Stand")
        shown = [shoe["commitment"] for shoe in cutcard("shoes", "--json").lines]
        assert table.texts(".shoe:visible dd") == shown
        page.get_by_label("Your seed").fill("<b>lucky</b>")
        table.press("Add Seed")
        expect(page.locator(".verdict")).to_have_text("✓ verified shuffle not checked yet")
        page.get_by_label("Your seed").fill("another")
        table.press("New Shoe Now")
        expect(page.locator(".verdict")).to_have_text("✓ verified")
        assert table.texts("[data-shoe=next] dd") == [shown[1], "<b>lucky</b>", "another"]
        file, key = download(page, "Evidence file"), page.locator("#shoes p > code").last
        checked = cutcard("verify-evidence", file, "--key", key.text_content(), "--json").json
        assert (checked["verdict"], checked["shuffle"]["commitment"]) == ("verified", shown[0])
        assert checked["shuffle"]["seed"] == table.texts("[data-shoe=retired] dd")[1]
        click(page, "Replay")
        expect(page.get_by_label("Verdict")).to_contain_text("the shuffle that the table committed")
        page.go_back()
        assert table.wait().results == ["Lose 10.00 lost"]


def test_it_plays_by_keyboard(seated):
    with seated("9S 7H QC AH") as table:
        tab_to(table.page, "2")
        table.type("Enter", "Enter", "Digit4", "Shift+Digit4")
        assert table.meters == "980.00 15.00 5.00 0.00"
        table.type("Delete")
        assert table.meters == "990.00 5.00 5.00 0.00"
        table.type("d", "Enter")
        assert table.buttons == ["Hit", "Stand", "Double"]
        table.type("Tab", "Enter")
        assert table.results == ["Win 10.00 paid"]
        table.type("n")
        assert table.meters == "1,000.00 0.00 0.00 0.00"


def test_it_fits_a_phone_and_keeps_still_when_asked_to(seated):
    def overflow():
        return page.evaluate(
            """() => [...document.querySelectorAll("img, button, label, dd")].filter((x) => {
                const { left, right } = x.getBoundingClientRect();
                return left < 0 || right > 360;
            }).length + document.documentElement.scrollWidth - 360"""
        )

    with seated(PAIRS, width=360, has_touch=True) as table:
        page = table.page
        page.set_viewport_size({"width": 360, "height": 640})
        page.reload()
        spots = table.wait().ring(3, "pairs").bounding_box()
        assert spots["y"] + spots["height"] <= page.locator(".rail").bounding_box()["y"]
        page.evaluate(
            """() => ["animationstart", "transitionstart"].forEach(
                (name) => document.addEventListener(name, () => console.log(name)))"""
        )
        for spot in "main", "pairs":
            for box in range(1, 6):
                table.ring(box, spot).tap()
        table.wait().page.get_by_role("button", name="Perfect Pairs bet from box 1").tap()
        assert (table.wait().meters, overflow()) == ("955.00 25.00 20.00 0.00", 0)
        table.press("Deal")
        for move in "Stand", "Stand", "Split":
            assert overflow() == 0
            table.press(move)
        while "Stand" in table.buttons:
            assert overflow() == 0
            table.press("Stand")
        assert overflow() == 0


def test_a_lab_tries_its_own_rules(signed_in, cutcard):
    rules = 'name = "<i>lab</i>"\nextends = "five-box"\nboxes = 7\nblackjack_pays = "6:5"\n'
    with signed_in("analyst", reduced_motion="reduce") as page:
        click(page, "Table")
        click(page, "Other rules")
        page.get_by_label("The ruleset").fill(rules + 'pairs = false\ninsurance = "none"')
        click(page, "Offer it", "button")
        expect(page.locator(".baize")).to_contain_text("BLACKJACK PAYS 6 TO 5")
        expect(page.get_by_role("heading", name="The rules of <i>lab</i>")).to_be_visible()
        table = AtTheTable(page).wait()
        assert not re.search("INSURANCE|Pairs|PP", page.locator("#table").inner_text())
        table.bet(5, *range(1, 8)).press("Deal")
        while "Stand" in table.buttons:
            table.press("Stand")
        assert len(table.results) == 7
        evidence = json.loads(Path(download(page, "Evidence file")).read_text())
    assert "6:5" in json.dumps(evidence)
    assert cutcard("verify", "--json").json["verified"] == 1


def test_each_of_a_run_of_clicks_on_stand_counts_and_none_goes_past_the_round(seated):
    with seated(PAIRS, hurried=False) as table:
        page = table.page
        table.bet(10, 1, 2, 3, 4, 5).press("Deal")
        for clicks, forward in (2, "2: soft 19"), (3, "5: 20"), (4, ""):
            page.evaluate(
                """(clicks) => { for (let detail = 1; detail <= clicks; detail++) document
                    .querySelector("[data-move=stand]")
                    .dispatchEvent(new MouseEvent("click", { detail, bubbles: true })); }""",
                clicks,
            )
            assert table.wait().forward == forward
            page.wait_for_timeout(250)  # With the pause after a move, this ends the run.
        page.get_by_role("button", name="New Game").dispatch_event("click", {"detail": 5})
        assert (len(table.wait().results), table.texts(".refusal")) == (5, [])


def test_stand_stays_in_its_place_when_split_comes_and_goes(seated):
    with seated(PAIRS) as table:
        table.bet(10, 1, 2, 3, 4, 5).press("Deal")
        stand, split = (table.page.locator(f"[data-move={name}]") for name in ("stand", "split"))
        seen = set()
        for _ in range(5):
            seen.add((stand.bounding_box()["x"], split.is_visible()))
            table.press("Stand")
        assert (len({left for left, _ in seen}), len(seen)) == (1, 2)


def test_keys_work_after_a_click_on_the_felt_and_on_the_number_pad(seated):
    with seated(SOFT) as table:
        table.page.locator(".placard").first.click()
        table.type("Numpad2", "Shift+Numpad2")
        assert table.meters == "990.00 5.00 5.00 0.00"
        table.page.get_by_label("Your seed").press_sequentially("d1")
        assert (table.wait().meters, table.dealer) == ("990.00 5.00 5.00 0.00", [])
        table.page.get_by_label("Your seed").clear()
        for key in "ds":
            table.page.locator(".placard").first.click()
            table.type(key)
        assert table.results == ["Lose 5.00 lost"]


def test_the_table_recovers_from_a_failed_first_load_and_explains_a_missing_chip(
    seated, browser_errors
):
    with seated(SOFT) as table:
        page, failure = table.page, {"error": "The database is locked.", "problems": []}
        page.route("**/move.json*", lambda route: route.fulfill(status=503, json=failure), times=2)
        page.reload()
        expect(page.get_by_role("alert")).to_have_text("The database is locked. Trying again…")
        assert table.wait().texts(".refusal") == []
        page.get_by_label("A chip of another amount").fill(" ")
        table.ring(1).click()
        expect(page.get_by_role("alert")).to_contain_text("Pick a chip, or type an amount")
        table.bet(10, 1).press("Deal", "Stand")
    browser_errors[:] = [
        error for error in browser_errors if not re.search("status of (422|503)", str(error))
    ]


def test_a_phone_shows_every_box_after_splits_and_the_money_of_each_round(signed_in, monkeypatch):
    every_shoe_holds(monkeypatch, "8C 8H 9S 7D TC KS 8D 8S 9H 7C TD 7H 8C 2C 3D" + " 4S" * 300)
    with signed_in("player", width=390, reduced_motion="reduce", by_link=True) as page:
        page.set_viewport_size({"width": 390, "height": 664})
        table = AtTheTable(page).wait()
        page.evaluate(HURRY)
        table.bet(10, 1, 2, 3, 4, 5).press("Deal", "Split", "Split", *["Stand"] * 3, "Split")
        rail = page.locator(".rail").bounding_box()
        for hand in page.locator(".hand").all():
            place = hand.bounding_box()
            assert 0 <= place["y"] <= rail["y"] - place["height"]
            assert 0 <= place["x"] <= 390 - place["width"]
        click(page, "All of them")
        staked = page.get_by_role("cell", name="80.00 EUR")
        expect(staked).to_be_in_viewport(ratio=1)
        expect(staked.locator("+ td")).to_be_in_viewport(ratio=1)
