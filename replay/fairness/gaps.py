"""What a table's tests leave out because it is not understood or only assumed, and why.

An unknown word often comes of the cards: a split follows a pair. To leave out just the boxes that
have one would skew the rest. So the tests that it could move stop, for all of the later rounds.
"""

from msgspec import Struct, field

from domain.rounds.record import Unknown
from domain.rules import Ruleset
from domain.words import counted
from replay.fairness.catalogue import IMPOSSIBLE, is_of_a_box, is_of_a_return
from replay.fairness.digest import Digest
from replay.fairness.unseen import ACE, TEN, VALUE_INDEX
from replay.reasons import Reason

# Two unreadable rounds this close together pause the tests, until as many pass with none.
PAUSE_ROUNDS = 1000

_NEEDS_KNOWN_RULES = "the rules are only assumed"


class Cause(Struct, array_like=True):
    """An unknown word, and the first round that had it."""

    round: str
    word: Unknown

    @property
    def in_words(self) -> str:
        return f"in round {self.round}, {Reason(*self.word).in_words}"


class Gaps(Struct, omit_defaults=True):
    """The gaps in one monitor's tests. The views store this."""

    # What has stopped the tests of players' cards, and those of returns.
    boxes: Cause | None = None
    returns: Cause | None = None
    # Where the peek is not known: the first round with no hole card under an ace or a ten.
    no_hole_card: str | None = None
    may_hide_insurance: bool = False
    # Rounds that made no trial, by the kind of their unknown word, and the first of each kind.
    unreadable: dict[str, int] = field(default_factory=dict)
    first_unreadable: dict[str, Cause] = field(default_factory=dict)
    paused: int = 0  # Other rounds, which came during a pause.
    # These two are numbers of rounds. An unreadable one before the first starts a pause.
    wary_until: int = 0
    paused_until: int = 0

    def admit(self, round_: Digest, number: int, rules: Ruleset) -> bool:
        """Note what the table's round with this number lacks. Return whether it is to be tested."""
        if rules.unknown_rules:
            return False
        if (round_.unknown or round_.unknown_in_boxes) and not self._is_readable(round_, number):
            return False
        if number < self.paused_until:
            self.paused += 1
            return False
        self.may_hide_insurance |= round_.may_hide_insurance and rules.peek == "when-insured"
        if len(round_.dealer) == 1 and round_.is_settled and not self.knows_the_peek(rules):
            could_be_blackjack = VALUE_INDEX[round_.dealer[0]] in (ACE, TEN)
            self.no_hole_card = self.no_hole_card or (round_.round if could_be_blackjack else None)
        return True

    def _is_readable(self, round_: Digest, number: int) -> bool:
        causes = {word.what: Cause(round_.round, word) for word in round_.unknown}
        if "game" not in causes:  # The game is chosen before the cards, so it skews nothing.
            in_boxes = {word.what: Cause(round_.round, word) for word in round_.unknown_in_boxes}
            every = in_boxes | causes
            self.returns = self.returns or next(iter(every.values()))
            self.boxes = self.boxes or every.get("form") or every.get("game")
        cause = causes.get("game") or causes.get("status") or causes.get("form")
        if cause is None:
            return True
        kind = cause.word.what
        self.unreadable[kind] = self.unreadable.get(kind, 0) + 1
        self.first_unreadable.setdefault(kind, cause)
        if kind != "game":
            if number < self.wary_until:
                self.paused_until = number + PAUSE_ROUNDS + 1
            self.wary_until = number + PAUSE_ROUNDS + 1
        return False

    def knows_the_peek(self, rules: Ruleset) -> bool:
        return not (rules.assumed or self.may_hide_insurance)

    def knows_the_shoe(self, rules: Ruleset) -> bool:
        """Whether the decks are known, and no box may have kept cards out of the record."""
        return not (rules.assumed or self.boxes)

    def tests_returns(self, rules: Ruleset) -> bool:
        return not (rules.assumed or self.returns)

    def why_not_run(self, test: str, rules: Ruleset) -> str:
        """Return the reason that a test takes no more trials, or "" if it does."""
        if rules.unknown_rules:
            return Reason("unknown-rules", rules.unknown_rules).in_words
        if rules.assumed and (is_of_a_return(test) or test == IMPOSSIBLE):
            return _NEEDS_KNOWN_RULES
        if self.boxes and (is_of_a_box(test) or test == IMPOSSIBLE):
            return f"it has stopped, since {self.boxes.in_words}"
        if self.returns and is_of_a_return(test):
            return f"it has stopped, since {self.returns.in_words}"
        if self.no_hole_card and test == "dealer-blackjacks":
            return (
                f"it is not known when the dealer peeks, and round {self.no_hole_card} "
                "has no hole card"
            )
        return ""

    def in_words(self, rules: Ruleset) -> list[str]:
        """Return a sentence or two for each gap."""
        if rules.unknown_rules:
            reason = Reason("unknown-rules", rules.unknown_rules).in_words
            return [f"No card is tested, since {reason}. Its decks may lack some cards."]
        gaps = []
        if rules.assumed:
            gaps.append(
                f"Returns are not tested and no shoe is counted, since {_NEEDS_KNOWN_RULES}. "
                "To test them, import the rounds under the table's own ruleset."
            )
        if self.boxes:
            gaps.append(
                f"Only the dealer's cards are still tested: {self.boxes.in_words}. Such a box may "
                "show the wrong cards, and to leave out only those boxes would skew the rest."
            )
        if self.returns and not rules.assumed:
            gaps.append(f"Returns are no longer tested: {self.returns.in_words}.")
        for kind, rounds in sorted(self.unreadable.items()):
            gaps.append(
                f"Not tested, with an unknown {kind}: {counted(rounds, 'round')}. "
                f"For example, {self.first_unreadable[kind].in_words}."
            )
        if self.paused:
            gaps.append(
                f"Not tested during a pause: {counted(self.paused, 'round')}. Rounds that are "
                "often not understood may be so because of their cards, so the tests wait until "
                f"{PAUSE_ROUNDS:,} in a row are understood."
            )
        return gaps
