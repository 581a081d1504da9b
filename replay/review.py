"""What all the checks of one round share: its record, its rules and the findings so far."""

from domain.cards import Card
from domain.events import BetKind
from domain.rounds.free_bets import is_split_with_a_free_bet
from domain.rounds.record import BoxRecord, RoundRecord
from domain.rules import Ruleset
from domain.scoring import VALUE, is_two_card_21
from replay.reasons import Reason
from replay.verdict import Finding, FindingKind


class Review:
    """One round under review. Each check reads it, and adds its findings to it."""

    def __init__(self, record: RoundRecord, rules: Ruleset, at_built_in_table: bool) -> None:
        self.record = record
        self.rules = rules
        # The built-in table logs every step, so its rounds get stricter checks than imported ones.
        self.at_built_in_table = at_built_in_table
        self.is_settled = record.status == "settled"
        # An open round is judged without its hole card, which a finding could give away.
        self.dealer_cards = cards = record.dealer_shown
        self.up_value = up_value = VALUE[cards[0][0]] if cards else 0
        self.dealer_blackjack: bool | None  # None if that depends on an unseen card.
        if len(cards) >= 2:
            self.dealer_blackjack = up_value + VALUE[cards[1][0]] == 21
        else:
            self.dealer_blackjack = False if 0 < up_value < 10 else None
        self.must_peek = up_value >= 10 and self._must_peek()
        self.ended_at_peek = self.must_peek and self.dealer_blackjack is True

        self.findings: list[Finding] = []
        self.unchecked: set[str] = set()  # Keys of `replay.verdict.UNCHECKED`.
        self.misplayed_boxes: set[int] = set()  # What their hands were due cannot be known.
        self.reasons: list[Reason] = []  # Against verifying it, besides those of its settlements.

    def _must_peek(self) -> bool:
        """Whether the rules have the dealer check under his ace or ten before play."""
        peek = self.rules.peek
        if self.up_value == 10:
            return peek == "ace-or-ten"
        if peek == "never":
            return False
        return peek != "when-insured" or any(
            box.insurance and not self.why_no_insurance(box) for box in self.record.bettors
        )

    def why_no_insurance(self, box: BoxRecord) -> str | None:
        """Return why the box could not take insurance, or None if it could."""
        if self.rules.insurance == "none":
            return "this game has no insurance"
        if self.up_value != 11:
            return "the dealer did not show an ace"
        if not self.rules.insure_blackjack and is_two_card_21(box.first_two_cards):
            return "the box held blackjack"
        return None

    def why_no_even_money(self, cards: list[Card], is_split: bool) -> str | None:
        """Return why a hand could not take even money, or None if it could."""
        if not self.rules.even_money:
            return "this game has none"
        if is_split or not is_two_card_21(cards):
            return "it was not a blackjack"
        return None if self.up_value == 11 else "the dealer did not show an ace"

    def is_charlie(self, card_count: int, total: int) -> bool:
        """Whether the hand has so many cards, without a bust, that it stops and wins."""
        charlie = self.rules.charlie
        return charlie is not None and card_count >= charlie.cards and total <= 21

    def bet_in_play(self, box: BoxRecord) -> int:
        """Return the opening bet, less any insurance that was taken out of it."""
        if box.insurance and self.rules.insurance == "from-bet":
            return max(box.bet - box.insurance.stake, 0)
        return box.bet

    def is_price_of_a_double(self, added: int, bet: int) -> bool:
        """Whether a double may add this amount to a hand that plays for `bet`."""
        return 0 < added <= bet if self.rules.double_for_less else 0 < added == bet

    def is_free_split(self, hand_number: int) -> bool:
        """Whether the hand came from a split that costs nothing."""
        return self.rules.free_split and hand_number > 1

    def is_split_at_no_cost(self, box: BoxRecord, hand_number: int) -> bool:
        """Whether the hand came from a free split, or from a split with a free wager."""
        rules = self.rules
        return hand_number > 1 and (rules.free_split or is_split_with_a_free_bet(rules, box))

    def report(
        self,
        kind: FindingKind,
        rule: str,
        message: str,
        box: BoxRecord | None = None,
        *,
        hand: int | None = None,
        bet: BetKind = "main",
        name: str | None = None,
        subject: str = "",
        cause: str = "",
    ) -> Finding:
        """Add and return a finding: against a bet on `box`, or else against the whole round."""
        finding = Finding(kind, rule, message)
        finding.subject, finding.cause = subject, cause
        if box is not None:
            finding.box, finding.hand, finding.bet = box.number, hand, bet
            if box.player:
                finding.player, finding.currency = box.player, box.currency
            if box.is_behind:
                finding.message, finding.is_behind = f"On a bet behind. {message}", True
        if name:
            finding.name = finding.subject = name.casefold()
        self.findings.append(finding)
        return finding
