"""Tell a player which of their bets could not be checked, and why.

The source's own words are left out: they mean nothing to a player, and may be about another.
"""

from msgspec.structs import replace

from replay.reasons import ReasonKind
from replay.referee.unknown import NOT_JUDGED
from replay.verdict import Settlement
from service.rounds.replay import Replay

_NOT_UNDERSTOOD = (
    "The game's record has an entry that we could not interpret, so we have not checked the "
    "payments that depend on it."
)
_OTHER_RULES = (
    "The round fits rules that some tables use, and we have not confirmed that this table does."
)
_ASSUMED = "The game's record does not name the table's rules, so we went by the usual ones."
# The kinds that are not here are plain from a bet's arithmetic, or from the checks not made.
_BY_KIND: dict[ReasonKind, str] = {
    "decision": _NOT_UNDERSTOOD,
    "bet": _NOT_UNDERSTOOD,
    "game": _NOT_UNDERSTOOD,
    "status": _NOT_UNDERSTOOD,
    "form": _NOT_UNDERSTOOD,
    "unknown-rules": (
        "We do not hold all the rules of this game, so we have not checked its play or payments."
    ),
    "setting": _OTHER_RULES,
    "cash-out": (
        "The game's supplier sets the offer for a cash-out, and we cannot check that it was right."
    ),
    "behind": "The record does not show whether your bet followed a free double or split.",
}


def doubts_in_words(replayed: Replay, bets: list[Settlement], fits_other_rules: bool) -> list[str]:
    """Return a sentence on each thing that keeps us from confirming these bets."""
    doubts = [_ASSUMED] if replayed.rules.assumed else []
    doubts += [_OTHER_RULES] if fits_other_rules else []
    doubts += [_BY_KIND.get(bet.reason.kind, "") for bet in bets if bet.reason and bet.due is None]
    return list(dict.fromkeys(filter(None, doubts)))


def arithmetic_for_the_player(bet: Settlement) -> str:
    is_judged = bet.rule != NOT_JUDGED
    return (bet if is_judged else replace(bet, why="We could not check this bet")).arithmetic
