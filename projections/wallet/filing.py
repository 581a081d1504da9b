"""File each wallet row that names a player's round id under the round that it means.

Such an id stands for the shared round that it begins with, once that round has been recorded and
unless a round in force has the whole id. The rows are filed again whenever that changes, so the
order of the imports does not matter. They stay with a shared round that is retracted, as do any
adjustments that they pay.
"""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Table, and_, case, delete, exists, select, update

from domain.casework.events import AdjustmentApproved, AdjustmentListed
from domain.events import RoundOpened
from domain.wallet import is_shared_round_id, shared_round_id
from journal.round_versions import read_retractions
from projections.db.bulk import in_chunks, insert_rows, is_empty
from projections.projection import Recorded, Step
from projections.wallet.tables import KNOWN_IDS, REJECTED, TRANSACTIONS

_IDS_PER_READ = 500

_known = KNOWN_IDS.c


class Filing:
    """Keeps the table of known ids for one step, and moves the rows that its changes bear on."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self._connection = step.connection
        self._changed: set[str] = set()  # Shared rounds whose rows may belong elsewhere now.

    def on_approval(self, recorded: Recorded[AdjustmentApproved]) -> None:
        """Note the players' ids that an adjustment corrects. Its payments must stay under them."""
        self._add_known(
            [
                (position, line.source, line.round, None)
                for position, line in self._step.read_stream(recorded.stream)
                if isinstance(line, AdjustmentListed) and shared_round_id(line.round)
            ]
        )

    def retract(self, import_id: str) -> None:
        """Forget the rounds that an import recorded under players' ids, and move their rows."""
        is_withdrawn = _known.import_id == import_id
        query = select(_known.position, _known.round).where(is_withdrawn).order_by(_known.position)
        after = 0
        while chunk := self._connection.execute(
            query.where(_known.position > after).limit(_IDS_PER_READ)
        ).all():
            after = chunk[-1].position
            shared = {row.position: shared_round_id(row.round) for row in chunk}
            withdrawn = [position for position, round_id in shared.items() if round_id]
            self._connection.execute(delete(KNOWN_IDS).where(_known.position.in_(withdrawn)))
            self._move_rows_of(set(filter(None, shared.values())))

    def flush(self, *, has_new_rows: bool) -> None:
        """Note the step's new rounds, and file their rows and the step's own."""
        self._add_known(self._new_rounds())
        self._move_rows_of(self._changed)
        if has_new_rows and not is_empty(self._connection, KNOWN_IDS):
            for table in TRANSACTIONS, REJECTED:
                self._move(table, table.c.position >= self._step.start)

    def _new_rounds(self) -> list[tuple[int, str, str, str]]:
        """Return a row of known ids for each imported round that has either kind of id."""
        step = self._step
        rounds = [
            (run.position, opened.source, opened.round, opened.origin.import_id)
            for run in step.runs
            if isinstance(opened := run.events[0], RoundOpened)
            and opened.origin
            and bears_on_filing(opened)
        ]
        # An import can be retracted as it runs.
        imports = {import_id for *_, import_id in rounds}
        retracted = read_retractions(step.journal, imports, step.stop) if imports else {}
        return [row for row in rounds if row[-1] not in retracted]

    def _add_known(self, rows: Sequence[tuple[int, str, str, str | None]]) -> None:
        insert_rows(self._connection, KNOWN_IDS, rows)
        self._changed.update(shared_round_id(round_id) or round_id for _, _, round_id, _ in rows)

    def _move_rows_of(self, shared_rounds: set[str]) -> None:
        for table in TRANSACTIONS, REJECTED:
            for chunk in in_chunks(shared_rounds):
                self._move(table, table.c.shared_round.in_(chunk))

    def _move(self, table: Table, among: ColumnElement[bool]) -> None:
        """Move those of some rows that are misfiled, and queue the rounds they leave and join."""
        rows, right_round = table.c, _round_meant_by(table)
        is_misfiled = and_(among, rows.player_round.is_not(None), rows.round != right_round)
        for round_id in rows.player_round, rows.shared_round:
            self._step.refiled_rounds.add_from(select(rows.source, round_id).where(is_misfiled))
        self._connection.execute(update(table).where(is_misfiled).values(round=right_round))


def bears_on_filing(opened: RoundOpened) -> bool:
    """Return whether a round has a shared round's id or a player's."""
    return is_shared_round_id(opened.round) or shared_round_id(opened.round) is not None


def _round_meant_by(table: Table) -> ColumnElement[str]:
    """Return the id of the round that a row with a player's round id belongs under."""
    rows = table.c
    known = exists().where(_known.source == rows.source).correlate(table)
    is_taken_whole = _known.import_id.is_not(None) | (rows.type == "adjustment")
    return case(
        (known.where(_known.round == rows.player_round, is_taken_whole), rows.player_round),
        (known.where(_known.round == rows.shared_round), rows.shared_round),
        else_=rows.player_round,
    )
