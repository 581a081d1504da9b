"""Read what the fairness monitors have found: each test's result, in figures and in words."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, select

from domain.errors import UnknownError
from domain.events import Book
from domain.rules import Ruleset
from domain.times import format_time, from_microseconds
from domain.words import counted
from journal.reader import Reader
from projections.db.columns import from_json, unindexed
from projections.fairness.monitors import closings_of, results_of
from projections.fairness.tables import MONITOR_BLOCKS, MONITORS, Closing, Moment
from replay.fairness.catalogue import IMPOSSIBLE, Test, is_of_a_return, tests_under
from replay.fairness.e_values import TOLERANCE
from replay.fairness.monitor import ROUNDS_PER_BLOCK, MonitorResults, p_value_of
from replay.fairness.not_run import why_not_run
from replay.fairness.sums import UNIT, Sums

Status = Literal["alarm", "no alarm", "not run"]

_monitor = MONITORS.c
_MAX_ID = 2**31 - 1
WHAT_IT_MEANS = {  # By whether there is an alarm.
    True: (
        "An alarm is evidence to look into, not a finding against a round. If every game is "
        "fair, the chance of ever seeing one is 1 in 100 at most. It can also come from wrongly "
        "declared decks, or from records that leave rounds out by their cards, as one player's may."
    ),
    False: "A game with no alarm may still be unfair: a small fault takes many rounds to show.",
}


@dataclass
class FairnessScope:
    """What one monitor tests: the rounds of a book, source, table and ruleset."""

    id: int
    book: Book
    number: int  # Its rank in its book, which sets its share of the risk of a false alarm.
    source: str
    table: str | None
    digest: str  # Of the ruleset.
    rules: Ruleset
    results: MonitorResults  # Since its last closing.
    closings: list[Closing]
    has_other_rules: bool  # Whether its table has had another ruleset, perhaps of the same name.

    @property
    def name(self) -> str:
        table = "no table" if self.table is None else f"table {self.table}"
        digest = f" ({self.digest[:6]})" if self.has_other_rules else ""
        book = ", play money" if self.book == "play" else ""
        return f"{self.source}, {table}, {self.rules.name}{digest}{book}"

    @property
    def looks(self) -> int:
        return self.results.rounds // ROUNDS_PER_BLOCK

    @property
    def restarted_at(self) -> datetime | None:
        return from_microseconds(self.closings[-1].at_us) if self.closings else None

    @property
    def basis(self) -> str:
        """A sentence or two on the rounds that the results rest on."""
        rounds, without_shoe = self.results.rounds, self.results.without_shoe
        at = self.restarted_at
        since = f" since an alarm was closed on {at:%Y-%m-%d} (UTC)" if at else ""
        words = f"{counted(rounds, 'round')}{since}, {self.results.tested:,} of them tested so far."
        if without_shoe:
            which = "each" if without_shoe == rounds else f"{without_shoe:,}"
            words += (
                f" The shoe of {which} is not known, or "
                f"its place in it, so a fresh one is taken, with a tolerance of "
                f"{TOLERANCE - 1:.0%} on the odds."
            )
        return words

    @property
    def gaps(self) -> list[str]:
        """What is not tested because it is not understood or only assumed, and why."""
        return self.results.gaps.in_words(self.rules)


class Count(NamedTuple):
    """What one test saw in some rounds, and what a fair game would give."""

    test: str
    about: Test
    trials: int
    seen: float  # A number of cards, or a return.
    expected: float

    def shown(self, figure: float, decimals: int = 0) -> str:
        """Format a figure of this test: a return as a percentage, and a count as a number."""
        return f"{figure:.2%}" if is_of_a_return(self.test) else f"{figure:,.{decimals}f}"

    @property
    def in_words(self) -> str:
        saw = self.about.observation.format(seen=self.shown(self.seen), trials=f"{self.trials:,}")
        if self.test == IMPOSSIBLE:
            return saw
        expected = self.shown(self.expected, 1 if self.expected < 10 else 0)
        return f"{saw}, where {expected} {'was' if is_of_a_return(self.test) else 'were'} expected"


class Episode(NamedTuple):
    """The run of rounds that an alarm rests on."""

    figures: Count
    first: Moment
    last: Moment

    @property
    def period(self) -> tuple[datetime, datetime]:
        """The whole seconds from its first round to its last. The end is not included."""
        start, end = sorted(
            from_microseconds(moment.at_us).replace(microsecond=0)
            for moment in (self.first, self.last)
        )
        return start, end + timedelta(seconds=1)


@dataclass
class Result:
    """How one test came out for one scope."""

    scope: FairnessScope
    count: Count
    status: Status
    p: float | None = None
    why_not_run: str = ""
    episode: Episode | None = None

    @property
    def title(self) -> str:
        return self.count.about.title

    @property
    def p_in_words(self) -> str:
        return "" if self.p is None else p_in_words(self.p)

    @property
    def first_round(self) -> str:
        """The id of the first round behind its alarm."""
        return (
            self.episode.first.round if self.episode else self.scope.results.first_impossible or ""
        )

    def message(self, zone: tzinfo = UTC) -> str:
        if self.status == "not run":
            return f"Not run: {self.why_not_run}."
        if self.episode:
            count, first, last = self.episode
            start, end = _moment_in_words(first, zone), _moment_in_words(last, zone)
            return f"From {start} to {end}, {count.in_words}."
        words = self.count.in_words
        where = f" The first is {self.first_round}." if self.status == "alarm" else ""
        return f"{words[0].upper()}{words[1:]}.{where}"


def p_in_words(p: float) -> str:
    return "under 0.0001" if p < 1e-4 else f"{p:.2g}"


def _moment_in_words(moment: Moment, zone: tzinfo) -> str:
    if not moment.is_timed:
        return f"round {moment.round}"
    time = from_microseconds(moment.at_us).astimezone(zone)
    return f"round {moment.round} ({time:%Y-%m-%d %H:%M %Z})"


def scopes(
    connection: Connection,
    journal: Reader,
    only_alarms: bool = False,
    ids: Collection[int] | None = None,
    **filters: Any,
) -> Iterator[FairnessScope]:
    """Yield the scopes, real money first. Filter by `id`, `book`, `source` or `table_name`."""
    other = MONITORS.alias().c
    has_other_rules = exists().where(
        other.source == _monitor.source,
        other.table_name.is_not_distinct_from(_monitor.table_name),
        unindexed(other.book) == _monitor.book,
        other.id != _monitor.id,
        other.began_at.is_not(None),
    )
    columns = _monitor[
        "id", "book", "number", "source", "table_name", "ruleset", "closings", "results"
    ]
    query = select(*columns, has_other_rules.label("has_other_rules")).where(*_matching(filters))
    if only_alarms:
        query = query.where(_monitor.alarms > 0)
    if ids is not None:
        query = query.where(_monitor.id.in_(ids))
    query = query.order_by(
        _monitor.book.desc(), _monitor.source, _monitor.table_name.nulls_first(), _monitor.number
    )
    for row in connection.execute(query):
        yield FairnessScope(
            id=row.id,
            book=row.book,
            number=row.number,
            source=row.source,
            table=row.table_name,
            digest=row.ruleset,
            rules=journal.ruleset(row.ruleset),
            results=results_of(row),
            closings=closings_of(row),
            has_other_rules=bool(row.has_other_rules),
        )


def scope_ids(connection: Connection, skip: int, limit: int, **filters: Any) -> list[int]:
    """Return a page of the ids that `scopes` takes, with the tables that have an alarm first."""
    query = select(_monitor.id).where(*_matching(filters))
    query = query.order_by(_monitor.alarms == 0, _monitor.id)
    return list(connection.scalars(query.offset(skip).limit(limit)))


def _matching(filters: dict[str, Any]) -> list[ColumnElement[bool]]:
    """Return the conditions for monitors that have begun, and the values that are not None."""
    given = (_monitor[name] == value for name, value in filters.items() if value is not None)
    return [_monitor.began_at.is_not(None), *given]


def books(connection: Connection) -> set[str]:
    """Return the books that have rounds to test."""
    return set(connection.scalars(select(_monitor.book).where(*_matching({})).distinct()))


def count_alarms(connection: Connection, book: Book) -> int:
    query = select(func.sum(_monitor.alarms)).where(_monitor.alarms > 0, _monitor.book == book)
    return int(connection.scalar(query) or 0)


def scope_by_id(connection: Connection, journal: Reader, id_: int) -> FairnessScope:
    for scope in scopes(connection, journal, id=min(id_, _MAX_ID)):
        return scope
    raise UnknownError(f"No table with the number {id_} has rounds to test.")


def results(connection: Connection, scope: FairnessScope) -> list[Result]:
    return [_result(connection, scope, test) for test in tests_under(scope.rules)]


def statuses(scope: FairnessScope) -> Iterator[Status]:
    return (_status(scope, test) for test in tests_under(scope.rules))


def alarms(connection: Connection, scope: FairnessScope) -> list[Result]:
    """Return the results that are alarms: impossible cards first, then the strongest."""
    results = scope.results
    tests = sorted(results.alarms, key=lambda test: results.alarms[test].strength, reverse=True)
    if results.impossible:
        tests.insert(0, IMPOSSIBLE)
    return [_result(connection, scope, test) for test in tests]


def _status(scope: FairnessScope, test: str) -> Status:
    if test in scope.results.alarms or (test == IMPOSSIBLE and scope.results.impossible):
        return "alarm"
    return "not run" if why_not_run(test, scope.results, scope.rules) else "no alarm"


def _result(connection: Connection, scope: FairnessScope, test: str) -> Result:
    status, count = _status(scope, test), _count_so_far(scope, test)
    if status == "not run":
        return Result(
            scope, count, status, why_not_run=why_not_run(test, scope.results, scope.rules)
        )
    p_value = p_value_of(scope.results, scope.book, scope.number, test, scope.rules)
    return Result(scope, count, status, p_value, episode=_episode(connection, scope, test))


def _episode(connection: Connection, scope: FairnessScope, test: str) -> Episode | None:
    if not (alarm := scope.results.alarms.get(test)):
        return None
    block = MONITOR_BLOCKS.c
    query = select(block.block, block.first, block.last, block.totals).where(
        block.monitor == scope.id, block.block.in_((alarm.first - 1, alarm.first, alarm.last))
    )
    rows = {row.block: row for row in connection.execute(query)}
    is_first = alarm.first == scope.results.first_block
    before = {} if is_first else from_json(rows[alarm.first - 1].totals, Sums)
    after = from_json(rows[alarm.last].totals, Sums)
    return Episode(
        figures=_count_between(scope, test, before, after),
        first=from_json(rows[alarm.first].first, Moment),
        last=from_json(rows[alarm.last].last, Moment),
    )


def _count_so_far(scope: FairnessScope, test: str) -> Count:
    results = scope.results
    if test == IMPOSSIBLE:
        rounds = results.rounds - results.left_out
        return Count(test, tests_under(scope.rules)[test], rounds, results.impossible, 0)
    return _count_between(scope, test, {}, results.totals)


def _count_between(scope: FairnessScope, test: str, before: Sums, after: Sums) -> Count:
    """Return the count of the rounds between two running totals."""
    starts, ends = (sums.get(test, [0, 0, 0])[:3] for sums in (before, after))
    trials, seen, expected = (end - start for start, end in zip(starts, ends, strict=True))
    unit = UNIT * (max(trials, 1) if is_of_a_return(test) else 1)
    return Count(test, tests_under(scope.rules)[test], trials, seen / unit, expected / unit)


def result_json(result: Result) -> dict[str, Any]:
    scope = result.scope
    return {
        "test": result.count.test,
        "p": result.p,
        "alarm": result.status == "alarm",
        "status": result.status,
        "message": result.message(),
        **_count_json(result.count),
        "episode": result.episode and _episode_json(result.episode),
        "why_not_run": result.why_not_run or None,
        "gaps": scope.gaps,
        "restarted_at": scope.restarted_at and format_time(scope.restarted_at),
        **scope_json(scope),
    }


def scope_json(scope: FairnessScope) -> dict[str, Any]:
    return {
        "scope": scope.name,
        "book": scope.book,
        "source": scope.source,
        "table": scope.table,
        "ruleset": scope.rules.name,
        "ruleset_digest": scope.digest,
    }


def _count_json(count: Count) -> dict[str, Any]:
    seen = round(count.seen, 6) if is_of_a_return(count.test) else int(count.seen)
    return {"trials": count.trials, "observed": seen, "expected": round(count.expected, 6)}


def _episode_json(episode: Episode) -> dict[str, Any]:
    ends = {"from": _moment_json(episode.first), "to": _moment_json(episode.last)}
    return _count_json(episode.figures) | ends


def _moment_json(moment: Moment) -> dict[str, Any]:
    time = format_time(from_microseconds(moment.at_us)) if moment.is_timed else None
    return {"round": moment.round, "time": time}
