"""What may be bet under a ruleset, and the chips and play money that suit it. In minor units."""

from decimal import ROUND_CEILING, ROUND_FLOOR

from domain.errors import InputError
from domain.money import currency_named
from domain.rules import Ruleset, settings_the_table_lacks

MAX_STAKE = 10**10  # Keeps a win at the longest odds within the limit on amounts.

_CHIPS = (1, 5, 10, 25, 100, 500)  # In multiples of `_unit`, as is the bankroll.
_BANKROLL = 1000


def require_playable(rules: Ruleset) -> None:
    """Refuse a ruleset with a setting that the table would ignore, or get wrong."""
    if settings := settings_the_table_lacks(rules):
        raise InputError(
            f"The built-in table cannot play {rules.name}, which sets {', '.join(settings)}. "
            "Rounds played elsewhere can still be checked under it."
        )


def limits_of(rules: Ruleset) -> tuple[int, int]:
    """Return the smallest and the largest main bet."""
    currency = currency_named(rules.table_currency)
    major, low, high = 10**currency.digits, 1, MAX_STAKE
    if rules.min_bet:
        low = int((rules.min_bet * major).to_integral(ROUND_CEILING))
    if rules.max_bet:
        high = min(int((rules.max_bet * major).to_integral(ROUND_FLOOR)), high)
    if low > MAX_STAKE:
        raise InputError(f"The smallest bet of {rules.name} is too large for the built-in table.")
    if high < low:
        raise InputError(f"No amount of {currency.code} lies within the limits of {rules.name}.")
    return low, high


def chips_of(rules: Ruleset) -> list[int]:
    """Return the values of the chips on offer. The smallest bet is always one of them."""
    low, high = limits_of(rules)
    chips = {chip * _unit(rules) for chip in _CHIPS} | ({low} if rules.min_bet else set())
    return sorted(chip for chip in chips if chip <= high)


def bankroll_of(rules: Ruleset) -> int:
    """Return the play money that a player starts with, and can top up to."""
    return _BANKROLL * _unit(rules)


def _unit(rules: Ruleset) -> int:
    """Return one major unit of the currency, or the nearest power of ten that fits the limits."""
    low, high = limits_of(rules)
    unit: int = 10 ** currency_named(rules.table_currency).digits
    while 50 * unit <= low:
        unit *= 10
    while unit > high:
        unit //= 10
    return unit
