"""Work out when each finding was detected: when the journal first held all that it rests on.

A finding rests on its round, and perhaps on wallet rows or a revealed seed. Where those came in
several steps, the earlier states are judged again to see which step brought the finding.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache, partial

from msgspec.structs import replace
from sqlalchemy import Connection, select

from domain import events as e
from domain.rounds.fold import fold
from domain.rounds.record import RoundRecord
from domain.rounds.versions import RoundVersion
from domain.streams import import_stream, round_stream, round_version_number
from domain.times import to_microseconds
from journal.reader import Reader
from journal.round_versions import read_round_versions
from projections.wallet.tables import PERIODS
from replay.judging import ExplainedFinding, JudgedRound, JudgedUnmatched, RoundInput
from replay.referee.citing import cite
from replay.referee.referee import judge
from replay.shuffles.seeds import revealed_seed
from replay.verdict import Finding
from replay.wallet.reconcile import Wallet, reconcile_round

MAX_STEPS = 20  # Of a round, or of a player's rows in it, that are judged again.

_Step = tuple[int, str]  # A position, and the import that recorded the event there.
_Identity = tuple[str, str]


class Detection:
    """Sets `detected_us` on the findings that judging has given."""

    def __init__(self, connection: Connection, journal: Reader) -> None:
        self._journal = journal
        self._import_time = cache(partial(_import_time, journal))
        self._periods = cache(partial(_periods_of, connection))

    def date_round(self, round_: RoundInput, judged: JudgedRound) -> None:
        if judged.awaited:
            self.date_unmatched(judged.awaited)
        if not judged.findings:
            return
        version, record = round_.version, round_.record
        before, sent = self._found_before(round_), _sending_times(version)
        of_wallet = self._wallet_times(judged.findings, round_.wallet, record)
        for explained, wallet_us in zip(judged.findings, of_wallet, strict=True):
            finding = explained.finding
            if finding.kind == "conflict":
                explained.detected_us = wallet_us or _contest_time(version, finding)
                continue
            round_us = before.get(_identity(finding)) or sent.get(finding.player) or sent[None]
            explained.detected_us = max(round_us, wallet_us, self._reveal_time(round_, finding))

    def date_unmatched(self, judged: JudgedUnmatched) -> None:
        rows = judged.rows
        times = self._wallet_times(judged.findings, rows.wallet, None, rows.source, rows.round)
        for explained, wallet_us in zip(judged.findings, times, strict=True):
            explained.detected_us = wallet_us

    def _found_before(self, round_: RoundInput) -> dict[_Identity, int]:
        """Return the findings that the round had while it was open, or in an earlier version.

        So neither accepting a version nor importing a retracted round again restarts the clock.
        """
        found: dict[_Identity, int] = {}
        for version, end in self._earlier_states(round_.version):
            events = version.events[:end]
            record = fold(events)
            judgement = judge(
                events,
                self._journal.ruleset(version.opened.ruleset),
                record=record,
                shoe_excess=round_.shoe_excess if record == round_.record else None,
                seeds=round_.seeds,
                wallet=round_.wallet,
            )
            sent = _sending_times(version, end)
            for finding in judgement.verdict.findings:
                found.setdefault(_identity(finding), sent.get(finding.player) or sent[None])
        return found

    def _earlier_states(self, current: RoundVersion) -> Iterator[tuple[RoundVersion, int | None]]:
        """Yield each version that has stood, with how many of its events it had at the time."""
        opened, count = current.opened, min(round_version_number(current.stream) - 1, MAX_STEPS)
        streams = [round_stream(opened.source, opened.round, n + 1) for n in range(count)]
        earlier = read_round_versions(self._journal, streams, current.position) if streams else {}
        for version in (*(earlier[name] for name in streams if name in earlier), current):
            if version.opened.contests and e.VersionAccepted not in map(type, version.events):
                continue
            ends = [
                at for at, event in enumerate(version.events) if type(event) is e.RoundContinued
            ]
            yield from ((version, end) for end in ends[:MAX_STEPS])
            if version is not current:
                yield version, None

    def _reveal_time(self, round_: RoundInput, finding: Finding) -> int:
        """Return when the seed behind a finding was revealed, or 0 if it rests on none."""
        if finding.kind != "shuffle" or finding.subject == "nonce":
            return 0
        if round_.dealing:
            retired = round_.dealing.shoe.retired
            return to_microseconds(retired.at) if retired else 0
        reveals = round_.seeds.reveals if round_.seeds else ()
        seed = revealed_seed(round_.record, reveals)
        imports = (reveal.origin.import_id for reveal in reveals if reveal.seed == seed)
        return next(map(self._import_time, imports), 0)

    def _wallet_times(
        self,
        findings: Sequence[ExplainedFinding],
        wallet: Wallet | None,
        record: RoundRecord | None,
        source: str = "",
        round_id: str | None = None,
    ) -> Iterator[int]:
        """Yield when each finding's statement was imported, or 0 if it rests on none."""
        kinds = {explained.finding.kind for explained in findings}
        if wallet is None or kinds.isdisjoint(("wallet", "conflict")):
            yield from (0 for _ in findings)
            return
        if record:
            source, round_id = record.source, record.round
        contests = {row.subject: row.import_id for row in reversed(wallet.contested)}
        cover = self._first_cover(record) if record and wallet.covers_its_time else None
        wallets, bettors = _by_player(wallet), record.bettors_by_player() if record else {}
        for explained in findings:
            finding, import_id = explained.finding, None
            if finding.kind == "conflict":
                import_id = contests.get(finding.subject)
            elif finding.kind == "wallet" and finding.player:
                bets = record and replace(record, boxes=bettors.get(finding.player, []))
                own = wallets[finding.player]
                import_id = _import_behind(finding, own, cover, bets, source, round_id)
            yield self._import_time(import_id) if import_id else 0

    def _first_cover(self, record: RoundRecord) -> _Step | None:
        """Return the first statement in force that covers the time of a round."""
        at = to_microseconds(record.time) if record.time else 0
        covering = (step for step, start, end in self._periods(record.source) if start <= at <= end)
        return next(covering, None)


def _import_behind(
    finding: Finding,
    wallet: Wallet,
    cover: _Step | None,
    record: RoundRecord | None,
    source: str,
    round_id: str | None,
) -> str | None:
    """Return the import since which one player's rows have shown a finding without a break."""
    placed = [(row.position, row.import_id) for row in wallet.rows]
    if cover and all(step < cover for step in placed) and reconcile_round(record, wallet).is_whole:
        cover = None  # It added nothing, so the runner did not judge the round again for it.
    placed += [cover] if cover else []
    ends = {import_id: position for position, import_id in sorted(placed)}
    steps = sorted((position, import_id) for import_id, position in ends.items())
    if len(steps) < 2:
        return steps[0][1] if steps else None
    since = None
    for end, import_id in reversed(steps[:-1][:MAX_STEPS] + steps[-1:]):
        then = Wallet(
            rows=[row for row in wallet.rows if row.position <= end],
            covers_its_time=cover is not None and cover[0] <= end,
            approved={at: line for at, line in wallet.approved.items() if at <= end},
        )
        found = reconcile_round(record, then).findings
        cite(found, source, round_id)
        if _identity(finding) in map(_identity, found):
            since = import_id
        elif since:  # Until then, it may be one that an adjustment has put right.
            break
    return since or steps[-1][1]


def _by_player(wallet: Wallet) -> dict[str, Wallet]:
    wallets: dict[str, Wallet] = defaultdict(Wallet)
    for row in wallet.rows:
        wallets[row.player].rows.append(row)
    for position, line in wallet.approved.items():
        wallets[line.player].approved[position] = line
    return wallets


def _sending_times(version: RoundVersion, end: int | None = None) -> dict[str | None, int]:
    """Return since when a version has stood with its first `end` events, under the key None.

    A round in parts counts from its first part, and for each player from their own.
    """
    times: dict[str | None, datetime] = {None: version.opened.recorded_at}
    at = version.opened.recorded_at
    for _, event in version.placed if version.is_in_parts else ():
        if type(event) is e.PartRecorded:
            at = event.recorded_at
        elif isinstance(event, e.BetPlaced):
            times.setdefault(event.player, at)
    events = version.events[:end]
    later = [event.recorded_at for event in events if type(event) is e.RoundContinued]
    if version.opened.contests:  # It was not judged until it was accepted.
        later += [event.at for event in version.events if type(event) is e.VersionAccepted][:1]
    return {player: to_microseconds(max([time, *later])) for player, time in times.items()}


def _contest_time(version: RoundVersion, finding: Finding) -> int:
    """Return when the version that a conflict is with was recorded."""
    times = (
        event.recorded_at
        for event in version.events
        if type(event) is e.RoundContested and " ".join(event.differs) == finding.subject
    )
    return to_microseconds(next(times, version.opened.recorded_at))


def _identity(finding: Finding) -> _Identity:
    """Return its id and its cause. The id alone stays when further rows make it another fault."""
    return finding.id, finding.cause


def _import_time(journal: Reader, import_id: str) -> int:
    first = journal.first_entry(import_stream(import_id))
    started = first and first.event
    return to_microseconds(started.at) if isinstance(started, e.ImportStarted) else 0


def _periods_of(connection: Connection, source: str) -> list[tuple[_Step, int, int]]:
    rows = connection.execute(select(PERIODS).filter_by(source=source).order_by(PERIODS.c.position))
    return [((row.position, row.imports.split()[0]), row.start_us, row.end_us) for row in rows]
