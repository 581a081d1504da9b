"""Judge rounds and wallet rows in their context, and put that in the form that projections take."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection

from domain.rounds.versions import RoundVersion
from domain.streams import RoundKey
from journal.reader import Reader
from projections.judging.context import add_context, input_for
from projections.judging.detection import Detection
from projections.judging.places import place_of
from projections.judging.statements import Statements, cashier_conflicts
from projections.results import Results
from replay.judging import RoundInput, UnmatchedInput, judge_round, judge_unmatched


def inputs_for(journal: Reader, versions: Iterable[RoundVersion]) -> list[RoundInput]:
    """Return the versions that are in force, as inputs to judging."""
    return [input_for(journal, version) for version in versions if version.state == "stands"]


def judge_rounds(
    connection: Connection, journal: Reader, rounds: Sequence[RoundInput], stop: int
) -> Results:
    """Judge rounds as they were when the journal ended at `stop`."""
    add_context(connection, journal, rounds, stop)
    judged, detection = list(map(judge_round, rounds)), Detection(connection, journal)
    for round_, one in zip(rounds, judged, strict=True):
        detection.date_round(round_, one)
    return Results(
        judged=judged,
        places={round_.position: place_of(journal, round_.version, stop) for round_ in rounds},
        reconciled={
            (round_.record.source, round_.record.round)
            for round_ in rounds
            if round_.record.is_partial
            or ((wallet := round_.wallet) and (wallet.rows or wallet.contested))
        },
        unmatched=[one.awaited for one in judged if one.awaited],
        payments=dict(item for one in judged if one.payments for item in one.payments.items()),
    )


def judge_rows_without_a_round(
    connection: Connection, journal: Reader, keys: Collection[RoundKey]
) -> Results:
    """Judge the wallet rows and approved lines that name these rounds, which are not recorded."""
    statements = Statements(connection, keys)
    inputs = map(statements.unmatched, sorted(statements.named))
    return _judge_unmatched(inputs, keys, Detection(connection, journal))


def judge_cashier_conflicts(
    connection: Connection, journal: Reader, start: int, stop: int
) -> Results:
    """Judge the deposits and withdrawals in these positions that contest earlier ones."""
    inputs = cashier_conflicts(connection, start, stop)
    return _judge_unmatched(inputs, (), Detection(connection, journal))


def _judge_unmatched(
    inputs: Iterable[UnmatchedInput], keys: Collection[RoundKey], detection: Detection
) -> Results:
    judged = list(map(judge_unmatched, inputs))
    for rows in judged:
        detection.date_unmatched(rows)
    payments = dict(item for rows in judged for item in rows.payments.items())
    return Results(reconciled=keys, unmatched=judged, payments=payments)
