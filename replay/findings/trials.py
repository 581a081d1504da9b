"""Judge a faulty round again under the candidates for its causes, where they stand a chance."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from domain.events import Event
from domain.rounds.record import BoxRecord, HandRecord, RoundRecord, SideBetRecord
from domain.rules import Ruleset
from replay.arithmetic import payout_at
from replay.findings.candidates import Candidate
from replay.referee.assumed import review_under_fitting_rules
from replay.referee.bearing import can_bear_on
from replay.verdict import Finding

# For one round. Each is a further judging, and every wrong side bet can suggest its own odds.
MAX_SETTINGS_TRIED = 200

Key = tuple[object, ...]

_BET = "box", "player", "is_behind", "bet", "name"
bet_of: Callable[[Finding], Key] = attrgetter(*_BET)
# Identifies a finding across rulesets. One with another amount due counts as a new one.
key_of: Callable[[Finding], Key] = attrgetter("kind", "rule", *_BET, "hand", "due")


class Trials:
    """The trials of one round. Leaving one out never changes an answer, and only saves time."""

    def __init__(
        self, events: Sequence[Event], rules: Ruleset, record: RoundRecord, breaches: set[Key]
    ) -> None:
        self._events, self._rules, self._record, self._breaches = events, rules, record, breaches
        # By the candidate's line, since several findings may try one. None until it is judged.
        self._cleared: dict[str, set[Key] | None] = {}
        self._has_bearing: dict[str, bool] = {}  # By the setting's name.

    def cleared_by(self, candidate: Candidate, finding: Finding, box: BoxRecord | None) -> set[Key]:
        """Return the breaches that the candidate clears, if it brings no new one.

        A candidate that cannot clear this finding on `box` may go untried, and then gives none.
        """
        line, name, rules = candidate.setting, candidate.name, self._rules
        # One that is left out still counts towards the limit, or a later one could take its place.
        if line not in self._cleared and len(self._cleared) >= MAX_SETTINGS_TRIED:
            return set()
        if (cleared := self._cleared.setdefault(line, None)) is not None:
            return cleared
        # Assumed rules are fitted to the whole round, so there any bet can bear on any other.
        if box and not rules.assumed and not _may_fit(candidate, finding, box, rules):
            return set()
        if name not in self._has_bearing:
            self._has_bearing[name] = can_bear_on(name, self._record, rules)
        cleared = self._cleared[line] = self._try(candidate) if self._has_bearing[name] else set()
        return cleared

    def _try(self, candidate: Candidate) -> set[Key]:
        review, _ = review_under_fitting_rules(self._events, self._record, candidate.rules)
        left = set(map(key_of, review.findings))
        return self._breaches - left if left < self._breaches else set()


def _may_fit(candidate: Candidate, finding: Finding, box: BoxRecord, rules: Ruleset) -> bool:
    """Whether the candidate's value could clear the finding, for settings that have many values."""
    if candidate.name == "max_hands":
        return rules.max_hands <= len(box.hands) <= candidate.rules.max_hands
    if candidate.odds and (bet := _bet_paid_on_its_own_stake(finding, box, rules)):
        return finding.paid == payout_at(rules, bet.stake, candidate.odds)
    return True


def _bet_paid_on_its_own_stake(
    finding: Finding, box: BoxRecord, rules: Ruleset
) -> HandRecord | SideBetRecord | None:
    """Return the wrongly paid bet, unless its payment may include another bet or a free wager."""
    if finding.bet == "insurance":
        return box.insurance
    if not finding.hand or rules.free_bets or (rules.free_split and finding.hand > 1):
        return None
    return box.hands[finding.hand - 1]
