"""Judge a round from its events and its context: its verdict, postings and explained findings.

These functions are pure, and their inputs and results can be pickled, so any `Executor` can run
them. The caller reads the events and gathers the context.
"""

from collections.abc import Sequence

from msgspec import Struct

from domain.events import RoundOpened
from domain.postings import Postings, round_postings
from domain.rounds.record import RoundRecord
from domain.rounds.versions import RoundVersion
from domain.rules import Ruleset
from domain.times import to_microseconds
from replay.findings.causes import Cause, causes_of, title_of
from replay.findings.claims import Claim, claims_of
from replay.findings.cleared import cleared_findings
from replay.referee.card_count import Excess
from replay.referee.citing import cite
from replay.referee.referee import Judgement, judge
from replay.shuffles.dealing import Dealing
from replay.shuffles.seeds import SeedEvidence
from replay.verdict import Finding, Verdict
from replay.wallet.payments import Payment
from replay.wallet.reconcile import Wallet, awaited_wallet, reconcile_round

# Raise this after any change to what judging gives for the same events. Every view is then rebuilt.
JUDGING_VERSION = 5


class RoundInput(Struct, gc=False):
    """One version of a round, with what the rest of the journal says about it.

    A part of the context that is None leaves its check undone, and the verdict says so.
    """

    version: RoundVersion
    record: RoundRecord  # The version's events, folded.
    rules: Ruleset
    shoe_excess: Sequence[Excess] | None = None  # Its cards that were one too many for its shoe.
    dealing: Dealing | None = None
    seeds: SeedEvidence | None = None
    wallet: Wallet | None = None

    @property
    def position(self) -> int:
        """The position of its first event, which is the round's key in the views."""
        return self.version.position

    @property
    def event_count(self) -> int:
        """How many events it is judged from, with those of its shoe or its seed."""
        count = len(self.version.stored) + len(self.version.retractions)
        count += self.dealing.shoe.event_count if self.dealing else 0
        return count + (self.seeds.events if self.seeds else 0)


class ExplainedFinding(Struct, gc=False):
    """A finding, with its likely cause and what it leaves each player owed."""

    finding: Finding
    cause: Cause
    claims: Sequence[Claim]
    # The positions of any lines of adjustments that have put it right, and so out of the verdict.
    cleared_by: Sequence[int] = ()
    detected_us: int = 0  # It takes the journal, so `projections.judging.detection` sets it.

    @property
    def is_cleared(self) -> bool:
        return bool(self.cleared_by)


class JudgedRound(Struct, gc=False):
    """All that judging says of one round."""

    position: int
    stream: str
    opened: RoundOpened
    record: RoundRecord
    at_us: int  # When it was played, or else recorded.
    event_count: int
    verdict: Verdict
    findings: Sequence[ExplainedFinding]  # The verdict's, and then the cleared ones.
    postings: Postings
    payments: dict[int, Payment]  # Of each approved line of an adjustment, by its position.
    awaited: "JudgedUnmatched | None" = None  # Wallet rows for players whose parts have not come.

    @property
    def has_only_private_findings(self) -> bool:
        """Whether each finding, with its cause and claims, stays as it is whoever else bets.

        That holds for one bet's wrong amount that no setting explains. Another player could be
        concerned by a breach of play, or show that a setting was not the cause.
        """
        return all(
            explained.finding.kind in ("payout", "stake") and explained.cause.setting is None
            for explained in self.findings
        )


class UnmatchedInput(Struct, gc=False):
    """Wallet rows that have no recorded round. The position and the time are the first row's."""

    position: int
    source: str
    round: str | None  # None for a deposit or a withdrawal.
    at_us: int
    wallet: Wallet


class JudgedUnmatched(Struct, gc=False):
    """All that judging says of wallet rows that have no recorded round."""

    rows: UnmatchedInput
    findings: Sequence[ExplainedFinding]
    payments: dict[int, Payment]


def run_referee(round_: RoundInput) -> Judgement:
    """Return the referee's judgement alone, which has the settlement of every bet."""
    return judge(
        round_.version.events,
        round_.rules,
        record=round_.record,
        shoe_excess=round_.shoe_excess,
        dealing=round_.dealing,
        seeds=round_.seeds,
        wallet=round_.wallet,
    )


def judge_round(round_: RoundInput) -> JudgedRound:
    """Referee a round, explain its findings, and work out its postings."""
    version, record, wallet = round_.version, round_.record, round_.wallet
    judgement = run_referee(round_)
    verdict = judgement.verdict
    findings: list[ExplainedFinding] = []
    if verdict.findings:
        findings += map(
            ExplainedFinding,
            verdict.findings,
            causes_of(version.events, round_.rules, record, verdict),
            claims_of(verdict.findings, verdict.debts, record),
        )
    if wallet and wallet.approved:
        for finding, claims, lines in cleared_findings(record, wallet, judgement.payments):
            cause = Cause(title_of(finding))
            findings.append(ExplainedFinding(finding, cause, claims, cleared_by=lines))
    return JudgedRound(
        round_.position,
        version.stream,
        version.opened,
        record,
        to_microseconds(record.time or version.opened.recorded_at),
        round_.event_count,
        verdict,
        findings,
        round_postings(version.events, round_.rules),
        judgement.payments,
        _judge_awaited(record, wallet) if wallet and record.is_partial else None,
    )


def _judge_awaited(record: RoundRecord, wallet: Wallet) -> JudgedUnmatched | None:
    awaited = awaited_wallet(record, wallet)
    if not awaited.rows:
        return None
    first = awaited.rows[0]
    at_us = to_microseconds(first.at)
    return judge_unmatched(
        UnmatchedInput(first.position, record.source, record.round, at_us, awaited)
    )


def judge_unmatched(rows: UnmatchedInput) -> JudgedUnmatched:
    """Find what is wrong with wallet rows that have no recorded round."""
    reconciled = reconcile_round(None, rows.wallet)
    findings = reconciled.findings
    cite(findings, rows.source, rows.round)
    explained = [
        ExplainedFinding(finding, Cause(title_of(finding)), claims)
        for finding, claims in zip(findings, claims_of(findings, [], None), strict=True)
    ]
    return JudgedUnmatched(rows, explained, reconciled.payments)
