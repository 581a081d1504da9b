"""The replay of live-dealer rounds, on the page and in the terminal, however crowded they are."""

import pytest

from replay.reasons import Reason
from tests.support.live import (
    FREE_BET_FILE,
    LIVE_FILE,
    behind,
    cards_only,
    crowd_behind,
    shared_hand,
)
from tests.support.rounds import box, hand, round_
from tests.support.sheets import statement

ROUND = "/round?source=default&id=r"


@pytest.fixture
def shown(cutcard, history, dashboard):
    """Import a round, and return what its page and the command say."""

    def show(written, rules=LIVE_FILE):
        cutcard("import", history(written), "--ruleset", rules)
        return dashboard.user().get(ROUND).text, " ".join(cutcard("replay", "r").out.split())

    return show


def test_a_bet_behind_is_told_apart_from_its_box(shown, cutcard):
    doubled = box(hand("5H 6D KC", "double", 40, 20), behind=[behind((4, 8))])
    theirs = cards_only(hand("KH 6C", "cash-out"), number=2, behind=[behind((2, 1), player="c")])
    page, printed = shown(round_("TS 8H", doubled, theirs))
    for text in page, printed:
        assert "b bets 2.00 EUR behind box 1." in text
        assert "b, behind box 1, adds 2.00 to the stake." in text
        assert "b, behind box 1, is paid 8.00." in text
        assert "Box 2 is dealt in. The record has its cards, and no player." in text
        assert "Box 2 cashes out." in text
        assert "ask the supplier how the offer was priced" in text
    assert "Box 2 · cards only 1 bet behind" in page
    assert "16, cashed out" in page
    assert "Behind box 1, hand 1" in page
    assert "behind 1 b hand 1 4.00 8.00 8.00 EUR right" in printed
    steps = cutcard("replay", "r", "--json").json["steps"]
    assert [step["behind"] for step in steps if "is paid" in step["text"]] == [None, "b", "c"]


def test_a_free_bet_is_shown_as_one(shown):
    page, printed = shown(round_("TS 8H", hand("5H 6D KC", "double", 30)), FREE_BET_FILE)
    assert "10.00 + 1 free bet → 30.00" in page
    assert "Box 1 doubles. The rules make that a free bet." in printed


def test_an_unknown_word_is_shown_with_its_remedy_and_no_choices_are_claimed(shown, cutcard):
    odd = box(hand("KH QD", paid=20), unknown=[{"what": "decision", "word": "<b>Zap"}])
    for text in shown(round_("TS 8H", odd)):
        assert "The decision `<b>Zap` is not understood. What would clear it: " in text
        assert Reason("decision", "<b>Zap").remedy in text
        assert "No choice was open" not in text
    steps = cutcard("replay", "r", "--json").json["steps"]
    assert [step["choices"] for step in steps if step["chosen"]] == [None]


def test_a_partial_round_says_so(shown, cutcard):
    for text in shown(shared_hand(2, partial=True), FREE_BET_FILE):
        assert "The round is partial: it may have more players than the 2 recorded" in text
    assert cutcard("replay", "r", "--json").json["partial"] is True


def test_a_round_in_many_parts_lists_only_its_first_records(cutcard, history):
    whole = shared_hand(30, partial=True)
    parts = history(*(whole | {"boxes": [each]} for each in whole["boxes"]))
    cutcard("import", parts, "--ruleset", FREE_BET_FILE)
    printed = cutcard("replay", "r").out
    assert (printed.count(parts.name), "and 25 more records" in printed) == (5, True)
    assert len(set(cutcard("replay", "r", "--json").json["from"])) == 30


@pytest.fixture(params=[(shared_hand, FREE_BET_FILE), (crowd_behind, LIVE_FILE)])
def crowded(request, cutcard, history):
    """Of 70 players, p-46 to p-70 were paid 3.00 too little."""
    make, rules = request.param
    cutcard("import", history(make(70, short=25)), "--ruleset", rules)


def players_on(page):
    return [link.removeprefix("/player?id=") for link in page.links("/player?id=")]


def test_the_player_asked_for_comes_first_and_then_those_with_findings(crowded, dashboard):
    page = dashboard.user().get(f"{ROUND}&player=p-8")
    first, *others = players_on(page)
    assert (first, others) == ("p-8", [f"p-{number}" for number in range(46, 65)])
    assert "No finding concerns p-8. In all, the game paid 25 players 75.00 EUR too" in page.text
    assert "Payout payout 25 p-46" in page.text
    assert "Players on other pages get 18.00 EUR in all." in page.text
    assert "p-8 bets 10.00 EUR" in page.text
    assert "Ignored" not in page.text


def test_a_players_own_debt_is_not_counted_again_with_the_others(crowded, dashboard):
    assert (
        "p-50 is owed 3.00 EUR. Besides that, the game paid 24 other players 72.00 EUR too little."
    ) in dashboard.user().get(f"{ROUND}&player=p-50").text


def test_the_verdict_says_when_the_wallet_is_wrong_for_other_players(cutcard, history, dashboard):
    cutcard("import", history(crowd_behind(2)), "--ruleset", LIVE_FILE)
    rows = "b1 bet 10 r p-1", "w1 win 20 r p-1", "b2 bet 10 r p-2", "w2 win 15 r p-2"
    cutcard("import", statement(*rows))
    user = dashboard.user()
    for asked_for, whose in ("", ""), ("p-2", ""), ("p-1", " for 1 other player"):
        text = user.get(f"{ROUND}&player={asked_for}").text
        assert f"The wallet does not agree with the round{whose}." in text


def test_a_players_list_says_which_findings_are_other_players(crowded, dashboard):
    user = dashboard.user()
    assert "fault other players' findings: payout" in user.get("/rounds?q=p-8").text
    for search in "p-50", "r":
        text = user.get(f"/rounds?q={search}").text
        assert ("fault payout" in text, "other players'" in text) == (True, False)


def test_a_finding_on_the_whole_round_is_every_players_own(cutcard, history, dashboard):
    for short in 1, 0:
        cutcard("import", history(crowd_behind(3, short)), "--ruleset", LIVE_FILE)
    text = dashboard.user().get("/rounds?q=p-1").text
    assert "fault conflict other players' findings: payout" in text


def test_the_pages_have_every_player_and_every_finding_once(crowded, dashboard):
    pages = [dashboard.user().get(ROUND)]
    while "Next players" in pages[-1].text:
        pages.append(pages[-1].follow("Next players"))
    players = [player for page in pages for player in players_on(page)]
    assert len(players) == len(set(players)) == 70
    assert [page.response.text.count('class="finding"') for page in pages] == [20, 5, 0, 0]


def test_a_form_on_a_later_page_comes_back_to_that_page(crowded, cutcard, dashboard):
    second = dashboard.user().get(ROUND).follow("Next players")
    assert "Players 21 to 40 of 70" in second.submit("Accept", reason="").text
    cutcard("settings", "two-person-write-off", "off")
    assert "Players 21 to 40 of 70" in second.submit("Accept", reason="paid by hand").text


def test_the_command_lists_every_finding_and_its_json_is_whole(crowded, cutcard):
    printed = cutcard("replay", "r", "--player", "p-8").out
    assert printed.count("  payout  ") == 25
    assert "p-8 bets" in printed
    assert "p-9 " not in printed
    assert "nobody has no bet" in cutcard("replay", "r", "--player", "nobody").out
    whole = cutcard("replay", "r", "--player", "p-8", "--json").json
    assert len(whole["settlements"]) == sum("bets 10.00" in s["text"] for s in whole["steps"]) == 70


def test_shared_cards_are_dealt_once_on_a_page_that_does_not_grow(cutcard, history, dashboard):
    rounds = shared_hand(40, 40), shared_hand(400, 400, id="s")
    cutcard("import", history(*rounds), "--ruleset", FREE_BET_FILE)
    small, large = (dashboard.user().get(f"/round?id={id_}") for id_ in "rs")
    assert len(large.response.data) < 1.02 * len(small.response.data)
    assert large.text.count("gets AH") == 1
    assert "200 AH 7D 2C = soft 20 (hit, stand)" in large.text
    assert cutcard("replay", "s", "--json").json["shared_cards"] == ["AH", "7D", "2C"]
    assert large.follow("Raw events").follow("Next page").response.text.count("<tr>") == 501


def test_wallet_rows_of_a_round_that_is_not_recorded_are_paged_too(cutcard, dashboard):
    cutcard("import", statement(*(f"{number} bet 10 r p-{number}" for number in range(30))))
    page = dashboard.user().get(f"{ROUND}&player=p-9")
    assert page.text.index("Wallet · p-9") < page.text.index("Wallet · p-0")
    assert page.follow("Next players").response.text.count('class="finding"') == 10
