"""Parse amounts of money, with either decimal mark, thousands separators and currency signs."""

import re
import unicodedata
from decimal import Decimal
from typing import Literal

from domain.money import Currency
from importers.parsing.fields import PLAIN_DECIMAL, quoted

Mark = Literal["point", "comma"]  # The decimal mark.

_UNIT = r"[^\s\d.,'()+-]{1,5}\.?"
# Digits with a currency on either side, and a sign or brackets for an amount below zero.
_FORMATTED = re.compile(
    rf"(?P<open>\()? *(?P<sign>[+-])? *(?P<before>{_UNIT})? *(?P<sign2>[+-])? *"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,60}[0-9])?|-)(?P<power>[eE][+-]?[0-9]{1,3})?"
    rf" *(?P<after>{_UNIT})? *(?P<sign3>-)? *(?(open)\))"
)
_SIGN_GROUPS = ("open", "sign", "sign2", "sign3")
_TO_ASCII = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


def _digits_pattern(mark: str, separator: str) -> re.Pattern[str]:
    # Digits are grouped in threes, or in twos before the last three as in India.
    middle = "(?:(?:[0-9]{3}(?P=gap))*|(?:[0-9]{2}(?P=gap))+)"
    grouped = f"[1-9][0-9]{{0,2}}(?P<gap>[{separator}' ]){middle}[0-9]{{3}}"
    return re.compile(rf"(?P<whole>[0-9]*|{grouped})(?:[{mark}](?P<fraction>[0-9]+))?")


_DIGITS_BY_MARK: dict[Mark, re.Pattern[str]] = {
    "point": _digits_pattern(mark=".", separator=","),
    "comma": _digits_pattern(mark=",", separator="."),
}

# The currencies that each sign can stand for. A sign is only checked against the row's currency.
_DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU DOP BRL BSD BBD JMD TTD"
_CURRENCIES_BY_SIGN = {
    "€": "EUR", "£": "GBP GIP FKP SHP EGP", "$": _DOLLARS, "¥": "JPY CNY", "₹": "INR",
    "₩": "KRW", "₺": "TRY", "₽": "RUB", "₴": "UAH", "₱": "PHP", "฿": "THB", "₦": "NGN",
    "₪": "ILS", "₫": "VND", "KR": "SEK NOK DKK ISK", "ZŁ": "PLN", "KČ": "CZK", "FT": "HUF",
    "LEI": "RON", "FR": "CHF", "R": "ZAR", "RP": "IDR", "RS": "INR PKR LKR", "R$": "BRL",
    "US$": "USD", "A$": "AUD", "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "NZ$": "NZD",
    "HK$": "HKD", "S$": "SGD", "MX$": "MXN", "EURO": "EUR", "CHIPS": "CHIP",
}  # fmt: skip


def values_by_mark(text: str) -> dict[Mark, Decimal]:
    """Return the text's value under each decimal mark that fits it: none, one or both."""
    parts = _split(text)
    return _values_by_mark(parts) if parts else {}


def ambiguity_message(text: str) -> str:
    """Return the message for an amount whose value depends on the decimal mark."""
    point, comma = values_by_mark(text).values()
    return (
        f"{quoted(text)} is {point:f} or {comma:f}: "
        "say which with --decimal-mark point or --decimal-mark comma"
    )


def read_amount(value: object, currency: Currency, mark: Mark | None) -> Decimal:
    """Read an amount in major units. Raises ValueError.

    A plain decimal such as 1.250 has a point, unless `mark` says otherwise.
    """
    if type(value) is int or (isinstance(value, Decimal) and value.is_finite()):
        return Decimal(value)
    if isinstance(value, str):
        if mark != "comma" and PLAIN_DECIMAL.fullmatch(value):
            return Decimal(value)
        if (parts := _split(value)) and (found := _values_by_mark(parts)):
            _require_unit(value, parts["before"] or parts["after"], currency)
            if mark is None and len(set(found.values())) > 1:
                raise ValueError(ambiguity_message(value))
            if (mark := mark or next(iter(found))) not in found:
                raise ValueError(f"{quoted(value)} is not an amount with a decimal {mark}")
            return found[mark]
    raise ValueError(f"{quoted(value)} is not an amount such as 12.50")


def _split(text: str) -> re.Match[str] | None:
    """Split the text into signs, currency and digits, or return None if it is no amount."""
    if len(text) > 100 or any(unicodedata.category(character) == "No" for character in text):
        return None  # Or 10² and ½ would become digits.
    match = _FORMATTED.fullmatch(unicodedata.normalize("NFKC", text).translate(_TO_ASCII).strip())
    if match is None or (match["before"] and match["after"]):
        return None
    signs = [sign for sign in match.group(*_SIGN_GROUPS) if sign]
    # Accountants write a zero as a dash beside the currency.
    is_bare_dash = match["digits"] == "-" and not (match["before"] or match["after"])
    return None if signs[1:] or is_bare_dash else match


def _values_by_mark(parts: re.Match[str]) -> dict[Mark, Decimal]:
    sign = "-" if {"(", "-"} & set(parts.group(*_SIGN_GROUPS)) else ""
    found = {}
    for mark, pattern in _DIGITS_BY_MARK.items():
        if match := pattern.fullmatch(parts["digits"].replace("-", "0")):
            whole = re.sub("[^0-9]", "", match["whole"]) or "0"
            fraction = f".{match['fraction']}" if match["fraction"] else ""
            found[mark] = Decimal(f"{sign}{whole}{fraction}{parts['power'] or ''}")
    return found


def _require_unit(text: str, unit: str | None, currency: Currency) -> None:
    if unit is None:
        return
    unit = unit.upper().removesuffix(".")
    if currency.code not in _CURRENCIES_BY_SIGN.get(unit, unit).split():
        raise ValueError(f"{quoted(text)} is not an amount in {currency.code}")
