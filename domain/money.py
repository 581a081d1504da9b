"""Money is a whole number of minor units, with a currency that knows its digits."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, lru_cache
from typing import NamedTuple

# Keeps all the money of one round inside a 64-bit database column.
MAX_MINOR_DIGITS = 15
MAX_DIGITS = 18  # The most decimals that a currency may have.

# Casinos keep all these to eight decimals, whatever their blockchains do.
_COINS = "BTC ETH LTC USDC USDT"
# Withdrawn from ISO 4217, and still found in histories that must be kept.
_WITHDRAWN_WITHOUT_DECIMALS = "ADP BEF BYB BYR ESP GRD ITL LUF MGF PTE TPE TRL"
_WITHDRAWN = (
    "AFA ANG ATS AZM BGL BGN CSD CUC CYP DEM EEK FIM FRF GHC GWP HRK IEP LTL LVL MRO MTL MZM NLG "
    "ROL RUR SDD SIT SKK SLL SRG STD TMM VEB VEF YUM ZMK ZWD ZWL ZWN ZWR"
)
_BEYOND_ISO_4217 = {
    "CHIP": 0,
    "XXX": 2,  # "No currency": the standard gives it no digits.
    **dict.fromkeys(_COINS.split(), 8),
    **dict.fromkeys(_WITHDRAWN_WITHOUT_DECIMALS.split(), 0),
    **dict.fromkeys(_WITHDRAWN.split(), 2),
}


class Currency(NamedTuple):
    code: str
    digits: int  # Decimals: 2 means that a major unit is 100 minor units.

    @property
    def in_words(self) -> str:
        return "XXX (no currency)" if self.code == "XXX" else self.code

    def format(self, minor: int) -> str:
        """Write an amount of minor units as a decimal number of major units."""
        if not self.digits:
            return str(minor)
        whole, fraction = divmod(abs(minor), 10**self.digits)
        return f"{'-' if minor < 0 else ''}{whole}.{fraction:0{self.digits}}"

    def to_major(self, minor: int) -> Decimal:
        return Decimal(self.format(minor))

    def rounded(self, major: Decimal) -> Decimal:
        """Round to the nearest minor unit. An amount that is over the limit is left as it is."""
        if major.adjusted() + self.digits >= MAX_MINOR_DIGITS:
            return major
        return major.quantize(Decimal(1).scaleb(-self.digits), ROUND_HALF_UP)

    def to_minor(self, major: Decimal) -> int:
        """Convert to minor units. Raise ValueError if that needs rounding or is over the limit."""
        if not major:
            return 0
        # Check the size first: an exponent such as 1e999999999 must never be multiplied out.
        size = major.adjusted() + self.digits
        if size >= MAX_MINOR_DIGITS:
            limit = self.format(10**MAX_MINOR_DIGITS - 1)
            raise ValueError(f"the amount is over the limit of {limit}")
        if size >= 0:
            numerator, denominator = major.as_integer_ratio()
            minor, rest = divmod(numerator * 10**self.digits, denominator)
            if not rest:
                return int(minor)
        raise ValueError(
            f"{major} is finer than {self.code}, which has {self.digits or 'no'} decimals"
        )


@lru_cache(maxsize=256)
def currency_of(code: str, digits: int) -> Currency:
    """Return the currency with these recorded digits. The cache is quicker than making one."""
    return Currency(code, digits)


@cache
def currency_named(code: str) -> Currency:
    """Return the currency with its usual digits. Recorded money carries its own digits."""
    if code in _BEYOND_ISO_4217:
        return Currency(code, _BEYOND_ISO_4217[code])
    import iso4217  # Parses the whole standard, which a replay need not wait for.

    try:
        digits = iso4217.Currency(code).exponent
    except ValueError:
        raise ValueError(
            f"unknown currency {code!r}: use an ISO 4217 code, {', '.join(_COINS.split())} or "
            "CHIP, or declare its digits"
        ) from None
    if digits is None:
        raise ValueError(f"ISO 4217 gives {code} no minor unit, so declare its digits")
    return Currency(code, digits)


@lru_cache(maxsize=256)
def has_usual_digits(currency: Currency) -> bool:
    """Whether the code alone stands for this currency, so that its digits need not be declared."""
    try:
        return currency_named(currency.code) == currency
    except ValueError:
        return False


def rescale(minor: int, old: Currency, new: Currency) -> int:
    """Restate an amount with another number of decimals, dropping any that do not fit."""
    size: int = abs(minor) * 10**new.digits // 10**old.digits
    return size if minor >= 0 else -size


class Subtotal(NamedTuple):
    """The sum of some amounts that have one currency and one sign."""

    currency: Currency
    amount: int
    items: int


def subtotals(amounts: Iterable[tuple[int | None, Currency]]) -> list[Subtotal]:
    """Add up amounts by currency and sign, so that overpayments do not cancel underpayments.

    Amounts of zero and those that are not known are left out.
    """
    groups: dict[tuple[Currency, bool], list[int]] = {}
    for amount, currency in amounts:
        if amount:
            groups.setdefault((currency, amount > 0), []).append(amount)
    return [Subtotal(currency, sum(group), len(group)) for (currency, _), group in groups.items()]
