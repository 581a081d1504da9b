"""Whom each finding concerns, and what it leaves each of them owed."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from domain.money import Currency
from domain.rounds.record import RoundRecord
from replay.verdict import Debt, Finding


class Claim(NamedTuple):
    player: str
    currency: Currency
    owed: int | None  # Below zero is overpaid, and None cannot be known.
    wallet_net: int | None = None  # Of rows with no play to be held against.


def claims_of(
    findings: Sequence[Finding], debts: Sequence[Debt], record: RoundRecord | None
) -> list[list[Claim]]:
    """For each finding. A player's claims on the settlement add up to his debt in the verdict.

    So what he was overpaid on one bet is set off against what he is short on another.
    """
    left = {(debt.player, debt.currency): debt.amount for debt in debts}
    claims = []
    for finding in findings:
        of_finding = [
            Claim(finding.player or "", x, None, theirs)
            if ours is None
            else Claim(finding.player or "", x, ours - theirs)
            for x, ours, theirs in finding.nets
        ]
        for whose in () if finding.nets else _concerned(finding, record):
            debt = left.get(whose, 0)
            owed: int | None = 0
            if debt is None:
                owed = None if finding.kind in ("payout", "play", "dealer") else 0
            elif finding.kind == "payout" and (finding.owed or 0) * debt > 0:
                owed = min(finding.owed or 0, debt, key=abs)
                left[whose] = debt - owed
            of_finding.append(Claim(*whose, owed))
        claims.append(of_finding)
    return claims


def cards_of(record: RoundRecord | None) -> str:
    hands = [hand.cards for box in record.boxes for hand in box.hands] if record else []
    return _digest([hands, record.dealer_shown if record else []])


def facts_of(cards: str, remaining: Iterable[tuple[str, Currency, int | None, int | None]]) -> str:
    """What an acceptance is of, since an id outlasts new rows, a reversal and another version.

    `remaining` is each claim with what remains of it in place of what was owed. Acceptances store
    this, so it and `cards_of` must give the same for ever.
    """
    return _digest([cards, sorted(remaining, key=lambda claim: claim[:2])])


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]


def _concerned(finding: Finding, record: RoundRecord | None) -> list[tuple[str, Currency]]:
    if finding.player and finding.currency:
        return [(finding.player, finding.currency)]
    return list(dict.fromkeys((x.player, x.currency) for x in (record.boxes if record else ())))
