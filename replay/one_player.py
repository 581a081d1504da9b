"""Judge a round for one of its players, with only the bets and findings that concern them."""

from collections.abc import Sequence

from domain.events import Event
from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from replay.findings.claims import findings_concerning
from replay.judging import RoundInput
from replay.reasons import Reason
from replay.referee.play import review_play
from replay.referee.referee import Judgement, conclude, review_round
from replay.referee.unknown import leave_unjudged
from replay.verdict import Finding

# The kinds of finding that follow from a round's own record, with no other evidence.
KINDS_FROM_THE_RECORD = ("payout", "stake", "play", "dealer")

_LEFT_OUT = Reason("left-out")


def judge_for(player: str, round_: RoundInput, *, needs_other_bets: bool = False) -> Judgement:
    """Return the verdict on a player's bets, the play of their boxes, and the round as a whole.

    With `needs_other_bets`, the round lacks bets that bear on it, so its play and payments are not
    judged.
    """
    events, record, rules = round_.version.events, round_.record, round_.rules
    review, bets = review_round(events, record, rules, None, round_.dealing, round_.seeds)
    review.findings = findings_concerning(player, review.findings, record)
    if needs_other_bets:
        review.findings = [f for f in review.findings if f.kind not in KINDS_FROM_THE_RECORD]
        review.reasons = [_LEFT_OUT]
        bets = [bet for box in record.bettors for bet in leave_unjudged(box, _LEFT_OUT)]
    elif rests_on_other_rules(player, events, record, rules, review.findings):
        review.reasons = [reason for reason in review.reasons if reason.kind == "setting"]
    else:
        review.reasons = []  # Those that bear on the player are on their bets too.
    return conclude(review, [bet for bet in bets if bet.player == player], events, wallet=None)


def rests_on_other_rules(
    player: str,
    events: Sequence[Event],
    record: RoundRecord,
    rules: Ruleset,
    findings: Sequence[Finding],
) -> bool:
    """Whether the player is spared a finding only by varying the rules that were assumed.

    The round's verdict cannot say: its reasons are everyone's, and it has none beside a fault.
    """
    if not rules.assumed:
        return False
    as_assumed = review_play(events, record, rules)[0].findings
    reported = {(found.rule, found.box, found.player, found.hand) for found in findings}
    return any(
        (found.rule, found.box, found.player, found.hand) not in reported
        for found in findings_concerning(player, as_assumed, record)
    )


def agree(one: Judgement, other: Judgement) -> bool:
    """Whether two judgements for a player are the same, apart from conflicts and wording."""
    return _what_must_agree(one) == _what_must_agree(other)


def _what_must_agree(judged: Judgement) -> tuple[object, ...]:
    verdict = judged.verdict
    findings = [
        (found.kind, found.rule, found.box, found.hand, found.bet, found.due, found.paid)
        for found in verdict.findings
        if found.kind != "conflict"
    ]
    bets = [(bet.amounts, bet.presumed, bet.bounds, bet.paid) for bet in judged.settlements]
    return findings, bets, any(reason.kind == "setting" for reason in verdict.reasons)
