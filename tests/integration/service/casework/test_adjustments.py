from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import cache
from random import Random

import pytest

from domain.errors import InputError
from service.casework import adjustments
from service.core.free_text import new_id
from service.core.home import open_home
from tests.support.rounds import bet, box, hand, round_, win
from tests.support.sheets import at, statement

ROUND = "/round?source=default&id=r"


@pytest.fixture
def dashboard(dashboard):
    """Everyone stays signed in."""
    dashboard.user = cache(dashboard.user)
    return dashboard


@pytest.fixture
def books(cutcard):
    def balances():
        return {line["player"]: line["balance"] for line in cutcard("balances", "--json").lines}

    return balances


@pytest.fixture
def short(cutcard, history):
    cutcard("import", file := history(win(paid=17, time=at(0))))
    return file


def sheet(dashboard):
    return [row["amount"] for row in dashboard.user().get("/adjustments/for-the-wallet.csv").rows]


def reverse(dashboard, approved):
    dashboard.user().get(approved.submit("Propose a reversal", reason="a mistake").url).submit(
        "Approve"
    )


def by_hand(dashboard, amount):
    (name,) = (
        name
        for name in dashboard.user().get(ROUND).form("Propose")["names"]
        if name.startswith("amount")
    )
    return dashboard.make_good(ROUND, **{name: amount})


def owed_by_wallet(cutcard):
    return [line["owed"] for line in cutcard("reconcile", "--json").lines]


def test_an_adjustment_takes_a_second_person_and_changes_no_verdict(
    short, dashboard, books, cutcard
):
    verdict = cutcard("replay", "r", "--json").json
    proposed = dashboard.user().get(ROUND).submit("Propose", reason="paid short")
    assert not proposed.offers("Approve")
    forced = proposed.visitor.post(
        f"{proposed.url}/approve", {"csrf_token": proposed.visitor.csrf_token()}
    )
    assert "you proposed it" in forced.text
    assert (books(), cutcard("replay", "r").status) == ({"p": "7.00"}, 1)
    dashboard.user("admin").get(proposed.url).submit("Approve")
    assert books() == {"p": "10.00"}
    after = cutcard("replay", "r", "--json").json
    assert all(after[key] == verdict[key] for key in ("verdict", "owed", "findings", "unchecked"))
    commands = ["replay", "r"], ["findings"], ["verify"], ["incidents"], ["import", short]
    assert [cutcard(*command).status for command in commands] == [0] * 5


def test_a_double_click_proposes_once_and_approves_once(short, dashboard, books):
    page = dashboard.user().get(ROUND)
    first, second = (page.submit("Propose", reason="short") for _ in range(2))
    assert first.url == second.url
    assert "sent before with other content" in page.submit("Propose", reason="other").text
    page = dashboard.user("admin").get(first.url)
    page.submit("Approve")
    assert "counts once" in page.submit("Approve").text
    assert books() == {"p": "10.00"}


def test_people_at_once_cannot_pay_a_finding_twice(short, dashboard, home, books):
    def at_once(act):
        def one(number):
            with open_home(home) as own:
                try:
                    return act(own, f"person-{number}")
                except InputError:
                    return None

        with ThreadPoolExecutor(6) as pool:
            return [done for done in pool.map(one, range(6)) if done]

    def propose(own, by):
        adjustments.propose(
            own, id_ := new_id("A"), adjustments.Proposal(round=("default", "r")), "x", by
        )
        return id_

    (id_,) = at_once(propose)
    assert at_once(lambda own, by: adjustments.approve(own, id_, by)) == [True]
    assert books() == {"p": "10.00"}


def test_an_approval_that_a_retraction_overtakes_is_refused(
    short, dashboard, cutcard, monkeypatch, books
):
    proposed = dashboard.user().get(ROUND).submit("Propose", reason="short")
    page, check = dashboard.user("admin").get(proposed.url), adjustments._require_still_owed

    def overtaken(*arguments):
        check(*arguments)
        cutcard("retract", short.name, "--reason", "wrong rules")

    monkeypatch.setattr(adjustments, "_require_still_owed", overtaken)
    assert "has gone since it was proposed" in page.submit("Approve").text
    assert books() == {}


def test_a_declined_adjustment_moves_nothing_and_frees_its_findings(short, dashboard, books):
    proposed = dashboard.user().get(ROUND).submit("Propose", reason="short")
    assert not dashboard.user().get(ROUND).offers("Propose")
    page = dashboard.user("admin").get(proposed.url)
    assert "ask the supplier" in page.submit("Decline", reason="ask the supplier").text
    assert "has declined it" in page.submit("Approve").text
    assert (books(), dashboard.user().get(ROUND).offers("Propose")) == ({"p": "7.00"}, True)


@pytest.mark.parametrize(("typed", "of_q"), [({}, "16.00"), ({"takes_back": "on"}, "10.00")])
def test_overpayments_stay_unless_someone_chooses(cutcard, history, dashboard, books, typed, of_q):
    over = round_("TS 8H", box(hand("KH QD", paid=26), player="q"), id="over")
    cutcard("import", history(win("a", 17), win("b", 16), over))
    incident = dashboard.user().get("/incidents").links("/incidents/")[0]
    dashboard.make_good(incident, **typed)
    assert books() == {"p": "20.00", "q": of_q}
    assert cutcard("incidents").status == (0 if typed else 1)


def test_a_players_errors_in_one_round_are_set_off_as_in_its_verdict(
    cutcard, history, dashboard, books
):
    cutcard("import", history(round_("9S 8H", box(hand("AS KH", "", 22), pairs=bet(1, 1)))))
    assert cutcard("replay", "r", "--json").json["owed"] == {"p": "2.00"}
    assert "2.00 EUR to players" in dashboard.make_good(ROUND).text


def test_a_large_incident_takes_several_adjustments(
    cutcard, history, dashboard, books, monkeypatch
):
    monkeypatch.setattr(adjustments, "MAX_LINES", 2)
    cutcard("import", history(*(win(str(number), 17) for number in range(3))))
    incident = dashboard.user().get("/incidents").links("/incidents/")[0]
    assert [dashboard.make_good(incident).text.count(" the settlement") for _ in range(2)] == [2, 1]
    assert books() == {"p": "30.00"}


def test_an_amount_that_cannot_be_known_is_set_by_hand(cutcard, history, dashboard, books):
    boxes = box(hand("KH QD")), box(hand("KS 9D"), number=2, player="q")
    cutcard("import", history(round_("TS 5H", *boxes)))
    page = dashboard.user().get(ROUND)
    of_p, of_q = sorted(name for name in page.form("Propose")["names"] if name.startswith("amount"))
    assert "nothing to adjust" in page.submit("Propose", reason="x").text
    assert "finer than EUR" in page.submit("Propose", reason="x", **{of_p: "1.005"}).text
    assert "set by hand" in dashboard.make_good(ROUND, **{of_p: "10"}).text
    assert (books(), cutcard("findings").status) == ({"p": "0.00", "q": "-10.00"}, 1)
    assert of_p not in dashboard.user().get(ROUND).form("Propose")["names"]
    dashboard.make_good(ROUND, **{of_q: "10"})
    assert cutcard("findings").status == 0


def test_a_settlement_waits_for_the_wallet_and_is_then_paid(short, dashboard, cutcard):
    cutcard("import", statement("1 bet 10", "2 win 17"))
    page = dashboard.make_good(ROUND)
    (row,) = page.follow("Download the sheet").rows
    assert [row[column] for column in ("player", "type", "amount", "round")] == [
        "p",
        "adjustment",
        "3.00",
        "r",
    ]
    assert owed_by_wallet(cutcard) == ["3.00"]
    assert [line["kind"] for line in cutcard("findings", "--json").lines] == ["payout"]
    cutcard("import", statement("3 adjustment 1 r p 9"))
    assert (
        page.follow("Download the sheet").rows[0]["amount"] == owed_by_wallet(cutcard)[0] == "2.00"
    )
    cutcard("import", statement("4 adjustment 2 r p 9"))
    assert (owed_by_wallet(cutcard), page.follow("Download the sheet").rows) == ([], [])
    assert "✓ paid" in page.visitor.get(page.url).text
    cutcard("import", statement("5 adjustment 3 r p 9"))
    assert owed_by_wallet(cutcard) == ["-3.00"]


def test_the_sheet_for_the_wallet_cannot_be_imported_as_if_it_were_paid(
    short, dashboard, cutcard, tmp_path
):
    (tmp_path / "sheet.csv").write_bytes(
        dashboard.make_good(ROUND).follow("Download the sheet").response.data
    )
    assert cutcard("import", "sheet.csv").status == 2


def test_paying_an_adjustment_accuses_no_round_that_no_statement_has_shown(
    short, dashboard, cutcard
):
    page = dashboard.make_good(ROUND)
    cutcard("import", statement("1 adjustment 3 r p 0"))
    assert "✓ paid" in page.visitor.get(page.url).text
    assert "wallet" in cutcard("replay", "r", "--json").json["unchecked"]
    assert owed_by_wallet(cutcard) == []
    cutcard("import", statement("2 adjustment 3 r p 9"))
    assert owed_by_wallet(cutcard) == ["-3.00"]


def test_what_the_wallet_had_already_paid_is_not_asked_of_it_again(
    short, dashboard, cutcard, books
):
    cutcard("import", statement("1 bet 10", "2 win 20"))
    page = dashboard.make_good(ROUND)
    assert (books(), owed_by_wallet(cutcard)) == ({"p": "10.00"}, [])
    assert ("not needed" in page.text, sheet(dashboard)) == (True, [])


def test_a_wallet_finding_moves_no_balance_and_clears_when_it_is_paid(
    cutcard, history, dashboard, books
):
    cutcard("import", history(win()))
    cutcard("import", statement("1 bet 10", "2 bet 10", "3 bet 10", "4 win 20", "5 adjustment 10"))
    page = dashboard.make_good(ROUND)
    assert (books(), owed_by_wallet(cutcard)) == ({"p": "10.00"}, ["10.00"])
    assert page.follow("Download the sheet").rows[0]["amount"] == "10.00"
    assert cutcard("findings", "--json").json["state"] == "adjusted"
    cutcard("import", statement("6 bet 4"))
    assert "p gets 4.00 EUR" in dashboard.user().get(ROUND).text
    cutcard("import", statement("7 adjustment 10", "8 refund 4"))
    assert cutcard("replay", "r", "--json").json["verdict"] == "verified"
    assert (books(), "✓ paid" in page.visitor.get(page.url).text) == ({"p": "10.00"}, True)


def test_a_proposal_that_a_statement_has_outdated_is_not_approved(cutcard, history, dashboard):
    cutcard("import", history(win()), statement("1 bet 10"))
    proposed = dashboard.user().get(ROUND).submit("Propose", reason="no win")
    cutcard("import", statement("2 win 15"))
    assert "has changed since" in dashboard.user("admin").get(proposed.url).submit("Approve").text


def test_a_bet_for_a_round_that_never_was_can_be_given_back(cutcard, dashboard):
    cutcard("import", statement("1 bet 10"))
    page = by_hand(dashboard, "10.00")
    cutcard("import", statement("2 adjustment 10"))
    assert ("✓ paid" in page.visitor.get(page.url).text, cutcard("findings").status) == (True, 0)


def test_what_an_approved_adjustment_rests_on_stands_until_it_is_reversed(
    short, dashboard, cutcard, history, books
):
    cutcard("import", history(win(paid=20, time=at(0))))
    page = dashboard.make_good(ROUND)
    id_ = page.url.rpartition("/")[2]
    for command in ["retract", short.name], ["accept", "r"]:
        refused = cutcard(*command, "--reason", "x")
        assert (refused.status, f"rests on it: {id_}" in refused.err) == (2, True)
    reversal = page.submit("Propose a reversal", reason="wrong rules")
    assert not reversal.visitor.get(page.url).offers("Propose a reversal")
    assert "not needed" in dashboard.user().get(reversal.url).submit("Approve").text
    assert (books(), dashboard.user().get(ROUND).offers("Propose")) == ({"p": "7.00"}, True)
    assert cutcard("retract", short.name, "--reason", "x").status == 0
    assert (books(), cutcard("verify").status) == ({"p": "0.00"}, 0)


def test_the_statement_behind_an_adjustment_stands_but_not_the_one_that_paid_it(
    cutcard, history, dashboard
):
    cutcard("import", history(win()), first := statement("1 bet 10"))
    page = dashboard.make_good(ROUND)
    cutcard("import", second := statement("2 adjustment 20"))
    assert [cutcard("retract", x.name, "--reason", "x").status for x in (first, second)] == [2, 0]
    assert page.follow("Download the sheet").rows[0]["amount"] == "20.00"


def test_a_finding_can_be_accepted_with_a_reason_and_reopened(short, dashboard, cutcard, books):
    page = dashboard.user().get(ROUND)
    assert "cannot be left empty" in page.submit("Accept", reason=" ").text
    page = dashboard.accept(ROUND, reason="paid by voucher")
    assert "Accepted by admin" in page.text
    assert (cutcard("findings").status, page.offers("Propose"), books()) == (
        0,
        False,
        {"p": "7.00"},
    )
    assert cutcard("replay", "r", "--json").json["verdict"] == "fault"
    assert (page.submit("Reopen it").offers("Propose"), cutcard("findings").status) == (True, 1)


def test_an_accepted_wallet_finding_reopens_when_its_amount_changes(cutcard, history, dashboard):
    cutcard("import", history(win()), statement("1 bet 10", "2 win 19"))
    dashboard.accept(ROUND, reason="a fee")
    assert cutcard("reconcile").status == 0
    cutcard("import", statement("3 bet 500"))
    assert (cutcard("reconcile").status, cutcard("findings").status) == (1, 1)


def test_accepting_an_incident_buries_no_debt_and_nothing_unseen(cutcard, history, dashboard):
    def states():
        return [line["state"] for line in cutcard("findings", "--json").lines]

    cutcard("import", history(win("a", 17), win("b", 26)))
    page = dashboard.user().get("/incidents").follow("Hands were paid")
    cutcard("import", history(win("c", 27)))
    page = page.submit("Accept", reason="let them keep it")
    assert "More findings have joined" in page.text
    assert "let them keep it" in page.text
    page = page.submit("Accept", reason="let them keep it")
    assert states() == ["open", "accepted", "accepted"]
    assert "✓ closed" in dashboard.accept(page.url, reason="waived", even_if_owed="on").text


@pytest.mark.parametrize(
    ("paid", "before", "after", "asked", "can_ask_more"),
    [
        (20, ["1 bet 5 other", "2 bet 5 other p 9"], ["3 adjustment 4"], ["6.00"], False),
        (20, ["1 bet 5 other", "2 bet 5 other p 9"], ["3 bet 10"], ["10.00"], True),
        (17, ["1 bet 10"], ["2 win 17"], ["3.00"], False),
        (20, ["1 bet 10"], ["2 win 15"], ["5.00"], False),
        (20, ["1 bet 10"], ["2 win 20", "3 bet 1"], ["1.00"], False),
        (17, ["1 bet 10", "2 win 17"], ["3 win 2"], ["1.00"], False),
        (20, ["1 adjustment 4"], ["2 adjustment 6"], [], False),
        (17, ["1 bet 10", "2 win 17"], ["3 adjustment 3", "4 adjustment -3"], ["3.00"], False),
        (17, ["1 bet 10"], ["2 adjustment 20"], [], False),
    ],
)
def test_the_wallet_is_asked_for_no_more_than_is_missing(
    cutcard, history, dashboard, paid, before, after, asked, can_ask_more
):
    cutcard("import", history(win(paid=paid, time=at(1))), statement(*before))
    dashboard.make_good(ROUND)
    cutcard("import", statement(*after))
    assert (sheet(dashboard), dashboard.user().get(ROUND).offers("Propose")) == (
        asked,
        can_ask_more,
    )
    if can_ask_more:
        dashboard.make_good(ROUND)
    missing = cutcard("reconcile", "--json").lines
    assert sum(map(Decimal, sheet(dashboard))) == sum(
        Decimal(line["owed"]) for line in missing if line["round"] == "r"
    )


def test_a_line_is_paid_by_its_own_id_and_its_rest_gets_a_new_one(cutcard, history, dashboard):
    boxes = (box(hand("KH QD", paid=17), number=number) for number in (1, 2))
    cutcard("import", history(round_("TS 8H", *boxes)))
    page = dashboard.make_good(ROUND)
    first, second = (row["transaction"] for row in page.follow("Download the sheet").rows)
    cutcard("import", statement(f"{second} adjustment 3", f"{first} adjustment 1"))
    (rest,) = page.follow("Download the sheet").rows
    assert (rest["transaction"], rest["amount"]) == (f"{first}.2", "2.00")
    assert cutcard("import", statement(f"{first}.2 adjustment 2")).status == 0
    assert sheet(dashboard) == []


def test_a_reversal_asks_back_only_what_was_moved(short, dashboard, cutcard):
    reverse(dashboard, dashboard.make_good(ROUND))
    again = dashboard.make_good(ROUND)
    assert sheet(dashboard) == ["3.00"]
    cutcard("import", statement("1 adjustment 3"))
    assert sheet(dashboard) == []
    reverse(dashboard, again)
    assert sheet(dashboard) == ["-3.00"]
    cutcard("import", statement("2 adjustment -3"))
    assert (sheet(dashboard), owed_by_wallet(cutcard)) == ([], [])


@pytest.mark.parametrize(("paid", "asked"), [(20, ["10.00", "10.00"]), (0, [])])
def test_a_refund_by_hand_counts_when_its_round_arrives_after_all(
    cutcard, history, dashboard, paid, asked
):
    cutcard("import", statement("1 bet 10"))
    by_hand(dashboard, "10")
    cutcard("import", history(round_("TS 8H", hand("KH QD" if paid else "KH 7D", paid=paid))))
    if paid:
        dashboard.make_good(ROUND)
    assert (sheet(dashboard), cutcard("findings").status) == (asked, 0)


@pytest.mark.parametrize("later", ["2 bet 5000", "2 refund 10"])
@pytest.mark.parametrize("is_accepted", [True, False])
def test_more_rows_for_a_round_that_never_was_are_looked_at_again(
    cutcard, dashboard, is_accepted, later
):
    cutcard("import", statement("1 bet 10"))
    dashboard.accept(ROUND, reason="a test") if is_accepted else by_hand(dashboard, "10")
    assert cutcard("findings").status == 0
    cutcard("import", statement(later))
    assert cutcard("findings").status == (is_accepted or "bet" in later)
    assert sheet(dashboard) == ([] if is_accepted or "refund" in later else ["10.00"])


def test_an_acceptance_does_not_pass_to_another_version_of_the_round(cutcard, history, dashboard):
    cutcard("import", history(round_("TS 7H 2C", hand("KH 6D"))))
    dashboard.accept(ROUND, reason="no harm")
    cutcard("import", history(round_("TS 7H 3C", hand("KH 6D"))))
    cutcard("accept", "r", "--reason", "resettled")
    assert cutcard("findings", "--json").json["state"] == "open"


def test_a_round_is_not_adjusted_while_it_is_open(cutcard, history, dashboard):
    left = round_("TS", hand("5H 6D", "", None), status="open")
    cutcard("import", history(left), statement("1 bet 10", "2 bet 10"))
    page = dashboard.user().get("/incidents").follow("rounds that are still open")
    assert "has to end first" in page.submit("Propose", reason="taken twice").text
    assert not dashboard.user().get(ROUND).offers("Propose")


def test_an_incident_is_closed_only_when_the_wallet_has_paid(cutcard, history, dashboard):
    boxes = box(hand("KH QD", paid=15)), box(hand("KS QC", paid=23), number=2)
    cutcard("import", history(round_("TS 8H", *boxes)))
    dashboard.make_good(ROUND)
    found = cutcard("incidents", "--open", "--json").json
    assert (found["status"], found["money"][0]["unpaid"]) == ("unpaid", "2.00")
    assert "EUR 20.00 38.00 0.00 2.00 0.00 0" in dashboard.user().get("/").text
    cutcard("import", statement("1 adjustment 2"))
    assert cutcard("incidents", "--json").json["status"] == "closed"


def test_a_wallets_mistake_is_still_reported_once_it_is_put_right(cutcard, history, dashboard):
    cutcard("import", history(win()), statement("1 bet 10"))
    page = dashboard.make_good(dashboard.user().get("/incidents").links("/incidents/")[0])
    cutcard("import", statement("2 adjustment 20"))
    assert page.url in page.follow("an incident").links("/adjustments/")
    assert (
        "mistake of the wallet's, an adjustment of 20.00 EUR for p has been paid"
        in dashboard.user().get(ROUND).text
    )
    dispute = (
        dashboard.user()
        .get(ROUND)
        .follow("Open a dispute")
        .submit("Open the dispute", words="?", rounds="r")
    )
    assert "your account was not. We have corrected it." in dispute.follow("draft").text


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_the_sheet_asks_for_what_reconcile_finds(
    cutcard, history, dashboard, seed
):
    random, approved = Random(seed), []
    cutcard("import", history(win(paid=random.choice([17, 20, 26]))), statement("0 bet 10"))
    for number in range(1, 9):
        type_ = random.choice(["bet", "win", "adjustment", "adjustment"])
        cutcard("import", statement(f"{number} {type_} {random.choice([3, 6, 10, 17])}"))
        if approved and random.random() < 0.3:
            reverse(dashboard, approved.pop())
        page = dashboard.user().get(ROUND)
        if page.offers("Propose"):
            typed = {"takes_back": "on"} if "takes_back" in page.form("Propose")["names"] else {}
            approved.append(dashboard.make_good(ROUND, **typed))
        assert sum(map(Decimal, sheet(dashboard))) == sum(map(Decimal, owed_by_wallet(cutcard)))
        assert cutcard("findings").status == 0
    assert cutcard("verify", "--json").json["intact"]


@pytest.mark.parametrize("later", [["3 bet 10"], ["3 bet abc", "4 bet 1 other"]])
def test_an_approval_that_was_not_needed_is_never_used_for_something_else(
    cutcard, history, dashboard, later
):
    cutcard("import", history(win()), statement("1 bet 10"))
    dashboard.make_good(ROUND)
    cutcard("import", statement("2 win 20"), statement(*later))
    assert sheet(dashboard) == []
    assert {line["state"] for line in cutcard("findings", "--json").lines} == {"open"}


def test_no_more_is_given_back_by_hand_than_the_wallet_took(cutcard, dashboard):
    cutcard("import", statement("1 bet 10"))
    page = dashboard.user().get(ROUND)
    (name,) = (name for name in page.form("Propose")["names"] if name.startswith("amount"))
    assert "can be undone: 10.00" in page.submit("Propose", reason="x", **{name: "100"}).text
    by_hand(dashboard, "10")
    cutcard("import", statement("2 refund 6"))
    assert (sheet(dashboard), cutcard("findings").status) == (["4.00"], 0)


def test_an_unpaid_line_follows_its_finding_to_another_incident(cutcard, history, dashboard):
    cutcard("import", history(win()), statement("1 bet 10"))
    dashboard.make_good(ROUND)
    cutcard("import", statement("2 win 15"))
    found = cutcard("incidents", "--json").json
    assert (found["status"], found["money"][0]["unpaid"]) == ("unpaid", "5.00")


def test_an_acceptance_of_the_rest_does_not_cover_what_a_reversal_brings_back(
    cutcard, history, dashboard
):
    cutcard("import", history(win()), statement("1 bet 10", "2 bet 10", "3 win 20"))
    approved = dashboard.make_good(ROUND)
    cutcard("import", statement("4 bet 1"))
    dashboard.accept(ROUND, reason="a fee")
    assert cutcard("findings").status == 0
    reverse(dashboard, approved)
    assert cutcard("findings").status == 1
