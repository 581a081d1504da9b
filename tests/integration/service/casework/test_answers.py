"""The answer to a dispute, case by case. It goes to the player, so each sentence has to be true."""

import html
import re
from decimal import Decimal
from functools import cache
from random import Random

import pytest

from service.casework import disputes
from service.casework.answers.rounds import rounds_in
from tests.support.rounds import bet, box, hand, round_, win
from tests.support.sheets import at, statement

ROUND = "/round?source=default&id=r"

CORRECT = (
    "Judged on the cards dealt, your bets in this round were played and paid correctly, "
    "in all that we could check."
)
FAULT = "We found a fault in this round."
CORRECTED = "The round itself was right, but your account was not. We have corrected it."
NO_RECORD = "We have no record of the play in this round, so we cannot confirm its result."
CHANGED = "it has changed since our decision"

SHORT = "You were paid 3.00 EUR too little."
RECORDED_SHORT = "The game recorded 3.00 EUR too little as paid."
OVER = "You were paid 6.00 EUR too much."
UNKNOWN = "What you should have been paid cannot be worked out from the cards."
NOT_APPROVED = "No payment of that is approved at present."
NOT_TAKEN = "We have not taken the overpayment back."
NOT_SETTLED = "We have not yet settled what, if anything, is still due."
SQUARE = "That leaves no difference to settle."
WILL_BE_SQUARE = "That will leave no difference to settle."
NOT_SEEN = "We have not yet seen it"


def entries(taken, paid):
    return (
        f"Our record of your account shows {taken}.00 EUR taken in bets for this round, "
        f"and {paid}.00 EUR paid in wins and refunds."
    )


def got(amount, side):
    return f"Your account got {amount}.00 EUR {side} than the round shows."


def paid_since(amount):
    return f"We have since paid {amount}.00 EUR into your account."


def to_pay(amount):
    return f"A payment to you of {amount}.00 EUR has been approved. {NOT_SEEN} reach your account."


def to_take(amount):
    return f"A deduction of {amount}.00 EUR has been approved. {NOT_SEEN} leave your account."


def two_boxes(first, second, player="neighbour", **more):
    """Both are due 20. The second is another player's, unless `player` is p."""
    other = box(hand("KS QC", paid=second), number=2, player=player)
    return round_("TS 8H", box(hand("KH QD", paid=first)), other, **more)


DEALER_STOPPED = round_("TS 5H", hand("KH QD"))

# What is imported or done, in order; then the conclusion, and all that is said of money.
# A dict is a round, a list is a wallet statement, and a word is a method of Case.
CASES = {
    "right": ([win(), ["1 bet 10", "2 win 20"]], CORRECT, []),
    "right, beside a neighbour who was underpaid": ([two_boxes(20, 3)], CORRECT, []),
    "underpaid": ([win(paid=17)], FAULT, [SHORT, NOT_APPROVED]),
    "underpaid and proposed": ([win(paid=17), "propose"], FAULT, [SHORT, NOT_APPROVED]),
    "underpaid and approved": (
        [win(paid=17), "approve"],
        FAULT,
        [SHORT, to_pay(3), WILL_BE_SQUARE],
    ),
    "underpaid and paid": (
        [win(paid=17), "approve", ["1 adjustment 3"]],
        FAULT,
        [SHORT, paid_since(3), SQUARE],
    ),
    "part-paid": (
        [win(paid=17), "approve", ["1 adjustment 1"]],
        FAULT,
        [SHORT, paid_since(1), to_pay(2), WILL_BE_SQUARE],
    ),
    "paid twice": (
        [win(paid=17), "approve", ["1 adjustment 3", "2 adjustment 3"]],
        FAULT,
        [SHORT, paid_since(6), "That leaves you overpaid by 3.00 EUR.", NOT_TAKEN],
    ),
    "paid twice and taken back": (
        [
            win(paid=17),
            "approve",
            ["1 adjustment 3", "2 adjustment 3"],
            "take_back",
            ["3 adjustment -3"],
        ],
        FAULT,
        [SHORT, paid_since(6), "We have since taken 3.00 EUR from your account.", SQUARE],
    ),
    "the wallet had paid the right win": (
        [win(paid=17), ["1 bet 10", "2 win 20"]],
        FAULT,
        [RECORDED_SHORT, entries(10, 20), got(3, "more"), SQUARE],
    ),
    "the wallet had paid, and it was approved too": (
        [win(paid=17), ["1 bet 10", "2 win 20"], "approve"],
        FAULT,
        [RECORDED_SHORT, entries(10, 20), got(3, "more"), SQUARE],
    ),
    "the wallet made its own adjustment": (
        [win(paid=17), ["1 bet 10", "2 win 17", "3 adjustment 3"]],
        FAULT,
        [SHORT, paid_since(3), SQUARE],
    ),
    "underpaid and accepted": (
        [win(paid=17), "accept"],
        FAULT,
        [SHORT, "We have closed this, and plan no payment of that into your account."],
    ),
    "reversed before payment": ([win(paid=17), "approve", "reverse"], FAULT, [SHORT, NOT_APPROVED]),
    "reversed after a part was paid": (
        [win(paid=17), "approve", ["1 adjustment 1"], "reverse"],
        FAULT,
        [
            SHORT,
            paid_since(1),
            to_take(1),
            "That will leave your account 3.00 EUR short.",
            NOT_APPROVED,
        ],
    ),
    "overpaid": ([win(paid=26)], FAULT, [OVER, NOT_TAKEN]),
    "overpaid and accepted": (
        [win(paid=26), "accept"],
        FAULT,
        [OVER, "We have closed this, and plan no deduction of that from your account."],
    ),
    "overpaid and to be taken back": (
        [win(paid=26), "take_back"],
        FAULT,
        [OVER, to_take(6), WILL_BE_SQUARE],
    ),
    "overpaid only in the game's record": (
        [win(paid=26), ["1 bet 10", "2 win 20"]],
        FAULT,
        ["The game recorded 6.00 EUR too much as paid.", entries(10, 20), got(6, "less"), SQUARE],
    ),
    "two errors of the game cancel": (
        [two_boxes(17, 23, "p")],
        FAULT,
        ["The errors in these payments cancel out, so together they make no difference."],
    ),
    "two errors of the wallet cancel": (
        [win(), ["1 bet 10", "2 bet 10", "3 win 20", "4 refund 10"]],
        CORRECT,
        [entries(20, 30), "Together these come to the same as the round shows."],
    ),
    "a bet taken twice": (
        [win(), ["1 bet 10", "2 bet 10", "3 win 20"]],
        FAULT,
        [entries(20, 20), got(10, "less"), NOT_APPROVED],
    ),
    "a bet taken twice and given back": (
        [win(), ["1 bet 10", "2 bet 10", "3 win 20"], "approve", ["4 adjustment 10"]],
        CORRECTED,
        [entries(20, 20), got(10, "less"), paid_since(10), SQUARE],
    ),
    "the game and the wallet both short": (
        [win(paid=17), ["1 bet 10"]],
        FAULT,
        [
            RECORDED_SHORT,
            entries(10, 0),
            got(17, "less"),
            "That leaves your account 20.00 EUR short.",
            NOT_APPROVED,
        ],
    ),
    "a wallet row was rejected": (
        [win(), ["1 bet 10", "2 win abc", "3 adjustment 5"]],
        CORRECT,
        [paid_since(5)],
    ),
    "a fault that cost nothing": (
        [round_("TS 7H 2C", hand("KH QD", paid=20))],
        FAULT,
        ["Your bets were paid the right amounts for the cards dealt."],
    ),
    "not known": ([DEALER_STOPPED], FAULT, [UNKNOWN, NOT_SETTLED]),
    "not known and accepted": (
        [DEALER_STOPPED, "accept"],
        FAULT,
        [UNKNOWN, "We have closed this, and plan no payment for it."],
    ),
    "not known and set by hand": (
        [DEALER_STOPPED, "by_hand"],
        FAULT,
        [UNKNOWN, to_pay(10), "We plan no other payment for this."],
    ),
    "still open, and the wallet has paid": (
        [round_("TS", hand("KH QD", "", None), status="open"), ["1 bet 10", "2 win 20"]],
        FAULT,
        [entries(10, 20), got(20, "more"), NOT_SETTLED],
    ),
    "retracted": (
        [win(paid=17), ["1 bet 10", "2 win 17"], "retract"],
        "The record of this round has been withdrawn, so we cannot confirm its result.",
        [entries(10, 17), NOT_SETTLED],
    ),
    "never recorded": (
        [["1 bet 10", "2 bet 7 r neighbour"]],
        NO_RECORD,
        [entries(10, 0), NOT_SETTLED],
    ),
    "never recorded and given back": (
        [["1 bet 10"], "by_hand", ["2 adjustment 10"]],
        NO_RECORD,
        [entries(10, 0), paid_since(10), "We plan no other payment for this."],
    ),
    "recorded without the player": (
        [round_("TS 8H", box(hand("KH QD"), player="neighbour")), ["1 bet 10"]],
        "The record of this round that now stands has no bet of yours.",
        [entries(10, 0), NOT_SETTLED],
    ),
}


class Case:
    """The work of the dashboard on the round r and the player p."""

    def __init__(self, cutcard, history, dashboard):
        self._cutcard, self._history, self.dashboard = cutcard, history, dashboard
        self._files = []
        dashboard.user = cache(dashboard.user)

    def do(self, *steps):
        for step in steps:
            if isinstance(step, str):
                getattr(self, step)()
            else:
                file = statement(*step) if isinstance(step, list) else self._history(step)
                self._cutcard("import", file)
                self._files.append(file)

    def propose(self):
        self.dashboard.user().get(ROUND).submit("Propose", reason="as found")

    def approve(self, **typed):
        self._approved = self.dashboard.make_good(ROUND, **typed)

    def take_back(self):
        self.approve(takes_back="on")

    def by_hand(self):
        names = self.dashboard.user().get(ROUND).form("Propose")["names"]
        self.approve(**{name: "10" for name in names if name.startswith("amount")})

    def reverse(self):
        proposed = self._approved.submit("Propose a reversal", reason="a mistake")
        self.dashboard.user().get(proposed.url).submit("Approve")

    def accept(self):
        self.dashboard.accept(ROUND, reason="needs nothing")

    def retract(self):
        assert self._cutcard("retract", self._files[0].name, "--reason", "wrong").status == 0

    def resettle(self):
        assert self._cutcard("accept", "r", "--reason", "resettled").status == 0

    def answer(self, rounds="r"):
        form = self.dashboard.user().get("/disputes/new")
        dispute = form.submit("Open the dispute", player="p", words="I lost", rounds=rounds)
        return dispute.submit("Decide", outcome="upheld", reason="We looked.")


@pytest.fixture
def case(cutcard, history, dashboard):
    return Case(cutcard, history, dashboard)


def in_bold(page):
    """The letter's conclusions and its paragraphs on money."""
    letter = html.unescape(page.response.text.partition("<article")[2])
    return re.findall("<p><b>(.*?)</b>", letter)


@pytest.mark.parametrize(("steps", "conclusion", "money"), CASES.values(), ids=CASES)
def test_the_answer_tells_what_happened_to_the_money(case, steps, conclusion, money):
    case.do(*steps)
    page = case.answer()
    assert in_bold(page) == [conclusion, *filter(None, [" ".join(money)])]
    assert [word for word in ("neighbour", "another", CHANGED) if word in page.text] == []
    is_warned = "The player is owed, or may be" in page.text
    assert is_warned == (NOT_APPROVED in money or NOT_SETTLED in money)


@pytest.mark.parametrize(
    ("before", "after", "has_changed"),
    [
        ([two_boxes(20, 20)], [["1 bet 10 r neighbour"]], False),
        ([two_boxes(20, 20), ["1 bet 10 r neighbour"]], [["2 win 20 r neighbour"]], False),
        ([two_boxes(20, 3)], [two_boxes(20, 20)], False),
        ([two_boxes(17, 3)], [two_boxes(17, 20), "resettle"], False),
        ([two_boxes(17, 3)], ["retract", two_boxes(17, 20)], False),
        ([win(), ["1 bet 10"]], ["approve", ["2 adjustment 20"]], False),
        ([win(paid=17), ["1 bet 10"], "retract"], [], False),
        ([win(paid=17), ["1 bet 10", "2 win 20"]], ["approve"], False),
        ([two_boxes(20, 3)], [["1 bet 10"]], True),
        ([two_boxes(20, 3), ["1 bet 10"]], [["2 win 20"]], True),
        ([two_boxes(17, 3)], [two_boxes(20, 3)], True),
        ([two_boxes(17, 3)], [two_boxes(20, 3), "resettle"], True),
        ([win()], [round_("TS 8H", hand("KH 7D")), "resettle"], True),
        ([win()], ["retract"], True),
        ([["1 bet 10"]], [win()], True),
        ([["1 bet 10"]], ["retract"], True),
    ],
)
def test_only_a_change_for_this_player_is_a_change(case, before, after, has_changed):
    case.do(*before)
    page = case.answer()
    case.do(*after)
    now = page.visitor.get(page.url)
    assert (now.status, CHANGED in now.text) == (200, has_changed)
    assert ("has changed for this player" in now.follow("The dispute").text) == has_changed


def test_a_finding_on_the_shoe_that_clears_is_a_change(case):
    earlier = [win(f"earlier-{n}", table="t", shoe="s") for n in range(6)]
    case.do(*earlier, win(table="t", shoe="s"))
    page = case.answer()
    assert "copies of the king of hearts" in page.text
    case.retract()
    assert CHANGED in page.visitor.get(page.url).text


def test_a_decision_still_keeps_the_ids_of_all_the_findings(case, cutcard):
    """As every release has, so earlier decisions are read the same way."""
    case.do(two_boxes(17, 3))
    dispute = disputes.load_dispute(case.dashboard.home, case.answer().url.split("/")[2])
    ids = tuple(finding["id"] for finding in cutcard("replay", "r", "--json").json["findings"])
    assert (dispute.decision.grounds[0].findings, len(ids)) == (ids, 2)
    assert not rounds_in(case.dashboard.home, dispute)[0].has_changed


def test_nothing_is_said_of_what_only_a_neighbours_bets_lack(case):
    lucky = [bet(1, 0, name="lucky")]
    other = box(hand("KS QC", None, 20), number=2, player="neighbour", other_bets=lucky)
    case.do(round_("TS 8H", box(hand("KH QD", paid=20)), other), ["1 bet 10", "2 win 20"])
    unchecked = re.search(r"We could not check (.*?)\.", case.answer().text)[1]
    assert unchecked == "the cards against those of other rounds, nor how the cards were shuffled"


def test_a_fault_of_the_whole_round_names_no_other_hand(case):
    other = box(hand("KS QC"), number=2, player="neighbour")
    case.do(round_("TS", box(hand("KH 6D 9C", "hit")), other))
    text = case.answer().text
    assert "The dealer did not keep to the rules of the game." in text
    assert "depended on him" not in text


def test_several_rounds_are_added_up_by_currency_and_never_netted(case):
    case.do(win(paid=17), win("b", 16), win("c", 26), win("d", 15, currency="USD"), "approve")
    case.do(["1 adjustment 1", "2 bet 8 lost"])
    page = case.answer("r\nb\nc\nd\nlost")
    rows = re.findall('<th scope="row">(.*?)</th><td class="n">(.*?)<', page.response.text)
    assert [(html.unescape(label), total) for label, total in rows] == [
        ("Staked", "30.00 EUR"),
        ("Paid, by the game's record", "59.00 EUR"),
        ("Taken in bets, with no record of play", "8.00 EUR"),
        ("Your account got too little by", "7.00 EUR"),
        ("Your account got too much by", "6.00 EUR"),
        ("Since paid into your account", "1.00 EUR"),
        ("Approved, and still to be paid", "2.00 EUR"),
        ("Left short, with no payment approved", "4.00 EUR"),
        ("Left overpaid", "6.00 EUR"),
        ("Staked", "10.00 USD"),
        ("Paid, by the game's record", "15.00 USD"),
        ("Your account got too little by", "5.00 USD"),
        ("Left short, with no payment approved", "5.00 USD"),
    ]
    assert "We cannot confirm all that was due in round lost, so" in page.text


@pytest.mark.parametrize("seed", range(2))
def test_whatever_happens_the_answer_and_the_list_of_rounds_agree(case, seed):
    """The answer works from the wallet's rows, and the list from the findings."""
    random = Random(seed)
    case.do(win(paid=random.choice([17, 20, 26])), ["0 bet 10"])
    dispute = disputes.load_dispute(case.dashboard.home, case.answer().url.split("/")[2])
    for number in range(1, 7):
        type_ = random.choice(["bet", "win", "adjustment", "adjustment"])
        case.do([f"{number} {type_} {random.choice([3, 6, 10, 17])}"])
        page = case.dashboard.user().get(ROUND)
        if page.offers("Propose") and random.random() < 0.6:
            case.do("take_back" if "takes_back" in page.form("Propose")["names"] else "approve")
            case.do(*["reverse"] * (random.random() < 0.3))
        (money,) = rounds_in(case.dashboard.home, dispute)[0].money
        (row,) = case.dashboard.user().get("/rounds.csv").rows
        assert money.left + money.approved == Decimal(row["still_owed"])


def test_the_answer_can_be_put_in_the_players_zone(case):
    case.do(win(time=at(0)))
    page = case.answer()
    assert "played at 2026-03-01 00:00:00 UTC" in page.text
    assert page.form("Show")["names"] == {"zone"}
    letter = page.visitor.get(f"{page.url}?zone=Asia/Tokyo").text.partition("Our answer")[2]
    assert ("played at 2026-03-01 09:00:00 JST" in letter, "UTC" in letter) == (True, False)


def test_a_bet_for_a_round_that_was_never_recorded_is_disputed_from_its_page(case):
    case.do(["1 bet 10", "2 bet 10 other neighbour"])
    form = case.dashboard.user().get("/round?id=r").follow("Open a dispute for p")
    dispute = form.submit("Open the dispute", words="Where is my bet?", rounds="default/r")
    assert "not recorded" in dispute.text
    assert dispute.url in case.dashboard.user().get(ROUND).links("/disputes/")
    assert "Unknown round" in dispute.submit("Add the round", round="other").text
    letter = dispute.follow("draft of the answer").text
    assert "Round r, first in your account at 2026-03-01 00:00:00 UTC" in letter
    assert "evidence" not in letter
