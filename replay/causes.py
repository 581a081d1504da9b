"""Why a round went wrong: the one changed setting that would explain each finding, if any."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import gcd
from typing import Any, NamedTuple, get_args

from msgspec.structs import replace

from domain import events as e
from domain import rules as r
from domain.record import RoundRecord
from replay.referee import judge
from replay.verdict import Finding, Verdict

# A wider search would find odds for any wrong amount. The usual ones go first, since on a very
# small stake several odds round to the same payment.
_ODDS = tuple(
    dict.fromkeys(
        ["6:5", "1:1", "3:2", "7:5", "2:1"]
        + [f"{a}:{b}" for b in range(1, 6) for a in range(1, 3 * b + 1) if gcd(a, b) == 1]
    )
)
_BY_THE_RULES = ("payout", "stake", "play", "dealer")
_FLAG = (True, False)
_VALUES: dict[str, Sequence[Any]] = {
    "ties": get_args(r.Ties),
    "dealer": ("stand-17", "hit-soft-17"),
    "peek": ("ace-or-ten", "ace", "never"),
    "dealer_blackjack_takes": get_args(r.BlackjackTakes),
    "insurance": ("extra", "from-bet"),
    "double": ("any-two",),
    "split": ("value",),
    "surrender": ("late",),
    "rounding": ("up", "down"),
    "max_hands": range(2, 9),
    "blackjack_pays": _ODDS,
    "insurance_pays": _ODDS,
    **dict.fromkeys(("min_bet", "max_bet"), (None,)),
    **dict.fromkeys(("insure_blackjack", "double_after_split", "free_split"), _FLAG),
    **dict.fromkeys(("resplit_aces", "hit_split_aces"), _FLAG),
}
# The settings that can bear on a finding, by its kind and clause. No other is worth a judgement.
_SUSPECTS = {
    ("payout", "payout"): ("rounding", "ties", "dealer_blackjack_takes", "blackjack_pays"),
    ("payout", "dealer_blackjack_takes"): ("dealer_blackjack_takes",),
    ("payout", "surrender"): ("rounding",),
    ("payout", "insurance"): ("rounding", "insurance_pays"),
    ("payout", "pairs"): ("rounding",),
    ("stake", "limits"): ("min_bet", "max_bet"),
    ("stake", "insurance"): ("rounding", "insurance"),
    ("stake", "double"): ("free_split", "insurance"),
    ("stake", "split"): ("free_split",),
    ("play", "insurance"): ("insure_blackjack", "insurance"),
    ("play", "double"): ("double_after_split", "double"),
    ("play", "split"): ("split", "resplit_aces", "hit_split_aces", "max_hands"),
    ("play", "surrender"): ("surrender",),
    ("play", "peek"): ("peek",),
    ("dealer", "dealer"): ("dealer",),
    ("dealer", "peek"): ("peek",),
}
_SETTING_IN_WORDS = {
    "blackjack_pays": "Blackjack was paid at other odds",
    "insurance_pays": "Insurance was paid at other odds",
    "pairs": "Perfect Pairs was paid at other odds",
    "dealer": "The dealer played by another rule",
    "ties": "Ties were settled by another rule",
    "rounding": "Amounts were rounded the other way",
    "min_bet": "Bets under the smallest were taken",
    "max_bet": "Bets over the largest were taken",
}
_IN_WORDS = {
    ("payout", "main"): "Hands were paid the wrong amount",
    ("payout", "pairs"): "Perfect Pairs was paid the wrong amount",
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
    setting: str | None = None  # As a ruleset's file would have it.


def causes(
    events: Sequence[e.Event], rules: r.Ruleset, record: RoundRecord, verdict: Verdict
) -> list[Cause]:
    """One for each finding. A setting has to clear the finding, and bring no new one."""
    findings = verdict.findings
    suspect = [finding for finding in findings if finding.kind in _BY_THE_RULES]
    places = set(map(_place, suspect))
    explained: dict[tuple[Any, ...], Cause] = {}
    left_by: dict[str, set[tuple[Any, ...]]] = {}  # Many findings may suspect one setting.
    # A wrong payment often follows from another breach, so those are tried first.
    for finding in sorted(suspect, key=lambda finding: finding.kind == "payout"):
        if _place(finding) in explained:
            continue
        for setting, changed in _candidates(rules, finding, record):
            if setting not in left_by:
                found = judge(events, changed, record=record).verdict.findings
                left_by[setting] = {_place(x) for x in found if x.kind in _BY_THE_RULES}
            left = left_by[setting]
            if left < places and _place(finding) not in left:
                cause = Cause(_title_for(setting), setting)
                explained = dict.fromkeys(places - left, cause) | explained
                break
    unexplained = [x for x in suspect if _place(x) not in explained]
    return [explained.get(_place(x)) or Cause(title_of(_root(x, unexplained))) for x in findings]


def _title_for(setting: str) -> str:
    key = setting.split()[0].split(".")[0]
    return _SETTING_IN_WORDS.get(key, f"Play did not keep to the setting {key}")


def title_of(finding: Finding) -> str:
    if finding.cause:
        return finding.cause
    if finding.kind == "cards":
        return "There were more copies of a card than the decks hold"
    topic = finding.bet if finding.kind == "payout" and finding.rule != "void" else finding.rule
    return _IN_WORDS.get((finding.kind, topic or ""), f"Play broke the clause on {finding.rule}")


def _root(finding: Finding, others: Sequence[Finding]) -> Finding:
    """The breach that a wrong payment follows from, or else the finding itself."""
    for other in others if finding.kind == "payout" else ():
        if finding.bet == "main" and (other.kind, other.rule) == ("dealer", "dealer"):
            return other
        if other.kind == "play" and (other.box, other.bet) == (finding.box, finding.bet):
            return other
    return finding


def _place(finding: Finding) -> tuple[Any, ...]:
    """With the amount due, so that a setting may not make another finding of an old one."""
    x = finding
    return x.kind, x.rule, x.box, x.hand, x.bet, x.due


def _candidates(
    rules: r.Ruleset, finding: Finding, record: RoundRecord
) -> Iterator[tuple[str, r.Ruleset]]:
    box = next((box for box in record.boxes if box.number == finding.box), None)
    is_a_penny_out = finding.owed in (1, -1, None)
    for key in _SUSPECTS.get((finding.kind, finding.rule), ()):
        if key != "rounding" or is_a_penny_out:
            yield from _changes(rules, key)
    if finding.rule == "pairs" and rules.pairs and box and (bet := box.pairs) and bet.stake:
        wins, rest = divmod((bet.paid or 0) - bet.stake, bet.stake)
        for tier in rules.pairs.__struct_fields__ if 0 < wins < 10_000 and not rest else ():
            odds = replace(rules.pairs, **{tier: f"{wins}:1"})
            yield f"pairs.{tier} = {wins}:1", replace(rules, pairs=odds)


@lru_cache(maxsize=256)
def _changes(rules: r.Ruleset, key: str) -> list[tuple[str, r.Ruleset]]:
    return [
        (f"{key} = {str(value or False).lower()}", replace(rules, **{key: value}))
        for value in _VALUES[key]
        if value != getattr(rules, key)
    ]
