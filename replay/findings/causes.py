"""Find the cause of each finding, by which findings are grouped into incidents.

The round is judged again under rulesets that differ in one setting. If one of them clears the
finding and brings no new one, the game probably ran with that setting. A cause is part of its
incident's id, so the causes of existing findings must not change.
"""

from collections.abc import Sequence
from typing import NamedTuple

from domain.events import Event
from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from replay.findings.candidates import candidates_for, side_bet_of
from replay.referee.referee import judge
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


_Key = tuple[object, ...]


def causes_of(
    events: Sequence[Event], rules: Ruleset, record: RoundRecord, verdict: Verdict
) -> list[Cause]:
    """Return a cause for each of the verdict's findings, in their order."""
    breaches = [finding for finding in verdict.findings if finding.kind in _RULE_KINDS]
    before = set(map(_key, breaches))
    explained: dict[_Key, Cause] = {}
    left_by_setting: dict[str, set[_Key]] = {}  # Several findings may try one setting.
    # A wrong payment often follows from another breach, so those are tried first.
    for finding in sorted(breaches, key=lambda finding: finding.kind == "payout"):
        if _key(finding) in explained:
            continue
        for title, setting, changed_rules in candidates_for(rules, finding, record):
            if setting not in left_by_setting:
                after = judge(events, changed_rules, record=record).verdict.findings
                left_by_setting[setting] = {
                    _key(found) for found in after if found.kind in _RULE_KINDS
                }
            left = left_by_setting[setting]
            if left < before and _key(finding) not in left:
                explained = dict.fromkeys(before - left, Cause(title, setting)) | explained
                break
    unexplained = [finding for finding in breaches if _key(finding) not in explained]
    return [
        explained.get(_key(finding))
        or Cause(title_of(_underlying_breach(finding, unexplained), rules))
        for finding in verdict.findings
    ]


def title_of(finding: Finding, rules: Ruleset | None = None) -> str:
    """Return the title of the incident for a finding that no setting explains."""
    if finding.cause:
        return finding.cause
    if finding.kind == "cards":
        return "There were more copies of a card than the decks hold"
    if rules and finding.kind == "payout" and (bet := side_bet_of(finding, rules)):
        return f"{bet.title} was paid the wrong amount"
    topic = finding.bet if finding.kind == "payout" and finding.rule != "void" else finding.rule
    return _TITLES.get((finding.kind, topic or ""), f"Play broke the clause on {finding.rule}")


def _underlying_breach(finding: Finding, others: Sequence[Finding]) -> Finding:
    """Return the breach that a wrong payment follows from, or else the finding itself."""
    for other in others if finding.kind == "payout" else ():
        if finding.bet == "main" and (other.kind, other.rule) == ("dealer", "dealer"):
            return other
        is_same_bet = (other.box, other.bet, other.name) == (finding.box, finding.bet, finding.name)
        if is_same_bet and (other.kind == "play" or other.cause):
            return other
    return finding


def _key(finding: Finding) -> _Key:
    """Identify a finding across rulesets. One with another amount due counts as a new one."""
    bet = finding.box, finding.hand, finding.bet, finding.name
    return finding.kind, finding.rule, bet, finding.due
