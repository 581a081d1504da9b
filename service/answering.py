"""Rounds as one player sees them, for answering his complaint."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from domain.dispute import Dispute
from domain.fold import fold
from domain.money import Currency
from domain.record import BoxRecord
from domain.scoring import total_in_words
from journal.tellings import read_tellings
from projections.adjustments import Line
from projections.standing import Share
from replay.verdict import Debt, Finding, Settlement
from service.home import Home
from service.replaying import Replay, replay


@dataclass
class HisRound:
    replay: Replay
    boxes: list[BoxRecord]
    bets: list[Settlement]
    findings: list[Finding]  # On him, or on the round as a whole.
    debts: list[Debt]
    lines: list[Line]  # Approved ones: a proposal promises nothing.
    not_made_good: list[Share]
    has_changed: bool  # Since the dispute was decided.

    @property
    def since(self) -> list[str]:
        """What is wrong in his account, and what has been done."""
        nets = (net for finding in self.findings for net in finding.nets)
        sentences = [
            f"Your account got {_money(ours - theirs, x)} {'less' if ours > theirs else 'more'} "
            "than the round shows."
            for x, ours, theirs in nets
            if ours is not None
        ]
        for currency in dict.fromkeys(line.currency for line in self.lines):
            sentences += _what_was_done([x for x in self.lines if x.currency == currency], currency)
        is_overpaid = any((debt.amount or 0) < 0 for debt in self.debts)
        settled = sum(line.amount for line in self.lines if line.corrects == "settlement")
        if is_overpaid and settled >= 0:
            sentences.append("We have not taken the overpayment back.")
        return sentences

    @property
    def conclusion(self) -> str:
        """It says "correctly" only of what the referee has derived."""
        verdict = self.replay.judgement.verdict
        if self.replay.retraction:
            return "The record of this round has been withdrawn, so we cannot confirm its result."
        if not self.boxes:
            return "The record of this round that now stands has no bet of yours."
        if self.findings:
            return "We found a fault in this round."
        if self.replay.judgement.record.status == "open":
            return "This round is not finished in our records, so we cannot confirm its result."
        if any(bet.due is None for bet in self.bets):
            return "We found nothing wrong, but the record is not enough to confirm every amount."
        if any(x.unpaid for x in self.lines):
            return "The round itself was right, but your account is not yet."
        if any(x.moved for x in self.lines if x.corrects == "wallet"):
            return "The round itself was right, but your account was not. We have corrected it."
        if verdict.findings:
            return (
                "Your bets were paid correctly on the cards dealt, though another's was not right."
            )
        return "Your bets in this round were played and paid correctly, in all that we could check."


def _what_was_done(lines: Sequence[Line], currency: Currency) -> Iterator[str]:
    moved, unpaid = sum(line.moved for line in lines), sum(line.unpaid for line in lines)
    if moved > 0:
        yield f"We have since paid {_money(moved, currency)} into your account."
    elif moved:
        yield f"We have since taken {_money(moved, currency)} from your account."
    if unpaid:
        what = f"{'payment to you' if unpaid > 0 else 'deduction'} of {_money(unpaid, currency)}"
        yield f"A {what} has been approved. We have not yet seen it reach your account."
    approved = sum(line.amount for line in lines if line.corrects == "settlement")
    if approved and not moved and not unpaid:
        yield "Your account needs no payment for this, as its own entries already make up for it."


def _money(minor: int, currency: Currency) -> str:
    return f"{currency.format(abs(minor))} {currency.code}"


def rounds_in(home: Home, dispute: Dispute) -> list[HisRound]:
    player, found = dispute.player, []
    for key in dispute.rounds:
        replayed = replay(home, "/".join(key))
        judged = replayed.judgement
        shares = (
            share for x in replayed.standings.values() if not x.is_resolved for share in x.shares
        )
        found.append(
            HisRound(
                replayed,
                [box for box in judged.record.boxes if box.player == player],
                [bet for bet in judged.settlements if bet.player == player],
                [x for x in judged.verdict.findings if x.player in (None, player)],
                [debt for debt in judged.verdict.debts if debt.player == player],
                [x for x in replayed.lines if x.player == player and x.state == "approved"],
                [
                    x
                    for x in shares
                    if x.player == player and (x.remaining is None or x.remaining > 0)
                ],
                dispute.decision is not None and replayed.ground not in dispute.decision.grounds,
            )
        )
    return found


def hands_in(home: Home, streams: Sequence[str], player: str, stop: int) -> dict[str, str]:
    """His totals against the dealer's, by stream: a player knows a round by those, not its id."""
    found = {}
    for stream, telling in read_tellings(home.journal, streams, stop).items():
        record = fold(telling.events)
        his = [
            total_in_words(hand.cards, len(box.hands) > 1)
            for box in record.boxes
            for hand in box.hands
            if box.player == player and hand.cards
        ]
        dealer = total_in_words(record.dealer_shown) if record.dealer_shown else "no card"
        found[stream] = (
            f"{' / '.join(his)} against {dealer}".replace(", bust", " bust") if his else ""
        )
    return found
