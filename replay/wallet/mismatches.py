"""Word the finding for each way in which a wallet can differ from a round."""

from collections import Counter
from collections.abc import Iterator, Sequence

from domain.money import Currency
from domain.rounds.record import RoundRecord
from domain.wallet import Transaction
from replay.verdict import Finding, Nets
from replay.wallet.account import Account, Accounts


def no_round(player: str, accounts: Accounts, where: str) -> Finding:
    rows = [row for account in accounts.values() for row in account.rows]
    nets = " and ".join(
        _in_words(currency, account.wallet_net) for currency, account in accounts.items()
    )
    message = f"The wallet has {_count_by_type(rows)} for a round {where}, with a net of {nets}."
    finding = _finding("no-round", message, player, accounts)
    finding.due = None
    finding.nets = tuple(each._replace(in_round=None) for each in finding.nets)
    return finding


def no_transactions(player: str, accounts: Accounts) -> Finding:
    play = " and ".join(
        f"{_in_words(currency, account.staked)} staked and {currency.format(account.paid)} paid"
        for currency, account in accounts.items()
    )
    message = f"A statement covers the time of the round, and has no row for its {play}."
    return _finding("no-transactions", message, player, accounts)


def amounts_differ(player: str, accounts: Accounts, record: RoundRecord) -> Finding:
    sentences = [
        text
        for currency, account in accounts.items()
        for text in _differences(currency, account, record)
    ]
    if record.status == "open":
        sentences.append("The round is still open in the journal.")
    finding = _finding("amounts-differ", " ".join(sentences), player, accounts)
    finding.cause = _usual_cause(next(iter(accounts.values())), record)
    return finding


def _usual_cause(account: Account, record: RoundRecord) -> str:
    """Return the incident's title if the difference fits a common fault, or else nothing."""
    if record.status == "open":
        return "The wallet does not agree with rounds that are still open"
    bets, credited = account.amounts("bet"), sum(account.amounts("win", "refund"))
    surplus, owed = sum(bets) - account.staked, account.round_net - account.wallet_net
    repeated = sum(amount * (times // 2) for amount, times in Counter(bets).items())
    if surplus == owed and (bets.count(surplus) > 1 or surplus == repeated):
        return "The wallet took bets twice"
    if account.paid == owed and not credited:
        is_void = record.status == "void"
        return "The wallet did not refund void rounds" if is_void else "The wallet did not pay wins"
    return ""


def _differences(currency: Currency, account: Account, record: RoundRecord) -> Iterator[str]:
    """Yield a sentence for each way in which the wallet departs from the round, then the net."""
    bets, credits = account.amounts("bet"), account.amounts("win", "refund")
    amount = currency.format
    if surplus := sum(bets) - account.staked:
        twice = f": a bet of {amount(surplus)} was taken twice" if bets.count(surplus) > 1 else ""
        yield f"The wallet took {amount(sum(bets))} for stakes of {amount(account.staked)}{twice}."
    if sum(credits) != account.paid:
        gave = "void round returned" if record.status == "void" else "round paid"
        missing = "refund" if record.status == "void" else "credit"
        got = f"credited {amount(sum(credits))}" if credits else f"has no {missing}"
        yield f"The {gave} {amount(account.paid)}, and the wallet {got}."
    if adjusted := sum(account.amounts("adjustment")):
        yield f"The wallet made adjustments of {amount(adjusted)}."
    if account.adjusted:
        yield f"Of the adjustments approved, {amount(account.adjusted)} is counted as paid."
    owed = account.round_net - account.wallet_net
    side = "short" if owed > 0 else "over"
    yield f"The player's wallet is {_in_words(currency, abs(owed))} {side}."


def _finding(rule: str, message: str, player: str, accounts: Accounts) -> Finding:
    finding = Finding("wallet", rule, message, player)
    if len(accounts) == 1:  # Currencies are never added, so with two only `nets` has amounts.
        ((finding.currency, account),) = accounts.items()
        finding.due, finding.paid = account.round_net, account.wallet_net
    finding.nets = tuple(
        Nets(currency, account.round_net, account.wallet_net)
        for currency, account in accounts.items()
    )
    return finding


def _in_words(currency: Currency, amount: int) -> str:
    return f"{currency.format(amount)} {currency.code}"


def _count_by_type(rows: Sequence[Transaction]) -> str:
    counts = Counter(row.type for row in rows)
    return ", ".join(
        f"{number} {type_}{'s' * (number > 1)}" for type_, number in sorted(counts.items())
    )
