"""Did the wallet move what the round shows? Each player's net is compared in each currency."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from domain.money import Currency, rescaled
from domain.rounds.record import RoundRecord
from domain.wallet import Transaction
from replay.verdict import Finding
from replay.wallet.digits import common_digits
from replay.wallet.payments import Approved, Payment, payments_of, shows_the_play

KINDS = {
    "amounts-differ": "the round and the wallet disagree",
    "no-transactions": "a statement has no row for a player of the round",
    "no-round": "rows name a round that is not recorded, or a player who was not in it",
}

CLAUSES = {
    "amounts-differ": (
        "For each player in a round, the wallet's wins, refunds and adjustments less its bets "
        "equal what the round paid less what was staked, with the adjustments that were approved."
    ),
    "no-transactions": "A statement has a row for each player of each round in the time it covers.",
    "no-round": "A bet, win, refund or adjustment names a recorded round that its player was in.",
}
CONTESTED = "Wallet rows came again with other content"  # The cause of such findings.


class Contested(NamedTuple):
    """A wallet row that a later statement sent again with other content."""

    type: str
    id: str
    differs: str
    player: str
    currency: Currency


class Wallet(Struct, gc=False):
    """What the statements say of one round."""

    rows: list[Transaction] = field(default_factory=list)
    contested: list[Contested] = field(default_factory=list)
    covers_its_time: bool = False  # Some statement should have all the rows of the round.
    lacks_a_row: bool = False  # A row for the round was rejected, and has not been sent again.
    approved: dict[int, Approved] = field(default_factory=dict)  # By position.


class Reconciliation(NamedTuple):
    findings: list[Finding]
    is_whole: bool  # Every player's money was compared with the wallet.
    payments: dict[int, Payment]  # Of each approved line, by its position.


class _Account(Struct):
    """One player's money in one currency: in the round, in the wallet, and in adjustments."""

    staked: int = 0
    paid: int = 0
    rows: list[Transaction] = field(default_factory=list)
    lines: dict[int, Approved] = field(default_factory=dict)
    adjusted: int = 0  # The part of the lines that correct the settlement which counts as paid.

    @property
    def round_net(self) -> int:
        return self.paid - self.staked + self.adjusted

    @property
    def wallet_net(self) -> int:
        return sum(row.to_player for row in self.rows)

    def amounts(self, *types: str) -> list[int]:
        return [row.amount for row in self.rows if row.type in types]

    def count_payments(self, is_covered: bool) -> dict[int, Payment]:
        """Work out each line's payment, and add what is paid of them to the round's net.

        An amount that still waits for the wallet is left out. As a finding it would be paid twice.
        """
        payments = payments_of(self.lines, self.rows, self.round_net, is_covered)
        self.adjusted = sum(
            line.amount - payments[position].unpaid
            for position, line in self.lines.items()
            if line.corrects == "settlement"
        )
        return payments


_Accounts = dict[Currency, _Account]  # Of one player.
_CommonDigits = dict[tuple[str, Currency], Currency]


def hold(record: RoundRecord | None, wallet: Wallet) -> Reconciliation:
    """Compare a round with its wallet rows. `record` is None if that round is not recorded."""
    common = common_digits(record, wallet.rows, wallet.approved.values())
    seated = {box.player for box in record.boxes} if record else set()
    is_judged = not (wallet.lacks_a_row and record)
    findings = [_conflict(contested) for contested in wallet.contested]
    payments: dict[int, Payment] = {}
    all_compared = True
    for player, accounts in sorted(_accounts_by_player(record, wallet, common).items()):
        is_shown = any(shows_the_play(account.lines, account.rows) for account in accounts.values())
        is_compared = is_judged and (is_shown or wallet.covers_its_time)
        all_compared &= is_compared
        for account in accounts.values():
            payments |= account.count_payments(wallet.covers_its_time)
        if is_judged:
            findings += _findings_on(player, accounts, record, player in seated, is_compared)
    for position, payment in payments.items():
        line = wallet.approved[position]
        if compared_in := common.get((line.player, line.currency)):
            payment.moved = rescaled(payment.moved, compared_in, line.currency)
            payment.unpaid = rescaled(payment.unpaid, compared_in, line.currency)
    return Reconciliation(findings, all_compared, payments)


def _accounts_by_player(
    record: RoundRecord | None, wallet: Wallet, common: _CommonDigits
) -> dict[str, _Accounts]:
    """Sort the boxes, rows and lines by player and currency, restated in the common digits."""
    players: dict[str, _Accounts] = {}

    def account_of(player: str, currency: Currency) -> _Account:
        currency = common.get((player, currency), currency)
        return players.setdefault(player, {}).setdefault(currency, _Account())

    def restated(player: str, currency: Currency, amount: int) -> int:
        return rescaled(amount, currency, common.get((player, currency), currency))

    for box in record.boxes if record else ():
        account = account_of(box.player, box.currency)
        account.staked += restated(box.player, box.currency, box.staked_in_all)
        account.paid += restated(box.player, box.currency, box.paid_in_all)
    for row in wallet.rows:
        row = replace(row, amount=restated(row.player, row.currency, row.amount)) if common else row
        account_of(row.player, row.currency).rows.append(row)
    for position, line in wallet.approved.items():
        amount = restated(line.player, line.currency, line.amount)
        account_of(line.player, line.currency).lines[position] = replace(line, amount=amount)
    return players


def _findings_on(
    player: str, accounts: _Accounts, record: RoundRecord | None, is_seated: bool, is_compared: bool
) -> list[Finding]:
    has_rows = any(account.rows for account in accounts.values())
    if record is None or not is_seated:
        return [_no_round(player, accounts, is_recorded=record is not None)] if has_rows else []
    if not has_rows:
        # A wallet has nothing to move for a bet of nothing.
        has_money = any(
            account.staked or account.paid or account.adjusted for account in accounts.values()
        )
        return [_no_transactions(player, accounts)] if is_compared and has_money else []
    if not is_compared:
        # The play is unchecked, but its adjustments can still be compared with those approved.
        accounts = {
            currency: _Account(
                rows=account.rows,
                adjusted=account.adjusted
                + sum(line.amount for line in account.lines.values() if line.corrects == "wallet"),
            )
            for currency, account in accounts.items()
        }
    differing = {
        currency: account
        for currency, account in accounts.items()
        if account.round_net != account.wallet_net
    }
    return [_amounts_differ(player, differing, record)] if differing else []


def _conflict(row: Contested) -> Finding:
    message = (
        f"A statement sent the {row.type} {row.id} again with other content: {row.differs}. "
        "The first version stands."
    )
    finding = Finding("conflict", "conflict", message, row.player, currency=row.currency)
    finding.subject, finding.cause = f"{row.type} {row.id} {row.differs}", CONTESTED
    return finding


def _no_round(player: str, accounts: _Accounts, is_recorded: bool) -> Finding:
    rows = [row for account in accounts.values() for row in account.rows]
    nets = " and ".join(
        _in_words(currency, account.wallet_net) for currency, account in accounts.items()
    )
    where = "that this player was not in" if is_recorded else "that is not recorded"
    finding = _finding(
        "no-round",
        f"The wallet has {_listed(rows)} for a round {where}, with a net of {nets}.",
        player,
        accounts,
    )
    finding.due = None
    finding.nets = tuple((currency, None, wallet_net) for currency, _, wallet_net in finding.nets)
    return finding


def _no_transactions(player: str, accounts: _Accounts) -> Finding:
    play = " and ".join(
        f"{_in_words(currency, account.staked)} staked and {currency.format(account.paid)} paid"
        for currency, account in accounts.items()
    )
    message = f"A statement covers the time of the round, and has no row for its {play}."
    return _finding("no-transactions", message, player, accounts)


def _amounts_differ(player: str, accounts: _Accounts, record: RoundRecord) -> Finding:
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


def _usual_cause(account: _Account, record: RoundRecord) -> str:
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


def _differences(currency: Currency, account: _Account, record: RoundRecord) -> Iterator[str]:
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


def _finding(rule: str, message: str, player: str, accounts: _Accounts) -> Finding:
    finding = Finding("wallet", rule, message, player)
    if len(accounts) == 1:  # Currencies are never added, so with two only `nets` has amounts.
        ((finding.currency, account),) = accounts.items()
        finding.due, finding.paid = account.round_net, account.wallet_net
    finding.nets = tuple(
        (currency, account.round_net, account.wallet_net) for currency, account in accounts.items()
    )
    return finding


def _in_words(currency: Currency, amount: int) -> str:
    return f"{currency.format(amount)} {currency.code}"


def _listed(rows: Sequence[Transaction]) -> str:
    counts = Counter(row.type for row in rows)
    return ", ".join(
        f"{number} {type_}{'s' * (number > 1)}" for type_, number in sorted(counts.items())
    )
