from tests.support.rounds import bet, box, hand, round_, win
from tests.support.sheets import at, statement


def blackjack(id_, paid, player="p", **more):
    return round_("9S 8H", box(hand("AS KH", "", paid), player=player), id=id_, **more)


def test_findings_are_grouped_by_cause_with_their_reach(cutcard, history):
    short = [blackjack(f"b{n}", 22, f"p{n % 2}", table="t2", time=at(2882 + n)) for n in range(3)]
    both = blackjack("both", 22, table="t3", time=at(3000))
    both["boxes"] += [box(hand("8S 8D", paid=0), number=2, player="q", pairs=bet(1, 7))]
    cutcard("import", history(*short, both, blackjack("right", 25), win("x", 17), win("y", 26)))
    result = cutcard("incidents", "--json")
    first, second, third = result.lines
    assert result.status == 1
    assert first["explanation"] == (
        "These 4 rounds fit blackjack_pays = 6:5, on t2 and t3, from 3 March 2026 00:02 UTC."
    )
    assert (first["first"], first["last"], first["players"]) == (at(2882), at(3000), 3)
    assert (second["setting"], second["explanation"], second["rounds"]) == (None, None, 2)
    assert [(x["money"][0]["underpaid"], x["money"][0]["overpaid"]) for x in result.lines] == [
        *(("12.00", "0.00"), ("3.00", "6.00"), ("0.00", "1.00"))
    ]
    assert third["setting"] == "pairs.mixed = 6:1"
    assert "fit `blackjack_pays = 6:5`" in cutcard("incidents").out


def test_a_payment_that_follows_from_a_breach_is_in_its_incident(cutcard, history):
    cutcard("import", history(round_("TS 8H 2C", hand("KH 9D", paid=0))))
    found = cutcard("incidents", "--json").json
    assert (found["findings"], found["money"][0]["underpaid"]) == (2, "20.00")
    assert found["title"] == "The dealer did not keep to his rule"


def test_the_wallets_mistakes_are_told_apart(cutcard, history):
    cutcard("import", history(*(win(id_, time=at(0)) for id_ in "abcd")))
    rows = "1 bet 10 a", "2 bet 10 a", "3 win 20 a", "4 bet 10 b", "5 bet 10 c", "6 win 19 c"
    cutcard("import", statement(*rows, "7 bet 4 nowhere"))
    assert {
        x["title"]: x["money"][0]["underpaid"] for x in cutcard("incidents", "--json").lines
    } == {
        "The wallet took bets twice": "10.00",
        "The wallet did not pay wins": "20.00",
        "The wallet moved other amounts than the rounds show": "1.00",
        "The wallet has no rows for rounds that were played": "10.00",
        "The wallet has rows for play that is not recorded": "0.00",
    }


def test_an_incident_goes_with_its_import(cutcard, history, dashboard):
    cutcard("import", file := history(blackjack("r", 22)))
    page = dashboard.user().get("/incidents").follow("Blackjack was paid")
    assert "This round fits blackjack_pays = 6:5. Reach" in page.text
    cutcard("retract", file.name, "--reason", "wrong rules")
    assert (cutcard("incidents").status, cutcard("incidents", "--json").out) == (0, "")
    assert page.visitor.get(page.url).status == 404


def test_a_pair_without_suits_is_put_down_to_the_commonest_tier(cutcard, history):
    cutcard("import", history(round_("T 8", box(hand("K K", paid=20), pairs=bet(1, 9)))))
    assert cutcard("incidents", "--json").json["setting"] == "pairs.mixed = 8:1"
