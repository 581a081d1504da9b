"""What the watches have found: each test's result, in figures and in words."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, select

from domain.errors import UnknownError
from domain.events import Book
from domain.rules import Ruleset
from domain.times import format_time, from_microseconds
from domain.words import counted
from journal.reader import Reader
from projections.db.columns import from_json, unindexed
from projections.fairness.projection import Moment
from projections.fairness.tables import MONITOR_BLOCKS, MONITORS
from replay.fairness.catalogue import IMPOSSIBLE, MAIN_RETURN, Test, is_of_a_return, tests_under
from replay.fairness.e_values import TOLERANCE
from replay.fairness.monitor import ROUNDS_PER_LOOK, Record, p_of
from replay.fairness.sums import UNIT, Sums

Status = Literal["alarm", "no alarm", "not run"]

MIN_EXPECTED = 5
WHAT_IT_MEANS = {  # By whether there is an alarm.
    True: (
        "An alarm is evidence to look into, not a finding against a round. If every game is "
        "fair, the chance of ever seeing one is 1 in 100 at most. It can also come from wrongly "
        "declared decks, or from records that leave rounds out by their cards, as one player's may."
    ),
    False: "No alarm is no proof that a game is fair: a small fault takes many rounds to show.",
}


@dataclass
class Scope:
    id: int
    book: Book
    number: int
    source: str
    table: str | None
    digest: str
    rules: Ruleset
    record: Record
    has_other_rules: bool  # They may have the same name.

    @property
    def name(self) -> str:
        table = "no table" if self.table is None else f"table {self.table}"
        rules = self.rules.name + f" ({self.digest[:6]})" * self.has_other_rules
        return f"{self.source}, {table}, {rules}{', play money' * (self.book == 'play')}"

    @property
    def tested(self) -> int:
        return self.record.rounds - self.record.rounds % ROUNDS_PER_LOOK

    @property
    def basis(self) -> str:
        rounds, loose = self.record.rounds, self.record.without_shoe
        words = f"{counted(rounds, 'round')}, {self.tested:,} of them tested so far."
        if loose:
            words += (
                f" The shoe of {'each' if loose == rounds else f'{loose:,}'} is not known, or "
                f"its place in it, so a fresh one is taken, with a tolerance of "
                f"{TOLERANCE - 1:.0%} on the odds."
            )
        return words


class Count(NamedTuple):
    test: str
    about: Test
    trials: int
    seen: float  # A number of cards, or a return.
    expected: float

    def shown(self, figure: float, decimals: int = 0) -> str:
        return f"{figure:.2%}" if is_of_a_return(self.test) else f"{figure:,.{decimals}f}"

    @property
    def in_words(self) -> str:
        saw = self.about.saw.format(seen=self.shown(self.seen), trials=f"{self.trials:,}")
        if self.test == IMPOSSIBLE:
            return saw
        expected = self.shown(self.expected, 1 if self.expected < 10 else 0)
        return f"{saw}, where {expected} {'was' if is_of_a_return(self.test) else 'were'} expected"


@dataclass
class Result:
    scope: Scope
    count: Count
    status: Status
    p: float | None = None
    why_not_run: str = ""
    episode: tuple[Count, Moment, Moment] | None = None  # What the alarm rests on.

    @property
    def title(self) -> str:
        return self.count.about.title

    @property
    def p_in_words(self) -> str:
        return "" if self.p is None else "under 0.0001" if self.p < 1e-4 else f"{self.p:.2g}"

    def message(self, zone: tzinfo = UTC) -> str:
        if self.status == "not run":
            return f"Not run: {self.why_not_run}."
        if self.episode:
            count, first, last = self.episode
            return f"From {_moment(first, zone)} to {_moment(last, zone)}, {count.in_words}."
        words, first_round = self.count.in_words, self.scope.record.first_impossible
        where = f" The first is {first_round}." if self.status == "alarm" else ""
        return f"{words[0].upper()}{words[1:]}.{where}"


def _moment(moment: Moment, zone: tzinfo) -> str:
    time = f" ({from_microseconds(moment.at_us).astimezone(zone):%Y-%m-%d %H:%M %Z})"
    return f"round {moment.round}{time * moment.is_timed}"


def scopes(
    connection: Connection,
    journal: Reader,
    only_alarms: bool = False,
    ids: Collection[int] | None = None,
    **same: Any,
) -> Iterator[Scope]:
    """The real book first. `same` takes `id`, `book`, `source` and `table_name`."""
    c, other = MONITORS.c, MONITORS.alias().c
    its_table = other.source == c.source, other.table_name.is_not_distinct_from(c.table_name)
    is_another = other.id != c.id, other.began_at.is_not(None)
    has_others = exists().where(*its_table, unindexed(other.book) == c.book, *is_another)
    query = select(c.id, c.book, c.number, c.source, c.table_name, c.ruleset, c.record, has_others)
    query = query.where(*_having(same), *[c.alarms > 0] * only_alarms)
    query = query if ids is None else query.where(c.id.in_(ids))
    for x in connection.execute(
        query.order_by(c.book.desc(), c.source, c.table_name.nulls_first(), c.number)
    ):
        named = x.id, x.book, x.number, x.source, x.table_name, x.ruleset
        yield Scope(*named, journal.ruleset(x.ruleset), from_json(x.record, Record), bool(x[-1]))


def scope_ids(connection: Connection, skip: int, limit: int, **same: Any) -> list[int]:
    """Return a page of the ids that `scopes` takes, with the tables that have an alarm first."""
    c = MONITORS.c
    query = select(c.id).where(*_having(same)).order_by(c.alarms == 0, c.id)
    return list(connection.scalars(query.offset(skip).limit(limit)))


def _having(same: dict[str, Any]) -> list[ColumnElement[bool]]:
    """Return a filter on watches: those with rounds, and with the values that are not None."""
    c = MONITORS.c
    given = (c[name] == value for name, value in same.items() if value is not None)
    return [c.began_at.is_not(None), *given]


def books(connection: Connection) -> set[str]:
    c = MONITORS.c
    return set(connection.scalars(select(c.book).where(c.began_at.is_not(None)).distinct()))


def scope_numbered(connection: Connection, journal: Reader, id_: int) -> Scope:
    for scope in scopes(connection, journal, id=min(id_, 2**31 - 1)):
        return scope
    raise UnknownError(f"No table with the number {id_} has rounds to test.")


def results(connection: Connection, scope: Scope) -> list[Result]:
    return [_result(connection, scope, test) for test in tests_under(scope.rules)]


def statuses(scope: Scope) -> Iterator[Status]:
    return (_status(scope, test) for test in tests_under(scope.rules))


def alarms(connection: Connection, scope: Scope) -> list[Result]:
    """The strongest first."""
    record = scope.record
    tests = sorted(record.alarms, key=lambda test: record.alarms[test].strength, reverse=True)
    return [_result(connection, scope, x) for x in [IMPOSSIBLE] * bool(record.impossible) + tests]


def _status(scope: Scope, test: str) -> Status:
    if test in scope.record.alarms or (test == IMPOSSIBLE and scope.record.impossible):
        return "alarm"
    return "not run" if _why_not_run(scope, _so_far(scope, test)) else "no alarm"


def _result(connection: Connection, scope: Scope, test: str) -> Result:
    record, status = scope.record, _status(scope, test)
    count = _so_far(scope, test)
    if status == "not run":
        return Result(scope, count, status, why_not_run=_why_not_run(scope, count))
    result = Result(scope, count, status, p_of(record, scope.book, scope.number, test, scope.rules))
    if episode := record.alarms.get(test):
        b = MONITOR_BLOCKS.c
        wanted = b.block.in_((episode.first - 1, episode.first, episode.last))
        query = select(b.block, b.first, b.last, b.totals).where(b.monitor == scope.id, wanted)
        rows = {x.block: x for x in connection.execute(query)}
        before = from_json(rows[episode.first - 1].totals, Sums) if episode.first else {}
        result.episode = (
            _count(scope, test, from_json(rows[episode.last].totals, Sums), before),
            from_json(rows[episode.first].first, Moment),
            from_json(rows[episode.last].last, Moment),
        )
    return result


def _so_far(scope: Scope, test: str) -> Count:
    record = scope.record
    if test == IMPOSSIBLE:
        return Count(test, tests_under(scope.rules)[test], record.rounds, record.impossible, 0)
    return _count(scope, test, record.totals, {})


def _count(scope: Scope, test: str, totals: Sums, before: Sums) -> Count:
    now, then = (sums.get(test, [0, 0, 0])[:3] for sums in (totals, before))
    trials, seen, expected = (a - b for a, b in zip(now, then, strict=True))
    unit = UNIT * (max(trials, 1) if is_of_a_return(test) else 1)
    return Count(test, tests_under(scope.rules)[test], trials, seen / unit, expected / unit)


def _why_not_run(scope: Scope, count: Count) -> str:
    if count.test == MAIN_RETURN and not scope.rules.expected_rtp:
        return "the ruleset declares no `expected_rtp`"
    if count.test == IMPOSSIBLE and scope.rules.deck_count is None:
        return "infinite decks can deal any card"
    if not scope.tested:
        return f"the first look comes at {ROUNDS_PER_LOOK} rounds"
    if count.test == IMPOSSIBLE:
        return "no round has a known shoe" * (scope.record.without_shoe == scope.record.rounds)
    if count.test == "pairs-perfect" and scope.rules.decks == 1:
        return "one deck holds no perfect pair"
    if not count.trials:
        return f"there are no {count.about.needs}"
    is_few = (
        count.trials < ROUNDS_PER_LOOK
        if is_of_a_return(count.test)
        else count.expected < MIN_EXPECTED
    )
    return "there are too few rounds so far" * is_few


def result_json(x: Result) -> dict[str, Any]:
    def figures(count: Count) -> dict[str, Any]:
        seen = round(count.seen, 6) if is_of_a_return(count.test) else int(count.seen)
        return {"trials": count.trials, "observed": seen, "expected": round(count.expected, 6)}

    def moment(at: Moment) -> dict[str, Any]:
        time = format_time(from_microseconds(at.at_us)) if at.is_timed else None
        return {"round": at.round, "time": time}

    episode = x.episode and figures(x.episode[0]) | {
        "from": moment(x.episode[1]),
        "to": moment(x.episode[2]),
    }
    return {
        **{"test": x.count.test, "scope": x.scope.name, "p": x.p, "alarm": x.status == "alarm"},
        **{"status": x.status, "message": x.message(), **figures(x.count), "episode": episode},
        **{"book": x.scope.book, "source": x.scope.source, "table": x.scope.table},
        **{"ruleset": x.scope.rules.name, "ruleset_digest": x.scope.digest},
    }
