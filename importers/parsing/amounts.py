"""Amounts, with either decimal mark, thousands separators and currency signs."""

import re
import unicodedata
from decimal import Decimal
from typing import Literal

from domain.money import Currency
from importers.parsing.fields import quoted

Mark = Literal["point", "comma"]

_PLAIN = re.compile(r"[+-]?[0-9]{1,40}(\.[0-9]{1,40})?([eE][+-]?[0-9]{1,3})?")
_UNIT = r"[^\s\d.,'()+-]{1,5}\.?"
_DRESSED = re.compile(
    rf"(?P<open>\()? *(?P<sign>[+-])? *(?P<before>{_UNIT})? *(?P<sign2>[+-])? *"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]{0,60}[0-9])?|-)(?P<power>[eE][+-]?[0-9]{1,3})?"
    rf" *(?P<after>{_UNIT})? *(?P<sign3>-)? *(?(open)\))"
)
_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")


def _grammar(mark: str, other: str) -> re.Pattern[str]:
    # In threes, or in twos before the last three as in India.
    middle = "(?:(?:[0-9]{3}(?P=gap))*|(?:[0-9]{2}(?P=gap))+)"
    grouped = f"[1-9][0-9]{{0,2}}(?P<gap>[{other}' ]){middle}[0-9]{{3}}"
    return re.compile(rf"(?P<whole>[0-9]*|{grouped})(?:[{mark}](?P<fraction>[0-9]+))?")


_GRAMMARS: dict[Mark, re.Pattern[str]] = {"point": _grammar(".", ","), "comma": _grammar(",", ".")}

# The currencies that each sign can stand for. A sign never chooses one.
_DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU DOP BRL BSD BBD JMD TTD"
_UNITS = {
    **{"€": "EUR", "£": "GBP GIP FKP SHP EGP", "$": _DOLLARS, "¥": "JPY CNY", "₹": "INR"},
    **{"₩": "KRW", "₺": "TRY", "₽": "RUB", "₴": "UAH", "₱": "PHP", "฿": "THB", "₦": "NGN"},
    **{"₪": "ILS", "₫": "VND", "KR": "SEK NOK DKK ISK", "ZŁ": "PLN", "KČ": "CZK", "FT": "HUF"},
    **{"LEI": "RON", "FR": "CHF", "R": "ZAR", "RP": "IDR", "RS": "INR PKR LKR", "R$": "BRL"},
    **{"US$": "USD", "A$": "AUD", "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "NZ$": "NZD"},
    **{"HK$": "HKD", "S$": "SGD", "MX$": "MXN", "EURO": "EUR", "CHIPS": "CHIP"},
}


def readings(text: str) -> dict[Mark, Decimal]:
    """What the text comes to under each decimal mark that it allows."""
    dressed = _dressed(text)
    return _readings(dressed) if dressed else {}


def two_readings(text: str) -> str:
    point, comma = readings(text).values()
    return (
        f"{quoted(text)} is {point:f} or {comma:f}: "
        "say which with --decimal-mark point or --decimal-mark comma"
    )


def read_amount(value: object, currency: Currency, mark: Mark | None) -> Decimal:
    """Raises ValueError. A plain decimal has a point, unless `mark` says otherwise."""
    if type(value) is int or (isinstance(value, Decimal) and value.is_finite()):
        return Decimal(value)
    if isinstance(value, str):
        if mark != "comma" and _PLAIN.fullmatch(value):
            return Decimal(value)
        if (dressed := _dressed(value)) and (found := _readings(dressed)):
            _require_unit(value, dressed["before"] or dressed["after"], currency)
            if mark is None and len(set(found.values())) > 1:
                raise ValueError(two_readings(value))
            if (mark := mark or next(iter(found))) not in found:
                raise ValueError(f"{quoted(value)} is not an amount with a decimal {mark}")
            return found[mark]
    raise ValueError(f"{quoted(value)} is not an amount such as 12.50")


def _dressed(text: str) -> re.Match[str] | None:
    if len(text) > 100 or any(unicodedata.category(c) == "No" for c in text):
        return None  # Or 10² and ½ would become digits.
    match = _DRESSED.fullmatch(unicodedata.normalize("NFKC", text).translate(_SIGNS).strip())
    if match is None or (match["before"] and match["after"]):
        return None
    signs = [x for x in match.group("open", "sign", "sign2", "sign3") if x]
    # Accountants write a zero as a dash beside the currency.
    is_bare_dash = match["digits"] == "-" and not (match["before"] or match["after"])
    return None if signs[1:] or is_bare_dash else match


def _readings(dressed: re.Match[str]) -> dict[Mark, Decimal]:
    sign = "-" if {"(", "-"} & set(dressed.group("open", "sign", "sign2", "sign3")) else ""
    found = {}
    for mark, grammar in _GRAMMARS.items():
        if match := grammar.fullmatch(dressed["digits"].replace("-", "0")):
            whole = re.sub("[^0-9]", "", match["whole"]) or "0"
            fraction = f".{match['fraction']}" if match["fraction"] else ""
            found[mark] = Decimal(f"{sign}{whole}{fraction}{dressed['power'] or ''}")
    return found


def _require_unit(text: str, unit: str | None, currency: Currency) -> None:
    if unit is None:
        return
    unit = unit.upper().removesuffix(".")
    if currency.code not in _UNITS.get(unit, unit).split():
        raise ValueError(f"{quoted(text)} is not an amount in {currency.code}")
