"""Did the wallet move what the round shows?"""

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
from replay.wallet.payments import Approved, Payment, payments, shows_the_play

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
CONTESTED = "Wallet rows came again with other content"


class Contested(NamedTuple):
    """A row came again with other content."""

    type: str
    id: str
    differs: str
    player: str
    currency: Currency


class Wallet(Struct, gc=False):
    """What the statements say of one round."""

    rows: list[Transaction] = field(default_factory=list)
    contested: list[Contested] = field(default_factory=list)
    covers_its_time: bool = False
    lacks_a_row: bool = False  # One that named the round was rejected, and has not been mended.
    approved: dict[int, Approved] = field(default_factory=dict)  # By position.


class Holding(NamedTuple):
    findings: list[Finding]
    is_whole: bool  # Every player's money was held against the wallet.
    payments: dict[int, Payment]  # Of each approved line.


class _Money(Struct):
    """One player's part in a round, in one currency."""

    staked: int = 0
    paid: int = 0
    rows: list[Transaction] = field(default_factory=list)
    lines: dict[int, Approved] = field(default_factory=dict)
    adjusted: int = 0  # Of the adjustments to the settlement, what the wallet has had.

    @property
    def ours(self) -> int:
        return self.paid - self.staked + self.adjusted

    @property
    def theirs(self) -> int:
        return sum(row.to_player for row in self.rows)

    def amounts(self, *types: str) -> list[int]:
        return [row.amount for row in self.rows if row.type in types]

    def take_payments(self, is_covered: bool) -> dict[int, Payment]:
        """An approved amount that waits for the wallet is no finding: it would be paid twice."""
        found = payments(self.lines, self.rows, self.ours, is_covered)
        settling = (at for at, line in self.lines.items() if line.corrects == "settlement")
        self.adjusted = sum(self.lines[at].amount - found[at].unpaid for at in settling)
        return found


_Accounts = dict[Currency, _Money]


def hold(record: RoundRecord | None, wallet: Wallet) -> Holding:
    """`record` is None when nobody recorded the round that the rows name."""
    players: dict[str, _Accounts] = {}

    common = common_digits(record, wallet.rows, wallet.approved.values())

    def money_of(player: str, currency: Currency) -> _Money:
        currency = common.get((player, currency), currency)
        return players.setdefault(player, {}).setdefault(currency, _Money())

    def restated(player: str, currency: Currency, amount: int) -> int:
        return rescaled(amount, currency, common.get((player, currency), currency))

    for box in record.boxes if record else ():
        money = money_of(box.player, box.currency)
        money.staked += restated(box.player, box.currency, box.staked_in_all)
        money.paid += restated(box.player, box.currency, box.paid_in_all)
    seated = set(players)
    for row in wallet.rows:
        row = replace(row, amount=restated(row.player, row.currency, row.amount)) if common else row
        money_of(row.player, row.currency).rows.append(row)
    for position, line in wallet.approved.items():
        amount = restated(line.player, line.currency, line.amount)
        money_of(line.player, line.currency).lines[position] = replace(line, amount=amount)
    findings = [_conflict(contested) for contested in wallet.contested]
    is_whole, left = True, dict[int, Payment]()
    for player, accounts in sorted(players.items()):
        is_judged = not (wallet.lacks_a_row and record)
        is_shown = any(shows_the_play(money.lines, money.rows) for money in accounts.values())
        is_held = is_judged and (is_shown or wallet.covers_its_time)
        for money in accounts.values():
            left |= money.take_payments(wallet.covers_its_time)
        is_whole &= is_held
        if is_judged:
            findings += _findings_on(player, accounts, record, player in seated, is_held)
    for position, payment in left.items():
        line = wallet.approved[position]
        if compared_in := common.get((line.player, line.currency)):
            payment.moved = rescaled(payment.moved, compared_in, line.currency)
            payment.unpaid = rescaled(payment.unpaid, compared_in, line.currency)
    return Holding(findings, is_whole, left)


def _findings_on(
    player: str, accounts: _Accounts, record: RoundRecord | None, is_seated: bool, is_held: bool
) -> list[Finding]:
    has_rows = any(money.rows for money in accounts.values())
    if record is None or not is_seated:
        return [_no_round(player, accounts, is_recorded=record is not None)] if has_rows else []
    if not has_rows:
        # A wallet has nothing to move for a bet of nothing.
        has_money = any(money.staked or money.paid or money.adjusted for money in accounts.values())
        return [_no_transactions(player, accounts)] if is_held and has_money else []
    if not is_held:
        # The play is unchecked, but its adjustments can still be held against those approved.
        accounts = {
            currency: _Money(
                rows=money.rows,
                adjusted=money.adjusted
                + sum(x.amount for x in money.lines.values() if x.corrects == "wallet"),
            )
            for currency, money in accounts.items()
        }
    apart = {currency: money for currency, money in accounts.items() if money.ours != money.theirs}
    return [_amounts_differ(player, apart, record)] if apart else []


def _conflict(row: Contested) -> Finding:
    message = (
        f"A statement sent the {row.type} {row.id} again with other content: {row.differs}. "
        "The first version stands."
    )
    finding = Finding("conflict", "conflict", message, row.player, currency=row.currency)
    finding.subject, finding.cause = " ".join(row[:3]), CONTESTED
    return finding


def _no_round(player: str, accounts: _Accounts, is_recorded: bool) -> Finding:
    rows = [row for money in accounts.values() for row in money.rows]
    nets = " and ".join(_in_words(c, money.theirs) for c, money in accounts.items())
    where = "that this player was not in" if is_recorded else "that is not recorded"
    finding = _finding(
        "no-round",
        f"The wallet has {_listed(rows)} for a round {where}, with a net of {nets}.",
        player,
        accounts,
    )
    finding.due = None
    finding.nets = tuple((currency, None, theirs) for currency, _, theirs in finding.nets)
    return finding


def _no_transactions(player: str, accounts: _Accounts) -> Finding:
    play = " and ".join(
        f"{_in_words(c, money.staked)} staked and {c.format(money.paid)} paid"
        for c, money in accounts.items()
    )
    message = f"A statement covers the time of the round, and has no row for its {play}."
    return _finding("no-transactions", message, player, accounts)


def _amounts_differ(player: str, accounts: _Accounts, record: RoundRecord) -> Finding:
    sentences = [text for c, money in accounts.items() for text in _causes(c, money, record)]
    if record.status == "open":
        sentences.append("The round is still open in the journal.")
    finding = _finding("amounts-differ", " ".join(sentences), player, accounts)
    finding.cause = _usual_cause(next(iter(accounts.values())), record)
    return finding


def _usual_cause(money: _Money, record: RoundRecord) -> str:
    if record.status == "open":
        return "The wallet does not agree with rounds that are still open"
    bets, credited = money.amounts("bet"), sum(money.amounts("win", "refund"))
    surplus, owed = sum(bets) - money.staked, money.ours - money.theirs
    twins = sum(amount * (times // 2) for amount, times in Counter(bets).items())
    if surplus == owed and (bets.count(surplus) > 1 or surplus == twins):
        return "The wallet took bets twice"
    if money.paid == owed and not credited:
        is_void = record.status == "void"
        return "The wallet did not refund void rounds" if is_void else "The wallet did not pay wins"
    return ""


def _causes(currency: Currency, money: _Money, record: RoundRecord) -> Iterator[str]:
    bets, credits = money.amounts("bet"), money.amounts("win", "refund")
    amount = currency.format
    if surplus := sum(bets) - money.staked:
        twice = f": a bet of {amount(surplus)} was taken twice" if bets.count(surplus) > 1 else ""
        yield f"The wallet took {amount(sum(bets))} for stakes of {amount(money.staked)}{twice}."
    if sum(credits) != money.paid:
        gave = "void round returned" if record.status == "void" else "round paid"
        missing = "refund" if record.status == "void" else "credit"
        got = f"credited {amount(sum(credits))}" if credits else f"has no {missing}"
        yield f"The {gave} {amount(money.paid)}, and the wallet {got}."
    if adjusted := sum(money.amounts("adjustment")):
        yield f"The wallet made adjustments of {amount(adjusted)}."
    if money.adjusted:
        yield f"Of the adjustments approved, {amount(money.adjusted)} is counted as paid."
    owed = money.ours - money.theirs
    side = "short" if owed > 0 else "over"
    yield f"The player's wallet is {_in_words(currency, abs(owed))} {side}."


def _finding(rule: str, message: str, player: str, accounts: _Accounts) -> Finding:
    finding = Finding("wallet", rule, message, player)
    if len(accounts) == 1:  # Currencies are never added, so with two the words have to do.
        ((finding.currency, money),) = accounts.items()
        finding.due, finding.paid = money.ours, money.theirs
    finding.nets = tuple((currency, x.ours, x.theirs) for currency, x in accounts.items())
    return finding


def _in_words(currency: Currency, amount: int) -> str:
    return f"{currency.format(amount)} {currency.code}"


def _listed(rows: Sequence[Transaction]) -> str:
    counts = Counter(row.type for row in rows)
    return ", ".join(f"{n} {type_}{'s' * (n > 1)}" for type_, n in sorted(counts.items()))
