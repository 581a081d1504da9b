"""Judge one round from its events."""

from collections.abc import Sequence

from msgspec import Struct

from domain import events as e
from domain.money import Currency
from domain.rounds.fold import fold, opening_of
from domain.rounds.record import BoxRecord, RoundRecord
from domain.rules import Ruleset
from replay.case import Case
from replay.referee.card_count import Excess, cards_shown, check_cards
from replay.referee.citing import cite
from replay.referee.dealer import Standing, check_dealer, has_looked
from replay.referee.decisions import Play, read_play
from replay.referee.insurance import settle_insurance
from replay.referee.main_bet import pooled_if_level, settle_hand, settle_together
from replay.referee.order import check_look, check_order
from replay.referee.side_bets import NO_RULES, has_a_live_bet_on_the_dealer, settle_side_bet
from replay.referee.stakes import check_stakes
from replay.shuffles.dealing import Dealing, check_dealing
from replay.shuffles.seeds import SeedEvidence, check_seeds
from replay.verdict import UNCHECKED, Debt, Outcome, Settlement, Verdict
from replay.wallet.payments import Payment
from replay.wallet.reconcile import Wallet, hold


class Judgement(Struct, gc=False):
    record: RoundRecord
    verdict: Verdict
    settlements: list[Settlement]
    payments: dict[int, Payment]  # Of each approved line of an adjustment, by its position.


def judge(
    events: Sequence[e.Event],
    rules: Ruleset,
    in_shoe: Sequence[Excess] | None = None,
    dealing: Dealing | None = None,
    wallet: Wallet | None = None,
    record: RoundRecord | None = None,
    seeds: SeedEvidence | None = None,
) -> Judgement:
    """Without `in_shoe`, the round's part in the count of its shoe, `shoe` is left unchecked.

    So is `shuffle` without `dealing` (at the built-in table) or `seeds` (of a supplier's round),
    and `wallet` without `wallet`. `record` is the events folded, if the caller has that already.
    """
    opened, record = opening_of(events), record or fold(events)
    case = Case(record, rules, witnessed=opened.origin is None)
    looked = case.witnessed and e.DealerLooked in map(type, events)
    if case.witnessed:
        check_order(case, events)
        check_look(case, looked)
    boxes = [read_play(case, box) for box in record.boxes]
    dealer = check_dealer(case, boxes, has_a_live_bet_on_the_dealer(case))
    if record.status == "void":
        dealer.has_looked = has_looked(case, boxes, looked)
    settlements = []
    for box, plays in zip(record.boxes, boxes, strict=True):
        check_stakes(case, box, plays)
        settlements += _settle_box(case, box, plays, dealer)
    check_cards(case, cards_shown(events), in_shoe)
    check_dealing(case, opened, events, dealing)
    if seeds:
        check_seeds(case, seeds)
    _report_conflicts(case, events)
    debts = _debts(case, settlements) if case.findings else []  # The wallet has no part in them.
    payments = _check_wallet(case, wallet) if opened.book == "real" else {}
    if case.findings:
        cite(case.findings, record.source, record.round, rules)
    verdict = Verdict(
        record.round,
        record.source,
        opened.rules_in_words(rules),
        _outcome(case, settlements),
        [check for check in UNCHECKED if check in case.unchecked],
        case.findings,
        debts,
    )
    return Judgement(record, verdict, settlements, payments)


def _settle_box(
    case: Case, box: BoxRecord, plays: list[Play], dealer: Standing
) -> list[Settlement]:
    settlements = []
    for play in plays:
        settlements.append(settle_hand(case, box, play, dealer))
    insurance = []
    if box.insurance:
        insurance.append(settle_insurance(case, box, box.insurance, dealer.has_looked))
    if box.paid_includes_insurance:
        settlements = [settle_together(box, settlements + insurance, box.paid)]
    elif box.paid is not None:
        settlements = [settle_together(box, settlements, box.paid), *insurance]
    else:
        settlements = pooled_if_level(box, settlements) + insurance
    for bet in box.side_bets:
        settlements.append(settle_side_bet(case, box, bet, dealer))
    _check_payments(case, box, settlements)
    return settlements


def _check_payments(case: Case, box: BoxRecord, settlements: list[Settlement]) -> None:
    for bet in settlements:
        if case.record.status != "open":
            bet.paid = bet.paid or 0  # A round that ends without paying a bet has paid it nothing.
            if len(bet.amounts) > 1 and len(case.dealer) < 2:
                case.unchecked.add("ranks")
        if bet.is_wrong:
            message = bet.arithmetic
            finding = case.report("payout", bet.rule, message, box, bet.hand, bet.bet, bet.name)
            finding.due, finding.paid = bet.due, bet.paid


def _report_conflicts(case: Case, events: Sequence[e.Event]) -> None:
    for event in events:
        if type(event) is e.RoundContested:
            message = (
                f"The source sent this round again with other content: {'; '.join(event.differs)}. "
                "The first version stands."
            )
            case.report("conflict", "conflict", message).subject = " ".join(event.differs)


def _check_wallet(case: Case, wallet: Wallet | None) -> dict[int, Payment]:
    if wallet is None:
        case.unchecked.add("wallet")
        return {}
    findings, is_whole, payments = hold(case.record, wallet)
    case.findings += findings
    if not is_whole:
        case.unchecked.add("wallet")
    return payments


def _outcome(case: Case, settlements: list[Settlement]) -> Outcome:
    if case.findings:
        return "fault"
    for bet in settlements:
        if bet.due is None:
            return "unverifiable"
    return "unverifiable" if case.record.status == "open" else "verified"


def _debts(case: Case, settlements: list[Settlement]) -> list[Debt]:
    owed: dict[tuple[str, Currency], int | None] = {}
    for bet in settlements:
        so_far = owed.setdefault((bet.player, bet.currency), 0)
        if _hidden_by_a_fault(case, bet):
            owed[bet.player, bet.currency] = None
        elif so_far is not None and bet.due is not None and bet.paid is not None:
            owed[bet.player, bet.currency] = so_far + bet.due - bet.paid
    return [Debt(*whose, amount) for whose, amount in owed.items() if amount != 0]


def _hidden_by_a_fault(case: Case, bet: Settlement) -> bool:
    if bet.due is not None:
        return False
    if bet.bet == "main" and not bet.amounts:
        return case.finished or bet.box in case.unknowable
    if not bet.amounts and bet.bet == "other" and bet.rule != NO_RULES:
        return case.finished  # The dealer did not deal or draw the cards that would decide it.
    return bet.is_wrong
