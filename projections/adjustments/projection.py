"""Write what staff have done about findings: adjustments and acceptances."""

import json

from sqlalchemy import Connection, delete, select

from domain.casework import events as d
from domain.casework.adjustment import adjustment_from
from domain.errors import DamagedJournalError
from domain.postings import adjustment_postings
from domain.streams import ACCEPTANCE_PREFIX, ADJUSTMENT_PREFIX, RoundKey
from domain.times import to_microseconds
from journal.reader import Reader, Run
from projections.adjustments.tables import ADJUSTMENTS, LINES
from projections.db.bulk import insert_rows, rows_where
from projections.db.rollups import Totals, add_to
from projections.findings.projection import Findings
from projections.findings.tables import ACCEPTED, FINDINGS
from projections.ledger.projection import Books


def note_adjustment(connection: Connection, journal: Reader, run: Run) -> set[RoundKey]:
    """Returns the rounds that now have to be held against the wallet again."""
    placed = journal.read_placed([run.stream], run.end)[run.stream]
    id_ = run.stream.removeprefix(ADJUSTMENT_PREFIX)
    adjustment = adjustment_from(id_, [event for _, event in placed])
    lines = {at: x for at, x in placed if isinstance(x, d.AdjustmentListed)}
    proposed, answer, state = adjustment.proposed, adjustment.answer, adjustment.state
    totals: Totals = {}
    for x in lines.values():
        add_to(totals, (x.currency, x.digits), (max(x.amount, 0), max(-x.amount, 0)))
    connection.execute(delete(ADJUSTMENTS).filter_by(id=id_))
    connection.execute(delete(LINES).filter_by(adjustment=id_))
    row = (
        *(placed[0].position, id_, state, proposed.incident, proposed.reverses, len(lines)),
        json.dumps([[*currency, *sums] for currency, sums in sorted(totals.items())]),
        *(proposed.by, to_microseconds(proposed.at)),
        *((answer.by, to_microseconds(answer.at)) if answer else (None, None)),
    )
    insert_rows(connection, ADJUSTMENTS, [row])
    found = _findings(connection, {line.finding for line in lines.values()})
    mistaken = select(LINES.c.position).filter_by(adjustment=proposed.reverses).order_by("position")
    undone = list(connection.scalars(mistaken)) if proposed.reverses else [None] * len(lines)
    if len(undone) != len(lines):
        raise DamagedJournalError(f"Adjustment {id_} does not have the lines that it reverses.")

    def incident_of(line: d.AdjustmentListed) -> str | None:
        is_there = line.corrects == "settlement" and line.finding in found
        return found[line.finding][1] if is_there else None

    rows = [
        (
            *(position, f"{id_}-{number}", id_, incident_of(x)),
            *(undone[number - 1], state, x.source, x.round, x.finding, x.corrects, x.player),
            *(x.currency, x.digits, x.amount, x.by_hand, json.dumps(x.earlier_rows)),
            *(0, 0, 0),
        )
        for number, (position, x) in enumerate(lines.items(), 1)
    ]
    insert_rows(connection, LINES, rows)
    keys = {(line.source, line.round) for line in lines.values()}
    if not isinstance(answer, d.AdjustmentApproved):
        Findings(connection).restate({position for position, _ in found.values()})
        # A wallet finding may have another id by now.
        return {(x.source, x.round) for x in lines.values() if x.finding not in found}
    books = Books(connection)
    for position, line in lines.items():
        books.post(position, adjustment_postings(line, answer.at), line.source)
    books.write()
    return keys


def note_acceptance(connection: Connection, run: Run) -> None:
    id_, made, findings = run.stream.removeprefix(ACCEPTANCE_PREFIX), run.events[0], set()
    rows = []
    for position, event in enumerate(run.events, run.position):
        if isinstance(event, d.FindingAccepted):
            if not isinstance(made, d.AcceptanceMade):
                raise DamagedJournalError(f"Acceptance {id_} does not start with its reason.")
            who = id_, made.by, to_microseconds(made.at), made.reason
            rows.append((position, event.finding, event.facts, *who))
            findings.add(event.finding)
    insert_rows(connection, ACCEPTED, rows)
    for event in run.events:
        if isinstance(event, d.FindingReopened):
            connection.execute(delete(ACCEPTED).filter_by(finding=event.finding))
            findings.add(event.finding)
    Findings(connection).restate({at for at, _ in _findings(connection, findings).values()})


def _findings(connection: Connection, ids: set[str]) -> dict[str, tuple[int, str]]:
    """The position and incident of each that is still there."""
    c = FINDINGS.c
    rows = rows_where(connection, select(c.id, c.position, c.incident), c.id, ids)
    return {row.id: (row.position, row.incident) for row in rows}
