"""Write what staff have done about findings: adjustments and acceptances."""

import json

from sqlalchemy import Connection, delete

from domain import desk_events as d
from domain.adjustment import Adjustment
from domain.errors import DamagedJournalError
from domain.streams import ACCEPTANCE_PREFIX, ADJUSTMENT_PREFIX, RoundKey
from domain.times import to_microseconds
from journal.reader import Reader, Run
from projections import tables as t
from projections.books import Books
from projections.columns import as_total
from projections.findings import Findings
from projections.keyed import insert_rows
from projections.ledger import adjustment_postings
from projections.tally import Totals, add_to


def note_adjustment(connection: Connection, journal: Reader, run: Run) -> set[RoundKey]:
    """Returns the rounds that now have to be held against the wallet again."""
    placed = journal.read_placed([run.stream], run.end)[run.stream]
    id_ = run.stream.removeprefix(ADJUSTMENT_PREFIX)
    adjustment = Adjustment(id_, [event for _, event in placed])
    lines = {at: x for at, x in placed if isinstance(x, d.AdjustmentListed)}
    proposed, answer, state = adjustment.proposed, adjustment.answer, adjustment.state
    totals: Totals = {}
    for x in lines.values():
        add_to(totals, (x.currency, x.digits), (max(x.amount, 0), max(-x.amount, 0)))
    connection.execute(delete(t.adjustments).filter_by(id=id_))
    connection.execute(delete(t.lines).filter_by(adjustment=id_))
    row = (
        *(placed[0].position, id_, state, proposed.incident, proposed.reverses, len(lines)),
        json.dumps([[*currency, *sums] for currency, sums in sorted(totals.items())]),
        *(proposed.by, to_microseconds(proposed.at)),
        *((answer.by, to_microseconds(answer.at)) if answer else (None, None)),
    )
    insert_rows(connection, t.adjustments, [row])
    rows = [
        (
            *(position, id_, state, x.source, x.round, x.finding, x.corrects, x.player),
            *(x.currency, x.digits, x.amount, x.by_hand, json.dumps(x.earlier_rows), 0),
        )
        for position, x in lines.items()
    ]
    insert_rows(connection, t.lines, rows)
    if not isinstance(answer, d.AdjustmentApproved):
        Findings(connection).restate({line.finding for line in lines.values()})
        return set()
    books = Books(connection)
    for position, line in lines.items():
        books.post(position, adjustment_postings(line, answer.at), line.source)
    books.write()
    return {(line.source, line.round) for line in lines.values()}


def note_acceptance(connection: Connection, run: Run) -> None:
    id_, made, findings = run.stream.removeprefix(ACCEPTANCE_PREFIX), run.events[0], set()
    rows = []
    for position, event in enumerate(run.events, run.position):
        if isinstance(event, d.FindingAccepted):
            if not isinstance(made, d.AcceptanceMade):
                raise DamagedJournalError(f"Acceptance {id_} does not start with its reason.")
            who = id_, made.by, to_microseconds(made.at), made.reason
            rows.append((position, event.finding, as_total(event.owed), *who))
            findings.add(event.finding)
    insert_rows(connection, t.accepted, rows)
    for event in run.events:
        if isinstance(event, d.FindingReopened):
            connection.execute(delete(t.accepted).filter_by(finding=event.finding))
            findings.add(event.finding)
    Findings(connection).restate(findings)
