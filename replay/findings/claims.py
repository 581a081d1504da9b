"""Whom each finding concerns, and what it leaves each of them owed."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from domain.money import Currency
from domain.rounds.cards import common_row
from domain.rounds.record import BoxRecord, RoundRecord
from replay.verdict import Debt, Finding

_Account = tuple[str, Currency]  # A player, in one currency.


class Claim(NamedTuple):
    """What one finding leaves one player owed."""

    player: str
    currency: Currency
    owed: int | None  # Below zero is overpaid, and None cannot be known.
    wallet_net: int | None = None  # The net of wallet rows that match no recorded play.
    bounds: tuple[int, int] | None = None  # If `owed` is not known: those of the player's debt.


def is_overpayment(bounds: tuple[int, int] | None) -> bool:
    """Whether an amount owed that is known only by these bounds is below zero."""
    return bounds is not None and bounds[1] < 0


def claims_of(
    findings: Sequence[Finding], debts: Sequence[Debt], record: RoundRecord | None
) -> list[list[Claim]]:
    """Return the claims of each finding, in their order.

    Apart from the wallet's, a player's claims add up to their debt in the verdict. So what they
    were overpaid on one bet is set off against what they are short on another.
    """
    unclaimed = {(debt.player, debt.currency): debt for debt in debts}
    boxes = {box.number: box for box in record.boxes} if record else {}
    return [
        _wallet_claims(finding)
        if finding.nets
        else [_claim(finding, account, unclaimed) for account in _accounts_of(finding, boxes)]
        for finding in findings
    ]


def players_concerned(findings: Sequence[Finding], record: RoundRecord | None) -> list[set[str]]:
    """Return whom each finding concerns: its own player, all who bet on its box, or everyone."""
    return [
        {claim.player for claim in claims} | ({finding.player} if finding.player else set())
        for finding, claims in zip(findings, claims_of(findings, [], record), strict=True)
    ]


def findings_concerning(
    player: str, findings: Sequence[Finding], record: RoundRecord | None
) -> list[Finding]:
    concerned = zip(findings, players_concerned(findings, record), strict=True)
    return [finding for finding, players in concerned if player in players]


def _wallet_claims(finding: Finding) -> list[Claim]:
    player = finding.player or ""
    return [
        Claim(player, nets.currency, owed=None, wallet_net=nets.in_wallet)
        if nets.in_round is None
        else Claim(player, nets.currency, owed=nets.in_round - nets.in_wallet)
        for nets in finding.nets
    ]


def _claim(finding: Finding, account: _Account, unclaimed: dict[_Account, Debt]) -> Claim:
    """Give the finding its part of the account's debt, and take that part off `unclaimed`."""
    debt, owed = unclaimed.get(account), 0
    if debt is None:
        return Claim(*account, owed)
    if debt.amount is None:
        if finding.kind in ("payout", "play", "dealer"):
            return Claim(*account, owed=None, bounds=debt.bounds)
    elif finding.kind == "payout" and (finding.owed or 0) * debt.amount > 0:
        owed = min(finding.owed or 0, debt.amount, key=abs)
        unclaimed[account] = Debt(*account, debt.amount - owed)
    return Claim(*account, owed)


def _accounts_of(finding: Finding, boxes: Mapping[int, BoxRecord]) -> list[_Account]:
    """Return the players whom a finding concerns: its own, those on its box, or all."""
    is_of_the_cards = finding.kind in ("play", "cards") and finding.bet == "main"
    if finding.player and finding.currency and (finding.is_behind or not is_of_the_cards):
        return [(finding.player, finding.currency)]
    concerned = [boxes[finding.box]] if finding.box else boxes.values()
    return list(
        dict.fromkeys((bet.player, bet.currency) for box in concerned for bet in box.bettors)
    )


def cards_digest(record: RoundRecord | None, is_shared: bool = False) -> str:
    """Return a digest of the cards that the round shows. A shared hand's count once."""
    hands = [hand.cards for box in record.boxes for hand in box.hands] if record else []
    if record and is_shared:
        hands = [common_row(record.boxes)]
    return _digest([hands, record.dealer_shown if record else []])


def facts_digest(
    cards: str, remaining: Iterable[tuple[str, Currency, int | None, int | None]]
) -> str:
    """Return a digest of the cards and amounts for which a finding is accepted.

    A finding keeps its id through new wallet rows, a reversal or another version of its round, and
    an acceptance must not. `remaining` is each claim with what remains of it in place of what was
    owed. Acceptances store this digest, so neither it nor that of the cards may ever change.
    """
    return _digest([cards, sorted(remaining, key=lambda claim: claim[:2])])


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]
