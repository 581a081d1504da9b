"""Why a round is unverifiable, and what would clear each reason."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from domain.events import UnknownKind
from domain.words import counted

ReasonKind = Literal[
    UnknownKind,
    "no-rules",
    "unknown-rules",
    "setting",
    "cash-out",
    "open",
    "actions",
    "behind",
    "void",
    "cards",
    "left-out",
]

_OR_A_RELEASE = "(a built-in supplier needs a later release)"
_RETRACT = "then retract the import and import it again"
# For each kind, the reason and its remedy. `{}` stands for the reason's word.
_WORDING: dict[ReasonKind, tuple[str, str]] = {
    "decision": (
        "the decision `{}` is not understood",
        f"say what `{{}}` means in a mapping's [values.actions] {_OR_A_RELEASE}, {_RETRACT}",
    ),
    "bet": (
        "the bet `{}` is not understood",
        f"say what `{{}}` is in a mapping's [values.bet_type] {_OR_A_RELEASE}, {_RETRACT}",
    ),
    "game": (
        "the game `{}` is not understood",
        "in a mapping's [values.game], set `{}` to `blackjack` if the given rules describe it, or "
        f"else to `skip` {_OR_A_RELEASE}, {_RETRACT}",
    ),
    "status": (
        "the status `{}` is not understood",
        f"say what `{{}}` means in a mapping's [values.status] {_OR_A_RELEASE}, {_RETRACT}",
    ),
    # The word may be the source's, such as a key, or a reader's own, such as "no dealer".
    "form": (
        "the record's layout of cards or money is not understood (`{}`)",
        "get a complete record of the round from the supplier, or write a mapping that reads "
        f"this one, {_RETRACT}",
    ),
    "no-rules": (
        "there are no rules for the bet `{}`",
        f"add rules for the bet `{{}}`, {_RETRACT}",
    ),
    "unknown-rules": (
        "the game has rules that are not known: {}",
        f"give a ruleset that describes the whole game, if its settings can, {_RETRACT}",
    ),
    "setting": (
        "the rules were assumed, and the round fits `{}`",
        f"if the table has `{{}}`, put that in a ruleset for --ruleset, {_RETRACT}",
    ),
    "cash-out": (
        "a hand was cashed out, and the offer cannot be worked out",
        "nothing in a record can: ask the supplier how the offer was priced",
    ),
    "open": ("the round is still open", "import the record that ends the round"),
    "actions": (
        "a payment depends on a decision that is not recorded",
        f"get the history with its decisions, {_RETRACT}",
    ),
    "behind": (
        "the record cannot show whether a bet behind followed a free double or split",
        "nothing in a record can: ask the supplier how bets behind follow free bets",
    ),
    "void": (
        "a void round leaves open what a bet was due",
        "have the source send `dealer_looked` for insurance, and ask how it settles other bets",
    ),
    "cards": (
        "a bet depends on a card, a rank or a suit that is not recorded",
        f"get the history with every card in full, {_RETRACT}",
    ),
    "left-out": (  # Only in a player's copy of the evidence.
        "the verdict depends on other players' bets, which this copy leaves out",
        "ask the operator to give the whole round's evidence to an adjudicator",
    ),
}


class Reason(NamedTuple):
    """One thing that keeps the referee from verifying a round."""

    kind: ReasonKind
    word: str = ""  # The source's own word, the name of a bet, or a line of a ruleset.

    @property
    def in_words(self) -> str:
        return _WORDING[self.kind][0].format(self.word)

    @property
    def remedy(self) -> str:
        """What would let such a round be judged."""
        return _WORDING[self.kind][1].format(self.word)


def reasons_in_brief(reasons: Sequence[Reason], most: int = 3) -> str:
    """Word a round's first reasons for its line in a list, and count the others."""
    words = [reason.in_words for reason in reasons[:most]]
    if others := len(reasons[most:]):
        words.append(f"and {counted(others, 'more reason')}")
    return "; ".join(words)


def reason_json(reason: Reason) -> dict[str, str | None]:
    return {
        "kind": reason.kind,
        "word": reason.word or None,
        "message": reason.in_words,
        "remedy": reason.remedy,
    }
