"""Why a round went wrong: the one changed setting that would explain each finding, if any."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import gcd
from typing import Any, NamedTuple, get_args

from msgspec.structs import replace

from domain import events as e
from domain import rules as r
from domain.rounds.record import RoundRecord, SideBetRecord
from domain.side_bets import kind_of
from replay.referee.referee import judge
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
# These are suspected only under the rules of an online game. A cause is part of its incident's id,
# and the incidents that users have under other rules must keep theirs.
_OF_ONLINE_GAMES = ("zero_bets", "double_for_less", "insure_for_less", "play_split_21")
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
    **dict.fromkeys((*_OF_ONLINE_GAMES, "even_money"), (True,)),
    "charlie": (None,),
}
# The settings that can bear on a finding, by its kind and clause. No other is worth a judgement.
_SUSPECTS = {
    ("payout", "payout"): ("rounding", "ties", "dealer_blackjack_takes", "blackjack_pays"),
    ("payout", "dealer_blackjack_takes"): ("dealer_blackjack_takes",),
    ("payout", "surrender"): ("rounding",),
    ("payout", "insurance"): ("rounding", "insurance_pays"),
    ("payout", "charlie"): ("rounding",),
    ("stake", "limits"): ("min_bet", "max_bet", "zero_bets"),
    ("stake", "insurance"): ("rounding", "insurance", "insure_for_less"),
    ("stake", "double"): ("free_split", "insurance", "double_for_less"),
    ("stake", "split"): ("free_split",),
    ("play", "insurance"): ("insure_blackjack", "insurance"),
    ("play", "double"): ("double_after_split", "double"),
    ("play", "split"): ("split", "resplit_aces", "hit_split_aces", "max_hands"),
    ("play", "surrender"): ("surrender",),
    ("play", "peek"): ("peek",),
    ("play", "turn"): ("play_split_21",),
    ("play", "even_money"): ("even_money",),
    ("play", "charlie"): ("charlie",),
    ("dealer", "dealer"): ("dealer",),
    ("dealer", "peek"): ("peek",),
}
_SETTING_IN_WORDS = {
    "blackjack_pays": "Blackjack was paid at other odds",
    "insurance_pays": "Insurance was paid at other odds",
    "charlie": "Charlies were settled by another rule",
    "dealer": "The dealer played by another rule",
    "ties": "Ties were settled by another rule",
    "rounding": "Amounts were rounded the other way",
    "min_bet": "Bets under the smallest were taken",
    "max_bet": "Bets over the largest were taken",
}
_IN_WORDS = {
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
    setting: str | None = None  # As a ruleset's file would have it.


_Candidate = tuple[Cause, r.Ruleset]


def causes(
    events: Sequence[e.Event], rules: r.Ruleset, record: RoundRecord, verdict: Verdict
) -> list[Cause]:
    """One for each finding. A setting has to clear the finding, and bring no new one."""
    findings = verdict.findings
    suspect = [finding for finding in findings if finding.kind in _BY_THE_RULES]
    places = set(map(_place, suspect))
    explained: dict[tuple[Any, ...], Cause] = {}
    left_by: dict[str | None, set[tuple[Any, ...]]] = {}  # Many findings may suspect one setting.
    # A wrong payment often follows from another breach, so those are tried first.
    for finding in sorted(suspect, key=lambda finding: finding.kind == "payout"):
        if _place(finding) in explained:
            continue
        for cause, changed in _candidates(rules, finding, record):
            setting = cause.setting
            if setting not in left_by:
                found = judge(events, changed, record=record).verdict.findings
                left_by[setting] = {_place(x) for x in found if x.kind in _BY_THE_RULES}
            left = left_by[setting]
            if left < places and _place(finding) not in left:
                explained = dict.fromkeys(places - left, cause) | explained
                break
    unexplained = [x for x in suspect if _place(x) not in explained]
    return [
        explained.get(_place(x)) or Cause(title_of(_root(x, unexplained), rules)) for x in findings
    ]


def title_of(finding: Finding, rules: r.Ruleset | None = None) -> str:
    if finding.cause:
        return finding.cause
    if finding.kind == "cards":
        return "There were more copies of a card than the decks hold"
    if rules and finding.kind == "payout" and (bet := _side_bet_of(finding, rules)):
        return f"{bet.title} was paid the wrong amount"
    topic = finding.bet if finding.kind == "payout" and finding.rule != "void" else finding.rule
    return _IN_WORDS.get((finding.kind, topic or ""), f"Play broke the clause on {finding.rule}")


def _side_bet_of(finding: Finding, rules: r.Ruleset) -> r.SideBet | None:
    """Return the side bet whose clause the finding cites."""
    return next(
        (bet for bet in r.side_bets_of(rules).values() if bet.setting == finding.rule), None
    )


def _root(finding: Finding, others: Sequence[Finding]) -> Finding:
    """The breach that a wrong payment follows from, or else the finding itself."""
    for other in others if finding.kind == "payout" else ():
        if finding.bet == "main" and (other.kind, other.rule) == ("dealer", "dealer"):
            return other
        is_same_bet = (other.box, other.bet, other.name) == (finding.box, finding.bet, finding.name)
        if is_same_bet and (other.kind == "play" or other.cause):
            return other
    return finding


def _place(finding: Finding) -> tuple[Any, ...]:
    """With the amount due, so that a setting may not make another finding of an old one."""
    x = finding
    return x.kind, x.rule, x.box, x.hand, x.bet, x.name, x.due


def _candidates(rules: r.Ruleset, finding: Finding, record: RoundRecord) -> Iterator[_Candidate]:
    """Yield each ruleset, one setting away from `rules`, that might explain the finding."""
    side_bet = _side_bet_of(finding, rules) if finding.kind == "payout" else None
    is_a_penny_out = finding.owed in (1, -1, None)
    for key in ("rounding",) if side_bet else _SUSPECTS.get((finding.kind, finding.rule), ()):
        if key != "rounding" or is_a_penny_out:
            yield from _changes(rules, key)
    if (finding.kind, finding.rule) == ("payout", "charlie"):
        yield from _other_charlies(rules)
        yield from _changes(rules, "charlie")
    if side_bet:
        box = next(box for box in record.boxes if box.number == finding.box)
        for bet in box.side_bets:
            if r.side_bet_for(rules, bet.name) == side_bet:
                yield from _other_paytables(rules, side_bet, bet)


def _cause(key: str, setting: str) -> Cause:
    return Cause(_SETTING_IN_WORDS.get(key, f"Play did not keep to the setting {key}"), setting)


@lru_cache(maxsize=256)
def _changes(rules: r.Ruleset, key: str) -> list[_Candidate]:
    if key in _OF_ONLINE_GAMES and not r.online_settings(rules):
        return []
    return [
        (_cause(key, f"{key} = {str(value or False).lower()}"), replace(rules, **{key: value}))
        for value in _VALUES[key]
        if value != getattr(rules, key)
    ]


@lru_cache(maxsize=64)
def _other_charlies(rules: r.Ruleset) -> list[_Candidate]:
    if (charlie := rules.charlie) is None:
        return []
    changes: list[tuple[str, Any]] = [("beats_blackjack", not charlie.beats_blackjack)]
    changes += [("pays", odds) for odds in _ODDS if odds != charlie.pays]
    return [
        (
            _cause("charlie", f"charlie.{key} = {str(value).lower()}"),
            replace(rules, charlie=replace(charlie, **{key: value})),
        )
        for key, value in changes
    ]


def _other_paytables(
    rules: r.Ruleset, offer: r.SideBet, bet: SideBetRecord
) -> Iterator[_Candidate]:
    """Yield the rules with each outcome in turn at the odds that the bet was really paid."""
    kind, title = kind_of(offer), f"{offer.title} was paid at other odds"
    if kind.uses_dealers_hand:
        pushes = not offer.blackjack_pushes
        setting = f"{offer.setting}.blackjack_pushes = {str(pushes).lower()}"
        cause = Cause(f"{offer.title} was settled by another rule on a blackjack", setting)
        yield cause, _with_side_bet(rules, replace(offer, blackjack_pushes=pushes))
    wins, rest = divmod((bet.paid or 0) - bet.stake, bet.stake or 1)
    if rest or not 0 < wins < 10_000:
        return
    # Without suits several tiers of pair fit, and the commonest is named.
    for outcome in reversed(list(kind.outcomes)) if offer.name == r.PAIRS else kind.outcomes:
        pays = tuple(sorted((dict(offer.pays) | {outcome: f"{wins}:1"}).items()))
        setting = f"{offer.setting}.pays.{outcome} = {wins}"
        if offer.name == r.PAIRS:
            setting = f"{offer.setting}.{outcome} = {wins}:1"
        yield Cause(title, setting), _with_side_bet(rules, replace(offer, pays=pays))


def _with_side_bet(rules: r.Ruleset, changed: r.SideBet) -> r.Ruleset:
    if changed.name == r.PAIRS:
        return replace(rules, pairs=r.PairOdds(**dict(changed.pays)))
    bets = tuple(changed if bet.name == changed.name else bet for bet in rules.side_bets)
    return replace(rules, side_bets=bets)
