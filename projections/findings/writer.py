"""Write findings: each in its incident, with its claims, its state and its share of the totals."""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, select

from domain.rounds.record import RoundRecord
from projections.adjustments.tables import LINES
from projections.db.bulk import delete_at, insert_rows, is_empty, rows_where
from projections.db.columns import AnyRow, as_total
from projections.db.reading import currency_of
from projections.db.rollups import Rollup
from projections.db.tags import MIXED, key_of_tags
from projections.findings.queries import bounds_of, finding_of
from projections.findings.resolution import UNRESOLVED, State, resolve
from projections.findings.tables import (
    ACCEPTED,
    CLAIMS,
    CLEARED,
    FINDING_COUNTS,
    FINDINGS,
    INCIDENT_COUNTS,
    INCIDENT_OWED_TOTALS,
    INCIDENT_PLAYERS,
    LINE_INCIDENTS,
    OWED_TOTALS,
)
from replay.findings.causes import Cause
from replay.findings.claims import Claim, facts_digest, is_overpayment
from replay.judging import ExplainedFinding
from replay.verdict import Finding

_ROLLUPS = (FINDING_COUNTS, OWED_TOTALS, INCIDENT_COUNTS, INCIDENT_OWED_TOTALS, INCIDENT_PLAYERS)


class Subject(NamedTuple):
    """The round, or the unmatched wallet rows, that findings are about. The fields are columns."""

    position: int
    source: str
    round: str | None
    book: str
    table_name: str | None
    at_us: int
    is_unmatched: bool = False
    is_timed: bool = True
    is_open: bool = False


class RulesetId(NamedTuple):
    name: str
    digest: str


class _Incident(NamedTuple):
    id: str
    title: str
    setting: str | None
    ruleset: str | None


class _Entry(NamedTuple):
    """All that is stored of a finding, but for what staff's actions decide."""

    subject: Subject
    number: int
    finding: Finding
    incident: _Incident
    claims: Sequence[Claim]
    cards: str
    is_cleared: bool
    tags: str
    claim_tags: Sequence[str]  # Of each claim's player.
    detected_us: int


class FindingsWriter:
    """One change to the findings: `remove` some, `add` some, and then `write`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._entries: list[_Entry] = []
        self._rollups = {table: Rollup(connection, table) for table in _ROLLUPS}
        self._counted: set[tuple[int, int, str]] = set()  # Sign, position and incident.
        self._cleared: dict[int, str] = {}  # By line, the incident of the finding that it cleared.

    def add(
        self,
        subject: Subject,
        findings: Sequence[ExplainedFinding],
        cards: str,
        ruleset: RulesetId | None,
        record: RoundRecord | None = None,
    ) -> None:
        """Add all of a subject's findings.

        The order matters, since a round counts under the state of its first finding in an incident.
        """
        tags = record.tags if record else {}
        of_round = key_of_tags(record.players_by_tags()) if record and tags else ""
        of_others = "" if of_round.startswith(MIXED) else of_round
        for number, explained in enumerate(findings):
            finding, is_cleared = explained.finding, explained.is_cleared
            is_of_play = finding.kind not in ("wallet", "conflict")
            incident = _incident_of(
                subject.book, subject.source, explained.cause, ruleset if is_of_play else None
            )
            self._cleared |= dict.fromkeys(explained.cleared_by, incident.id)
            digest = "" if is_cleared else cards
            of_claims = [tags.get(claim.player, of_others) for claim in explained.claims]
            concerned = {
                *of_claims,
                *([tags.get(finding.player, of_others)] if finding.player else []),
            }
            its_tags = concerned.pop() if len(concerned) == 1 else of_round
            facts = finding, incident, explained.claims, digest, is_cleared
            self._entries.append(
                _Entry(subject, number, *facts, its_tags, of_claims, explained.detected_us)
            )

    def remove(self, positions: Iterable[int]) -> list[_Entry]:
        """Delete the findings at these positions, and return them."""
        positions = set(positions)
        cleared = self._read(CLEARED, "position", positions)
        cleared_keys = {row[:2] for row in cleared}
        rows = self._read(FINDINGS, "position", positions) + cleared
        found = sorted({row.position for row in rows})
        claims = _group(self._read(CLAIMS, "position", found), "position", "number")
        removed = []
        for row in sorted(rows, key=lambda row: row[:2]):
            claim_rows = claims.get(row[:2], [])
            entry = _entry_of(row, claim_rows, is_cleared=row[:2] in cleared_keys)
            self._count(-1, entry, row.state, [claim.remaining for claim in claim_rows])
            removed.append(entry)
        for table in FINDINGS, CLEARED, CLAIMS:
            delete_at(self._connection, table, found)
        return removed

    def restate(self, positions: Iterable[int]) -> None:
        """Work out the state of stored findings again, after staff have acted on them."""
        self._entries += self.remove(positions)
        self._write_findings()

    def write(self) -> None:
        incidents = self._write_findings() | self._cleared
        links = [(line, incident, True) for line, incident in incidents.items()]
        replacing = "(line) DO UPDATE SET incident = excluded.incident"
        insert_rows(self._connection, LINE_INCIDENTS, links, replacing)

    def _write_findings(self) -> dict[int, str]:
        """Return, for each approved line on a wallet that has a finding, that one's incident."""
        rounds = {entry.subject.round for entry in self._entries}
        lines = _group(self._read(LINES, "round", rounds), "source", "round", "player")
        ids = {entry.finding.id for entry in self._entries}
        accepted = _group(self._read(ACCEPTED, "finding", ids), "finding")
        rows: dict[Table, list[tuple[Any, ...]]] = {FINDINGS: [], CLEARED: [], CLAIMS: []}
        incidents: dict[int, str] = {}
        for entry in self._entries:
            finding = entry.finding
            its_lines = _lines_on(entry, lines) if lines else {}
            state, remaining = _state_of(entry, its_lines, accepted.get((finding.id,), ()))
            self._count(1, entry, state, remaining)
            rows[CLEARED if entry.is_cleared else FINDINGS].append(_row_of(entry, state))
            for claim, left, tags in zip(entry.claims, remaining, entry.claim_tags, strict=True):
                rows[CLAIMS].append((*_claim_row_of(entry, claim, left), tags))
            for line in its_lines.get(finding.player or "", ()) if finding.kind == "wallet" else ():
                if line.state == "approved" and line.corrects == "wallet":
                    incidents[line.position] = entry.incident.id
        for table, new in rows.items():
            insert_rows(self._connection, table, new)
        for rollup in self._rollups.values():
            rollup.write()
        return incidents

    def _count(self, sign: int, entry: _Entry, state: str, remaining: Sequence[int | None]) -> None:
        subject, incident, rollups = entry.subject, entry.incident.id, self._rollups
        rounds = sign * ((sign, subject.position, incident) not in self._counted)
        self._counted.add((sign, subject.position, incident))
        rollups[FINDING_COUNTS].add_at(subject.at_us, (subject.book, state, entry.tags), sign)
        rollups[INCIDENT_COUNTS].add((incident, subject.table_name or "", state), sign, rounds)
        claims = zip(entry.claims, remaining, entry.claim_tags, strict=True)
        for (player, currency, owed, _, bounds), left, tags in claims:
            left = left if state in UNRESOLVED else 0
            money = _amounts_of(sign, owed, left, bounds)
            rollups[OWED_TOTALS].add_at(subject.at_us, (subject.book, *currency, tags), *money)
            rollups[INCIDENT_OWED_TOTALS].add((incident, *currency), *money)
            rollups[INCIDENT_PLAYERS].add((incident, player, *currency), *money)

    def _read(self, table: Table, column: str, keys: Collection[Any]) -> list[AnyRow]:
        if not keys or is_empty(self._connection, table):
            return []
        query = select(table).order_by(*table.primary_key)
        return list(rows_where(self._connection, query, table.c[column], keys))


def _lines_on(
    entry: _Entry, lines: Mapping[tuple[Any, ...], list[AnyRow]]
) -> dict[str, list[AnyRow]]:
    """Return the lines on the finding's round, for each player with a claim who has any."""
    source, round_id = entry.subject.source, entry.subject.round
    return {
        claim.player: found
        for claim in (() if entry.is_cleared else entry.claims)
        if (found := lines.get((source, round_id, claim.player)))
    }


def _state_of(
    entry: _Entry, lines: Mapping[str, Sequence[AnyRow]], acceptances: Sequence[AnyRow]
) -> tuple[State, Sequence[int | None]]:
    """Return a finding's state, and what remains of each of its claims."""
    if entry.is_cleared:
        return "adjusted", [0] * len(entry.claims)
    state, remaining = resolve(entry.finding, entry.claims, lines)
    if state == "open" and acceptances:
        claims = zip(entry.claims, remaining, strict=True)
        amounts = ((claim.player, claim.currency, left, claim.wallet_net) for claim, left in claims)
        facts = facts_digest(entry.cards, amounts)
        if any(row.facts == facts for row in acceptances):
            state = "accepted"
    return state, remaining


@lru_cache(maxsize=1024)
def _incident_of(book: str, source: str, cause: Cause, ruleset: RulesetId | None) -> _Incident:
    """Return a finding's incident, whose id is the same in any home and after a rebuild."""
    name, digest = ruleset or (None, None)
    key = json.dumps([book, source, digest, cause.setting or cause.title])
    id_ = hashlib.sha256(key.encode()).hexdigest()[:12]
    return _Incident(id_, cause.title, cause.setting, name)


def _row_of(entry: _Entry, state: State) -> tuple[Any, ...]:
    finding = entry.finding
    return (
        entry.subject.position,
        entry.number,
        finding.id,
        finding.kind,
        finding.rule,
        finding.message,
        finding.clause,
        finding.player,
        finding.box,
        finding.hand,
        finding.bet,
        finding.name,
        *(finding.currency or (None, None)),
        as_total(finding.due),
        as_total(finding.paid),
        *entry.subject[1:],
        *entry.incident,
        entry.cards,
        state,
        entry.tags,
        entry.detected_us,
    )


def _claim_row_of(entry: _Entry, claim: Claim, remaining: int | None) -> tuple[Any, ...]:
    player, (code, digits), owed, wallet_net, bounds = claim
    key = entry.subject.position, entry.number, player, code, digits
    amounts = entry.subject.at_us, owed, as_total(wallet_net), remaining
    return key + amounts + (bounds or (None, None))


def _entry_of(row: AnyRow, claims: Sequence[AnyRow], is_cleared: bool) -> _Entry:
    return _Entry(
        Subject._make(getattr(row, column) for column in Subject._fields),
        row.number,
        finding_of(row),
        _Incident(row.incident, row.title, row.setting, row.ruleset),
        [
            Claim(claim.player, currency_of(claim), claim.owed, claim.wallet_net, bounds_of(claim))
            for claim in claims
        ],
        row.cards,
        is_cleared,
        row.tags,
        [claim.tags for claim in claims],
        row.detected_us,
    )


def _amounts_of(
    sign: int, owed: int | None, left: int | None, bounds: tuple[int, int] | None
) -> tuple[int, ...]:
    """Return what a claim adds to a table of amounts owed, or takes out of it if `sign` is -1."""
    unknown = (sign, sign * is_overpayment(bounds)) if left is None else (0, 0)
    return sign, *_under_and_over(sign, owed or 0), *_under_and_over(sign, left or 0), *unknown


def _under_and_over(sign: int, amount: int) -> tuple[int, int]:
    """Split an amount owed into what was underpaid and what was overpaid."""
    return (sign * amount, 0) if amount > 0 else (0, sign * -amount)


def _group(rows: Iterable[AnyRow], *columns: str) -> dict[tuple[Any, ...], list[AnyRow]]:
    found: dict[tuple[Any, ...], list[AnyRow]] = {}
    for row in rows:
        found.setdefault(tuple(getattr(row, column) for column in columns), []).append(row)
    return found
