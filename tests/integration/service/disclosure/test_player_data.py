"""All that is held on a player: nothing of theirs is missing, and nothing of others' is there."""

import json

from service.core import free_text
from service.disclosure.searching import ABOUT_OTHERS_TOO
from tests.integration.service.disclosure.conftest import live, seat
from tests.support.feeds import with_balances
from tests.support.live import LIVE_FILE
from tests.support.rounds import OPEN, SETTLED, win
from tests.support.seats import Player, stack
from tests.support.sheets import statement
from tests.support.zips import Unpacked


def data_of(dashboard, player="p"):
    page = dashboard.user(name="staff-ann").get(f"/player?id={player}")
    assert "Read notes.csv before you send it" in page.text
    return Unpacked(page.follow("Download the player's data"))


def test_it_has_the_players_share_of_shared_records_and_nobody_elses(crowd, dashboard, monkeypatch):
    monkeypatch.setattr("journal.reader._EVENTS_PER_SEARCH", 7)  # Rounds then span batches.
    rounds = crowd.fill()
    analyst = dashboard.user(name="staff-ann")
    crowd.work_on_it(dashboard)
    for player in "mine", "rival-a":
        form = analyst.get("/disputes/new")
        form.submit("Open the dispute", player=player, words=f"{player} won", rounds="behind")
    data = data_of(dashboard, "mine")
    assert not data.mentions(*crowd.OTHERS, "staff-")
    assert [line["round"] for line in data.lines("rounds.jsonl")] == rounds
    assert ("beside", "10.00", "20.00", "brand=Ace") in data.rows(
        "rounds.csv", "round", "stake", "paid", "tags"
    )
    assert data.rows("other-records.csv", "state", "paid") == [("contests", "25.00")]
    assert data.rows("wallet.csv", "state", "amount") == [
        ("stands", "10.00"),
        ("stands", "15.00"),
        ("contests", "5.00"),
    ]
    findings = data.rows("findings.csv", "round", "kind", "owed")
    assert {("behind", "payout", "1.00"), ("beside", "wallet", "5.00")} <= set(findings)
    assert data.rows("adjustments.csv", "amount", "corrects") == [
        ("1.00", "settlement"),
        ("1.00", "wallet"),
    ]
    assert data.rows("notes.csv", "kind", "text") == [
        ("adjustment proposed", ABOUT_OTHERS_TOO),
        ("dispute opened", "mine won"),
    ]
    assert ("adjustment approved",) in data.rows("casework.csv", "what")
    assert all(f'href="{name}"' in data["index.html"] for name in data.keys() - {"index.html"})


def test_its_rounds_can_be_read_as_round_history(crowd, dashboard, cutcard, tmp_path):
    crowd.fill()
    data = data_of(dashboard, "mine")
    for name in "rounds.jsonl", "rounds.csv":
        (path := tmp_path / name).write_text(data[name], encoding="utf-8", newline="")
        checked = cutcard("--home", tmp_path / f"{name}.home", "import", path, "--json").json
        assert (checked["recorded"], checked["rejected"]) == (5, 0)


def test_records_that_no_longer_count_are_there_with_their_state(
    crowd, dashboard, history, cutcard
):
    crowd.load(history(win("resettled", 17), OPEN))
    crowd.load(history(win("resettled")))
    assert cutcard("accept", "resettled", "--reason", "The supplier says so").status == 0
    crowd.send(live("parts", seat("rival-a", "43.21", "86.42"), partial=True))
    for file in (
        crowd.load(history(win("gone"))),
        crowd.load(history(SETTLED)),
        crowd.send(live("parts", seat("p", 7, 14, "KH QD", number=2), partial=True)),
        crowd.load(with_balances("d deposit 100 0 100", "b bonus 7 1 107")),
    ):
        crowd.retract(file, "Wrong file")
    crowd.send(live("unread", seat("p", 7, "?"), partial=True))
    data = data_of(dashboard)
    assert data.rows("rounds.csv", "round", "paid") == [("r", "0.00"), ("resettled", "20.00")]
    assert sorted(data.rows("other-records.csv", "round", "state", "dealer")) == [
        ("gone", "retracted", "TS 8H"),
        ("parts", "retracted", "TS 8H"),
        ("r", "retracted", "TS"),  # It is open again.
        ("resettled", "replaced", "TS 8H"),
    ]
    assert data.rows("wallet.csv", "state", "type") == [
        ("retracted", "deposit"),
        ("retracted", "bonus"),
    ]
    assert data.rows("stated-balances.csv", "state", "balance")[-1] == ("retracted", "107.00")
    assert data.rows("rejected-rows.csv", "record") == [("round unread",)]
    assert ("round default/resettled", "The supplier says so") in data.rows(
        "notes.csv", "about", "text"
    )
    assert not data.mentions(*crowd.OTHERS)


def test_a_retracted_part_has_no_remark_on_a_round_that_others_played(crowd, dashboard):
    void = {"partial": True, "status": "void", "reason": "rival-a cheated"}
    crowd.send(live("parts", seat("rival-a", "43.21", "43.21"), **void))
    crowd.retract(crowd.send(live("parts", seat("p", 7, 7, "KH QD", number=2), **void)), "Wrong")
    data = data_of(dashboard)
    assert data.rows("other-records.csv", "state", "status") == [("retracted", "void")]
    assert not data.mentions(*crowd.OTHERS)


def test_a_player_with_only_retracted_records_still_gets_them(crowd, dashboard, history):
    crowd.retract(crowd.load(history(win())), "Wrong file")
    crowd.retract(crowd.load(statement("1 bet 10", "2 bet 5 r rival-a")), "rival-a asked")
    data = data_of(dashboard)
    assert data.rows("other-records.csv", "round") == [("r",)]
    assert data.rows("notes.csv", "text") == [("Wrong file",), (ABOUT_OTHERS_TOO,)]
    nobody = dashboard.user().get("/player.zip?id=P")
    assert (nobody.status, "nothing is held under that id" in nobody.text) == (404, True)


def test_every_note_and_reason_is_there_until_it_is_erased(cutcard, history, dashboard):
    cutcard("import", history(win(paid=17)))
    analyst = dashboard.user(name="staff-ann")
    incident = analyst.get(analyst.get("/incidents").links("/incidents/")[0])
    incident.submit("Add the note", note="Only this one")
    dashboard.accept("/round?id=r", reason="Too small")
    analyst.get("/player?id=p").submit("Mark", reason="Ours")
    dispute = analyst.get("/disputes/new").submit("Open the dispute", player="p", words="=1+1")
    dispute.submit("Add the note", note="A nuisance")
    dispute.submit("Decide", outcome="rejected", reason="No")
    data = data_of(dashboard)
    texts = ["Only this one", "Too small", "Ours", "'=1+1", "A nuisance", "No"]
    assert [text for (text,) in data.rows("notes.csv", "text")] == texts
    done = {what for (what,) in data.rows("casework.csv", "what")}
    assert {"write off approved", "acceptance made", "made a note", "rejected it"} <= done
    assert data.rows("account.csv", "what") == [("test account marked",)]
    assert "player-data-p.zip id=p" in analyst.get("/activity").text

    free_text.erase(dashboard.home, "p", "staff-ann")
    data = data_of(dashboard)
    assert "notes.csv" not in data
    assert ("texts erased", "6 texts") in data.rows("account.csv", "what", "detail")


def test_a_user_of_that_name_is_there_without_their_work_on_other_players(
    dashboard, cutcard, history
):
    stack(dashboard.home, "AS 9S 2C KC 4D", player="p")
    player = Player(dashboard, name="p")
    player.deal(10)
    (dealt,) = dashboard.user().get("/rounds.csv").rows
    assert cutcard("table", "void", dealt["round"], "--reason", "p walked off").status == 0
    player.look()
    player.play("seed", seed="my luck")
    data = data_of(dashboard)
    account = data.rows("account.csv", "what", "detail")
    assert {("setting", "player"), ("player seed added", "my luck")} <= set(account)
    assert {"signed in", "user added", "seat taken", "table opened"} <= dict(account).keys()
    assert data.rows("notes.csv", "kind", "text") == [("round voided", "p walked off")]
    assert ("deposit",) in data.rows("statement-1.csv", "kind")
    assert player.visitor.get("/player.zip?id=p").response.mimetype != "application/zip"

    cutcard("import", history(json.dumps(win()).replace('"p"', '"rival-a"')))
    cutcard("user", "role", "p", "analyst")
    player.visitor.get("/player.csv?id=rival-a")
    cutcard("user", "role", "p", "player")
    data = data_of(dashboard)
    assert ("downloaded",) in data.rows("account.csv", "what")
    assert not data.mentions("rival-a")


def test_an_id_is_matched_whole_whatever_its_characters(cutcard, history, dashboard):
    ids = 'é"\\%_', 'é"\\%_2'
    rounds = (live(f"r{number}", seat(id_, 10, 20)) for number, id_ in enumerate(ids))
    cutcard("import", history(*rounds), "--ruleset", LIVE_FILE)
    cutcard("import", statement("1 bet 10 r1 x"))
    data = data_of(dashboard, "%C3%A9%22%5C%25_")
    assert data.rows("rounds.csv", "round", "player") == [("r0", ids[0])]
    assert "wallet.csv" not in data
