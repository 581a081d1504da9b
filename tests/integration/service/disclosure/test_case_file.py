"""A dispute's case file: what an adjudicator gets, and what they must not."""

import json
import re
from random import Random

import pytest

from service.core import free_text
from service.disclosure import case_file
from service.integrity.checker import CHECKER_FILE_NAME, checker_page
from service.play import tables
from tests.integration.service.disclosure.conftest import live, seat
from tests.support.homes import deal
from tests.support.rounds import NOON, OPEN, SETTLED, rules, win
from tests.support.seats import Player, stack
from tests.support.sheets import at, statement
from tests.support.zips import Unpacked

ALWAYS = {"index.html", "answer.html", "timeline.html", CHECKER_FILE_NAME}


@pytest.fixture
def complain(dashboard):
    def open_dispute(*rounds, player="p", words="I won"):
        form = dashboard.user(name="staff-ann").get("/disputes/new")
        return form.submit("Open the dispute", player=player, words=words, rounds="\n".join(rounds))

    return open_dispute


def case_of(dispute):
    return Unpacked(dispute.follow("Download the case file"))


def test_nothing_in_it_tells_of_another_player(crowd, complain, cutcard, dashboard, tmp_path):
    rounds = crowd.fill()
    crowd.work_on_it(dashboard)
    dispute = complain(*rounds, player="mine")
    case, key = case_of(dispute), cutcard("key").out.strip()
    assert len(case) == len(ALWAYS) + 2 * len(rounds)
    assert case.pop(CHECKER_FILE_NAME) == checker_page()
    assert not case.mentions(*crowd.OTHERS, "staff-")
    assert not [name for name, text in case.items() if key.split("+", 2)[2] in text]
    for name in (name for name in case if name.endswith(".json")):
        (path := tmp_path / name).write_text(case[name])
        checked = cutcard("verify-evidence", path, "--key", key, "--json").json
        assert (checked["intact"], checked["copy"]["player"]) == (True, "mine")
    assert f"starts with {'+'.join(key.split('+')[:2])}." in case.words("index.html")
    replay = case.words("round-01-behind.html")
    assert "4.00 was due on a stake of 2.00, and 3.00 was paid." in replay

    answer = dispute.follow("draft of the answer")
    for link in answer.links("/evidence.json"):
        assert json.loads(answer.visitor.get(link).response.text)["player"] == "mine"
    assert len(answer.links("/evidence.json")) == len(rounds)


def test_its_pages_need_nothing_outside_the_zip_and_typed_text_stays_text(
    cutcard, history, complain
):
    cutcard("import", history(win("../<script>é")))
    case = case_of(complain("../<script>é", words="<script>alert(1)</script>"))
    assert case.keys() - ALWAYS == {"round-01--script.html", "round-01--script.json"}
    for name in (name for name in case.keys() - {CHECKER_FILE_NAME} if name.endswith(".html")):
        assert not re.search("<(script|link|form|button)", case[name]), name
        addresses = re.findall('(?:href|src)="(?!data:)(.*?)"', case[name])
        assert addresses
        assert set(addresses) <= case.keys()
    assert "<script>alert(1)</script>" in case.words("answer.html")
    assert 'src="data:image/svg+xml' in case["round-01--script.html"]


def test_it_has_what_the_player_was_told_and_no_note_or_name_of_staff(
    cutcard, history, complain, dashboard
):
    cutcard("import", history(win()))
    dashboard.user(name="staff-bob")
    dispute = complain("r")
    draft = case_of(dispute)
    for page in "index.html", "answer.html", "round-01-r.html":
        assert "has not been decided" in draft.words(page)
    dispute.submit("Add the note", note="A known nuisance")
    dispute.visitor.post(
        f"{dispute.url}/owner", dispute.form("Decide")["fields"] | {"owner": "staff-bob"}
    )
    dispute.submit("Decide", outcome="rejected", reason="You were paid")
    dispute = dispute.visitor.get(dispute.url).submit("Reopen", reason="Our lawyer is worried")
    dispute.submit("Decide", outcome="upheld", reason="We were rude")
    case = case_of(dispute)
    assert not case.mentions("staff-", "nuisance", "lawyer", "not been decided")
    steps = "I won.*made a note.*changed the owner.*You were paid.*reopened.*We were rude"
    assert re.search(steps, case.words("timeline.html"))
    assert "no acknowledgement is recorded before the decision" in case.words("timeline.html")
    assert "There is 1 note." in case.words("index.html")
    assert (
        f"case-file-{dispute.url.rpartition('/')[2]}.zip" in dispute.visitor.get("/activity").text
    )

    free_text.erase(dashboard.home, "p", "staff-bob")
    case = case_of(dispute)
    assert not case.mentions("I won", "We were rude")
    assert case.words("timeline.html").count("These words have been erased.") == 3


def test_a_replay_agrees_with_the_answer_where_evidence_cannot_show_a_fault(
    cutcard, history, complain
):
    cutcard("import", history(win(time=at(0)), win("short", 17)))
    cutcard("import", statement("1 bet 10", "2 win 15"))
    case, beyond = case_of(complain("r", "short")), "a fault that the evidence file cannot"
    replay = case.words("round-01-r.html")
    assert "We found a fault in this round." in replay
    assert "Your account got 5.00 EUR less than the round shows." in replay
    assert f"{beyond}: the wallet" in replay
    assert "verified" not in replay
    assert beyond not in case.words("round-02-short.html")


def test_a_round_without_evidence_is_listed_with_the_reason(
    crowd, history, complain, monkeypatch, cutcard
):
    cutcard("import", history(win("replaced"), win("large")))
    withdrawn = crowd.load(history(win("retracted")))
    crowd.load(statement("1 bet 10 lost"))
    dispute = complain("retracted", "lost", "replaced", "large")
    crowd.retract(withdrawn)
    crowd.load(history(json.dumps(win("replaced")).replace('"p"', '"rival-a"')))
    assert cutcard("accept", "replaced", "--reason", "It was rival-a").status == 0
    monkeypatch.setattr("service.integrity.evidence.MAX_PROOF_FILE_BYTES", 100)
    case = case_of(dispute)
    assert case.keys() == ALWAYS
    reasons = "was withdrawn.*No play is recorded.*no bet of this player's.*over the limit"
    assert re.search(f"{reasons}.*no evidence to check", case.words("index.html"))
    assert "because that would be too large" in case.words("answer.html")
    assert not case.mentions("rival-a")


def test_an_open_round_keeps_its_hole_card(dashboard, complain):
    stack(dashboard.home, "AS 9S 2C KC 4D")
    Player(dashboard).deal(10)
    (round_id,) = dashboard.user().get("/rounds.csv").rows
    case = case_of(complain(round_id["round"], player="player"))
    (replay,) = (name for name in case if name.startswith("round-") and name.endswith(".html"))
    assert "hidden card is not shown" in case.words(replay)
    assert 'alt="face down"' in case[replay]
    del case[CHECKER_FILE_NAME]
    assert case.mentions("KC", "king of clubs")
    assert not case.mentions("9S", "nine of spades")


def test_another_players_seed_is_there_without_their_name(dashboard, complain):
    home = dashboard.home
    table = tables.open_table(home, "t", rules(), Random(3).randbytes)
    seeding = table.shuffler.add_seed("rival-a", "their luck", table.shuffler.next.commitment, NOON)
    tables.record(home, table, seeding + deal(home, table))
    case = case_of(complain("t-1"))
    assert '"their luck", from another player' in case.words("round-01-t-1.html")
    assert "not the seal, says that other players gave these" in case.words("round-01-t-1.html")
    assert not case.mentions("rival-a")


def test_another_players_choice_does_not_read_as_the_complainants(crowd, complain):
    theirs = seat("rival-a", 10, 20, actions="")
    theirs["hands"][0]["actions"] = [{"action": "stand", "by": "player"}]
    crowd.send(live("r", theirs, seat("p", 10, 20, "KH QD", number=2)))
    assert "Chosen by: the player at that box" in case_of(complain("r")).words("round-01-r.html")


def test_a_round_that_changes_meanwhile_gives_no_file(cutcard, history, complain, monkeypatch):
    cutcard("import", history(OPEN))
    dispute, make = complain("r"), case_file.make_player_copy

    def finish_it_first(*arguments):
        cutcard("import", history(SETTLED))
        return make(*arguments)

    monkeypatch.setattr(case_file, "make_player_copy", finish_it_first)
    assert "changed while the case file" in dispute.follow("Download the case file").text
    assert "case-file" not in dispute.visitor.get("/activity").text
