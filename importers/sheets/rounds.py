"""Read a sheet's rounds. Each becomes round history, and is then read as if it had come as JSON."""

from collections.abc import Iterator

from marshmallow import ValidationError

from importers.history.identity import identity_of
from importers.history.json_format import HistoryReader
from importers.reading import Reading, ReadRound, Rejection
from importers.sheets.bet_rows import BetRow
from importers.sheets.cells import RowError
from importers.sheets.data_row import DataRow
from importers.sheets.round_builder import RoundBuilder
from importers.sheets.round_versions import split_into_versions
from importers.sheets.sheet import Sheet


def read_rounds(
    sheet: Sheet, reader: HistoryReader, reading: Reading
) -> Iterator[ReadRound | Rejection]:
    """Yield each round, or a rejection of all its rows if any one cannot be read."""
    if sheet.has("commitment") and not sheet.has("shuffle_scheme"):
        reading.warn("the seeds are ignored without a column or a constant `shuffle_scheme`")
    for rows_with_one_id in sheet.rows_by_round():
        for bets in split_into_versions(
            rows_with_one_id, sheet.mapping, sheet_has_actions=sheet.has_actions
        ):
            rows = [bet.row for bet in bets]
            reading.place = rows[0].place
            try:
                yield _read_round(sheet, bets, reader)
            except RowError as error:
                yield _rejection(sheet, rows, error)


def _read_round(sheet: Sheet, bets: list[BetRow], reader: HistoryReader) -> ReadRound:
    rows, builder = [bet.row for bet in bets], RoundBuilder(sheet, bets)
    history = builder.build()
    try:
        loaded = reader.load(history)
    except ValidationError as error:
        raise builder.locate(error) from None
    rules = loaded.rules
    needs_seats = not (rules.shared_hand or rules.unknown_rules or loaded.record.unknown)
    if needs_seats and any(type(bet.seat) is str and bet.is_type_known for bet in bets):
        cause = f"is missing, and the rules {rules.name!r} have no shared_hand"
        raise RowError(rows[0], "box", cause)
    return loaded.found_at(rows[0].place, number=rows[0].number, as_sent=sheet.as_sent(rows))


def _rejection(sheet: Sheet, rows: list[DataRow], error: RowError) -> Rejection:
    column = error.column and sheet.layout_of(error.row).label(error.column)
    round_id = next((row.text("round") for row in rows if not row.problem), "")
    first = next((row for row in rows if not row.problem), rows[0])
    player = first.text("player") if "partial" in first.fields else None
    identity = identity_of("round", round_id, first.text("source"), player)
    return Rejection(
        error.row.place,
        sheet.as_sent(rows),
        [(column, error.cause)],
        round=round_id,
        identity=None if error.column == "round" else identity,
    )
