"""A round's verdict, with its findings, settlements and debts, and their JSON form."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from domain.events import BetKind
from domain.money import Currency
from replay.reasons import Reason, reason_json

Outcome = Literal["verified", "fault", "unverifiable"]
FindingKind = Literal["payout", "stake", "play", "dealer", "cards", "shuffle", "conflict", "wallet"]

KINDS: dict[FindingKind, str] = {
    "payout": "a bet returned the wrong amount",
    "stake": "a stake is wrong",
    "play": "an illegal move, or unexplained cards",
    "dealer": "the dealer did not keep to his rule",
    "cards": "cards that the decks or the shared hand cannot have",
    "shuffle": "not dealt from the committed shuffle",
    "conflict": "sent again with other content",
    "wallet": "the wallet moved other amounts",
}

# Every check that can be left undone, in the order in which they are reported.
UNCHECKED = {
    "actions": "decisions, where the source left them out",
    "stakes": "each stake, where it had to be worked out from the rules",
    "ranks": "ranks that the source did not give",
    "suits": "suits that the source did not give",
    "shoe": "the cards across the rounds of a shoe",
    "shuffle": "the cards against a committed shuffle",
    "wallet": "the money against a wallet statement",
    "other_bets": "bets that there are no rules for",
}


class Nets(NamedTuple):
    """What a player gained in one currency, by the round and by the wallet."""

    currency: Currency
    in_round: int | None  # None if their play is not recorded.
    in_wallet: int


class Finding(Struct, gc=False):
    """One thing that is wrong with a round. `replay.referee.citing` sets its id and clause."""

    kind: FindingKind
    rule: str  # The key of the clause that was broken.
    message: str
    player: str | None = None
    box: int | None = None
    hand: int | None = None
    bet: BetKind | None = None
    currency: Currency | None = None
    due: int | None = None
    paid: int | None = None
    id: str = ""
    clause: str = ""
    name: str | None = None  # Of a named side bet.
    subject: str = ""  # Part of its id, to tell it from others of its kind on the same bet.
    cause: str = ""  # Its incident's title, where the check knows more than kind and clause say.
    nets: tuple[Nets, ...] = ()  # Only in a wallet finding.
    is_behind: bool = False  # Its message says so too, and the views keep only that.

    @property
    def owed(self) -> int | None:
        """Due less paid, or None unless both are known."""
        return None if self.due is None or self.paid is None else self.due - self.paid

    @property
    def where(self) -> str:
        """The player, box and bet that it concerns. Empty for a finding against the round."""
        if self.box is None:
            return self.player or ""
        side_bet = None if self.bet == "main" else self.name or self.bet
        bet = f"hand {self.hand}" if self.hand else side_bet
        return ", ".join(filter(None, (self.player, f"box {self.box}", bet)))


class Settlement(Struct, gc=False):
    """One bet: what was due beside what was paid."""

    player: str
    currency: Currency
    box: int
    hand: int | None
    bet: BetKind
    stake: int
    paid: int | None  # None while the bet is unsettled.
    rule: str  # The key of the clause that decides what was due.
    why: str
    # One amount when the record fixes what was due. Several when it leaves a choice (a pair
    # without suits), and none when nothing can be said.
    amounts: tuple[int, ...]
    presumed: bool = False  # The amounts rest on a decision or a rule that was not recorded.
    name: str | None = None
    is_behind: bool = False
    reason: Reason | None = None  # Why what was due is not known, where the check can say.
    bounds: tuple[int, int] | None = None  # With no amounts: the least and most that can be due.

    @property
    def due(self) -> int | None:
        """The one amount that was due, or None if the record does not fix it."""
        return self.amounts[0] if len(self.amounts) == 1 and not self.presumed else None

    @property
    def is_wrong(self) -> bool:
        """Whether the bet was paid an amount that cannot be right."""
        if self.bounds and self.paid is not None:
            return not self.bounds[0] <= self.paid <= self.bounds[1]
        return self.paid not in self.amounts and self.paid is not None and bool(self.amounts)

    @property
    def label(self) -> str:
        if self.bet == "main":
            return f"hand {self.hand}" if self.hand else "whole box"
        return self.name or self.bet

    @property
    def remark(self) -> str:
        """How the payment compares with what was due, in a word or two."""
        if self.paid is None:
            return "unsettled"
        if self.due is None:
            return "wrong" if self.is_wrong else "not known"
        if self.due == self.paid:
            return "right"
        difference = self.currency.format(abs(self.due - self.paid))
        return f"{difference} {'short' if self.due > self.paid else 'too much'}"

    @property
    def arithmetic(self) -> str:
        """One sentence that gives the reason, what was due and what was paid."""
        money = self.currency.format
        paid = "nothing is paid yet" if self.paid is None else f"{money(self.paid)} was paid"
        stake = f"on a stake of {money(self.stake)}"
        if self.bounds and not self.presumed:
            least, most = self.bounds
            due = f"from {money(least)} to {money(most)}" if least else f"at most {money(most)}"
            return f"{self.why}: {due} can be due {stake}, and {paid}."
        if not self.amounts or self.presumed:
            return f"{self.why}: what is due {stake} is not known, and {paid}."
        return f"{self.why}: {' or '.join(map(money, self.amounts))} was due {stake}, and {paid}."


class Debt(Struct, frozen=True, gc=False):
    """What a player is owed for a round. Negative means overpaid, and None means unknown."""

    player: str
    currency: Currency
    amount: int | None
    bounds: tuple[int, int] | None = None  # With no amount: the least and most that can be owed.

    @property
    def in_words(self) -> str:
        if self.amount is None:
            return f"What {self.player} was due cannot be known."
        money = f"{self.currency.format(abs(self.amount))} {self.currency.code}"
        return f"{self.player} {'is owed' if self.amount > 0 else 'was overpaid'} {money}."


class Verdict(Struct, gc=False):
    round: str
    source: str
    ruleset: str
    outcome: Outcome
    unchecked: list[str]  # Keys of UNCHECKED.
    findings: list[Finding]
    debts: list[Debt]
    reasons: list[Reason] = []  # Why it is unverifiable. Empty for the other outcomes.


def verdict_json(verdict: Verdict) -> dict[str, Any]:
    owed: dict[str, str | None] = {}
    for debt in verdict.debts:
        # Debts in two currencies have no sum; `debts` lists them apart.
        owed[debt.player] = None if debt.player in owed else _money(debt.currency, debt.amount)
    return {
        "round": verdict.round,
        "source": verdict.source,
        "ruleset": verdict.ruleset,
        "verdict": verdict.outcome,
        "owed": owed,
        "debts": list(map(debt_json, verdict.debts)),
        "unchecked": verdict.unchecked,
        "reasons": list(map(reason_json, verdict.reasons)),
        "findings": [finding_json(finding) for finding in verdict.findings],
    }


def debt_json(debt: Debt) -> dict[str, Any]:
    owed = _money(debt.currency, debt.amount)
    return {"player": debt.player, "currency": debt.currency.code, "owed": owed}


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "kind": finding.kind,
        "rule": finding.rule,
        "player": finding.player,
        "box": finding.box,
        "hand": finding.hand,
        "bet": finding.bet,
        **({"name": finding.name} if finding.name else {}),
        "currency": finding.currency.code if finding.currency else None,
        "due": _money(finding.currency, finding.due),
        "paid": _money(finding.currency, finding.paid),
        "owed": _money(finding.currency, finding.owed),
        "message": finding.message,
        "clause": finding.clause,
    }


def settlement_json(settlement: Settlement) -> dict[str, Any]:
    currency = settlement.currency
    return {
        "player": settlement.player,
        "box": settlement.box,
        "hand": settlement.hand,
        "bet": settlement.bet,
        "name": settlement.name,
        "behind": settlement.is_behind,
        "currency": currency.code,
        "stake": currency.format(settlement.stake),
        "due": _money(currency, settlement.due),
        "paid": _money(currency, settlement.paid),
        "rule": settlement.rule,
        "message": settlement.arithmetic,
    }


def _money(currency: Currency | None, minor: int | None) -> str | None:
    return None if currency is None or minor is None else currency.format(minor)
