"""Working a fairness alarm: its advice, owner and notes, its closing, and the tests after it."""

import json
from random import Random

import pytest

from bench.rigged import Server
from domain.errors import CutcardError
from importers.history.json_format import history_json
from projections.fairness import feeding, queries
from projections.fairness.alarms import alarm_ids
from service.casework import alarms
from service.core.free_text import new_id
from service.core.home import now, open_home
from service.integrity.last_check import Checks
from service.notices.matters import survey
from tests.support import slices
from tests.support.dashboard import close_alarm
from tests.support.homes import sql
from tests.support.rounds import rules, win

WHY = "--reason", "a mistake"


@pytest.fixture
def dealt(history):
    """Files of rounds, each going on from the one before."""
    server = Server(rules(), Random(2))

    def write(rounds, fault=None):
        server.fault = fault
        return history(*(history_json(server.round(), rules()) for _ in range(rounds)))

    return write


@pytest.fixture
def kings(history):
    """A file in which one shoe deals the same cards so often. The seventh time is impossible."""

    def write(table, shoe="s", rounds=7):
        return history(*(win(f"{table}-{shoe}-{n}", table=table, shoe=shoe) for n in range(rounds)))

    return write


def scopes(home):
    with open_home(home) as opened, opened.views.current() as connection:
        return {scope.table: scope for scope in queries.scopes(connection, opened.journal)}


def numbers(home):
    return {table: scope.number for table, scope in scopes(home).items()}


def listed(cutcard):
    return cutcard("fairness", "--alarms", "--json").lines


def notices(home):
    matters = survey(home, Checks(None, None), now()).matters
    return [matter.key for matter in matters if matter.kind == "fairness"]


def test_two_people_close_an_alarm_and_a_table_that_is_still_rigged_alarms_again(
    cutcard, dealt, dashboard, home
):
    cutcard("import", dealt(330, "short-of-tens"))
    ann, bo = dashboard.user(name="ann"), dashboard.user(name="bo")
    (before,), (told,) = listed(cutcard), notices(home)
    returns = cutcard("returns", "--json").out
    page = ann.get("/fairness/1")
    assert "Compare the ruleset's decks" in page.text
    assert page.follow("The rounds of that time").links("/round?")
    assert not dashboard.user("viewer").get("/fairness/1").offers("Propose to close it")
    page = page.submit("Set the owner", owner="bo").submit("Add the note", note="<b>asked</b>")
    assert "waits for approval" not in bo.get("/").text
    page = page.submit("Propose to close it", reason="The decks were changed")
    assert all("close it waits for approval" in bo.get(url).text for url in ("/", "/fairness"))
    assert not page.offers("Approve and close")
    assert cutcard("fairness").status == 1

    page = bo.get("/fairness/1").submit("Approve and close")
    (closed,) = listed(cutcard)
    assert closed["tests"] == before["tests"]
    assert [closed[key] for key in ("state", "owner", "proposed_by", "closed_by", "reason")] == [
        *("closed", "bo", "ann", "bo", "The decks were changed")
    ]
    for words in closed["tests"][0]["message"], "<b>asked</b>", "The decks were changed":
        assert words in page.text
    assert bo.get("/fairness.json").response.json["alarms"] == [closed]
    assert "alarm" not in bo.get("/").text
    assert (
        'cutcard_fairness_alarms{book="real"} 0'
        in dashboard.token("read").get("/metrics").response.text
    )
    assert (cutcard("fairness").status, notices(home)) == (0, [])
    assert cutcard("returns", "--json").out == returns

    cutcard("import", dealt(99, "short-of-tens"))
    tests = cutcard("fairness", "--json").lines
    assert {test["status"] for test in tests} == {"not run"}
    assert tests[0]["why_not_run"].endswith("since the alarm was closed, with 1 to go")

    cutcard("import", dealt(301, "short-of-tens"))
    again, still_closed = listed(cutcard)
    assert (again["state"], again["owner"], still_closed) == ("open", None, closed)
    assert again["tests"][0]["first_round"] == "r-331"
    assert "r-331" in bo.get("/").text
    assert cutcard("fairness").status == 1
    assert notices(home) not in ([], [told])
    assert cutcard("verify").status == 0


def test_the_tests_after_a_closing_are_those_of_a_new_table_with_the_next_share(
    cutcard, kings, dealt, home
):
    def results(*options):
        lines = cutcard(*options, "fairness", "--table=t1", "--json").lines
        return [line | {"restarted_at": None} for line in lines]

    cutcard("import", kings("t1", rounds=130))
    close_alarm(home)
    cutcard("import", later := dealt(200, "short-of-tens"))
    cutcard("--home", "new", "import", kings("first", rounds=1), later)
    assert results() == results("--home", "new")
    assert any(0 < (line["p"] or 0) < 1 for line in results())


def test_a_share_that_raised_a_closed_alarm_is_never_used_again(cutcard, kings, home):
    first, second = kings("a", rounds=1), kings("b")
    cutcard("import", first, second, kings("c", rounds=1))
    close_alarm(home)
    assert numbers(home) == {"a": 1, "c": 3, "b": 4}
    (closed,) = listed(cutcard)
    cutcard("retract", second.name, *WHY)
    assert (numbers(home), listed(cutcard)) == ({"a": 1, "c": 3, "b": 4}, [closed])
    cutcard("retract", first.name, *WHY)
    assert numbers(home) == {"c": 1, "b": 3}
    cutcard("import", kings("b", "t"), kings("d", rounds=1))
    close_alarm(home)
    cutcard("import", kings("e", rounds=1))
    assert numbers(home) == {"c": 1, "d": 4, "b": 5, "e": 6}
    slices.check(home)


def test_a_shoe_that_spans_a_closing_keeps_its_count(cutcard, kings, history, home):
    cutcard("import", kings("a"), kings("a", "spans", rounds=6))
    close_alarm(home)
    cutcard("import", history(win("seventh", table="a", shoe="spans")))
    assert listed(cutcard)[0]["tests"][0]["first_round"] == "seventh"


def test_a_test_that_a_word_has_stopped_stays_stopped(cutcard, kings, history, home):
    odd = win("odd", table="a")
    odd["boxes"][0]["unknown"] = [{"what": "decision", "word": "zap"}]
    cutcard("import", kings("a"), history(odd))
    close_alarm(home)
    tests = {test["test"]: test for test in cutcard("fairness", "--json").lines}
    assert tests["return-pairs"]["why_not_run"] == (
        "it has stopped, since in round odd, the decision `zap` is not understood"
    )


def test_a_round_that_comes_during_the_approval_goes_to_the_new_tests(
    cutcard, kings, home, monkeypatch
):
    cutcard("import", kings("a"))
    read = alarms.alarming_tests

    def and_import(*arguments):
        cutcard("import", kings("a", "meanwhile"))
        return read(*arguments)

    monkeypatch.setattr(alarms, "alarming_tests", and_import)
    close_alarm(home)
    assert [(x["state"], x["rounds"]) for x in listed(cutcard)] == [("open", 7), ("closed", 7)]
    slices.check(home)


def test_a_retraction_during_the_approval_changes_the_share_that_is_spent(
    cutcard, kings, home, monkeypatch
):
    cutcard("import", first := kings("a", rounds=1), kings("b"))
    read, to_retract = alarms.alarming_tests, [first.name]

    def and_retract(*arguments):
        while to_retract:
            cutcard("retract", to_retract.pop(), *WHY)
        return read(*arguments)

    monkeypatch.setattr(alarms, "alarming_tests", and_retract)
    close_alarm(home)
    assert numbers(home) == {"b": 2}


def test_retries_are_harmless_and_one_person_cannot_close_an_alarm(cutcard, kings, home):
    cutcard("import", kings("a"))
    (id_,), first, second = alarm_ids(scopes(home)["a"]), new_id("P"), new_id("P")
    with open_home(home) as opened:

        def propose(key, reason="decks", shown=1, alarm=id_):
            alarms.propose_closing(opened, 1, alarm, key, shown=shown, reason=reason, by="ann")

        def refused(why, call, *arguments, **options):
            with pytest.raises(CutcardError, match=why):
                call(*arguments, **options)

        refused("cannot be left empty", propose, first, " ")
        refused("More tests have an alarm", propose, first, shown=0)
        refused("has no alarm 'F-1'", propose, first, alarm="F-1")
        propose(first)
        propose(first)
        refused("sent before with other content", propose, first, "other")
        refused("ann has proposed that already", propose, second)
        refused("another person", alarms.approve_closing, opened, 1, id_, first, "ann")
        for _ in range(2):
            alarms.decline_closing(opened, id_, first, "ask again", "bo")
        refused("bo has declined", alarms.approve_closing, opened, 1, id_, first, "cy")
        propose(second)
        refused("not the latest", alarms.approve_closing, opened, 1, id_, first, "cy")
        done = [alarms.approve_closing(opened, 1, id_, second, by) for by in ("cy", "bo")]
        assert done == [True, False]
        refused("cy has approved", alarms.decline_closing, opened, id_, second, "no", "bo")
        refused("cy has closed it", propose, new_id("P"))
        assert opened.journal.version_of(f"alarm/{id_}") == 4


def test_a_proposal_lapses_if_the_alarm_goes_changes_or_grows(cutcard, kings, dealt, dashboard):
    def propose():
        dashboard.user().get("/fairness/1").submit("Propose to close it", reason="shoe ids")
        return dashboard.user("admin").get("/fairness/1")

    cutcard("import", dealt(1), wrong := kings("t1"))
    page = propose()
    cutcard("retract", wrong.name, *WHY)
    assert "it has gone" in page.submit("Approve and close").text
    cutcard("import", kings("t1", "other"))
    assert "a correction has changed it" in page.submit("Approve and close").text
    page = propose()
    cutcard("import", dealt(400, "short-of-tens"))
    refused = page.submit("Approve and close")
    assert (refused.status, "other tests have alarmed" in refused.text) == (422, True)
    assert "That proposal has lapsed" in refused.text
    assert "Closed alarms" in propose().submit("Approve and close").text


def test_slices_give_the_runners_rows_with_corrections_on_both_sides_of_a_closing(
    cutcard, kings, dealt, history, home, monkeypatch
):
    def resettled(file):
        written = json.loads(file.read_text().splitlines()[-1])
        written["boxes"][0]["hands"][0]["paid"] = "1.00"
        cutcard("import", history(written))
        cutcard("accept", written["round"], *WHY)

    monkeypatch.setattr(feeding, "BLOCKS_PER_SNAPSHOT", 1)
    slices.in_small_slices(monkeypatch, 700)
    cutcard("import", mistake := dealt(5), early := dealt(105), kings("t1"))
    late = dealt(102)
    for news in (
        lambda: close_alarm(home),
        lambda: cutcard("import", late),
        lambda: resettled(late),
        lambda: (resettled(early), cutcard("retract", mistake.name, *WHY)),
    ):
        before = slices.snapshot(home)
        news()
        slices.check_since(home, before)
    assert scopes(home)["t1"].results.rounds == 102
    assert cutcard("rebuild", "--only", "fairness").status == 0
    slices.check(home)


def test_a_closing_that_the_journal_lacks_fails_the_check(cutcard, kings, home):
    cutcard("import", kings("a"))
    sql(home, "UPDATE monitors SET closings = '[[90, 90, 1, 0]]', alarms = 0", store="views")
    assert not cutcard("verify", "--json").json["intact"]
