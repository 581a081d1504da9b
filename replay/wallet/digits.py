"""Compare a round with a wallet that has other decimals, or a currency where the round has none."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from domain.money import MAX_MINOR_DIGITS, Currency, rescale
from domain.rounds.record import RoundRecord
from domain.wallet import Transaction
from replay.wallet.payments import ApprovedLine

NO_CURRENCY = "XXX"

CommonDigits = dict[tuple[str, Currency], Currency]


def code_in_wallet(code: str, in_round: Collection[str], in_wallet: Iterable[str]) -> str:
    """Return the code that a player's wallet has for a currency of theirs in one round.

    Bets that name no currency are in the wallet's, if it has just one and no other bet names that.
    """
    if code != NO_CURRENCY or code not in in_round:
        return code
    named = set(in_wallet) - {code}
    return named.pop() if len(named) == 1 and named.isdisjoint(in_round) else code


def common_digits(
    record: RoundRecord | None, rows: Iterable[Transaction], lines: Iterable[ApprovedLine]
) -> CommonDigits:
    """Return, by player and currency as recorded, the currency to restate the amounts in.

    It is the round's own if that holds them all exactly, and else the finest. A code that comes
    with only one number of digits is left out, and so are amounts that no digits can hold.
    """
    bettors = record.bettors if record else []
    entries: list[Transaction | ApprovedLine] = [*rows, *lines]
    if len({box.currency for box in bettors} | {entry.currency for entry in entries}) == 1:
        return {}
    moved: dict[str, list[tuple[Currency, int]]] = defaultdict(list)  # By player, as is the next.
    played: dict[str, list[tuple[Currency, int]]] = defaultdict(list)
    for box in bettors:
        played[box.player] += (box.currency, box.staked_in_all), (box.currency, box.paid_in_all)
    for entry in entries:
        moved[entry.player].append((entry.currency, entry.amount))
    amounts: dict[tuple[str, str], list[tuple[Currency, int]]] = defaultdict(list)
    for player in played | moved:
        in_round = {currency.code for currency, _ in played[player]}
        in_wallet = {currency.code for currency, _ in moved[player]}
        for currency, amount in played[player] + moved[player]:
            code = code_in_wallet(currency.code, in_round, in_wallet)
            amounts[player, code].append((currency, amount))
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
