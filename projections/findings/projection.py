"""Write findings: each in its incident, with its claims and what staff have done about it."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, select

from domain.money import Currency
from domain.rounds.record import RoundRecord
from projections.adjustments.tables import LINES
from projections.db.bulk import delete_rows, insert_rows, rows_where
from projections.db.columns import AnyRow, as_total
from projections.db.rollups import Rollup
from projections.findings.resolution import UNRESOLVED, resolve
from projections.findings.rows import finding_of
from projections.findings.tables import (
    ACCEPTED,
    CLAIMS,
    CLEARED,
    FINDING_COUNTS,
    FINDINGS,
    INCIDENT_COUNTS,
    INCIDENT_OWED_TOTALS,
    INCIDENT_PLAYERS,
    OWED_TOTALS,
)
from replay.findings.causes import Cause, title_of
from replay.findings.claims import Claim, cards_of, facts_of
from replay.verdict import Finding

_TALLIES = (FINDING_COUNTS, OWED_TOTALS, INCIDENT_COUNTS, INCIDENT_OWED_TOTALS, INCIDENT_PLAYERS)


class Scene(NamedTuple):
    position: int
    source: str
    round: str | None
    book: str
    table: str | None
    at_us: int
    is_unmatched: bool
    is_timed: bool
    is_open: bool


class _Incident(NamedTuple):
    id: str
    title: str
    setting: str | None
    ruleset: str | None


class _Filed(NamedTuple):
    scene: Scene
    number: int
    finding: Finding
    incident: _Incident
    claims: Sequence[Claim]
    cards: str
    is_cleared: bool = False


class Findings:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._filed: list[_Filed] = []
        self._tallies = {table: Rollup(connection, table) for table in _TALLIES}

    def add(
        self,
        scene: Scene,
        findings: Sequence[Finding],
        causes: Sequence[Cause],
        claims: Sequence[Sequence[Claim]],
        record: RoundRecord | None = None,
        rules: tuple[str, str] | None = None,
    ) -> None:
        """`rules` are the ruleset's name and digest."""
        for number, (finding, cause, its) in enumerate(zip(findings, causes, claims, strict=True)):
            is_of_play = finding.kind not in ("wallet", "conflict")
            incident = _incident_of(scene, cause, rules if is_of_play else None)
            self._filed.append(_Filed(scene, number, finding, incident, its, cards_of(record)))

    def add_cleared(
        self, scene: Scene, cleared: Iterable[tuple[Finding, list[Claim]]], first_number: int
    ) -> None:
        """Add a round's wallet findings that adjustments have settled, after its other findings.

        The order matters, since a round counts under the state of its first finding in an incident.
        """
        for number, (finding, claims) in enumerate(cleared, first_number):
            incident = _incident_of(scene, Cause(title_of(finding)), None)
            filed = _Filed(scene, number, finding, incident, claims, cards="", is_cleared=True)
            self._filed.append(filed)

    def take_out(self, positions: Sequence[int]) -> list[_Filed]:
        cleared = self._rows(CLEARED, "position", positions)
        cleared_keys = {row[:2] for row in cleared}
        rows = self._rows(FINDINGS, "position", positions) + cleared
        found = sorted({row.position for row in rows})
        claims = _grouped(self._rows(CLAIMS, "position", found), "position", "number")
        taken: list[_Filed] = []
        counted: set[tuple[int, str]] = set()
        for x in sorted(rows, key=lambda row: row[:2]):
            its = claims.get((x.position, x.number), [])
            filed = _Filed(
                Scene(
                    x.position,
                    x.source,
                    x.round,
                    x.book,
                    x.table_name,
                    x.at_us,
                    x.is_unmatched,
                    x.is_timed,
                    x.is_open,
                ),
                x.number,
                finding_of(x),
                _Incident(x.incident, x.title, x.setting, x.ruleset),
                [
                    Claim(y.player, Currency(y.currency, y.digits), y.owed, y.wallet_net)
                    for y in its
                ],
                x.cards,
                is_cleared=x[:2] in cleared_keys,
            )
            self._count(-1, filed, x.state, [y.remaining for y in its], counted)
            taken.append(filed)
        for table in FINDINGS, CLEARED, CLAIMS:
            delete_rows(self._connection, table, ["position"], [(at,) for at in found])
        return taken

    def restate(self, positions: Iterable[int]) -> None:
        """For when staff have acted on findings, and nothing needs judging again."""
        self._filed += self.take_out(sorted(positions))
        self.write()

    def write(self) -> None:
        ids = {filed.finding.id for filed in self._filed}
        rounds = {filed.scene.round for filed in self._filed}
        lines = _grouped(self._rows(LINES, "round", rounds), "source", "round")
        accepted = _grouped(self._rows(ACCEPTED, "finding", ids), "finding")
        findings: dict[Table, list[tuple[Any, ...]]] = {FINDINGS: [], CLEARED: []}
        claims: list[tuple[Any, ...]] = []
        placed: list[dict[str, Any]] = []
        counted: set[tuple[int, str]] = set()
        for filed in self._filed:
            scene, f = filed.scene, filed.finding
            its_lines = [] if filed.is_cleared else lines.get((scene.source, scene.round), [])
            state, remaining = resolve(f, filed.claims, its_lines)
            if filed.is_cleared:
                state, remaining = "adjusted", [0] * len(remaining)
            if state == "open" and (acceptances := accepted.get((f.id,))):
                left = (x._replace(owed=y) for x, y in zip(filed.claims, remaining, strict=True))
                is_so_still = facts_of(filed.cards, left) in (row.facts for row in acceptances)
                state = "accepted" if is_so_still else state
            for x in its_lines if f.kind == "wallet" else ():
                if (x.state, x.corrects, x.player) == ("approved", "wallet", f.player):
                    placed.append({"line": x.position, "incident": filed.incident.id})
            self._count(1, filed, state, remaining, counted)
            findings[CLEARED if filed.is_cleared else FINDINGS].append(
                (
                    *(scene.position, filed.number, f.id, f.kind, f.rule, f.message, f.clause),
                    *(f.player, f.box, f.hand, f.bet, f.name, *(f.currency or (None, None))),
                    *(as_total(f.due), as_total(f.paid), *scene[1:], *filed.incident),
                    *(filed.cards, state),
                )
            )
            claims += [
                (
                    scene.position,
                    filed.number,
                    x.player,
                    *x.currency,
                    scene.at_us,
                    x.owed,
                    as_total(x.wallet_net),
                    left,
                )
                for x, left in zip(filed.claims, remaining, strict=True)
            ]
        self._filed = []
        if placed:
            statement = LINES.update().where(LINES.c.position == bindparam("line"))
            self._connection.execute(statement, placed)
        for table, rows in findings.items():
            insert_rows(self._connection, table, rows)
        insert_rows(self._connection, CLAIMS, claims)
        for tally in self._tallies.values():
            tally.write()

    def _count(
        self,
        sign: int,
        filed: _Filed,
        state: str,
        remaining: Sequence[int | None],
        counted: set[tuple[int, str]],
    ) -> None:
        scene, incident, tallies = filed.scene, filed.incident.id, self._tallies
        rounds = sign * ((scene.position, incident) not in counted)
        counted.add((scene.position, incident))
        tallies[FINDING_COUNTS].add_at(scene.at_us, (scene.book, state), sign)
        tallies[INCIDENT_COUNTS].add((incident, scene.table or "", state), sign, rounds)
        for (player, currency, owed, _), left in zip(filed.claims, remaining, strict=True):
            left = left if state in UNRESOLVED else 0
            money = [sign * x for x in (1, *_apart(owed), *_apart(left), left is None)]
            tallies[OWED_TOTALS].add_at(scene.at_us, (scene.book, *currency), *money)
            tallies[INCIDENT_OWED_TOTALS].add((incident, *currency), *money)
            tallies[INCIDENT_PLAYERS].add((incident, player, *currency), *money)

    def _rows(self, table: Table, column: str, keys: Iterable[Any]) -> list[AnyRow]:
        query = select(table).order_by(*table.primary_key)
        return list(rows_where(self._connection, query, table.c[column], keys))


def _incident_of(scene: Scene, cause: Cause, rules: tuple[str, str] | None) -> _Incident:
    """The same findings make the same incident in any home, and after a rebuild."""
    name, digest = rules or (None, None)
    key = json.dumps([scene.book, scene.source, digest, cause.setting or cause.title])
    return _Incident(
        hashlib.sha256(key.encode()).hexdigest()[:12], cause.title, cause.setting, name
    )


def _apart(amount: int | None) -> tuple[int, int]:
    return max(amount or 0, 0), max(-(amount or 0), 0)


def _grouped(rows: Iterable[AnyRow], *columns: str) -> dict[tuple[Any, ...], list[AnyRow]]:
    found: dict[tuple[Any, ...], list[AnyRow]] = {}
    for row in rows:
        found.setdefault(tuple(getattr(row, column) for column in columns), []).append(row)
    return found
