"""Was insurance on offer and rightly charged, and what was it due?"""

from domain.rounds.record import BoxRecord, SideBetRecord
from replay.arithmetic import half_of, returned_at
from replay.case import Case
from replay.referee.side_bets import RETURNED_BY_A_VOID, not_on_offer, settlement_of
from replay.verdict import Settlement


def settle_insurance(
    case: Case, box: BoxRecord, bet: SideBetRecord, has_looked: bool | None
) -> Settlement:
    if box.insurance_declined:
        return _charged_though_declined(case, box, bet)
    if reason := case.why_no_insurance(box):
        return not_on_offer(case, box, "insurance", bet, f"Insurance was taken, but {reason}.")
    _check_price(case, box, bet.stake)
    why, amounts = _result(case, bet.stake)
    if case.record.status == "void":
        if has_looked is False:
            return settlement_of(box, "insurance", bet, ("void", RETURNED_BY_A_VOID, (bet.stake,)))
        if has_looked is None:
            case.unchecked.add("actions")
            why = "The record does not show whether the dealer looked before the round was voided"
            amounts = tuple(sorted({bet.stake, *amounts}))
    return settlement_of(box, "insurance", bet, ("insurance", why, amounts))


def _charged_though_declined(case: Case, box: BoxRecord, bet: SideBetRecord) -> Settlement:
    message = f"Insurance was declined, and {box.currency.format(bet.stake)} was taken for it."
    finding = case.report("stake", "insurance", message, box, bet="insurance")
    finding.cause = "Insurance was charged though it was declined"
    why = "Insurance that was declined is returned"
    return settlement_of(box, "insurance", bet, ("insurance", why, (bet.stake,)))


def _check_price(case: Case, box: BoxRecord, stake: int) -> None:
    half, money = half_of(case.rules, box.bet), box.currency.format
    for_less = case.rules.insure_for_less
    if stake == half or (for_less and 0 < stake < half):
        return
    message = (
        f"Insurance on a bet of {money(box.bet)} is {'up to ' if for_less else ''}{money(half)}, "
        f"and {money(stake)} was taken."
    )
    case.report("stake", "insurance", message, box, bet="insurance")


def _result(case: Case, stake: int) -> tuple[str, tuple[int, ...]]:
    odds = case.rules.insurance_pays
    won = returned_at(case.rules, stake, odds)
    if case.dealer_blackjack is None:
        return "Insurance depends on the unseen hole card", (0, won)
    if case.dealer_blackjack:
        return f"The dealer had blackjack, so insurance pays {odds}", (won,)
    return "The dealer had no blackjack, so insurance loses", (0,)
