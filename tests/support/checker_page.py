"""Give evidence to the checker in a browser, and compare what it shows with `verify-evidence`."""

import json
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

from domain.cards import card_name
from domain.errors import CutcardError
from service.integrity.evidence import check_evidence, evidence_json
from service.integrity.trusted_inputs import FailedProofError

FILE = Path("given.json")
HEADINGS = {
    "Nothing was checked": "unreadable",
    "The evidence does not hold": "not intact",
    "The record is as the casino sealed it": "intact",
    "The record is as sealed, but its shuffle fails the check": "intact",
    "The cards match the committed shuffle": "matches",
    "The shuffle was not checked": "unchecked",
    "The shuffle fails the check": "fails",
}
PAST_TENSE = {
    "stand": "stood",
    "double": "doubled",
    "surrender": "surrendered",
    "even-money": "took even money",
    "cash-out": "cashed out",
}

# One call fills in the form, sends it and reads the page, which is far quicker than clicks.
_CHECK = """async ([text, key]) => {
    const [form, file, outcome, round] = ["form", "file", "outcome", "round"].map(
        (id) => document.getElementById(id));
    const chosen = new DataTransfer();
    chosen.items.add(new File([text], "evidence.json"));
    [file.files, form.key.value] = [chosen.files, key];
    await new Promise((done) => {
        new MutationObserver((_, self) => outcome.querySelector("h2") && done(self.disconnect()))
            .observe(outcome, { childList: true });
        form.requestSubmit();
    });
    const all = (parent, selector, read = (found) => found.textContent) =>
        [...parent.querySelectorAll(selector)].map(read);
    const cards = (parent, selector) =>
        all(parent, selector, (hand) => all(hand, ".card", (card) => card.ariaLabel));
    return {
        headings: all(outcome, "h2"), said: outcome.textContent, round: round.textContent,
        shuffle: all(round, ".box h2")[0], rules: all(round, ".rules li"),
        unproved: all(round, ".unproved"),
        dealer: cards(round, ".dealer .cards")[0],
        bets: all(round, ".bet", (bet) => ({
            whose: all(bet, "h3")[0], currency: all(bet, "thead th")[0],
            cards: cards(bet, ".cards"), decisions: all(bet, ".decisions"),
            money: all(bet, "tbody tr", (row) => all(row, "td")),
        })),
    };
}"""


class Checker:
    def __init__(self, page):
        self.page = page

    def show(self, text, key):
        """Return what the page shows for a file's text."""
        return self.page.evaluate(_CHECK, [text, str(key)])

    def agrees(self, evidence, key):
        """Require the page to say what `verify-evidence` says. Return that, with what it shows."""
        text = evidence if isinstance(evidence, str) else json.dumps(evidence)
        FILE.write_text(text, encoding="utf-8")
        shown = self.show(text, key)
        try:
            checked = check_evidence(FILE, [key])
        except CutcardError as error:
            checked = error
        if isinstance(checked, CutcardError):
            outcome = "not intact" if isinstance(checked, FailedProofError) else "unreadable"
            assert (HEADINGS[shown["headings"][0]], shown["round"]) == (outcome, ""), checked
            assert "could not finish" not in shown["said"]
            return outcome, shown
        assert HEADINGS[shown["headings"][0]] == "intact", shown["said"]
        judged, record = evidence_json(checked), checked.replay.judgement.record
        kinds = {finding["kind"] for finding in judged["findings"]}
        shuffle = "unchecked" if "shuffle" in judged["unchecked"] else "matches"
        shuffle = "fails" if "shuffle" in kinds else shuffle
        assert HEADINGS[shown["shuffle"]] == shuffle
        assert ("shuffle fails" in shown["headings"][0]) == (shuffle == "fails")
        assert ("There is a conflict on record" in shown["headings"]) == ("conflict" in kinds)
        assert ("only some of the round's players" in shown["round"]) == judged["partial"]
        if (copy := checked.replay.copy) and not copy.needs_other_bets:
            assert sorted(shown["unproved"]) == sorted(copy.caveats)
        _require_the_cards(shown, record)
        _require_the_money(shown, judged["settlements"])
        return shuffle, shown


def _place_of(bet):
    where = "at" if bet.lacks_its_main_bet else "behind" if bet.is_behind else "on"
    return f"{bet.player}, {where} box {bet.number}"


def _decisions_of(hand, number, bet):
    made = [
        PAST_TENSE.get(one.action, one.action) + " (chosen by the game)" * (one.by == "system")
        for one in hand.decisions or ()
    ]
    words = "not recorded" if hand.decisions is None else ", ".join(made) or "none"
    return f"Hand {number}. " * (len(bet.hands) > 1) + f"Decisions: {words}."


def _require_the_cards(shown, record):
    hidden = ["a card face down"] * (record.dealer_shown != record.dealer)
    assert shown["dealer"] == [*map(card_name, record.dealer_shown), *hidden]
    assert {bet["whose"]: bet["cards"] for bet in shown["bets"]} == {
        _place_of(bet): [list(map(card_name, hand.cards)) for hand in bet.hands]
        for bet in record.bettors
    }
    assert {bet["whose"]: bet["decisions"] for bet in shown["bets"]} == {
        _place_of(bet): [
            _decisions_of(hand, number, bet) for number, hand in enumerate(bet.hands, 1)
        ]
        for bet in record.bettors
    }
    is_doubted = record.unknown or any(x.unknown for x in (*record.boxes, *record.bettors))
    assert ("did not understand" in shown["round"]) == bool(is_doubted)


def _require_the_money(shown, settlements):
    """The referee merges hands that were paid together, so those are compared by their sums."""
    due = defaultdict(list)
    for bet in settlements:
        row = [Decimal(bet[name] or 0) for name in ("stake", "paid")]
        due[bet["player"], str(bet["box"]), bet["currency"]].append(row)
    found = defaultdict(list)
    for bet in shown["bets"]:
        player, _, place = bet["whose"].rpartition(", ")
        currency = bet["currency"].replace("No currency given", "XXX")
        found[player, place.split()[-1], currency] += [
            [Decimal(cell if cell[-1:].isdigit() else 0) for cell in row] for row in bet["money"]
        ]
    assert found.keys() == due.keys()
    for key, rows in found.items():
        if len(rows) == len(due[key]):
            assert sorted(rows) == sorted(due[key]), (rows, due[key])
        assert _sums(rows) == _sums(due[key])


def _sums(rows):
    return list(map(sum, zip(*rows, strict=True)))
