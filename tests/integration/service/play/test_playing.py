"""The table behind the page: what it takes, refuses, records and tells."""

import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace

from service.auth import users
from service.casework import disputes
from service.core.free_text import new_id
from service.core.home import open_home
from service.play import games, seats, tables
from tests.support.rounds import rules, win
from tests.support.seats import Player, every_shoe_holds, stack

SOFT = "AS 9S 2C KC 4D"
CARD = re.compile(r"\b[A2-9TJQK][SHDC]\b")


@pytest.fixture
def player(dashboard):
    stack(dashboard.home, SOFT)
    return Player(dashboard)


def seated_by_seed(dashboard, seed, game="five-box"):
    """With a first shoe that can be dealt again."""
    if not users.users(dashboard.home):
        users.add_user(dashboard.home, "player", "player", "test")
    seat = seats.seat_of(dashboard.home, users.user_named(dashboard.home, "player"), game)
    seats.sit(dashboard.home, seat, Random(seed).randbytes)


def balance(cutcard, book="play"):
    (found,) = (line for line in cutcard("balances", "--json").lines if line["book"] == book)
    return found["balance"]


def chips(box, amount, spot="main"):
    return {"box": box, "spot": spot, "amount": amount}


REFUSED_BEFORE_THE_DEAL = [
    ("hit", {}, 422, "no round is in play"),
    ("deal", {}, 422, "no box has a bet"),
    ("repeat", {}, 422, "no round has been dealt"),
    ("sit", {}, 422, "you have a seat"),
    ("top-up", {}, 422, "up to 1000.00 only"),
    ("new-shoe", {}, 422, "no shoe in play"),
    ("bet", chips(6, "5"), 422, "no box 6"),
    ("bet", chips(1, "5", "pairs"), 422, "box 1 has no main bet"),
    ("bet", chips(1, "0.001"), 422, "finer than EUR"),
    ("bet", chips(1, "1e999"), 422, "over the limit"),
    ("bet", chips(1, "200000000"), 422, "no table takes a bet of more than"),
    ("bet", chips(1, 2.5), 422, "amount: 2.5 is not an amount"),
    ("bet", {"box": 1}, 422, "spot: is missing"),
    ("deal", {"bets": [chips(1, "600"), chips(2, "400.01")]}, 422, "player has 1000.00"),
    ("deal", {"bets": [chips(1, "50"), chips(1, "-45")]}, 422, "more than nothing"),
    ("deal", {"bets": ["5"]}, 422, "bets[0]"),
    ("deal", {"bets": [chips(1, "5")], "cards": "AS"}, 422, "cards: Unknown field"),
    ("deal", {"bets": [chips(1, "5")], "version": "old"}, 409, "had moved on"),
    ("seed", {"seed": "x" * 65}, 422, "1 to 64 printable"),
    ("fold", {}, 422, "move: must be one of"),
]
REFUSED_IN_PLAY = [
    ("split", {}, 422, "AS and 2C differ"),
    ("double", {}, 422, "it takes 600.00, and player has 400.00"),
    ("surrender", {}, 422, "no surrender"),
    ("insure", {}, 422, "not on offer"),
    ("deal", {"bets": [chips(1, "5")]}, 422, "still in play"),
    ("bet", chips(1, "5"), 422, "still in play"),
    ("new-shoe", {}, 422, "still in play"),
    ("top-up", {}, 422, "still in play"),
]


@pytest.mark.parametrize("is_dealt", [False, True])
def test_a_refused_move_says_why_and_records_nothing(dashboard, player, is_dealt):
    if is_dealt:
        player.deal(600)
    before, shown = dashboard.home.journal.last_position(), player.look()
    for move, details, status, why in REFUSED_IN_PLAY if is_dealt else REFUSED_BEFORE_THE_DEAL:
        reply = player.send(move, **details)
        assert reply.status_code == status, why
        assert why in reply.json["error"]
        assert (dashboard.home.journal.last_position(), player.look()) == (before, shown), why


def test_what_is_no_move_at_all_gets_a_reason(player):
    for body in "", "[]", "{", "[" * 9000, "x" * 10_001:
        reply = player.visitor.client.post(
            "/table/move.json", data=body, content_type="application/json", headers=player.headers
        )
        assert re.search("must be a JSON object|over the limit", reply.json["error"]), body[:9]


def test_chips_are_no_event_until_the_deal(dashboard, player):
    before = dashboard.home.journal.last_position()
    player.play("bet bet", **chips(2, "5")).play("bet", **chips(2, "1", "pairs"))
    assert player.meters == "989.00 10.00 1.00 0.00"
    assert player.play("remove", box=2, spot="main").reply["bets"] == []
    assert dashboard.home.journal.last_position() == before


def test_a_move_sent_twice_is_made_once(player):
    player.deal(10)
    first, second = player.send("hit"), player.send("hit")
    assert (first.status_code, second.status_code) == (200, 409)
    assert second.json["table"]["scenes"] == first.json["scenes"][-1:]
    player.look()
    assert [player.send("seed", seed="7").status_code for _ in range(2)] == [200, 409]


def test_a_deal_is_refused_if_the_next_shoe_is_not_as_it_was_shown(cutcard, player):
    (shoe,) = player.play("bet", **chips(1, "5")).reply["shoes"]
    table, options = shoe["table"], ("--commitment", shoe["commitment"], "--player", "player")
    assert "kept for player" in cutcard("add-seed", table, "chosen", *options).err
    player.another_tab("five-box").play("seed", seed="from another tab")
    assert player.send("deal").status_code == 409
    player.look()
    cutcard("retire", table, "--and-next")
    assert player.send("deal", bets=[chips(1, "5")]).status_code == 409


def test_a_move_that_cannot_be_afforded_is_not_offered_and_the_cashier_helps_out(cutcard, player):
    player.deal(600)
    assert player.reply["moves"] == ["hit", "stand", "seed"]
    assert "A double takes 600.00, more than you have" in player.reply["prompt"]
    assert "repeat" not in player.play("stand").reply["moves"]
    assert "it takes 600.00" in player.send("repeat").json["error"]
    assert "Top Up" not in player.reply["prompt"]
    assert player.play("top-up repeat").meters == "400.00 600.00 0.00 0.00"
    assert balance(cutcard) == "1000.00"


def test_nothing_that_anyone_can_fetch_holds_the_hole_card_or_a_live_seed(dashboard, player):
    dealt = player.deal(10).reply
    query = f"?id={dealt['round']}"
    addresses = ["/table", "/table.json", "/table/rounds", "/table/latest"]
    addresses += [
        path + query for path in ("/round", "/round.json", "/round/events", "/evidence.json")
    ]
    sent = [json.dumps(dealt), player.send("split").text]
    for visitor in player.visitor, dashboard.user("admin"):
        sent += [visitor.get(address).response.text for address in addresses]
    words = re.sub(r"[\w+/=.-]{40,}", "", " ".join(sent))  # A hash can spell a card.
    assert set(CARD.findall(words)) == {"AS", "2C", "KC"}
    assert "nine of spades" not in words
    table = tables.load_table(dashboard.home, dealt["shoes"][0]["table"])
    assert not any(shoe.seed.hex() in " ".join(sent) for shoe in table.shuffler.live)


def test_an_import_cannot_be_used_to_guess_the_hole_card(cutcard, history, player):
    player.deal(10)
    (exported,) = cutcard("export").lines
    assert cutcard("import", history(exported), "--json").json["duplicates"] == 1
    for guess in "9S", "9H":
        refused = cutcard("import", history(exported | {"dealer": ["KC", guess]}))
        assert "a user's round at this home's own table" in refused.err


def test_an_import_cannot_put_a_finding_on_a_users_round(cutcard, history, player):
    player.deal(10).finish()
    (exported,) = cutcard("export").lines
    counts = cutcard(
        "import", history(exported, exported | {"dealer": ["QC", "9S"]}), "--json"
    ).json
    assert (counts["duplicates"], counts["rejected"], cutcard("findings").status) == (1, 1, 0)


def test_the_dealer_turns_the_hole_card_over_before_drawing(dashboard, monkeypatch):
    every_shoe_holds(monkeypatch, "KS 6H QD TC 2S 9D")
    scenes = Player(dashboard).deal(10).play("stand").reply["scenes"]
    assert [(scene["dealer"]["total"], scene["meters"]["win"]) for scene in scenes] == [
        *(("16", "0.00"), ("18", "0.00"), ("18", "20.00"))
    ]


def test_many_threads_never_overdraw_or_deal_a_card_twice(cutcard, dashboard):
    games.offer(dashboard.home, rules(name="other", decks=1), "test")
    for game in "five-box", "other":
        seated_by_seed(dashboard, game, game)
    first = Player(dashboard)

    def hammer(number):
        tab = first.another_tab(("five-box", "other")[number % 2])
        random, statuses = Random(number), Counter()
        for _ in range(25):
            offered = set(tab.look()["moves"]) - {"seed", "new-game", "repeat", "new-shoe"}
            move = random.choice(sorted(offered)).replace("bet", "deal")
            reply = tab.send(move, bets=[chips(1, "300"), chips(2, "300")])
            statuses[reply.status_code] += 1
        return statuses

    with ThreadPoolExecutor(8) as pool:
        statuses = sum(pool.map(hammer, range(8)), Counter())
    assert {200, 409} <= statuses.keys() <= {200, 409, 422}
    for game in "five-box", "other":
        player = Player(dashboard, game).finish()
        if "new-shoe" in player.reply["moves"]:
            player.play("new-shoe")
    kept = [event.balance for event in dashboard.home.journal.read("account/play/EUR/player")]
    assert min(kept) >= 0
    assert Decimal(balance(cutcard)) * 100 == kept[-1]
    verified = cutcard("verify", "--json").json
    assert verified["rounds"] == verified["verified"] > 0
    assert dashboard.user().get("/rounds.csv?unchecked=shuffle").rows == []


def test_two_tables_that_reach_for_the_same_money_at_once_get_it_once(
    dashboard, player, monkeypatch
):
    games.offer(dashboard.home, rules(name="other"), "test")
    other, record = Player(dashboard, "other"), tables.record

    def the_other_deals_first(*arguments):
        monkeypatch.setattr(tables, "record", record)
        player.deal(600)
        record(*arguments)

    monkeypatch.setattr(tables, "record", the_other_deals_first)
    assert "player has 400.00" in other.send("deal", bets=[chips(1, "600")]).json["error"]


def test_a_table_is_never_shown_from_two_moments(dashboard, player, monkeypatch):
    tab, load_account = Player(dashboard), tables.load_account
    player.deal(10)

    def a_move_comes_between(*arguments):
        monkeypatch.setattr(tables, "load_account", load_account)
        player.play("double")
        return load_account(*arguments)

    monkeypatch.setattr(tables, "load_account", a_move_comes_between)
    assert tab.look()["scenes"] == player.reply["scenes"][-1:]


@pytest.mark.parametrize("cards", range(1, 9))
def test_a_shoe_that_runs_out_voids_the_round_and_the_next_one_is_dealt(
    dashboard, monkeypatch, cards
):
    every_shoe_holds(monkeypatch, "2S 3S 4S 5S 6S 2H 3H 2D"[: 3 * cards])
    player = Player(dashboard).deal(10, 10, pairs=1).finish()
    assert "void" in player.reply["prompt"]
    assert "the shoe ran out" in player.reply["prompt"]
    lost_on_pairs = (cards >= 4) + (cards >= 5)
    assert player.meters.startswith(f"{1000 - lost_on_pairs}.00")
    assert player.play("repeat deal").reply["round"].endswith("-2")


def test_an_analyst_voids_an_abandoned_round(cutcard, dashboard, player):
    address = f"/round?id={player.deal(10).reply['round']}"
    assert not dashboard.user("viewer").get(address).offers("Void")
    page = dashboard.user().get(address)
    assert "needs a reason" in page.submit("Void", reason=" ").text
    player.play("hit")
    assert "moved on since you looked" in page.submit("Void", reason="gone home").text
    page = dashboard.user().get(address)
    assert "void: gone home" in page.submit("Void", reason="gone home").text
    assert "is over" in page.submit("Void", reason="again").text
    stale = player.send("stand").json["table"]
    assert ("gone home" in stale["prompt"], balance(cutcard)) == (True, "1000.00")
    assert re.search(r"analyst round voided \S+ gone home", dashboard.user().get("/activity").text)
    player.look()
    player.play("new-shoe")
    verdict = cutcard("replay", stale["round"], "--json").json
    assert (verdict["verdict"], verdict["unchecked"]) == ("verified", [])


def test_the_command_voids_only_a_round_that_is_in_play_here(cutcard, history, player):
    cutcard("import", history(win("theirs")))
    assert "only its source" in cutcard("table", "void", "theirs", "--reason", "x").err
    round_id = player.deal(10).reply["round"]
    voided = cutcard("table", "void", round_id, "--reason", "x", "--json").json
    assert voided == {"round": round_id, "status": "void"}
    player.look()
    player.deal(10)
    assert "is over" in cutcard("table", "void", round_id, "--reason", "x").err


def test_a_player_sees_their_own_rounds_and_no_others(cutcard, history, dashboard, player):
    own, others = (
        player.deal(10).finish().reply["round"],
        Player(dashboard, name="bo").deal(10).reply["round"],
    )
    namesake = json.loads(json.dumps(win("real")).replace('"p"', '"player"'))
    cutcard(
        "import", history(namesake, namesake | {"source": "cutcard"}, namesake | {"round": own})
    )
    for route in "/round", "/round.json", "/round/events", "/evidence.json":
        assert player.visitor.get(f"{route}?id={own}").status == 200
        for query in (
            f"id={others}",
            "id=real",
            "id=cutcard/real",
            f"source=default&id={own}",
            "id=x",
        ):
            refused = player.visitor.get(f"{route}?{query}")
            assert (refused.status, "You have played no round" in refused.response.text) == (
                404,
                True,
            )
    listed = player.visitor.get("/table/rounds")
    assert listed.links("/round") == [f"/round?source=cutcard&id={own}"]
    pages = [
        listed,
        listed.follow(own),
        player.visitor.get("/table"),
        player.visitor.get("/account"),
    ]
    assert {player.visitor.get(link).status for page in pages for link in page.links("/")} == {200}


def test_a_player_does_not_see_the_casework_on_their_round(dashboard, player):
    address = f"/round?id={player.deal(10).finish().reply['round']}"
    disputes.open_dispute(
        dashboard.home, new_id("D"), "player", "I won", [address[10:]], None, "ana"
    )
    assert dashboard.user().get(address).links("/disputes/D")
    assert "ispute" not in player.visitor.get(address).text
    assert "states" not in player.visitor.get(address.replace("?", ".json?")).response.json


def test_play_money_stays_out_of_a_namesakes_balance_and_the_reports(
    cutcard, history, dashboard, monkeypatch
):
    def figures():
        kinds = "revenue", "balances", "findings", "unsettled"
        sheets = (
            dashboard.user().get(f"/reports/{kind}.csv?from=2026-01-01").response.text
            for kind in kinds
        )
        return balance(cutcard, "real"), [
            re.findall(r"\b\d+\.\d\d\b(?!\.)", sheet) for sheet in sheets
        ]

    cutcard("import", history(win()))
    before = figures()
    assert all(before[1][:2])
    stack(dashboard.home, SOFT, player="p")
    played = Player(dashboard, name="p").deal(77).finish().deal(33).reply["round"]
    assert figures() == before
    refused = (
        dashboard.user()
        .get("/disputes/new?player=p")
        .submit("Open the dispute", words="x", rounds=played)
    )
    assert "may be another person" in refused.text
    monkeypatch.setattr("service.reports.overview.OPEN_TOO_LONG", timedelta(minutes=-5))
    for book, left in ("real", "0 rounds"), ("play", "1 round"):
        assert f"{left} open over an hour" in dashboard.user().get(f"/?book={book}").text
    assert "real and play money" in cutcard("export").err
    assert cutcard("export", "--book", "real").err == ""


def test_a_round_is_finished_under_the_rules_that_it_began_with(cutcard, dashboard):
    Path("house.toml").write_text('extends = "five-box"\nmin_bet = 2')
    assert cutcard("table", "offer", "house.toml", "--json").json["game"] == "house"
    stack(dashboard.home, SOFT, "house")
    player = Player(dashboard, "house").deal(10)
    Path("house.toml").write_text('extends = "five-box"\nmin_bet = 50')
    cutcard("table", "offer", "house.toml")
    first = player.play("stand").reply
    assert ("rules of this game have changed" in first["prompt"], "bet" in first["moves"]) == (
        True,
        False,
    )
    assert "have changed" in player.send("deal", bets=[chips(1, "10")]).json["error"]
    assert player.play("sit").reply["ruleset_digest"] != first["ruleset_digest"]
    assert cutcard("replay", first["round"], "--json").json["unchecked"] == []
    assert player.meters == "990.00 0.00 0.00 0.00"


def test_no_round_is_dealt_at_a_table_that_its_player_has_just_left(dashboard, player, monkeypatch):
    tab, record = player.another_tab("five-box"), tables.record
    changed = replace(rules(min_bet=2), name="five-box")

    def the_player_moves_first(*arguments):
        monkeypatch.setattr(tables, "record", record)
        games.offer(dashboard.home, changed, "test")
        tab.play("sit")
        record(*arguments)

    monkeypatch.setattr(tables, "record", the_player_moves_first)
    assert player.send("deal", bets=[chips(1, "10")]).status_code == 409


def test_a_withdrawn_game_lets_its_rounds_end_and_takes_no_more(cutcard, dashboard, player):
    player.deal(10)
    dashboard.user().get("/games").submit("Withdraw")
    assert [line["game"] for line in cutcard("table", "list", "--json").lines] == ["chips"]
    assert "withdrawn" in player.play("stand").send("repeat").json["error"]
    assert "/table?game=five-box" in player.visitor.get("/table").links("/table")
    player.play("new-shoe")
    assert "/table?game=five-box" not in player.visitor.get("/table").links("/table")
    assert dashboard.user().get("/table?game=five-box").status == 404
    assert "No game 'five-box'" in cutcard("table", "withdraw", "five-box").err
    cutcard("table", "offer", "five-box")
    assert "deal" in player.play("repeat").reply["moves"]


def test_staff_can_play_the_rules_of_any_round_and_a_player_cannot(
    cutcard, history, dashboard, player
):
    Path("theirs.toml").write_text('extends = "five-box"\nblackjack_pays = "6:5"')
    cutcard("import", history(win("r")), "--ruleset", "theirs.toml")
    page = dashboard.user("viewer").get("/round?id=r").follow("Play these rules")
    assert "BLACKJACK PAYS 6 TO 5" in page.text
    assert player.visitor.get(page.url).status == 404
    stack(dashboard.home, SOFT, digest := page.url.partition("=")[2], "viewer")
    viewer = Player(dashboard, digest, "viewer", "viewer").deal(5)
    cutcard("table", "offer", "theirs.toml")
    assert viewer.play("stand").meters == "995.00 5.00 0.00 0.00"


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("decks =", "not valid TOML"),
        ('extends = "five-box"', "give it a name"),
        ('name = "x"\nextends = "private.db"', "extends must be chips or five-box"),
        ('name = "x"\nextends = "chips"\ndekcs = 2', "did you mean decks"),
        ('name = "x"\nextends = "chips"\nmin_bet = 1.2\nmax_bet = 1.8', "No amount of CHIP"),
        ('name = "x"\nextends = "chips"\nmin_bet = 1e11', "too large for the built-in table"),
    ],
)
def test_a_ruleset_that_cannot_be_played_is_refused_and_given_back(dashboard, typed, why):
    page = dashboard.user().get("/games").submit("Offer it", rules=typed)
    assert (page.status, why in page.text, " ".join(typed.split()) in page.text) == (
        422,
        True,
        True,
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"min_bet": "0.10", "max_bet": "0.50"},
        {"min_bet": 25_000},
        {"min_bet": 7, "max_bet": 7, "table_currency": "KWD"},
        {"table_currency": "JPY", "boxes": 1},
    ],
)
def test_the_chip_that_is_picked_first_makes_a_bet_under_any_limits(dashboard, settings):
    games.offer(dashboard.home, rules(name="house", **settings), "test")
    player = Player(dashboard, "house")
    page = player.visitor.get("/table?game=house").response.text
    assert player.deal(re.search('value="([^"]*)" checked', page)[1]).reply["round"]


def test_simulated_players_keep_off_a_users_table(cutcard, tmp_path):
    cutcard("--home", "sandbox", "simulate", "--rounds", 1)
    with open_home(tmp_path / "sandbox") as home:
        stack(home, SOFT)
        (name,) = (table.name for table in tables.tables_without_seeds(home) if table.player)
    assert (
        "kept for player"
        in cutcard("--home", "sandbox", "simulate", "--rounds", 1, "--table", name).err
    )
