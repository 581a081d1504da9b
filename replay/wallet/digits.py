"""Compare a round with a wallet that keeps the same currency to another number of decimals."""

from collections import defaultdict
from collections.abc import Iterable

from domain.money import MAX_MINOR_DIGITS, Currency, rescale
from domain.rounds.record import RoundRecord
from domain.wallet import Transaction
from replay.wallet.payments import ApprovedLine

_NO_CURRENCY = "XXX"

CommonDigits = dict[tuple[str, Currency], Currency]


def common_digits(
    record: RoundRecord | None, rows: Iterable[Transaction], lines: Iterable[ApprovedLine]
) -> CommonDigits:
    """Return, by player and currency as recorded, the currency to restate the amounts in.

    It is the round's own if that holds them all exactly, and else the finest. A code that comes
    with only one number of digits is left out, and so are amounts that no digits can hold.

    A round that names no currency is compared with the player's wallet in the one that it has.
    """
    amounts: dict[tuple[str, str], list[tuple[Currency, int]]] = defaultdict(list)
    for box in record.bettors if record else ():
        of_the_box = [(box.currency, box.staked_in_all), (box.currency, box.paid_in_all)]
        amounts[box.player, box.currency.code] += of_the_box
    entries: list[Transaction | ApprovedLine] = [*rows, *lines]
    codes: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        codes[entry.player] |= {entry.currency.code} - {_NO_CURRENCY}
    for entry in entries:
        player, code = entry.player, entry.currency.code
        if (player, code) not in amounts and (player, _NO_CURRENCY) in amounts:
            code = _NO_CURRENCY if len(codes[player]) == 1 else code
        amounts[player, code].append((entry.currency, entry.amount))
    common: CommonDigits = {}
    for (player, _), of_player in amounts.items():
        if len(currencies := {currency for currency, _ in of_player}) == 1:
            continue
        first_currency, _ = of_player[0]  # The round's own, if the player has a box.
        finest = first_currency._replace(digits=max(digits for _, digits in currencies))
        for target in first_currency, finest:
            if all(_fits_exactly(target, currency, amount) for currency, amount in of_player):
                common |= {(player, currency): target for currency in currencies}
                break
    return common


def _fits_exactly(target: Currency, currency: Currency, amount: int) -> bool:
    restated = rescale(amount, currency, target)
    return abs(restated) < 10**MAX_MINOR_DIGITS and rescale(restated, target, currency) == amount
