"""Did the wallet move what the round shows? Each player's net is compared in each currency."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from domain.money import Currency, rescale
from domain.rounds.record import RoundRecord
from domain.wallet import Transaction
from replay.verdict import Finding
from replay.wallet import mismatches
from replay.wallet.account import Account, Accounts
from replay.wallet.digits import CommonDigits, common_digits
from replay.wallet.payments import ApprovedLine, Payment, shows_the_play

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


class ContestedRow(NamedTuple):
    """A wallet row that a later statement sent again with other content."""

    type: str
    id: str
    differs: str
    player: str
    currency: Currency
    import_id: str

    @property
    def subject(self) -> str:
        """What tells its finding from the round's other conflicts."""
        return f"{self.type} {self.id} {self.differs}"


class Wallet(Struct, gc=False):
    """What the statements say of one round."""

    rows: list[Transaction] = field(default_factory=list)  # Of cash.
    # Each may be a stake, a win or a gift, so its player's money cannot be compared.
    bonuses: list[Transaction] = field(default_factory=list)
    contested: list[ContestedRow] = field(default_factory=list)
    covers_its_time: bool = False  # Some statement should have all the rows of the round.
    lacks_a_row: bool = False  # A row for the round was rejected, and has not been sent again.
    approved: dict[int, ApprovedLine] = field(default_factory=dict)  # By position.
    is_awaited: bool = False  # It has only the players whom a partial round does not have yet.

    @property
    def all_rows(self) -> list[Transaction]:
        """The cash rows and the bonuses, in the order recorded."""
        return sorted([*self.rows, *self.bonuses], key=attrgetter("position"))

    def set_rows(self, rows: Sequence[Transaction]) -> None:
        """Put these in the place of the cash rows and the bonuses."""
        self.rows = [row for row in rows if not row.is_bonus]
        self.bonuses = [row for row in rows if row.is_bonus]


class Reconciliation(NamedTuple):
    findings: list[Finding]
    is_whole: bool  # Every player's money was compared with the wallet.
    payments: dict[int, Payment]  # Of each approved line, by its position.


def reconcile_round(record: RoundRecord | None, wallet: Wallet) -> Reconciliation:
    """Compare a round with its wallet rows. `record` is None if that round is not recorded."""
    common = common_digits(record, wallet.rows, wallet.approved.values())
    # While a recorded round lacks a row, a difference says nothing about the wallet.
    is_judged = record is None or not wallet.lacks_a_row
    findings = [_conflict(contested) for contested in wallet.contested]
    payments: dict[int, Payment] = {}
    all_compared = not wallet.bonuses
    bonuses: dict[str, list[Transaction]] = {}
    for row in wallet.bonuses:
        bonuses.setdefault(row.player, []).append(row)
    in_round = {box.player for box in record.bettors} if record else set()
    open_stakes = _players_with_open_stakes(record) if record else set()
    for player, accounts in sorted(_accounts_by_player(record, wallet, common).items()):
        is_awaited = record is not None and record.is_partial and player not in in_round
        is_shown = any(shows_the_play(account.lines, account.rows) for account in accounts.values())
        is_compared = is_judged and (is_shown or wallet.covers_its_time)
        all_compared &= is_compared or is_awaited
        for account in accounts.values():
            payments |= account.count_payments(wallet.covers_its_time, bonuses.get(player, ()))
        if player in bonuses and player in in_round:
            continue
        if player in open_stakes and any(account.rows for account in accounts.values()):
            all_compared = False
        elif record and is_judged and player in in_round:
            findings += _findings_on(player, accounts, record, is_compared)
        elif is_judged and not is_awaited and any(account.rows for account in accounts.values()):
            where = "that this player was not in" if record else "that is not recorded"
            where = "whose part for this player has not come" if wallet.is_awaited else where
            findings.append(mismatches.no_round(player, accounts, where))
    for position, payment in payments.items():
        line = wallet.approved[position]
        if compared_in := common.get((line.player, line.currency)):
            payment.moved = rescale(payment.moved, compared_in, line.currency)
            payment.unpaid = rescale(payment.unpaid, compared_in, line.currency)
    return Reconciliation(findings, all_compared, payments)


def awaited_wallet(record: RoundRecord, wallet: Wallet) -> Wallet:
    """Return the rows and lines of the players whom a partial round does not have yet.

    They are no fault of that round, and are judged as if their round were not recorded.
    """
    players = {box.player for box in record.bettors}
    return Wallet(
        rows=[row for row in wallet.rows if row.player not in players],
        bonuses=[row for row in wallet.bonuses if row.player not in players],
        approved={at: line for at, line in wallet.approved.items() if line.player not in players},
        is_awaited=True,
    )


def _players_with_open_stakes(record: RoundRecord) -> set[str]:
    """Return those whose stakes were worked out, where an unknown word may have cost more."""
    return {
        box.player for box in record.boxes if box.stakes_derived and (box.unknown or record.unknown)
    }


def _accounts_by_player(
    record: RoundRecord | None, wallet: Wallet, common: CommonDigits
) -> dict[str, Accounts]:
    """Sort the boxes, rows and lines by player and currency, restated in the common digits."""
    players: dict[str, Accounts] = {}

    def account_of(player: str, currency: Currency) -> Account:
        currency = common.get((player, currency), currency)
        return players.setdefault(player, {}).setdefault(currency, Account())

    def restated(player: str, currency: Currency, amount: int) -> int:
        target = common.get((player, currency))
        return rescale(amount, currency, target) if target else amount

    for box in record.bettors if record else ():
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
    player: str, accounts: Accounts, record: RoundRecord, is_compared: bool
) -> list[Finding]:
    if not any(account.rows for account in accounts.values()):
        # A wallet has nothing to move for a bet of nothing.
        has_money = any(
            account.staked or account.paid or account.adjusted for account in accounts.values()
        )
        return [mismatches.no_transactions(player, accounts)] if is_compared and has_money else []
    if not is_compared:
        # The play is unchecked, but its adjustments can still be compared with those approved.
        accounts = {
            currency: Account(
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
    return [mismatches.amounts_differ(player, differing, record)] if differing else []


def _conflict(row: ContestedRow) -> Finding:
    message = (
        f"A statement sent the {row.type} {row.id} again with other content: {row.differs}. "
        "The first version stands."
    )
    finding = Finding("conflict", "conflict", message, row.player, currency=row.currency)
    finding.subject, finding.cause = row.subject, CONTESTED
    return finding
