"""Tell staff what a wallet statement does to a home, and warn of one that is filed wrongly."""

from itertools import islice
from pathlib import Path

from sqlalchemy import Connection

from domain.streams import RoundKey
from domain.words import counted, counted_with_verb
from importers.reading import Reading
from projections.rounds.counts import rounds_by
from projections.wallet.queries import count_duplicated_cashier_rows, other_source_of_rounds
from service.core.home import Home
from service.imports.adjustment_effects import PaymentForecast
from service.imports.plans import Plan

_ROWS_SAMPLED = 200


class StatementReview:
    """Observes the batches of one statement, in an import or a dry run, and then comments."""

    def __init__(self, home: Home, reading: Reading, forecast: PaymentForecast) -> None:
        self._home = home
        self._reading = reading
        self._forecast = forecast
        self._lines_before = forecast.count_unpaid_lines()
        self._sources: set[str] = set()  # Of the rows that name a round.
        self._first_rounds: list[RoundKey] = []  # As the first rows name them.
        self._mismatched_payments = 0  # Rows that seem meant to pay an adjustment, and do not.
        self._first_mismatch = ""  # In words.
        self._bonuses = 0
        self._bonuses_in_rounds = 0

    def observe(self, plan: Plan) -> None:
        """Take note of a batch that has been recorded."""
        self._forecast.observe(plan.entries)
        self._sources.update(source for _, source, _ in plan.rounds_to_report)
        named = ((row.source, row.round) for row in plan.rows if row.round)
        self._first_rounds += islice(named, _ROWS_SAMPLED - len(self._first_rounds))
        self._bonuses += sum(row.is_bonus for row in plan.rows)
        self._bonuses_in_rounds += sum(row.is_bonus for row in plan.rows if row.round)
        for reason in filter(None, map(self._forecast.mismatch_of, plan.rows)):
            self._mismatched_payments += 1
            self._first_mismatch = self._first_mismatch or reason

    def conclude(self, import_id: str | None) -> int:
        """Give the warnings and notes, and return how many lines of adjustments it settles."""
        with self._home.views.current() as connection:
            self._warn_of_sources(connection, import_id)
        self._note_bonuses()
        if self._mismatched_payments:
            self._reading.warn(
                f"{counted(self._mismatched_payments, 'row')} may have paid an adjustment, and "
                f"cannot count for it: {self._first_mismatch}. Those players stay on the sheet to "
                "pay, so do not pay them again. Correct the statement, and retract it if it was "
                "imported"
            )
        settled = self._lines_before - self._forecast.count_unpaid_lines()
        if self._lines_before:
            self._reading.note(
                f"{Path(self._reading.name).name} settles {settled:,} of the "
                f"{counted(self._lines_before, 'line')} on the sheet of adjustments to pay."
            )
        return settled

    def _note_bonuses(self) -> None:
        if not self._bonuses:
            return
        rows = counted(self._bonuses, "bonus row")
        words = f"{Path(self._reading.name).name} has {rows}, kept apart from cash."
        if self._bonuses_in_rounds:
            words += (
                f" Of those, {counted_with_verb(self._bonuses_in_rounds, 'names', 'name')} a "
                "round, where that player's money is not compared with the wallet."
            )
        self._reading.note(words)

    def _warn_of_sources(self, connection: Connection, import_id: str | None) -> None:
        """Warn of the signs that the statement was given the wrong source."""
        with_rounds = rounds_by(connection, "source", book="real").keys()
        sources = self._sources | self._reading.covers.keys()
        without_rounds = sources - with_rounds if with_rounds else set()
        meant = other_source_of_rounds(connection, self._first_rounds)
        if meant:
            self._reading.warn(
                f"its rows name rounds of the source {meant!r}, and are not compared with them. "
                f"A statement needs the same --source as its rounds: pass --source {meant}, and "
                "first retract it if it was imported"
            )
        for source in [] if meant else sorted(without_rounds):
            self._reading.warn(
                f"its rows are of the source {source!r}, and this home's rounds are of others. "
                "A statement needs the same --source as its rounds"
            )
        if import_id and (duplicated := count_duplicated_cashier_rows(connection, import_id)):
            self._reading.warn(
                f"another source has {duplicated:,} of its deposits, withdrawals and bonuses as "
                "well, so the balances count them twice"
            )
