"""A source's saved options, and the imports that use them."""

import io

import pytest

from service.core.home import now
from service.jobs import worker
from service.jobs.jobs import Job, State
from service.jobs.uploads import Upload
from tests.support.feeds import MARCH_1, state, totals
from tests.support.rounds import win
from tests.support.sheets import import_counts, saved, statement

MAPPING = 'minor_units = true\n[columns]\nround = "Ref"\ncards = "Hand"\n'
# A blackjack that is paid 6:5.
THEIR_SHEET = (
    "Ref,time,table,dealer,box,player,bet,Hand,stake,paid\n"
    "r,01/03/2026 12:00,t1,9S 8H,1,p,1000,AS KH,1000,2200\n"
)
SCHEDULE = """
[[schedule]]
ruleset = "five-box"
[[schedule]]
table = "t1"
start = "2026-03-01 12:00"
ruleset = "short.toml"
"""


@pytest.fixture
def acme(cutcard):
    """Its files are then gone, so that only the journal has the options."""
    files = [
        saved(MAPPING, "acme.toml"),
        saved(SCHEDULE, "schedule.toml"),
        saved('extends = "five-box"\nblackjack_pays = "6:5"', "short.toml"),
    ]
    cutcard("source", "add", "acme", "--timezone", "Europe/Malta", "--date-order", "dmy")
    more = "--mapping", "acme.toml", "--ruleset", "schedule.toml", "--currency", "EUR"
    assert cutcard("source", "add", "acme", *more).status == 0
    for file in files:
        file.unlink()


def exported(cutcard):
    return [
        (each["source"], each["time"], each["ruleset"])
        for each in cutcard("export", "--json").lines
    ]


def test_an_import_needs_only_the_sources_name(cutcard, acme):
    assert cutcard("import", saved(THEIR_SHEET), "--source", "acme").status == 0
    assert exported(cutcard) == [("acme", "2026-03-01T11:00:00Z", "short")]


def test_an_option_given_by_hand_wins(cutcard, acme):
    by_hand = "--ruleset", "five-box", "--timezone", "UTC"
    assert cutcard("import", saved(THEIR_SHEET), "--source", "acme", *by_hand).status == 1
    assert exported(cutcard) == [("acme", "2026-03-01T12:00:00Z", "five-box")]


def test_the_upload_form_needs_only_the_sources_name(cutcard, acme, dashboard, monkeypatch):
    def start(job, step, by):
        worker.work(Upload(job.home, job.name), State(step, by, now()))

    monkeypatch.setattr(Job, "start", start)
    file = io.BytesIO(THEIR_SHEET.encode()), "day.csv"
    page = dashboard.user().get("/imports").submit("Upload for a dry run", file=file, source="acme")
    assert "1 verified" in page.submit("Import it").text
    assert exported(cutcard) == [("acme", "2026-03-01T11:00:00Z", "short")]


def test_a_token_posts_under_its_sources_options_as_they_are_now(cutcard, acme, dashboard):
    post = dashboard.token("post", "acme").client.post
    bare = {
        key: value
        for key, value in win(table="t1", time="01/03/2026 12:00").items()
        if key not in ("ruleset", "currency")
    }
    assert post("/api/v1/rounds", json=[bare]).status_code == 200
    cutcard("source", "add", "acme", "--without", "timezone")
    post("/api/v1/rounds", json=[bare | {"round": "s"}])
    assert [time[11:13] for _, time, _ in exported(cutcard)] == ["11", "12"]


def test_a_mapping_for_json_reads_posted_items_too(cutcard, dashboard):
    mapping = saved(
        '[round]\nround = "ref"\ncurrency = "ccy"\ndealer = "house"\n'
        '[box]\nplayer = "who"\nbet = "bet"\n[hand]\ncards = "cards"\nstake = "bet"\npaid = "won"\n'
    )
    cutcard("source", "add", "a", "--mapping", mapping, "--ruleset", "five-box")
    theirs = {
        "ref": "x",
        "ccy": "EUR",
        "house": "TS 8H",
        "who": "p",
        "bet": "10",
        "cards": "KH QD",
        "won": "20",
    }
    reply = dashboard.token("post", "a").client.post("/api/v1/rounds", json=[theirs, win()]).json
    assert [verdict["verdict"] for verdict in reply["verdicts"]] == ["verified"] * 2
    assert cutcard("import", statement("d deposit 5 -"), "--source", "a").status == 0


def test_a_saved_mapping_is_kept_for_the_kind_of_file_it_describes(cutcard, acme, history):
    others = totals(f"{MARCH_1},EUR,1,10,22"), statement("1 bet 10.00", "2 win 22")
    files = saved(THEIR_SHEET), *others, history(win("own", table="t1", time="2026-03-05T00:00Z"))
    result = cutcard("import", *files, "--source", "acme", "--json")
    assert (result.status, import_counts(result)) == (0, [5, 0, 0, 0])
    assert "read without it" in result.err
    assert state(cutcard, "totals") == "agrees"


def test_one_source_can_record_under_anothers_name(cutcard, history):
    cutcard("source", "add", "acme-wallet", "--source", "acme", "--game", "bj")
    cutcard("import", history(win()), "--source", "acme")
    file = statement("1 bet 10 r p 0 bj", "2 win 19 r p 0 bj", "3 bet 1 x p 0 slots", extra=",game")
    assert cutcard("import", file, "--source", "acme-wallet", "--json").json["skipped"] == 1
    assert cutcard("findings", "--json").json["owed"] == "1.00"


def test_each_change_is_on_record_with_who_made_it(cutcard, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ops")
    for words in "--due=06:00", "--due=06:00", "--currency=eur --without=due":
        cutcard("source", "add", "a", *words.split())
    shown = cutcard("source", "show", "a", "--json").json
    changes = [(change["by"], change["changed"]) for change in shown["changes"]]
    assert changes == [
        ("shell:ops", ["due every day at 06:00"]),
        ("shell:ops", ["currency EUR", "no due"]),
    ]
    assert [each["currency"] for each in cutcard("source", "list", "--json").lines] == ["EUR"]
    assert "currency EUR; no due" in cutcard("source", "show", "a").out
    cutcard("source", "remove", "a")
    assert cutcard("source", "list").out == "No source is saved.\n"
    assert "No source 'a' is saved" in cutcard("source", "show", "a").err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a/b", "cannot hold a slash"),
        ("a --due 25:00", "is not a due time"),
        ("a --ruleset nothing", "Unknown ruleset"),
        ("a --mapping wrong.toml", "is not part of a mapping"),
        ("a --mapping missing.toml", "Cannot read"),
        ("cutcard", "the built-in table's"),
        ("a " + " ".join(f"--due=:{minute:02}" for minute in range(51)), "at most 50 due times"),
    ],
)
def test_a_wrong_option_is_refused_when_it_is_saved(cutcard, words, cause):
    saved("colums = 1", "wrong.toml")
    result = cutcard("source", "add", *words.split())
    assert (result.status, cause in result.err) == (2, True), result.err
