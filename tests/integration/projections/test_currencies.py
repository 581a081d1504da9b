"""Coins, withdrawn codes, declared currencies, and one currency kept to two numbers of decimals."""

import pytest

from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import STATEMENT, at, saved


def wallet(*rows, digits=""):
    """Each row is its type and amount, in BTC and for round r."""
    lines = [
        f"{type_}-{amount},{at(0)},p,{type_},{amount},BTC,r,{digits}"
        for type_, amount in map(str.split, rows)
    ]
    return saved("\n".join([f"{STATEMENT},currency_digits", *lines, ""]))


def blackjack(paid, **more):
    only = box(hand("AS KH", "", paid, "0.00012345"), bet="0.00012345")
    return round_("9S 8H", only, currency="BTC", time=at(0), **more)


@pytest.mark.parametrize(
    ("more", "owed"),
    [
        *(({"currency": coin}, "1.00000000") for coin in ("btc", "ETH", "LTC", "USDT", "USDC")),
        ({"currency": "DEM"}, "1.00"),
        ({"currency": "ITL"}, "1"),
        ({"currency": "DOGE", "currency_digits": 4}, "1.0000"),
        ({"currency": "EUR", "currency_digits": 3}, "1.000"),
    ],
)
def test_a_currency_has_its_digits(cutcard, history, more, owed):
    assert cutcard("check", history(win(paid=19, **more)), "--json").json["owed"] == {"p": owed}


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (win(currency="DOGE"), "or declare its digits"),
        (win(currency="A B", currency_digits=2), "is not a currency's code"),
        (win(currency_digits=19), "currency_digits: must be a whole number from 0 to 18"),
        (win(paid="20.000000000000004"), "is finer than EUR"),
        (blackjack("0.000308625"), "is finer than BTC"),
    ],
)
def test_nothing_is_rounded_or_assumed(cutcard, history, written, cause):
    checked = cutcard("check", history(written))
    assert (checked.status, cause in checked.err) == (2, True)


def test_a_sheet_takes_digits_and_rounding_from_its_mapping(cutcard):
    header = "round,ruleset,currency,dealer,box,player,bet,cards,stake,paid"
    sheet = saved(f"{header}\nr,five-box,DOGE,TS 8H,1,p,0.1,KH QD,0.1,0.19999999999999998\n")
    mapping = saved("round_amounts = true\ncurrencies.doge = 8")
    assert cutcard("check", sheet, "--mapping", mapping, "--json").json["verdict"] == "verified"


def test_one_currency_with_other_digits_is_never_added_wrongly(cutcard, dashboard, history):
    rounds = win("a", currency="BTC"), win("b", currency="BTC", currency_digits=9)
    cutcard("import", history(*rounds))
    balances = [line["balance"] for line in cutcard("balances", "--json").lines]
    assert balances == ["10.00000000", "10.000000000"]
    analyst = dashboard.user()
    assert len(analyst.get("/rounds?min_stake=10&max_stake=10").links("/round?")) == 2
    assert "10.000000000" in analyst.get("/player?id=p").follow("to 9 decimals").text


@pytest.mark.parametrize(
    ("written", "statement", "digits", "owed"),
    [
        (blackjack("0.00030862"), "0.000308620", 9, []),
        (blackjack("0.00030862"), "0.000308610", 9, ["0.00000001"]),
        (blackjack("0.00030862"), "0.000308625", 9, ["-0.000000005"]),
        (blackjack("0.000308625", currency_digits=9), "0.00030862", "", ["0.000000005"]),
    ],
)
def test_a_wallet_with_other_digits_is_compared_by_value(
    cutcard, history, written, statement, digits, owed
):
    cutcard("import", history(written), wallet("bet 0.00012345", f"win {statement}", digits=digits))
    assert [line["owed"] for line in cutcard("reconcile", "--json").lines] == owed


def test_a_row_that_comes_again_with_other_digits_is_a_duplicate(cutcard):
    cutcard("import", wallet("bet 1"))
    assert cutcard("import", wallet("bet 1", digits=9), "--json").json["duplicates"] == 1


def test_reconcile_counts_an_unpaid_adjustment_in_the_wallets_digits(cutcard, dashboard, history):
    cutcard("import", history(win(paid=17, currency="BTC", time=at(0))))
    dashboard.make_good("/round?source=default&id=r")
    cutcard("import", wallet("bet 10", "win 16.000000011", digits=9))
    found = cutcard("reconcile", "--json").json
    assert found["owed"] == "3.999999989"
    assert "adjustment of 3.000000000 BTC" in found["message"]


def test_an_adjustment_is_paid_once_by_a_wallet_with_other_digits(cutcard, dashboard, history):
    def to_pay():
        return [
            row["amount"] for row in dashboard.user().get("/adjustments/for-the-wallet.csv").rows
        ]

    cutcard("import", history(blackjack("0.00030862")), wallet("bet 0.00012345"))
    dashboard.make_good("/round?source=default&id=r")
    assert to_pay() == ["0.00030862"]
    cutcard("import", wallet("adjustment 0.000108625", digits=9))
    assert to_pay() == ["0.00019999"]
    (owed,) = cutcard("incidents", "--json").json["money"]
    assert owed["open_underpaid"] == "0.000000005"  # What is finer than the adjustment.
    cutcard("import", wallet("adjustment 0.000199995", digits=9))
    assert (to_pay(), cutcard("findings", "--json").lines) == ([], [])
