from decimal import Decimal

import pytest
from marshmallow import ValidationError

from domain.money import currency_named
from domain.times import format_time
from importers.parsing.amounts import read_amount
from importers.parsing.play import read_actions, read_cards
from importers.parsing.times import TimeReader, read_zone

EUR = currency_named("EUR")


@pytest.mark.parametrize(
    "text",
    [
        *("1250.50", "1250,5", "1,250.50", "1.250,50", "1 250,50", "1'250.50", "1.2505E3"),
        *("1\N{NARROW NO-BREAK SPACE}250,50\N{NO-BREAK SPACE}€", "€1,250.50", "eur 1250.50"),
        *("1250.50EUR", "+1250.50", "1250.5000", "\N{FULLWIDTH DIGIT ONE}250.50"),
    ],
)
def test_amounts(text):
    assert read_amount(text, EUR, None) == Decimal("1250.5")


@pytest.mark.parametrize(
    "text", ["-5", "(5.00)", "5,00-", "-€5", "€-5", "\N{MINUS SIGN}5", "(€ 5)"]
)
def test_amounts_below_zero(text):
    assert read_amount(text, EUR, None) == -5


@pytest.mark.parametrize(
    ("text", "mark", "amount"),
    [
        ("1,250", "point", "1250"),
        ("1,250", "comma", "1.25"),
        ("1.250", "comma", "1250"),
        ("0,250", None, "0.25"),
        ("1,250,000", None, "1250000"),
        ("12,50,000.00", None, "1250000"),
        ("€ -", None, "0"),
    ],
)
def test_what_settles_an_amount(text, mark, amount):
    assert read_amount(text, EUR, mark) == Decimal(amount)


@pytest.mark.parametrize(
    "text",
    [
        *("1,250", "12,50,0", "1.2.3", "10 20", "$10", "10 USD", "10k", "about 10", "--5", "(-5)"),
        *("(5", "-", "€", "10²", "1½", "10%", "NaN", "#REF!", "1,2.50", "€10€", "10 CR", "1_000"),
    ],
)
def test_what_is_not_surely_an_amount_in_euros(text):
    with pytest.raises(ValueError, match=r"not an amount|--decimal-mark"):
        read_amount(text, EUR, None)


def time(text, order=None, zone=None):
    return format_time(TimeReader(order, zone and read_zone(zone), lambda _: None).read(text))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "2026-03-14T20:15:00Z",
            "2026-03-14 20:15",
            "2026-03-14t21:15:00+0100",
            "2026/3/14 20:15",
        ),
        *("2026-03-14 21:15:00 +01:00", "2026-03-14 20:15:00.000 UTC", "2026-03-14 21:15 CET"),
        *(
            "2026-03-14 21:15:00+01",
            "2026-03-14 15:15 GMT-5",
            "14/03/2026 20:15",
            "14-03-2026 20:15",
        ),
        *("3/14/2026 8:15 PM", "3/14/26 8:15:00\N{NARROW NO-BREAK SPACE}p.m.", "14.03.2026, 20.15"),
        *("14.3.26 20:15", "14 March 2026 20:15", "14-Mar-26 20:15", "March 14th, 2026 at 8:15pm"),
        *("Sat, 14 Mar 2026 20:15:00 GMT", "14/Mar/2026:20:15:00 +0000", "20260314T201500Z"),
        *("20260314201500", "202603142015", "1773519300", "1773519300.0", "1773519300000"),
        "Sat Mar 14 20:15:00 UTC 2026",
        *("1773519300000000", 1773519300, Decimal("46095.84375"), "46095,84375"),
    ],
)
def test_times(text):
    assert time(text) == "2026-03-14T20:15:00Z"


@pytest.mark.parametrize(
    ("text", "options", "meant"),
    [
        ("03/04/2026", ["dmy"], "2026-04-03T00:00:00Z"),
        ("03/04/2026", ["mdy"], "2026-03-04T00:00:00Z"),
        ("26-03-04", ["ymd"], "2026-03-04T00:00:00Z"),
        ("03.04.2026", [], "2026-04-03T00:00:00Z"),
        ("04/04/2026 12:05 AM", [], "2026-04-04T00:05:00Z"),
        ("2026-01-10 12:00", [None, "europe/malta"], "2026-01-10T11:00:00Z"),
        ("2026-07-10 12:00", [None, "Europe/Malta"], "2026-07-10T10:00:00Z"),
        ("2026-07-10 12:00Z", [None, "Europe/Malta"], "2026-07-10T12:00:00Z"),
        ("2026-10-25 01:30 BST", [None, "Europe/London"], "2026-10-25T00:30:00Z"),
        ("2026-03-01 20:15 PST", [None, "Asia/Manila"], "2026-03-01T12:15:00Z"),
        ("2026-03-01 20:15 PST", [None, "America/Los_Angeles"], "2026-03-02T04:15:00Z"),
        ("2026-07-01 20:15 PST", [None, "America/Los_Angeles"], "2026-07-02T04:15:00Z"),
        ("2026-11-01 01:30 PDT", [None, "America/Los_Angeles"], "2026-11-01T08:30:00Z"),
        ("2026-11-01 01:30 PST", [None, "America/Los_Angeles"], "2026-11-01T09:30:00Z"),
        ("2026-03-01 20:15 CST", [None, "Asia/Shanghai"], "2026-03-01T12:15:00Z"),
        ("2026-07-01 20:15 EST", [None, "Australia/Sydney"], "2026-07-01T10:15:00Z"),
        ("2026-03-01 20:15 EST", [None, "Europe/Malta"], "2026-03-02T01:15:00Z"),
        ("2026-10-25 02:30", [None, "+0100"], "2026-10-25T01:30:00Z"),
        ("1773519300", [None, "Asia/Tokyo"], "2026-03-14T20:15:00Z"),
    ],
)
def test_what_settles_a_time(text, options, meant):
    assert time(text, *options) == meant


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("03/04/2026", [], "2026-04-03 or 2026-03-04: say which with --date-order dmy"),
        ("26-03-04", [], "--date-order ymd"),
        ("14/03/2026", ["mdy"], "not a date in the order mdy"),
        ("2026-10-25 02:30", [None, "Europe/Malta"], r"--timezone \+0200 or --timezone \+0100"),
        ("2026-03-29 02:30", [None, "Europe/Malta"], "the clocks changed"),
        ("2026-07-10 12:00 IST", [], "IST is not known"),
        ("2026-03-01 20:15 PST", [], "several meanings: name its place with --timezone"),
        ("2026-03-01 20:15 PST", [None, "Asia/Singapore"], "several meanings"),
        *((x, [], "not a time") for x in ("20:15", "March 2026", "31/02/2026", "12", "0001-01-01")),
        *((x, [], "not a time") for x in ("2026-03-14 13:00 PM", "14 Smarch 2026", "9" * 19, True)),
    ],
)
def test_what_is_not_surely_a_time(text, options, cause):
    with pytest.raises(ValueError, match=cause):
        time(text, *options)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "TH AS 2D",
            "10h,as,2d",
            "Th, As, 2d",
            "T♥ A♠ 2♦",
            "10 ♥ A ♠ 2 ♦",
            "♥10 ♠A ♦2",
            "10HAS2D",
        ),
        *(
            "ten of hearts, Ace of Spades, 2 of diamonds",
            "ten of hearts ace of spades two of diamonds",
        ),
        *("['TH', 'AS', '2D']", "TH-AS-2D", "TEN_OF_HEARTS|ACE_SPADES|2 diamond", "10♡;A♤;2♢"),
        *("T♥\N{VARIATION SELECTOR-16}\N{NO-BREAK SPACE}AS\n2D", "10♥A♠2♦"),
    ],
)
def test_cards(text):
    assert read_cards(text) == ["TH", "AS", "2D"]


def test_cards_without_suits():
    assert read_cards("10, ace 7 x Queen") == ["T", "A", "7", "X", "Q"]


@pytest.mark.parametrize("text", ["1H", "11", "102", "A2", "T H", "joker", "ten of", "10.7", "AH?"])
def test_what_is_not_surely_cards(text):
    with pytest.raises(ValidationError, match="unknown card"):
        read_cards(text)


def test_actions():
    said = read_actions("Split,  DOUBLE DOWN; stay > double-down hit")
    assert said == ["split", "double", "stand", "double", "hit"]
    with pytest.raises(ValidationError, match="not 's'"):
        read_actions("S")
