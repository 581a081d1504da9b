"""Disputes, incidents and adjustments for players behind a box or on a shared hand."""

from unittest.mock import patch

import pytest

from replay import judging
from tests.support.live import (
    FREE_BET_FILE,
    LIVE_FILE,
    behind,
    cards_only,
    crowd_behind,
    shared_hand,
)
from tests.support.rounds import box, hand, round_
from tests.support.sheets import STATEMENT, at, saved, statement

CORRECT = "played and paid correctly"
FAULT = "We found a fault in this round."
UNCONFIRMED = "not enough to confirm every amount"
ZAP = [{"what": "decision", "word": "Zap"}]


@pytest.fixture
def complain(cutcard, history, dashboard):
    """Import a round, and return the dispute that a player opens about it."""

    def open_dispute(written, player="b", rules=LIVE_FILE):
        cutcard("import", history(written), "--ruleset", rules)
        form = dashboard.user().get("/disputes/new")
        return form.submit("Open the dispute", player=player, words="Look", rounds="r")

    return open_dispute


def letter_of(dispute):
    return dispute.visitor.get(f"{dispute.url}/answer").text


def with_settings(*lines):
    return saved("\n".join([f'extends = "{LIVE_FILE.as_posix()}"', *lines]), "table.toml")


def test_a_player_behind_hears_of_their_own_money_and_of_no_choice_of_theirs(complain):
    bets = [behind((2, 2)), behind((7, 13), player="other-one", opening=7)]
    seated = box(hand("5H 6D KC", "double", 333, 222), player="seated-one", bet=111, behind=bets)
    dispute = complain(round_("TS 8H", seated))
    letter = letter_of(dispute)
    assert "You were paid 2.00 EUR too little." in letter
    assert "You bet behind box 1, so the choices on it were made by the player at that" in letter
    assert "The seated player's choice was: double." in letter
    assert not [
        word for word in ("-one", "111.", "222.", "333.", "7.00", "13.00") if word in letter
    ]
    assert dispute.links("/round?") == ["/round?source=default&id=r&player=b"]


@pytest.mark.parametrize("has_a_player", [True, False])
@pytest.mark.parametrize(("player", "is_theirs"), [("b", True), ("c", False)])
def test_a_misplay_concerns_those_behind_its_box_only(complain, has_a_player, player, is_theirs):
    make = box if has_a_player else cards_only
    misplayed = make(hand("KH 5D 4C", "stand", 20), behind=[behind((2, 4))])
    fine = make(hand("KS QC", paid=20), number=2, behind=[behind((2, 4), player="c")])
    letter = letter_of(complain(round_("TS 8H", misplayed, fine), player))
    assert (FAULT in letter, CORRECT in letter) == (is_theirs, not is_theirs)
    assert ("On box 1, which you bet behind: The hand has 3 cards" in letter) == is_theirs


def test_the_seated_player_is_not_answered_for_those_behind(complain, cutcard, history):
    def sent(paid):
        return round_("TS 8H", box(hand("KH QD", paid=20), behind=[behind((2, paid))]))

    dispute = complain(sent(3), "p")
    cutcard("import", statement("1 bet 10", "2 win 20"))
    dispute.submit("Decide", outcome="rejected", reason="It was right")
    cutcard("import", history(sent(4)), "--ruleset", LIVE_FILE)
    letter = letter_of(dispute)
    assert CORRECT in letter
    assert "the payments against your account" not in letter
    assert "changed since" not in letter


@pytest.mark.parametrize(
    ("played", "settings", "said"),
    [
        (box(hand("KH 6C", "cash-out", 4)), (), "cannot check that it was right"),
        (box(hand("KH QD", paid=20), unknown=ZAP), (), "that we could not interpret"),
        (box(hand("KH QD", paid=20)), ['unknown_rules = "Zap"'], "do not hold all the rules"),
        (box(hand("AH KD", "", 22)), ["assumed = true"], "have not confirmed that this table"),
        (
            box(hand("KH 6C", "surrender", 5)),
            ["assumed = true", 'surrender = "none"'],
            "not confirmed that this table",
        ),
    ],
)
def test_a_letter_never_confirms_what_was_not_checked(complain, played, settings, said):
    # Another player's fault leaves the verdict without reasons.
    neighbour = box(hand("KS QC", paid=3), number=2, player="neighbour")
    letter = letter_of(complain(round_("TS 8H", played, neighbour), "p", with_settings(*settings)))
    assert said in letter
    assert UNCONFIRMED in letter or "We could not check your bets" in letter
    assert not [word for word in (CORRECT, FAULT, "right amounts", "Zap") if word in letter]


def test_a_letter_says_that_the_rules_were_assumed(complain):
    written = round_("TS 8H", hand("KH QD", paid=20))
    letter = letter_of(complain(written, "p", with_settings("assumed = true")))
    assert CORRECT in letter
    assert "we went by the usual ones" in letter


def test_a_letter_on_a_shared_hand_names_nobody_else(complain):
    letter = letter_of(complain(shared_hand(40, short=5), "p-7", FREE_BET_FILE))
    assert CORRECT in letter
    assert letter.count("p-") == letter.count("p-7")


def test_other_players_parts_do_not_change_a_decided_answer(complain, cutcard, history):
    whole = shared_hand(3, short=1, partial=True)
    first, *others = ({**box, "box": 1} for box in whole["boxes"])
    dispute = complain(whole | {"boxes": others[:1]}, "p-2", FREE_BET_FILE)
    dispute.submit("Decide", outcome="rejected", reason="It was right")
    later = (whole | {"boxes": [box]} for box in (first, others[1]))
    cutcard("import", history(*later), "--ruleset", FREE_BET_FILE)
    letter = letter_of(dispute)
    assert CORRECT in letter
    assert "changed since" not in letter


def pay(sheet):
    """Return the statement of a wallet team that has paid the sheet."""
    names = "player", "type", "amount", "currency", "round"
    rows = (",".join([row["transaction"], at(9), *map(row.get, names)]) for row in sheet)
    return saved("\n".join([STATEMENT, *rows]))


FAULTS = {
    "Bets behind were paid wrongly": (
        round_("TS 8H", box(hand("KH QD", paid=20), behind=[behind((2, 3), currency="SEK")])),
        LIVE_FILE,
        ("b", "1.00", "SEK"),
    ),
    "Free bets were charged": (
        round_("TS KH", hand("5H 6D 2C", "double", 0, 20)),
        FREE_BET_FILE,
        ("p", "10.00", "EUR"),
    ),
    "A dealer's 22 was settled by another rule": (
        round_("TS 6H 6D", hand("KH QD", paid=20)),
        FREE_BET_FILE,
        ("p", "-10.00", "EUR"),
    ),
    "Cash-outs paid more than a win": (
        round_("TS 6D", hand("KH 6C", "cash-out", 45)),
        LIVE_FILE,
        ("p", "-40.50", "EUR"),
    ),
}


@pytest.mark.parametrize("title", FAULTS)
def test_each_live_fault_is_an_incident_that_a_payment_closes(title, cutcard, history, dashboard):
    written, rules, line = FAULTS[title]
    cutcard("import", history(written), "--ruleset", rules)
    assert [incident["title"] for incident in cutcard("incidents", "--json").lines] == [title]
    analyst = dashboard.user()
    page = analyst.get("/incidents").follow(title).follow("1 round")
    page = analyst.get(page.links("/round?")[0])
    names = page.form("Propose")["names"]
    typed = {name: line[1] for name in names if name.startswith("amount ")}
    dashboard.make_good(page.url, **typed, **dict.fromkeys(names & {"takes_back"}, "on"))
    sheet = analyst.get("/adjustments/for-the-wallet.csv").rows
    assert [(row["player"], row["amount"], row["currency"]) for row in sheet] == [line]
    cutcard("import", pay(sheet))
    assert analyst.get("/adjustments/for-the-wallet.csv").rows == []
    assert cutcard("incidents", "--json").json["status"] == "closed"


def test_a_crowded_round_is_not_judged_for_each_batch_of_its_rows(cutcard, history, monkeypatch):
    cutcard("import", history(crowd_behind(50, time=at(0))), "--ruleset", LIVE_FILE)
    moves = "bet 10", "win 20"
    rows = (f"{number}{move[0]} {move} r p-{number}" for number in range(1, 51) for move in moves)
    monkeypatch.setattr("service.imports.importer.ITEMS_PER_BATCH", 10)
    with patch("replay.judging.run_referee", wraps=judging.run_referee) as referee:
        assert cutcard("import", statement(*rows), "--workers", 1).status == 0
    assert referee.call_count == 2


@pytest.mark.parametrize("whose", ["game", "wallet"])
def test_hundreds_who_are_owed_in_one_round_are_paid_together(whose, cutcard, history, dashboard):
    players = [f"p-{number}" for number in range(1, 251)]
    written = crowd_behind(250, short=250 if whose == "game" else 0, time=at(0))
    cutcard("import", history(written), "--ruleset", LIVE_FILE)
    moves = "bet 10", "win 17"
    rows = (f"{player}{move[0]} {move} r {player}" for player in players for move in moves)
    cutcard("import", statement(*rows))
    analyst = dashboard.user()
    incident = analyst.get(analyst.get("/incidents").links("/incidents/")[0])
    assert incident.links("/round?")[0].endswith("&player=p-1")
    adjustment = dashboard.make_good(incident.url)
    assert adjustment.links("/round?")[0].endswith("&player=p-1")
    sheet = analyst.get("/adjustments/for-the-wallet.csv").rows
    assert {row["player"]: row["amount"] for row in sheet} == dict.fromkeys(players, "3.00")
    cutcard("import", pay(sheet))
    closed = cutcard("incidents", "--json").json
    assert (closed["status"], closed["findings"]) == ("closed", 250)


def test_a_player_whose_part_has_not_come_is_not_told_that_the_round_was_right(complain, cutcard):
    cutcard("import", saved(f"{STATEMENT}\n1,{at(1)},late,bet,10,EUR,r"))
    dispute = complain(round_("TS 8H", hand("KH QD", paid=20), partial=True), player="late")
    assert "We have no record of your play in this round" in letter_of(dispute)
    (link,) = dispute.links("/round?")
    for shown in dispute.visitor.get(link).text, cutcard("replay", "r").out:
        assert "whose part for this player has not come" in " ".join(shown.split())


def wallet_rows(*rows):
    """Return a statement for player p in round r, from each row's type, amount and currency."""
    lines = (f"{'-'.join(row)},{at(1)},p,{','.join(row)},r" for row in map(str.split, rows))
    return saved("\n".join([STATEMENT, *lines]))


@pytest.mark.parametrize("code", ["SEK", "JPY"])
def test_a_right_round_without_a_currency_is_right_in_the_wallets(complain, cutcard, code):
    dispute = complain(round_("TS 8H", hand("KH QD", paid=20), currency="XXX"), "p")
    cutcard("import", wallet_rows(f"bet 10 {code}", f"win 20 {code}"))
    letter = letter_of(dispute)
    assert CORRECT in letter
    assert f"Amounts are in {code}" in letter
    assert "XXX" not in letter


@pytest.mark.parametrize("paid", [20, 15], ids=["by the wallet", "by the game"])
def test_a_round_without_a_currency_is_made_good_in_the_wallets(complain, cutcard, dashboard, paid):
    dispute = complain(round_("TS 8H", hand("KH QD", paid=paid), currency="XXX"), "p")
    cutcard("import", wallet_rows("bet 10 SEK", "win 15 SEK"))
    assert ("5.00 SEK less" if paid == 20 else "5.00 SEK too little") in letter_of(dispute)
    dashboard.make_good(dispute.links("/round?")[0])
    assert "A payment to you of 5.00 SEK has been approved." in letter_of(dispute)
    assert "cannot count" in cutcard("import", wallet_rows("adjustment 5 EUR"), "--dry-run").err
    assert "cannot count" not in cutcard("import", wallet_rows("adjustment 5 SEK")).err
    letter = letter_of(dispute)
    assert "paid 5.00 SEK into your account. That leaves no difference to settle." in letter
    assert "XXX" not in letter


CASHED_OUT = round_("TS 6D", hand("KH 6C", "cash-out", 45))


def test_a_cash_out_above_a_win_is_never_taken_for_an_underpayment(complain, cutcard):
    dispute = complain(CASHED_OUT, "p")
    staff, letter = dispute.visitor, letter_of(dispute)
    assert cutcard("replay", "r", "--json").json["owed"] == {"p": None}
    assert "You were paid at least 25.00 EUR too much." in letter
    page = staff.get(dispute.links("/round?")[0])
    assert "from -45.00 to -25.00" in page.text.replace("\N{MINUS SIGN}", "-")
    incident = page.follow("Its incident")
    for text in letter, staff.get(dispute.url).text, page.text, incident.text:
        assert not [words for words in ("or may", "if anything") if words in text]
    assert "1 overpaid amount not known" in " ".join(cutcard("incidents").out.split())
    incident.submit("Accept", reason="We keep to it")
    assert "We have closed this, and plan no deduction for it." in letter_of(dispute)


def test_a_player_may_be_owed_a_cash_out_that_the_wallet_never_paid(complain, cutcard):
    dispute = complain(CASHED_OUT, "p")
    cutcard("import", wallet_rows("bet 10 EUR"))
    assert "what, if anything, is still due" in letter_of(dispute)


@pytest.mark.parametrize(("amount", "move"), [("-30", "to take back"), ("30", "to pay")])
def test_an_incident_shows_an_amount_set_by_hand(complain, cutcard, dashboard, amount, move):
    dispute = complain(CASHED_OUT, "p")
    page = dispute.visitor.get(dispute.links("/round?")[0])
    (name,) = (name for name in page.form("Propose")["names"] if name.startswith("amount "))
    dashboard.make_good(page.url, **{name: amount})
    assert f"30.00 {move}" in cutcard("incidents").out
    assert f"30.00 EUR {move}" in dispute.visitor.get("/incidents").text
    (money,) = cutcard("incidents", "--json").json["money"]
    assert money["unpaid" if move == "to pay" else "to_take_back"] == "30.00"


def part(player, number=1, cards="KH QD", paid=20, dealer="TS 8H"):
    played = box(hand(cards, "stand", paid), number=number, player=player)
    return round_(dealer, played, partial=True)


BEHIND = round_("TS 8H", cards_only(hand("KH QD", "stand"), behind=[behind((2, 4))]), partial=True)


@pytest.mark.parametrize(
    ("rules", "own", "other", "again", "is_theirs"),
    [
        (FREE_BET_FILE, part("b"), part("q"), part("q", paid=15), False),
        (FREE_BET_FILE, part("b"), part("q"), part("q", dealer="TS 9H"), True),
        (LIVE_FILE, part("b", 2, "KS QC"), part("q"), part("q", cards="KH 9D"), False),
        (LIVE_FILE, part("b", 2, "KS QC"), part("q"), part("z", 2, "KS QC"), True),
        (LIVE_FILE, BEHIND, part("q"), part("q", paid=15), False),
        (LIVE_FILE, BEHIND, part("q"), part("q", cards="KH 9D"), True),
    ],
)
def test_another_players_conflict_is_told_only_if_it_is_about_this_one(
    complain, cutcard, history, rules, own, other, again, is_theirs
):
    dispute = complain(own, "b", rules)
    for sent in other, again:
        cutcard("import", history(sent), "--ruleset", rules)
    assert cutcard("findings", "--json").json["kind"] == "conflict"
    letter = letter_of(dispute)
    assert ("differing records" in letter, CORRECT in letter) == (is_theirs, not is_theirs)


@pytest.mark.parametrize(
    ("unknown", "called"),
    [([], "Side bet:"), ([{"what": "bet", "word": "BJ_Zap3"}], "Unidentified bet:")],
)
def test_a_letter_does_not_name_a_bet_by_the_sources_word(complain, unknown, called):
    other = [{"name": "BJ_Zap3", "stake": "1", "paid": "0"}]
    played = box(hand("KH QD", paid=20), other_bets=other, unknown=unknown)
    letter = letter_of(complain(round_("TS 8H", played), "p"))
    assert called in letter
    assert "zap" not in letter.lower()


@pytest.mark.parametrize("is_partial", ["true", "false"])
def test_a_bet_of_an_unknown_type_is_given_no_place_and_no_main_bet(cutcard, dashboard, is_partial):
    names = "round,dealer,box,player,bet_type,bet,stake,paid,cards,actions,currency,partial"
    sheet = saved(f"{names}\nr,TS 7H,1,zed,PRIMARY,15,15,30,KH 9C,stand,EUR,{is_partial}")
    columns = (f'{name} = "{name}"' for name in names.split(","))
    mapping = saved("\n".join(["[columns]", *columns]), "m.toml")
    importing = "import", sheet, "--mapping", mapping, "--ruleset", LIVE_FILE
    preview = cutcard(*importing, "--dry-run").out.partition("Would record")[0]
    cutcard(*importing)
    form = dashboard.user().get("/disputes/new")
    dispute = form.submit("Open the dispute", player="zed", words="Look", rounds="r")
    letter, replay = letter_of(dispute), cutcard("replay", "r").out
    assert "zed puts 15.00 EUR on PRIMARY" in replay
    assert "Box 1 stands." in replay
    assert "on a stake of 15.00 is not known, and 30.00 was paid" in letter
    assert "primary" not in letter.lower()
    for text in preview, letter, replay, dispute.text:
        assert not [words for words in ("behind", "seated", " 0.00") if words in text.lower()]
