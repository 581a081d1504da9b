"""What gets a notice, and how often."""

import re
from datetime import timedelta

import pytest

from service.casework import adjustments, disputes
from service.core.free_text import new_id
from service.core.home import now, open_home, open_sandbox
from service.notices import matters
from service.notices.matters import plain
from tests.support.homes import edit, lose, on_sqlite, sql, tamper
from tests.support.rounds import win


def test_an_incident_is_told_once_however_many_rounds_join_it(cutcard, history, sent, dashboard):
    cutcard("import", history(win("sound")))
    assert sent() == []
    cutcard("import", history(win("a", 17), win("b", 17)))
    (notice,) = sent("--url", "https://audit.example.com")
    assert notice.startswith("Cutcard: 1 incident\n")
    assert "2 unresolved findings so far, with 6.00 EUR underpaid" in notice
    page = re.search(r"https://audit\.example\.com(/incidents/\S+)", notice)[1]
    assert dashboard.user().get(page).status == 200
    cutcard("import", history(win("c", 17)))
    cutcard("rebuild")
    assert sent() == []


def test_what_clears_and_comes_back_is_told_again_but_cannot_flood(cutcard, history, sent, wait):
    counts = []
    for number in range(4):
        assert sent() == []
        file = history(win(f"r{number}", 17))
        cutcard("import", file)
        counts.append(len(sent()))
        if number < 3:
            cutcard("retract", file.name, "--reason", "a test")
    assert counts == [1, 1, 1, 0]
    assert "held back 1 matter" in cutcard("notify", "send").out
    wait(hours=6)
    assert len(sent()) == 1


def test_many_incidents_make_one_notice_and_a_new_address_gets_one_too(
    cutcard, history, sent, add_address, hook
):
    cutcard("import", history(*(win("r", 17, source=f"s{n}") for n in range(100))))
    (notice,) = sent()
    assert notice.startswith("Cutcard: 100 incidents\n")
    assert (notice.count("\nIncident "), "And 90 more." in notice) == (10, True)
    add_address("new", hook.url)
    assert sent() == [notice]


def test_a_fairness_alarm_is_told_once(cutcard, history, sent):
    cutcard("import", history(*(win(f"r{n}", table="rigged") for n in range(100))))
    (notice,) = sent()
    assert "Fairness alarm (source default, table rigged, ruleset five-box)" in notice
    assert sent() == []


def test_a_feed_check_is_told_for_each_new_problem_until_that_would_flood(
    cutcard, history, sent, wait
):
    cutcard("source", "add", "acme", "--round-numbers", "count-up")

    def told_after(*numbers):
        cutcard("import", history(*(win(f"r{n}") for n in numbers)), "--source", "acme")
        return sent()

    (notice,) = told_after(1, 3, 5)
    assert (
        "(source acme, sequence): round numbers or nonces are missing, with 2 open problems"
        in notice
    )
    assert told_after(2, 6) == []  # One is mended, and the other is known.
    assert [len(told_after(number)) for number in (8, 10, 12, 14)] == [1, 1, 0, 0]
    wait(hours=6)
    assert "with 5 open problems" in sent()[0]


def test_each_deadline_is_told_when_near_and_when_passed(cutcard, history, home, sent, wait):
    cutcard("import", history(win()))
    with open_home(home) as opened:
        received = now() - timedelta(hours=11)
        disputes.open_dispute(opened, new_id("D"), "ann", "You cheats", [], received, "staff")
    notices = sent()
    assert notices == []
    for time, words in [
        ({"hours": 2}, "has to be acknowledged"),
        ({"hours": 12}, "overdue: it had to be acknowledged"),
        ({"weeks": 7}, "has to be decided"),
        ({"weeks": 1}, "overdue: it had to be decided"),
    ]:
        wait(**time)
        notices += (told := sent())
        (notice,) = [text for text in told if "digest" not in text]
        assert (notice.count("Dispute D"), words in notice, sent()) == (1, True, [])
    assert not re.search(r"\bann\b|cheats", "".join(notices))


def test_an_adjustment_is_told_while_it_waits_for_approval_or_the_wallet(
    cutcard, history, home, sent, wait
):
    cutcard("import", history(win(paid=17)))
    sent()
    id_ = new_id("A")
    with open_home(home) as opened:
        adjustments.propose(opened, id_, adjustments.Proposal(round=("default", "r")), "why", "a")
        assert f"Adjustment {id_}, of 1 line, waits for approval." in sent()[0]
        adjustments.approve(opened, id_, "b")
    assert sent() == []
    wait(days=3)
    assert "waits for the wallet" in sent()[0]


def test_a_failed_verify_is_told_once_and_withholds_the_checkpoint(cutcard, history, home, sent):
    cutcard("import", history(win(), win("later")))
    tamper(home, f"{edit('KH', 'KS')} WHERE position < 12")
    for expected in 1, 0:
        assert "Not intact" in cutcard("verify").err
        assert ["NOT intact" in notice for notice in sent()] == [True] * expected
    (digest,) = sent("--digest")
    assert ("NOT intact" in digest, "no checkpoint" in digest, "—" in digest) == (True, True, False)


DAMAGE = {
    "journal of noise": lambda home: (home / "journal.db").write_bytes(b"noise" * 2000),
    "views of noise": lambda home: (home / "views.db").write_bytes(b"noise" * 2000),
    "no journal": lambda home: lose(home, "journal"),
    "no events": lambda home: sql(home, "DROP TABLE stored_events"),
    "forged head": lambda home: tamper(home, "UPDATE head SET checkpoint = 'forged'"),
    "no findings": lambda home: sql(home, "DROP TABLE incident_counts", "views"),
}


@pytest.mark.parametrize(
    "damage", [on_sqlite(name) if "noise" in name else name for name in DAMAGE]
)
def test_a_home_that_cannot_be_read_is_told_and_not_vouched_for(
    cutcard, history, home, sent, damage
):
    cutcard("import", history(win()))
    DAMAGE[damage](home)
    notice, digest = sent("--digest", status=2)
    assert "cannot be read" in notice
    assert ("no figures" in digest, "Open now" in digest, "—" in digest) == (True, False, False)
    if damage != "no journal":  # For which `verify` has only an error.
        assert "Not intact" in cutcard("verify").err
        assert "NOT intact" in sent(status=2)[0]


def test_what_could_not_be_seen_is_not_told_again_after_a_repair(cutcard, history, home, sent):
    cutcard("import", history(win(paid=17)))
    sent()
    DAMAGE["no findings"](home)
    assert len(sent(status=2)) == 1
    cutcard("rebuild")
    assert sent() == []


@pytest.mark.parametrize("is_sandbox", [False, True])
def test_play_money_gets_a_notice_only_in_a_sandbox(
    cutcard, history, home, add_address, hook, monkeypatch, is_sandbox
):
    if is_sandbox:
        with open_sandbox(home):
            pass
    cutcard("import", history(win(paid=17)))
    real = matters.unresolved_incidents  # No file can bring a fault into the play-money book.
    monkeypatch.setattr(
        matters, "unresolved_incidents", lambda at: (x._replace(book="play") for x in real(at))
    )
    add_address("hook", hook.url)
    cutcard("notify", "send", "--digest")
    *notices, digest = hook.take()
    assert [text.partition("\n")[0] for text in notices] == [
        "Cutcard (sandbox): 1 incident"
    ] * is_sandbox
    assert ("in play money: 1." in digest) != is_sandbox


def test_an_address_gets_only_the_kinds_that_it_wants(cutcard, history, add_address, hook):
    add_address("auditor", hook.url, "--only", "digest")
    add_address("cards", hook.url, "--only", "fairness")
    cutcard("import", history(win(paid=17)))
    cutcard("notify", "send", "--digest")
    assert ["daily digest" in text for text in hook.take()] == [True]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Table_7 (VIP), pays 6:5, 21+3", "Table_7 (VIP), pays 6:5, 21+3"),
        ("Bord på svenska 二", "Bord på svenska 二"),
        ("<!channel> @here <at>x</at>", "??channel? ?here ?at?x?/at?"),
        ("[a](https://bad.example)", "?a?(https?//bad·example)"),
        ("*b* _i_ `c` :smile: &lt; #1", "?b? ?i? ?c? ?smile? ?lt? ?1"),
        ("a\r\nBcc: b\u202e", "a??Bcc? b?"),
        ("x" * 61, "x" * 60 + "…"),
    ],
)
def test_a_name_from_a_file_stays_text(name, shown):
    assert plain(name) == shown


def test_no_name_reaches_a_notice_as_it_was_written(cutcard, history, sent):
    name = "<!channel> a.example"
    rounds = (win(f"r{n}", 17, table=name, source=name) for n in range(100))
    assert cutcard("import", history(*rounds)).status == 1
    (notice,) = sent()
    assert (notice.count("??channel? a·example"), "<" in notice) == (3, False)
