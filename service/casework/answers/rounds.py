"""Gather what the answer says of each round in a dispute."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from domain.casework import events as d
from domain.casework.dispute import Dispute
from domain.money import Currency
from domain.rounds.record import BoxRecord
from domain.rules import side_bet_for
from domain.streams import RoundKey, dispute_stream
from domain.wallet import Transaction
from projections.adjustments.queries import Line
from replay.findings.claims import findings_concerning
from replay.one_player import KINDS_FROM_THE_RECORD, rests_on_other_rules
from replay.referee.side_bets import NO_RULES
from replay.referee.unknown import NOT_JUDGED
from replay.verdict import Finding, Settlement
from replay.wallet.digits import code_in_wallet
from replay.wallet.reconcile import reconcile_round
from service.casework.answers import doubts
from service.casework.answers.clearable_findings import ids_that_can_clear
from service.casework.answers.money import RoundMoney, totals
from service.core.home import Home
from service.rounds.on_record import on_record
from service.rounds.replay import Replay, Unrecorded, replay_or_unrecorded

# For findings on the whole round, whose own messages can name other boxes, hands and rounds.
_GENERAL_WORDING = {
    "dealer": "The dealer did not keep to the rules of the game.",
    "play": "The round was not dealt and played in the order that the rules set.",
    "shuffle": "The round failed our check of how the cards were shuffled.",
}


@dataclass
class DisputedRound:
    """A round, or the wallet's rows for one that is not recorded, as it concerns one player."""

    key: RoundKey
    player: str
    found: Replay | Unrecorded
    is_contested: bool  # Whether a conflicting version says something else of this player.
    has_changed: bool = False  # For this player, since the dispute was decided.

    @property
    def replay(self) -> Replay | None:
        return self.found if isinstance(self.found, Replay) else None

    @property
    def is_play_money(self) -> bool:
        return self.replay is not None and self.replay.opened.book == "play"

    @cached_property
    def boxes(self) -> list[BoxRecord]:
        """The player's boxes and bets behind, with nobody else's money."""
        if self.replay is None or self.replay.retraction:
            return []
        return self.replay.judgement.record.bettors_by_player().get(self.player, [])

    @cached_property
    def bets(self) -> list[Settlement]:
        settlements = self.replay.judgement.settlements if self.replay else []
        return [bet for bet in settlements if bet.player == self.player]

    @property
    def bets_in_words(self) -> list[str]:
        """The arithmetic of each bet, with its name if there are several."""
        words = []
        for bet in self.bets:
            box = f"{'behind ' * bet.is_behind}box {bet.box}, " if self.boxes[1:] else ""
            name = f"{box}{self._name_of(bet)}: " if self.bets[1:] else ""
            words.append(name[:1].upper() + name[1:] + doubts.arithmetic_for_the_player(bet))
        return words

    def _name_of(self, bet: Settlement) -> str:
        """Name a bet as the rules do. A name that only the source has means nothing to a player."""
        if not (bet.name and self.replay):
            return bet.label
        if offer := side_bet_for(self.replay.rules, bet.name):
            return offer.name
        return "side bet" if bet.rule == NO_RULES else "unidentified bet"

    @cached_property
    def rests_on_other_rules(self) -> bool:
        if (replayed := self.replay) is None:
            return False
        record, rules = replayed.judgement.record, replayed.rules
        return rests_on_other_rules(self.player, replayed.events, record, rules, replayed.findings)

    @property
    def doubts(self) -> list[str]:
        if not (self.replay and self.boxes):
            return []
        return doubts.doubts_in_words(self.replay, self.bets, self.rests_on_other_rules)

    @property
    def lines(self) -> list[Line]:
        return [line for line in self.found.lines if line.player == self.player]

    @property
    def wallet_rows(self) -> list[Transaction]:
        rows = self.found.wallet.rows if self.found.wallet else []
        return [row for row in rows if row.player == self.player]

    @cached_property
    def findings(self) -> list[Finding]:
        """The findings on the player, on the play of a box that they bet on, and on the round."""
        record = self.replay.judgement.record if self.replay else None
        own = {found.id for found in findings_concerning(self.player, self.found.findings, record)}
        return [
            finding
            for finding in self.found.findings
            if (self.is_contested if _is_round_conflict(finding) else finding.id in own)
        ]

    @property
    def faults(self) -> list[str]:
        """Word the findings for the player, except those on money, which `money` covers."""
        others = (found for found in self.findings if found.kind not in ("payout", "wallet"))
        return list(dict.fromkeys(map(self._fault_in_words, others)))

    def _fault_in_words(self, finding: Finding) -> str:
        if finding.kind == "conflict":
            what = "an entry in your account" if finding.player else "this round"
            return f"We were sent differing records of {what}, and have gone by one of them."
        if finding.box and finding.player != self.player:
            is_behind = any(bet.is_behind and bet.box == finding.box for bet in self.bets)
            return f"On box {finding.box}{', which you bet behind' * is_behind}: {finding.message}"
        is_alone = self.replay is not None and self.boxes == self.replay.judgement.record.boxes
        if finding.player or (is_alone and finding.kind != "shuffle"):
            return finding.message
        return _GENERAL_WORDING.get(finding.kind, finding.message)

    @cached_property
    def is_wallet_checked(self) -> bool:
        """Whether this player's play was compared with the wallet, whatever the others' was."""
        if not (self.replay and self.boxes and (wallet := self.found.wallet)):
            return False
        record = replace(self.replay.judgement.record, boxes=self.boxes)
        approved = {
            position: line
            for position, line in wallet.approved.items()
            if line.player == self.player
        }
        bonuses = [row for row in wallet.bonuses if row.player == self.player]
        own = replace(wallet, rows=self.wallet_rows, bonuses=bonuses, approved=approved)
        return reconcile_round(record, own).is_whole

    @property
    def unchecked(self) -> list[str]:
        """The verdict's checks that were not made, without those that only others' bets lacked."""
        if self.replay is None:
            return []
        hands = (hand for box in self.boxes for hand in box.hands)
        is_void = self.replay.judgement.record.status == "void"
        applies = {
            "actions": is_void or any(hand.decisions is None for hand in hands),
            "stakes": any(box.stakes_derived for box in self.boxes),
            "wallet": not self.is_wallet_checked,
            NO_RULES: any(bet.rule == NO_RULES for bet in self.bets),
        }
        unchecked = self.replay.judgement.verdict.unchecked
        return [check for check in unchecked if applies.get(check, True)]

    @cached_property
    def _codes(self) -> tuple[set[str], set[str]]:
        """The player's currencies in the round, and in the wallet."""
        approved = [line for line in self.lines if line.state == "approved"]
        entries: list[Transaction | Line] = [*self.wallet_rows, *approved]
        return {box.currency.code for box in self.boxes}, {each.currency.code for each in entries}

    def _code_in_wallet(self, currency: Currency) -> str:
        return code_in_wallet(currency.code, *self._codes)

    @property
    def currencies_of_bets(self) -> list[str]:
        return list(dict.fromkeys(self._code_in_wallet(box.currency) for box in self.boxes))

    @cached_property
    def money(self) -> list[RoundMoney]:
        """The player's money in this round, one entry for each currency."""
        is_open = self.replay is not None and self.replay.judgement.record.status == "open"
        lacks_a_row = self.found.wallet is not None and self.found.wallet.lacks_a_row
        by_code: dict[str, RoundMoney] = {}

        def money_in(recorded: Currency) -> RoundMoney:
            currency = recorded._replace(code=self._code_in_wallet(recorded))
            new = RoundMoney(
                currency,
                has_play=bool(self.boxes),
                is_final=not (is_open or lacks_a_row),
                is_wallet_checked=self.is_wallet_checked,
            )
            money = by_code.setdefault(currency.code, new)
            money.currency = max(money.currency, currency)
            return money

        for box in self.boxes:
            money_in(box.currency).staked += box.currency.to_major(box.staked_in_all)
            money_in(box.currency).paid += box.currency.to_major(box.paid_in_all)
        for bet in self.bets:
            money_in(bet.currency).has_wrong_bets |= bet.is_wrong
            money_in(bet.currency).has_unchecked_bets |= bet.due is None
        for debt in self.replay.judgement.verdict.debts if self.replay else ():
            if debt.player == self.player:
                money_in(debt.currency).add_debt(debt)
        for row in self.wallet_rows:
            money_in(row.currency).add_row(row)
        for line in self.lines:
            money_in(line.currency).approved += line.currency.to_major(line.unpaid)
        for tracked in self.found.tracked_findings.values():
            for share in tracked.shares:
                if share.player == self.player and share.owed != 0:
                    money_in(share.currency).has_claims = True
                if share.player == self.player and share.remaining != 0:
                    money_in(share.currency).is_unresolved |= not tracked.is_resolved
        return list(by_code.values())

    @property
    def money_in_words(self) -> list[str]:
        sentences = [sentence for money in self.money for sentence in money.sentences()]
        is_right = bool(self.bets) and all(bet.remark == "right" for bet in self.bets)
        if self.findings and is_right and not (sentences or self.rests_on_other_rules):
            return ["Your bets were paid the right amounts for the cards dealt."]
        return sentences

    @property
    def is_due_known(self) -> bool:
        are_bets_known = bool(self.bets) and all(bet.due is not None for bet in self.bets)
        are_bets_known &= not self.rests_on_other_rules
        return are_bets_known and all(money.shortfall is not None for money in self.money)

    @property
    def may_be_owed(self) -> bool:
        """Whether money is, or may be, due that nobody has approved or closed."""
        return any(money.may_be_owed for money in self.money)

    @property
    def conclusion(self) -> str:
        """The sentence that sums the round up. It says "correctly" only of what was checked."""
        if self.replay is None:
            return "We have no record of the play in this round, so we cannot confirm its result."
        if self.replay.retraction:
            return "The record of this round has been withdrawn, so we cannot confirm its result."
        if not self.boxes and self.replay.judgement.record.is_partial:
            return "We have no record of your play in this round, so we cannot confirm its result."
        if not self.boxes:
            return "The record of this round that now stands has no bet of yours."
        if self.findings:
            return "We found a fault in this round."
        if self.replay.judgement.record.status == "open":
            return "This round is not finished in our records, so we cannot confirm its result."
        if all(bet.rule == NOT_JUDGED for bet in self.bets):
            return "We could not check your bets in this round, so we cannot confirm its result."
        if self.rests_on_other_rules or any(bet.due is None for bet in self.bets):
            return (
                "We found nothing wrong with your bets, but the record is not enough to confirm "
                "every amount."
            )
        if any(money.approved for money in self.money):
            return "The round itself was right, but your account is not yet."
        if any(money.wallet_error for money in self.money):
            return "The round itself was right, but your account was not. We have corrected it."
        return (
            "Judged on the cards dealt, your bets in this round were played and paid correctly, "
            "in all that we could check."
        )


def rounds_in(home: Home, dispute: Dispute) -> list[DisputedRound]:
    """Return a dispute's rounds as they are now, marking those changed since it was decided."""
    grounds = dispute.decision.grounds if dispute.decision else ()
    ground_of = {(ground.source, ground.round): ground for ground in grounds}
    decided_at = _position_of_decision(home, dispute)
    rounds = []
    for key in dispute.rounds:
        found = replay_or_unrecorded(home, key)
        # A round that was disputed under a player's id may since be recorded as a shared round.
        recorded_as = found.ground.source, found.ground.round
        today = on_record(home.journal, recorded_as, dispute.player)
        disputed = DisputedRound(key, dispute.player, found, today.is_contested)
        if ground := ground_of.get(key) or ground_of.get(recorded_as):
            then = on_record(home.journal, recorded_as, dispute.player, decided_at)
            disputed.has_changed = then != today or _has_other_evidence(disputed, ground)
        rounds.append(disputed)
    return rounds


def totals_of(rounds: list[DisputedRound]) -> dict[str, list[tuple[str, str]]]:
    """Return the totals under the name of each currency. Play money is kept apart."""
    by_currency: dict[str, list[RoundMoney]] = defaultdict(list)
    for disputed in rounds:
        suffix = ", play money" if disputed.is_play_money else ""
        for money in disputed.money:
            by_currency[money.currency.code + suffix].append(money)
    found = {name: totals(amounts) for name, amounts in sorted(by_currency.items())}
    return {name: rows for name, rows in found.items() if rows}


def _position_of_decision(home: Home, dispute: Dispute) -> int | None:
    stream = dispute_stream(dispute.id)
    placed = home.journal.read_placed([stream])[stream]
    return next((position for position, event in placed if event == dispute.decision), None)


def _has_other_evidence(disputed: DisputedRound, ground: d.Ground) -> bool:
    """Whether a statement, a shoe or a seed has brought or cleared a finding on the player.

    A wallet finding that an adjustment has cleared is no change: the answer still describes it.
    """
    for finding in disputed.findings:
        is_of_the_record = finding.kind in KINDS_FROM_THE_RECORD or _is_round_conflict(finding)
        if not is_of_the_record and finding.id not in ground.findings:
            return True
    rules = disputed.replay.rules if disputed.replay else None
    own = ids_that_can_clear(disputed.key, disputed.player, rules).intersection(ground.findings)
    made_good = {line.finding for line in disputed.lines if line.moved}
    was_wallet_right = any(
        line.corrects == "settlement" and line.status == "not needed" for line in disputed.lines
    )
    if was_wallet_right:
        made_good |= ids_that_can_clear(disputed.key, disputed.player, rules=None)
    return bool(own - disputed.found.tracked_findings.keys() - made_good)


def _is_round_conflict(finding: Finding) -> bool:
    return finding.kind == "conflict" and finding.player is None
