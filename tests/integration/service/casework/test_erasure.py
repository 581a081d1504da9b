"""Erasure warns of undecided complaints, and reaches the reasons for retractions and voids."""

import json
import re
from datetime import timedelta
from pathlib import Path

import pytest

from domain.events import REASON_KEPT_APART
from journal.journal import Journal
from service.casework import disputes
from service.core.erasable_reasons import REASON_GONE
from service.core.free_text import erase, new_id
from service.core.home import now, open_home
from service.jobs.restating import FilingJob
from tests.support.homes import SERVER, lose, select
from tests.support.live import behind
from tests.support.rounds import box, hand, round_, win
from tests.support.seats import Player, stack
from tests.support.sheets import statement

WHY = "she rang from Valletta"
MARCH = "--from", "2026-03-01", "--to", "2026-03-31"


def complain(home, player="p"):
    id_, rounds = new_id("D"), ["r"] if player == "p" else []
    with open_home(home) as opened:
        disputes.open_dispute(opened, id_, player, "I had twenty", rounds, None, "ann")
    return id_


def imported(cutcard, file):
    cutcard("import", file)
    return cutcard("imports", "--json").lines[-1]["id"]


def erased(home, player):
    with open_home(home) as opened:
        return erase(opened, player, "admin")


def files_with(home, words):
    found = (path for path in home.rglob("*") if path.is_file())
    return {path.name for path in found if words.encode() in path.read_bytes()}


def sealed_hash(home, topic):
    (body,) = (row[4] for row in select(home) if row[3] == topic)
    return json.loads(body)["reason"]


def ticked(page):
    return re.search(r'name="undecided" value="([^"]*)">', page.response.text)[1]


@pytest.mark.parametrize("address", ["/player?id=p", "/disputes/{}"])
def test_an_undecided_complaint_is_named_and_erased_only_when_confirmed(
    cutcard, history, dashboard, home, address
):
    cutcard("import", history(win()))
    first, of_another = complain(home), complain(home, "q")
    admin = dashboard.user("admin")
    page = admin.get(address.format(first))
    assert (f"Not decided yet: {first}." in page.text, of_another in page.text) == (True, False)
    assert "Nothing was erased" in page.submit("Erase", sure="on").text

    second = complain(home)
    refused = page.submit("Erase", sure="on", undecided=ticked(page))
    assert (refused.response.status_code, ticked(refused)) == (422, f"{first} {second}")
    assert f"not decided yet: {second}." in refused.text
    assert "I had twenty" in admin.get(f"/disputes/{first}").text

    assert "Erased 2 texts" in refused.submit("Erase", sure="on", undecided=ticked(refused)).text
    assert f"2 texts, with undecided {first}, {second}" in admin.get("/activity").text


def test_a_dispute_reopened_since_the_page_was_shown_stops_the_erasure(
    cutcard, history, dashboard, home
):
    cutcard("import", history(win()))
    analyst, address = dashboard.user(), f"/disputes/{complain(home)}"
    analyst.get(address).submit("Decide", outcome="rejected", reason="No.")
    page = dashboard.user("admin").get("/player?id=p")
    assert "Not decided yet" not in page.text
    analyst.get(address).submit("Reopen", reason="He appeals.")
    assert "Nothing was erased" in page.submit("Erase", sure="on").text
    analyst.get(address).submit("Decide", outcome="rejected", reason="Still no.")
    assert "Erased 4 texts" in page.submit("Erase", sure="on").text


def test_a_complaint_that_is_being_recorded_outlasts_an_erasure(
    cutcard, history, dashboard, home, monkeypatch
):
    cutcard("import", history(win()))
    save, counts = Journal.save, []

    def save_after_an_erasure(self, *entries):
        counts.append(erased(home, "p"))
        return save(self, *entries)

    with monkeypatch.context() as patched:
        patched.setattr(Journal, "save", save_after_an_erasure)
        id_ = complain(home)
    assert counts == [1]
    assert "I had twenty" in dashboard.user().get(f"/disputes/{id_}").text


def test_a_retractions_reason_is_shown_until_any_of_its_players_is_erased(
    cutcard, history, dashboard, home
):
    theirs = round_("TS 8H", box(hand("KH QD", paid=20), player="q"), id="theirs")
    id_ = imported(cutcard, history(win(), theirs))
    cutcard("retract", id_, "--reason", WHY)
    admin, hash_ = dashboard.user("admin"), sealed_hash(home, "import-retracted/2")
    pages = f"/imports/{id_}", "/imports.csv", "/activity", "/activity.csv", "/round?id=r"

    def require_everywhere(words):
        assert cutcard("imports", "--json").json["retracted"]["reason"] == words
        assert cutcard("replay", "r", "--json").json["retracted"]["reason"] == words
        for text in cutcard("imports").out, *(admin.get(url).response.text for url in pages):
            assert (words in text, hash_ in text) == (True, False)

    require_everywhere(WHY)
    assert files_with(home, WHY) == (set() if SERVER else {"private.db"})
    page = admin.get("/player?id=q")
    assert "1 text about other players too" in page.text
    assert "Erased 1 text" in page.submit("Erase", sure="on").text
    require_everywhere(REASON_GONE)
    assert not files_with(home, WHY)
    assert cutcard("verify", "--json").json["intact"]


def _round_of(player, number=1, **more):
    return round_("TS 8H", box(hand("KH QD", paid=20), player=player, number=number), **more)


_OPEN = round_("TS", box(hand("KH QD", "")), status="open")


@pytest.mark.parametrize(
    ("before", "retracted", "reached"),
    [
        ([_round_of("q", id="other")], [win()], {"p"}),
        ([_OPEN, _round_of("q", id="other")], [win()], {"p"}),
        ([win()], [_round_of("q")], {"p", "q"}),
        ([_round_of("p", partial=True)], [_round_of("q", 2, partial=True)], {"q"}),
        ([win()], [win(), _round_of("q", id="other")], {"q"}),
        ([_round_of("q", id="other")], "1 bet 10", {"p"}),
        (
            [_round_of("q", id="other")],
            [round_("TS 8H", box(hand("KH QD", paid=20), behind=[behind((2, 4))]))],
            {"p", "b"},
        ),
    ],
    ids=["round", "continuation", "conflict", "part", "duplicate", "wallet", "behind"],
)
def test_a_retractions_reason_is_about_the_players_that_its_import_brought(
    cutcard, history, home, before, retracted, reached
):
    cutcard("import", history(*before))
    file = statement(retracted) if isinstance(retracted, str) else history(*retracted)
    id_ = imported(cutcard, file)
    cutcard("import", history(_round_of("later", id="later")))
    cutcard("retract", id_, "--reason", WHY)
    assert {player for (player,) in select(home, "SELECT player FROM texts", "private")} == reached


@pytest.fixture
def voided(cutcard, dashboard):
    stack(dashboard.home, "8C KS 8D 7H 8C 2C JH AS 9H")
    player = Player(dashboard)
    round_id = player.deal(10).reply["round"]
    cutcard("table", "void", round_id, "--reason", WHY)
    return player, round_id


def test_a_voids_reason_is_shown_until_its_player_is_erased(cutcard, dashboard, home, voided):
    (player, round_id), admin = voided, dashboard.user("admin")
    hash_ = sealed_hash(home, "round-voided/2")

    def require_everywhere(words):
        assert cutcard("export", "--book", "play").json["reason"] == words
        pages = admin.get(f"/round?id={round_id}"), admin.get("/activity")
        for text in (
            cutcard("replay", round_id).out,
            cutcard("replay", round_id, "--json").json["steps"][-1]["text"],
            player.look()["prompt"],
            *(page.response.text for page in pages),
        ):
            assert (words in text, hash_ in text, REASON_KEPT_APART in text) == (True, False, False)

    def unsettled():
        days = "--from", str(now().date() - timedelta(1)), "--to", str(now().date())
        report = cutcard("report", "unsettled", "--book", "play", *days, "--json").out
        assert REASON_KEPT_APART in report

    require_everywhere(WHY)
    unsettled()
    Path("export.jsonl").write_text(cutcard("export", "--book", "play").out)
    assert erased(home, "player") == 1
    require_everywhere(REASON_GONE)
    unsettled()
    again = cutcard("import", "export.jsonl", "--json").json
    assert (again["duplicates"], again["conflicts"]) == (1, 0)
    assert not files_with(home, WHY)


def test_nothing_needs_the_private_store_for_a_reason(cutcard, history, home, voided):
    player, round_id = voided
    player.look()
    player.play("new-shoe")
    cutcard("retract", imported(cutcard, history(win())), "--reason", WHY)
    cutcard("evidence", round_id, "--output", "evidence.json")
    lose(home, "private")
    assert cutcard("imports", "--json").json["retracted"]["reason"] == REASON_GONE
    assert cutcard("export", "--book", "play").json["reason"] == REASON_GONE
    assert cutcard("verify", "--json").json["intact"]
    checked = cutcard("verify-evidence", "evidence.json", "--key", home / "verifier.key")
    assert (checked.status, REASON_KEPT_APART in checked.out) == (0, True)
    assert WHY not in Path("evidence.json").read_text()
    cutcard("evidence", round_id, "--player", "player", "--output", "copy.json")
    assert cutcard("verify-evidence", "copy.json", "--key", home / "verifier.key").status == 0


@pytest.mark.sqlite
def test_whoever_cannot_read_the_private_store_still_reads_the_journal(cutcard, history, home):
    cutcard("retract", imported(cutcard, history(win())), "--reason", WHY)
    (home / "private.db").write_text("Root can read any file, so this one is unreadable.")
    for command in ["imports"], ["replay", "r"]:
        assert cutcard(*command, "--json").json["retracted"]["reason"] == REASON_KEPT_APART


@pytest.mark.parametrize("is_erased_here", [True, False])
def test_a_saved_restatement_goes_with_the_reason_that_it_quotes(
    cutcard, history, dashboard, home, is_erased_here
):
    played = history(win(time="2026-03-01T10:00:00Z"))
    id_ = imported(cutcard, played)
    cutcard("report", "revenue", *MARCH, "--mark-filed", "--output", "filed.csv")
    filing = cutcard("filings", "--json").json["filing"]
    cutcard("retract", id_, "--reason", WHY)
    job, admin = FilingJob(home, filing), dashboard.user("admin")
    job.make_folder()

    def restate():
        with open_home(home) as opened:
            job.run(opened, lambda *_: None)
        return admin.get(f"/reports/filings/{filing}/restatement.csv").response.text

    assert WHY in restate()
    if is_erased_here:
        admin.get("/player?id=p").submit("Erase", sure="on")
    else:
        erased(home, "p")
        assert admin.get(f"/reports/filings/{filing}/restatement.xlsx").response.status_code == 404
    assert (files_with(home, WHY), job.restatement_file("xlsx").exists()) == (set(), False)
    assert REASON_GONE in restate()
