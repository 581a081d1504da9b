"""Tell staff what a wallet statement does to a home, and warn of one that is filed wrongly."""

from sqlalchemy import Connection

from domain.words import counted
from importers.reading import Reading
from projections import reconciliation
from projections.counts import rounds_by
from service.home import Home
from service.make_good import PaymentForecast
from service.plans import Plan


class StatementReview:
    """Follows one statement through an import or a dry run. Make it before anything is recorded."""

    def __init__(self, home: Home, reading: Reading) -> None:
        self._home = home
        self._reading = reading
        self._forecast = PaymentForecast(home)
        self._sources: set[str] = set()  # Of the rows that name a round.

    def follow(self, plan: Plan) -> None:
        self._forecast.follow(plan.entries)
        self._sources.update(source for _, source, _ in plan.named)

    def conclude(self, import_id: str | None) -> int:
        """Give the warnings and notes, and return how many lines of adjustments it settles."""
        reading, forecast = self._reading, self._forecast
        with self._home.views.current() as connection:
            self._warn_of_sources(connection, import_id)
        if warning := forecast.warning():
            reading.warn(warning)
        settled = forecast.settled(reading.covers, import_id)
        if forecast.waiting:
            waiting = counted(forecast.waiting, "line")
            reading.note(
                f"It settles {settled:,} of the {waiting} on the sheet of adjustments to pay."
            )
        return settled

    def _warn_of_sources(self, connection: Connection, import_id: str | None) -> None:
        with_rounds = rounds_by(connection, "source", book="real").keys()
        sources = self._sources | self._reading.covers.keys()
        for source in sorted(sources - with_rounds) if with_rounds else ():
            self._reading.warn(
                f"its rows are of the source {source!r}, and this home's rounds are of others. "
                "A statement needs the same --source as its rounds"
            )
        if import_id and (twins := reconciliation.count_twins(connection, import_id)):
            self._reading.warn(
                f"another source has {twins:,} of its deposits and withdrawals as well, "
                "so the balances count them twice"
            )
