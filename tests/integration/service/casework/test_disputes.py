import json
from datetime import timedelta

import pytest

from service.core.home import now
from tests.support.homes import SERVER, select, sql
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import statement

WORDS = "I had twenty and lost. Write to me at home"


@pytest.fixture
def dispute(cutcard, history, dashboard):
    def opened(*rounds, **typed):
        cutcard("import", history(*rounds or [win()]))
        form = dashboard.user().get("/disputes/new")
        return form.submit(
            "Open the dispute", **{"player": "p", "words": WORDS, "rounds": "r"} | typed
        )

    return opened


def answer(page, outcome="rejected"):
    return page.submit("Decide", outcome=outcome, reason="We looked.")


def test_deadlines_run_from_when_the_complaint_came(dispute):
    page = dispute(received="2026-03-01T10:00")
    assert "Acknowledge by 2026-03-02 10:00 UTC ! overdue" in page.text
    assert "Decide by 2026-04-26 10:00 UTC" in page.text
    page = page.submit("Change the deadlines", decide_by="2026-03-20T10:00")
    assert "Decide by 2026-03-20 10:00 UTC" in page.text
    assert "comes first" in page.submit("Change the deadlines", decide_by="2026-02-01T10:00").text


@pytest.mark.parametrize(
    ("hours_ago", "is_acknowledged", "is_near"),
    [(1, False, False), (13, False, True), (13, True, False), (50 * 24, True, True)],
)
def test_a_dispute_near_its_deadline_is_on_the_overview(
    dispute, hours_ago, is_acknowledged, is_near
):
    page = dispute(received=f"{now() - timedelta(hours=hours_ago):%Y-%m-%dT%H:%M}")
    if is_acknowledged:
        page.submit("I have told the player that we have it")
    assert (page.url in page.visitor.get("/").links("/disputes/")) == is_near


def test_rounds_can_come_later_and_have_to_be_the_players_own(dispute):
    others = round_("TS 8H", box(hand("KH QD", paid=20), player="q"), id="theirs")
    page = dispute(win("a"), win("b"), others, rounds="")
    assert "No round was identified" in page.follow("draft of the answer").text
    assert "p did not play in round theirs" in page.submit("Add the round", round="theirs").text
    page.submit("Add the round", round="a")
    page = page.visitor.get("/round?id=b").submit(f"Add to {page.url.rpartition('/')[2]}")
    assert len(page.links("/round?")) == 2
    assert page.submit("Remove").links("/round?") == ["/round?source=default&id=b&player=p"]


@pytest.mark.parametrize(
    "typed", [{"rounds": "nowhere"}, {"received": "2199-01-01T00:00"}, {"player": ""}]
)
def test_a_refused_form_keeps_what_was_typed_and_stores_nothing(dispute, home, typed):
    page = dispute(**typed)
    assert (page.status, WORDS in page.text) == (422, True)
    assert select(home, "SELECT * FROM texts", "private") == []


def test_a_form_sent_twice_counts_once(dashboard):
    form = dashboard.user().get("/disputes/new").submit("Open the dispute", player="p", words=WORDS)
    assert "No money has moved for 'p'" in form.text
    form.form("Open the dispute")["fields"]["is_new"] = "on"
    page, again = (form.submit("Open the dispute", player="p", words=WORDS) for _ in range(2))
    assert (page.url, len(page.visitor.get("/disputes.csv").rows)) == (again.url, 1)
    page.submit("Add the note", note="rang back")
    assert page.submit("Add the note", note="rang back").text.count("rang back") == 1
    assert [answer(page).status for _ in range(2)] == [200, 200]
    assert (
        "analyst has rejected the dispute. What you had written: We looked."
        in answer(page, "upheld").text
    )
    decided = page.visitor.get(page.url)
    assert [decided.submit("Reopen", reason="new logs").status for _ in range(2)] == [200, 200]
    assert "analyst has reopened" in answer(page).text
    assert (
        "other content"
        in form.submit(
            "Open the dispute", player="p", words=WORDS, received="2026-03-01T10:00"
        ).text
    )


def test_only_someone_who_may_work_on_it_can_own_it(dispute, dashboard):
    dashboard.user("viewer"), dashboard.user("admin")
    page = dispute()
    assert "cannot own one" in page.submit("Change the owner", owner="viewer").text
    assert "Owner admin" in page.submit("Change the owner", owner="admin").text
    assert page.url not in page.visitor.get("/disputes").follow("Mine").links("/disputes/")


def test_a_decided_dispute_can_be_reopened(dispute):
    page = answer(dispute()).follow("The dispute")
    assert "None is waiting" in page.visitor.get("/disputes").text
    assert "We have upheld" in answer(page.submit("Reopen", reason="new logs"), "upheld").text


@pytest.mark.parametrize(
    ("written", "says"),
    [
        (win(), "played and paid correctly, in all that we could check"),
        (win(paid=17), "We found a fault in this round."),
        (win(paid=26), "6.00 EUR too much. We have not taken the overpayment back."),
        (round_("TS 5H", hand("KH QD")), "cannot be worked out from the cards"),
        (round_("TS", hand("KH QD", "", None), status="open"), "cannot confirm its result"),
        (round_("T 8", box(hand("K K", paid=20), pairs={"stake": "1", "paid": "6"})), "not enough to confirm"),
        (round_("TS 8H", box(hand("KH QD", paid=20)), box(hand("KS QC", paid=3), number=2, player="qqq")), "on the cards dealt"),
    ],
)  # fmt: skip
def test_the_answer_says_no_more_than_the_referee_does(dispute, written, says):
    page = dispute(written).submit("Add the note", note="seems honest")
    text = answer(page).text
    assert says in text
    assert "We could not check" in text
    assert ("correctly" in text) == ("correctly" in says or "dealt" in says)
    assert [word for word in ("qqq", "seems honest", "Draft") if word in text] == []


def test_the_answer_promises_only_money_that_is_approved(dispute, dashboard, cutcard):
    page = answer(dispute(win(paid=17)), "upheld")
    assert "You were paid 3.00 EUR too little." in page.text
    proposed = page.visitor.get("/round?id=r").submit("Propose", reason="short")
    assert "payment to you" not in page.visitor.get(page.url).text
    dashboard.user("admin").get(proposed.url).submit("Approve")
    assert (
        "3.00 EUR has been approved. We have not yet seen it reach"
        in page.visitor.get(page.url).text
    )
    cutcard("import", statement("1 adjustment 3"))
    assert "We have since paid 3.00 EUR into your account" in page.visitor.get(page.url).text


def test_an_answer_says_when_the_record_has_changed_since(dispute, cutcard):
    page = answer(dispute())
    cutcard("import", statement("1 bet 10"))
    text = page.visitor.get(page.url).text
    assert "We found a fault in this round. This is how the record stands today" in text


def test_words_stay_out_of_the_journal_and_an_admin_can_erase_a_players(
    dispute, dashboard, home, cutcard
):
    others = round_("TS 8H", box(hand("KH QD", paid=20), player="q"), id="theirs")
    page = dispute(win(paid=17), others).submit("Add the note", note="lives in Valletta")
    page.submit("Decide", outcome="upheld", reason="Dear customer")
    proposed = page.visitor.get("/round?id=r").submit("Propose", reason="he rang twice")
    other = page.visitor.get("/disputes/new").submit(
        "Open the dispute", player="q", words=WORDS + "!"
    )
    said = [b"at home", b"Valletta", b"Dear customer", b"rang twice"]

    def holding():
        if SERVER:
            kept = repr(select(home, "SELECT text FROM texts", "private")).encode()
            found = {"private.db": kept, "journal": repr(select(home)).encode()}
            return {
                (name, words)
                for name, content in found.items()
                for words in said
                if words in content
            }
        return {
            (file.name, words)
            for file in home.iterdir()
            for words in said
            if words in file.read_bytes()
        }

    assert holding() == {("private.db", words) for words in said}
    player = dashboard.user("admin").get("/player?id=p")
    assert "Tick the box" in player.submit("Erase").text
    assert "Erased 4 texts" in player.submit("Erase", sure="on").text
    assert holding() == {("private.db", b"at home")}
    assert page.visitor.get(page.url).text.count("have been erased") == 3
    assert "have been erased" in page.visitor.get(proposed.url).text
    assert WORDS in page.visitor.get(other.url).text
    assert cutcard("verify", "--json").json["intact"]


def test_the_same_words_get_another_hash_and_changed_words_are_not_shown(dispute, home):
    dispute()
    page = dispute()
    opened = [json.loads(row[4]) for row in select(home) if row[3] == "dispute-opened/1"]
    assert len({event["words"] for event in opened}) == 2
    sql(home, "UPDATE texts SET text = 'I withdraw my complaint'", "private")
    text = page.visitor.get(page.url).text
    assert ("I withdraw" in text, "not the ones that were sealed" in text) == (False, True)
