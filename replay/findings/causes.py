"""Find the cause of each finding, by which findings are grouped into incidents.

The round is judged again under rulesets that differ in one setting. If one of them clears the
finding and brings no new one, the game probably ran with that setting. A cause is part of its
incident's id, so the causes of existing findings must not change.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from domain.events import Event
from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from replay.findings.candidates import candidates_for, side_bet_of
from replay.findings.trials import Key, Trials, bet_of, key_of
from replay.verdict import Finding, Verdict

_RULE_KINDS = ("payout", "stake", "play", "dealer")  # The kinds of finding that rules can explain.
# For a finding that no setting explains: by its kind, and its clause or (for a payout) its bet.
_TITLES = {
    ("payout", "main"): "Hands were paid the wrong amount",
    ("payout", "insurance"): "Insurance was paid the wrong amount",
    ("payout", "void"): "Void rounds returned the wrong amount",
    ("stake", "limits"): "Bets were outside the limits",
    ("stake", "insurance"): "Insurance was charged wrongly",
    ("stake", "double"): "Stakes do not fit the doubles",
    ("stake", "split"): "Splits were charged wrongly",
    ("stake", "free_bets"): "Free bets were charged",
    ("dealer", "dealer"): "The dealer did not keep to his rule",
    ("dealer", "peek"): "The dealer did not look as the rules say",
    ("dealer", "deal"): "The dealer had no cards",
    ("conflict", "conflict"): "Rounds came again with other content",
    ("shuffle", "shuffle"): "Cards did not come from the committed shuffle",
    ("wallet", "amounts-differ"): "The wallet moved other amounts than the rounds show",
    ("wallet", "no-transactions"): "The wallet has no rows for rounds that were played",
    ("wallet", "no-round"): "The wallet has rows for play that is not recorded",
}


class Cause(NamedTuple):
    title: str
    setting: str | None = None  # The setting that explains it, as a line of a ruleset's file.


def causes_of(
    events: Sequence[Event], rules: Ruleset, record: RoundRecord, verdict: Verdict
) -> list[Cause]:
    """Return a cause for each of the verdict's findings, in their order."""
    breaches = [finding for finding in verdict.findings if finding.kind in _RULE_KINDS]
    if not breaches:
        return [Cause(title_of(finding)) for finding in verdict.findings]
    explained = _explain(events, rules, record, breaches)
    underlying = _Breaches(finding for finding in breaches if key_of(finding) not in explained)
    return [
        explained.get(key_of(finding)) or Cause(title_of(underlying.breach_under(finding), rules))
        for finding in verdict.findings
    ]


def _explain(
    events: Sequence[Event], rules: Ruleset, record: RoundRecord, breaches: list[Finding]
) -> dict[Key, Cause]:
    """Return the cause of each breach that some setting explains."""
    trials = Trials(events, rules, record, set(map(key_of, breaches)))
    bettors = {(box.number, box.player, box.is_behind): box for box in record.bettors}
    explained: dict[Key, Cause] = {}
    # A wrong payment often follows from another breach, so those are tried first.
    for finding in sorted(breaches, key=lambda finding: finding.kind == "payout"):
        if (key := key_of(finding)) in explained:
            continue
        box = bettors.get((finding.box or 0, finding.player or "", finding.is_behind))
        for candidate in candidates_for(rules, finding, box):
            if key in (cleared := trials.cleared_by(candidate, finding, box)):
                cause = Cause(candidate.title, candidate.setting)
                explained = dict.fromkeys(cleared, cause) | explained
                break
    return explained


def title_of(finding: Finding, rules: Ruleset | None = None) -> str:
    """Return the title of the incident for a finding that no setting explains."""
    if finding.cause:
        return finding.cause
    if finding.kind == "cards":
        return "There were more copies of a card than the decks hold"
    if rules and finding.kind == "payout" and (bet := side_bet_of(finding, rules)):
        return f"{bet.title} was paid the wrong amount"
    if (finding.kind, finding.rule) == ("payout", "cash_out"):
        return "Cash-outs paid more than a win"
    if finding.is_behind and finding.kind in ("payout", "stake"):
        return f"Bets behind were {'paid' if finding.kind == 'payout' else 'charged'} wrongly"
    topic = finding.bet if finding.kind == "payout" and finding.rule != "void" else finding.rule
    return _TITLES.get((finding.kind, topic or ""), f"Play broke the clause on {finding.rule}")


class _Breaches:
    """The findings that a wrong payment can follow from: the dealer's, or one on the same bet."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._of_dealer: Finding | None = None
        self._by_bet: dict[Key, Finding] = {}
        for finding in findings:
            if (finding.kind, finding.rule) == ("dealer", "dealer"):
                self._of_dealer = self._of_dealer or finding
            elif finding.kind == "play" or finding.cause:
                self._by_bet.setdefault(bet_of(finding), finding)

    def breach_under(self, finding: Finding) -> Finding:
        """Return the breach that a wrong payment follows from, or else the finding itself."""
        if finding.kind != "payout":
            return finding
        of_dealer = self._of_dealer if finding.bet == "main" else None
        return of_dealer or self._by_bet.get(bet_of(finding), finding)
