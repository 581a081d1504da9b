"""What is not understood is never a finding: its bets are listed, and nothing is said of them."""

from msgspec.structs import replace

from domain.rounds.record import BoxRecord, RoundRecord
from domain.rules import Ruleset
from replay.reasons import Reason
from replay.referee.due import Due, settlement_of
from replay.referee.main_bet import settle_together
from replay.verdict import Settlement

NOT_JUDGED = "unknown"  # The `rule` of such a bet's settlement.


def reasons_in(subject: RoundRecord | BoxRecord) -> list[Reason]:
    """Return a reason for each word that was not understood."""
    return [Reason(what, word) for what, word in subject.unknown]


def reasons_against_judging(record: RoundRecord, rules: Ruleset) -> list[Reason]:
    """Return why none of the round's play can be judged. It is empty if some can."""
    reasons = reasons_in(record) if record.unknown else []
    if rules.unknown_rules:
        reasons.append(Reason("unknown-rules", rules.unknown_rules))
    if reasons or rules.dealer == "match-best-hand":  # Such a dealer's play follows the box's.
        for box in record.boxes:
            reasons += reasons_in(box) if box.unknown else ()
    return reasons


def leave_unjudged(box: BoxRecord, reason: Reason) -> list[Settlement]:
    """Return a settlement with nothing known to be due, for each of the box's bets."""
    due = Due(NOT_JUDGED, f"This is not judged, since {reason.in_words}", reason=reason)
    if box.lacks_its_main_bet:
        box = replace(box, hands=[], paid=None, paid_includes_insurance=False, is_behind=False)
    bets = [
        settlement_of(box, "main", hand, due, hand=number)
        for number, hand in enumerate(box.hands, 1)
    ]
    insurance = [settlement_of(box, "insurance", box.insurance, due)] if box.insurance else []
    if box.paid_includes_insurance:
        bets, insurance = bets + insurance, []
    if box.paid is not None:
        bets = [settle_together(box, bets, box.paid)]
        bets[0].rule, bets[0].why = due.rule, due.why
    side_bets = [
        settlement_of(box, "other" if bet.name else "pairs", bet, due, name=bet.name)
        for bet in box.side_bets
    ]
    return bets + insurance + side_bets
