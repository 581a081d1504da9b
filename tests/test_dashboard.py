import html
import re
from contextlib import contextmanager

import pytest

from service.demo import SOURCE, fill
from service.home import open_home, open_sandbox
from tests.homes import edit, tamper
from tests.rounds import box, hand, round_, win
from tests.sheets import statement
from web.app import ROUNDS_PER_PAGE, create_app


@pytest.fixture
def dashboard(cutcard, history, home):
    @contextmanager
    def serving(*rounds):
        cutcard("import", history(*rounds))
        with open_home(home) as opened:
            yield create_app(opened).test_client()

    return serving


def links(page, pattern):
    return [html.unescape(link) for link in re.findall(f'href="({pattern}[^"]*)"', page.text)]


def test_the_list_shows_verdicts_and_leads_to_each_replay(dashboard, cutcard):
    with dashboard(win("good"), win("short", paid=17)) as client:
        assert len(links(client.get("/"), "/round")) == 2
        faults = client.get("/?verdict=fault")
        assert "3.00 EUR" in faults.text
        (link,) = links(faults, "/round")
        page = client.get(link)
        assert "p is owed 3.00 EUR." in page.text
        assert "20.00 was due on a stake of 10.00, and 17.00 was paid." in page.text
        assert "Not checked" in page.text
        (twin,) = links(page, "/round.json")
        assert client.get(twin).json == cutcard("replay", "short", "--json").json
        (evidence,) = links(page, "/evidence.json")
        assert client.get(evidence).text == cutcard("evidence", "short", "--output", "-").out


def test_a_table_rounds_page_shows_its_shuffle_as_far_as_it_is_known(cutcard, dashboard):
    cutcard("simulate", "--rounds", 1, "--seed", 1, "--keep-shoe")
    with dashboard(win()) as client:
        before = client.get("/round?id=t1-1").text
        assert cutcard("shoes", "--json").lines[0]["commitment"] in before
        assert "Not checked" in before
        seed = cutcard("retire", "t1", "--json").json["seed"]
        after = client.get("/round?id=t1-1").text
        assert (seed in before, seed in after, "Not checked" in after) == (False, True, False)


def test_a_round_that_was_edited_is_not_shown(dashboard, home):
    with dashboard(win(paid=19)) as client:
        tamper(home, edit('"paid":1900', '"paid":2000'))
        page = client.get("/round?id=r")
    assert page.status_code == 500
    assert "not the one that was sealed" in page.text


def test_paging_reaches_every_round_once(dashboard):
    with dashboard(*(win(str(number)) for number in range(ROUNDS_PER_PAGE + 3))) as client:
        first = client.get("/")
        second = client.get(*links(first, r"/\?before"))
    assert len({*links(first, "/round"), *links(second, "/round")}) == ROUNDS_PER_PAGE + 3
    assert links(second, r"/\?before") == []


def test_search_finds_a_round_or_a_players_rounds(dashboard):
    theirs = round_("TS 8H", box(hand("KH QD", paid=20), player="q"), id="c")
    with dashboard(win("a"), win("b"), theirs) as client:
        found = [
            len(links(client.get(f"/?q={q}"), "/round")) for q in ("default/a", "p", "q", "nobody")
        ]
    assert found == [1, 2, 1, 0]


def test_rounds_imported_meanwhile_appear(dashboard, cutcard, history):
    with dashboard(win("a")) as client:
        cutcard("import", history(win("b")))
        assert len(links(client.get("/"), "/round")) == 2


def test_any_id_stays_text_and_can_be_opened(dashboard):
    odd = "<script>../a b?#&"
    with dashboard(round_("TS 8H", box(hand("KH QD"), player=odd), id=odd, table=odd)) as client:
        listing = client.get("/")
        page = client.get(*links(listing, "/round"))
    assert page.status_code == 200
    assert "<script>" not in listing.text + page.text


def test_an_open_rounds_page_keeps_its_hole_card(dashboard):
    with dashboard(round_("AS QC", hand("8H 8D", "", None), status="open")) as client:
        shown = client.get("/round?id=r").text + client.get("/round.json?id=r").text
    assert "ace of spades" in shown
    assert not re.search("QC|queen|♣", shown)


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("/round?id=nope", 404, "Unknown round"),
        ("/round.json?id=nope", 404, "Unknown round"),
        ("/round", 400, "id is missing"),
        ("/?verdict=fine", 400, "verdict must be one of"),
        ("/?before=99999999999999999999999", 400, "before must be"),
        ("/elsewhere", 404, "Not found"),
    ],
)
def test_a_wrong_address_says_why(dashboard, address, status, cause):
    with dashboard(win()) as client:
        response = client.get(address)
    assert response.status_code == status
    assert cause in response.text


def test_it_answers_only_to_this_machines_name(dashboard):
    with dashboard(win()) as client:
        assert client.get("/", headers={"Host": "elsewhere.example"}).status_code == 400


def test_the_demo_finds_faults_only_at_tables_that_play_other_rules(cutcard, home):
    with open_sandbox(home) as sandbox:
        fill(sandbox)
        recorded = sandbox.journal.last_position()
        fill(sandbox)
        assert sandbox.journal.last_position() == recorded
    found = cutcard("findings", "--json").lines
    assert {finding["source"] for finding in found} == {SOURCE}
    assert {finding["round"].split("-")[0] for finding in found} == {"east", "south", "west"}
    assert {written["ruleset"] for written in cutcard("export", "--book", "play").lines} == {
        "five-box",
        "chips",
    }


def test_a_rounds_page_shows_its_wallet_rows_and_a_retraction(cutcard, dashboard):
    cutcard("import", statement("<b> bet 10", "2 win 15"))
    with dashboard(win()) as client:
        page = client.get("/round?id=r").text
        assert "wallet is 5.00 EUR short" in page
        assert "&lt;b&gt;" in page
        assert re.search(r"wallet:</span>\s*5.00 EUR", client.get("/").text)
        assert "not recorded" not in client.get("/").text
        cutcard("retract", "history-1.jsonl", "--reason", "the wrong file")
        page = client.get("/round?id=r")
        assert "the wrong file" in page.text
        assert not links(page, "/evidence.json")
        assert "not recorded" in client.get("/").text
