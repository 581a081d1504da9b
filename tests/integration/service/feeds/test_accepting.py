"""Accepting a check's problems, and where the checks are shown."""

import pytest

from tests.support.feeds import checks, problems, sheet, state
from tests.support.rounds import win
from tests.support.sheets import saved

ACCEPT = "feeds", "accept", "a", "sequence", "--reason", "test rounds"


@pytest.fixture(autouse=True)
def send(cutcard):
    cutcard("source", "add", "a", "--round-numbers", "count-up")
    cutcard("import", sheet(1, 3, 7), "--source", "a")
    return lambda *numbers: cutcard("import", sheet(*numbers), "--source", "a")


def test_an_acceptance_covers_the_problems_as_they_were_and_is_never_shown_as_agreeing(
    cutcard, send
):
    ((first,), _) = problems(cutcard, "sequence", "id")
    assert cutcard(*ACCEPT, "--problem", first, "--json").json["accepted"] == [first]
    assert problems(cutcard, "sequence", "first") == [("r-4",)]
    cutcard(*ACCEPT)
    (check,) = checks(cutcard, "sequence")
    assert (check["state"], check["accepted"][0]["accepted"]["reason"]) == (
        "accepted",
        "test rounds",
    )
    send(9)
    assert problems(cutcard, "sequence", "first") == [("r-8",)]
    send(2, 4, 5, 6, 8)
    assert state(cutcard, "sequence") == "agrees"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((*ACCEPT[:-1], " "), "needs a reason"),
        ((*ACCEPT, "--problem", "x"), "no open problem 'x'"),
        (("feeds", "accept", "a", "totals", "--reason", "x"), "has no open problem"),
    ],
)
def test_what_cannot_be_accepted_is_refused(cutcard, words, cause):
    result = cutcard(*words)
    assert (result.status, cause in result.err, state(cutcard, "sequence")) == (2, True, "gap")


def test_beyond_the_limit_the_rest_still_fail(cutcard, monkeypatch):
    monkeypatch.setattr("service.feeds.checks.MAX_PROBLEMS", 1)
    assert checks(cutcard, "sequence")[0]["has_more"]
    cutcard(*ACCEPT)
    assert problems(cutcard, "sequence", "first") == [("r-4",)]


def test_the_pages_and_the_metrics_show_a_failing_check_until_it_is_accepted(dashboard):
    def metrics():
        return dashboard.token("metrics").get("/metrics").response.text

    assert "1 feed check failing" in (overview := dashboard.user("viewer").get("/").text)
    assert "3 rounds are missing: r-4 to r-6." in overview
    assert 'cutcard_feed_problems{check="sequence",source="a"} 2.0' in metrics()
    assert not dashboard.user("viewer").get("/imports").offers("Accept")
    page = dashboard.user().get("/imports").submit("Accept", problem="all", reason="<b>known</b>")
    assert "Accepted by analyst" in page.text
    assert "<b>known</b>" in page.text
    assert [row["state"] for row in page.follow("the problems as CSV").rows] == ["accepted"] * 2
    assert "0 feed checks failing" in dashboard.user().get("/").text
    assert 'cutcard_feed_problems{check="sequence",source="a"} 0.0' in metrics()
    assert "feed problems accepted" in dashboard.user("admin").get("/activity").text.replace(
        "-", " "
    )


def test_the_overview_names_a_source_whose_missing_rounds_would_not_show(cutcard, dashboard):
    cutcard("import", sheet(1), "--source", "b")
    assert "whether rounds are missing from b." in dashboard.user().get("/").text


def test_a_form_accepts_no_problem_that_its_user_has_not_seen(cutcard, dashboard, send):
    page = dashboard.user().get("/imports")
    send(9)
    assert "have changed since the page was loaded" in page.submit("Accept", reason="x").text
    assert len(problems(cutcard, "sequence")) == 3


def test_a_form_accepts_one_problem_and_leaves_the_others_open(cutcard, dashboard):
    ((first,), _) = problems(cutcard, "sequence", "id")
    page = dashboard.user().get("/imports").submit("Accept", problem=first, reason="a test round")
    assert "Accepted 1 problem." in page.text
    assert problems(cutcard, "sequence", "first") == [("r-4",)]


def test_names_from_files_stay_text(cutcard, dashboard, history):
    cutcard("import", saved("", "=<i>x"), history(win("<i>1"), win("<i>3")), "--source", "a")
    page = dashboard.user().get("/imports")
    assert "Round <i>2 is missing" in page.text
    assert "<i>" not in page.response.text
    assert "'=<i>x" in page.follow("the problems as CSV").response.text
