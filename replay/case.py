"""One round before the referee: the record, the rules, and what has been found so far."""

from domain.cards import Card
from domain.events import BetKind
from domain.rounds.record import BoxRecord, RoundRecord
from domain.rules import Ruleset
from domain.scoring import VALUE, is_two_card_21
from replay.verdict import Finding, Kind


class Case:
    def __init__(self, record: RoundRecord, rules: Ruleset, witnessed: bool) -> None:
        self.record = record
        self.rules = rules
        # Our own table logs each step, so it gets none of the slack allowed to other systems.
        self.witnessed = witnessed
        self.finished = record.status == "settled"
        # An open round is judged without its hole card, which a finding could give away.
        self.dealer = record.dealer_shown
        self.up_value = VALUE[self.dealer[0][0]] if self.dealer else 0
        self.findings: list[Finding] = []
        self.unchecked: set[str] = set()
        self.unknowable: set[int] = set()  # Boxes whose due a fault has hidden.
        self.dealer_blackjack = self._dealer_blackjack()
        self.peeks = self._peeks()
        self.ended_at_peek = self.peeks and self.dealer_blackjack is True

    def _dealer_blackjack(self) -> bool | None:
        """None when the cards that we have do not tell."""
        if len(self.dealer) >= 2:
            return is_two_card_21(self.dealer[:2])
        return False if 0 < self.up_value < 10 else None

    def _peeks(self) -> bool:
        peek = self.rules.peek
        if self.up_value == 10:
            return peek == "ace-or-ten"
        if self.up_value != 11 or peek == "never":
            return False
        return peek != "when-insured" or any(
            box.insurance and not self.why_no_insurance(box) for box in self.record.boxes
        )

    def why_no_insurance(self, box: BoxRecord) -> str | None:
        if self.rules.insurance == "none":
            return "this game has no insurance"
        if self.up_value != 11:
            return "the dealer did not show an ace"
        if not self.rules.insure_blackjack and is_two_card_21(box.first_two_cards):
            return "the box held blackjack"
        return None

    def why_no_even_money(self, cards: list[Card], is_split: bool) -> str | None:
        if not self.rules.even_money:
            return "this game has none"
        if is_split or not is_two_card_21(cards):
            return "it was not a blackjack"
        return None if self.up_value == 11 else "the dealer did not show an ace"

    def is_charlie(self, cards: int, total: int) -> bool:
        charlie = self.rules.charlie
        return charlie is not None and cards >= charlie.cards and total <= 21

    def bet_in_play(self, box: BoxRecord) -> int:
        """The opening bet, less any insurance that was taken out of it."""
        if box.insurance and self.rules.insurance == "from-bet":
            return max(box.bet - box.insurance.stake, 0)
        return box.bet

    def is_price_of_a_double(self, added: int, bet: int) -> bool:
        return 0 < added <= bet if self.rules.double_for_less else 0 < added == bet

    def is_free(self, hand: int) -> bool:
        """The hand came from a split that costs nothing."""
        return self.rules.free_split and hand > 1

    def report(
        self,
        kind: Kind,
        rule: str,
        message: str,
        box: BoxRecord | None = None,
        hand: int | None = None,
        bet: BetKind = "main",
        name: str | None = None,
    ) -> Finding:
        if box is None:
            finding = Finding(kind, rule, message)
        else:
            finding = Finding(kind, rule, message, box.player, box.number, hand, bet, box.currency)
        if name:
            finding.name = finding.subject = name.casefold()
        self.findings.append(finding)
        return finding
