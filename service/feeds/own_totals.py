"""Find the files whose own totals differ from their rows, and have not been made good since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection, select

from domain.feeds.events import OwnTotals
from domain.money import Currency
from projections.db.columns import AnyRow, from_json
from projections.db.reading import currency_of
from projections.db.rollups import DAY
from projections.feeds.tables import FILES
from projections.rounds.coverage_writer import money_of
from projections.rounds.tables import ROUNDS
from projections.wallet.tables import TRANSACTIONS
from service.feeds.problems import Context, Problem, problem_id

_UNTIMED_ROUNDS_WITHIN = 31 * DAY  # Of their file's import, for them to make up its totals.
# What a column counts, by the last word of its name.
_MEASURES = {"bet": "staked", "stake": "staked", "paid": "paid", "win": "paid", "amount": "amount"}

# The import, whether it lies within the file's own times, what was staked, and what was paid.
_Later = Iterator[tuple[str, bool, Decimal, Decimal]]


class File(NamedTuple):
    row: AnyRow  # Of `FILES`.
    totals: OwnTotals

    @property
    def missing(self) -> dict[str, Decimal]:
        stated, found = self.totals.stated, self.totals.found
        return {name: Decimal(stated[name]) - Decimal(found.get(name, 0)) for name in stated}


def files_with_own_totals(connection: Connection) -> dict[str, list[File]]:
    """Return each source's files, oldest first. One that was read again counts as last read."""
    query = select(FILES).where(FILES.c.own_totals.is_not(None)).order_by(FILES.c.position)
    files: dict[str, list[File]] = defaultdict(list)
    for row in {row.sha256: row for row in connection.execute(query)}.values():
        files[row.source].append(File(row, from_json(row.own_totals, OwnTotals)))
    return files


def own_totals_problems(context: Context, files: Sequence[File]) -> Iterator[Problem]:
    agreeing: dict[str, list[File]] = defaultdict(list)  # By their figures.
    differing = []
    for file in files:
        if any(file.missing.values()):
            differing.append(file)
        else:
            agreeing[_key_of(file.totals.stated)].append(file)
    for file in differing:
        problem, totals = _problem(file), file.totals
        # It may have come again with its missing rows, or with its total put right.
        put_right = agreeing[_key_of(totals.found)]
        resent = (
            *agreeing[_key_of(totals.stated)],
            *(other for other in put_right if other.row.position > file.row.position),
        )
        if any(_is_about_the_same_time(file.row, other.row) for other in resent):
            continue
        if problem.id in context.accepted or not _is_made_up(context.connection, file):
            yield problem


def _key_of(figures: dict[str, str]) -> str:
    return str(sorted((name, Decimal(figure).normalize()) for name, figure in figures.items()))


def _is_about_the_same_time(file: AnyRow, other: AnyRow) -> bool:
    if file.first_us is None or other.first_us is None:
        return bool(file.file == other.file and other.position > file.position)
    return bool(other.first_us <= file.first_us and file.last_us <= other.last_us)


def _is_made_up(connection: Connection, file: File) -> bool:
    """Whether one later import, or all together, brought exactly what the file's rows lack."""
    if file.totals.others_differ:
        return False
    lacking: dict[str, Decimal] = defaultdict(Decimal)
    for column, amount in file.missing.items():
        lacking[_MEASURES.get(column.rpartition("_")[2], "")] += amount
    later = _later_rounds if file.row.holds == "rounds" else _later_wallet_rows
    sums: dict[str | None, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for import_id, is_within, staked, paid in later(connection, file.row):
        for key in (import_id, None) if is_within else (import_id,):
            sums[key]["staked"] += staked
            sums[key]["paid"] += paid
    if "amount" in lacking:  # A statement's one column may be gross or net.
        amount = abs(lacking["amount"])
        return any(
            amount in (each["staked"] + each["paid"], abs(each["staked"] - each["paid"]))
            for each in sums.values()
        )
    return any(all(each[name] == lacking[name] for name in lacking) for each in sums.values())


def _later_rounds(connection: Connection, file: AnyRow) -> _Later:
    """Yield the source's later rounds from within a day of the file's."""
    first, last = file.first_us, file.last_us
    period = (
        (file.at_us, file.at_us + _UNTIMED_ROUNDS_WITHIN)
        if first is None
        else (first - DAY, last + DAY)
    )
    query = select(ROUNDS).filter_by(source=file.source).where(ROUNDS.c.at_us.between(*period))
    for row in connection.execute(query.where(ROUNDS.c.position > file.position)):
        is_within = first is not None and first <= row.at_us <= last
        for code, digits, staked, paid in money_of(row):
            major = Currency(code, digits).to_major
            yield row.import_id, is_within, major(staked), major(paid)


def _later_wallet_rows(connection: Connection, file: AnyRow) -> _Later:
    """Yield the source's later wallet rows from within a day of the file's."""
    if file.first_us is None:
        return
    rows = TRANSACTIONS.c
    query = (
        select(rows.import_id, rows.at_us, rows.type, rows.currency, rows.digits, rows.amount)
        .where(rows.position > file.position, rows.source == file.source, rows.contests.is_(None))
        .where(rows.at_us.between(file.first_us - DAY, file.last_us + DAY))
    )
    for row in connection.execute(query):
        amount = currency_of(row).to_major(row.amount)
        staked = amount if row.type in ("bet", "withdrawal") else Decimal()
        yield row.import_id, file.first_us <= row.at_us <= file.last_us, staked, amount - staked


def _problem(file: File) -> Problem:
    row, totals = file
    missing = {name: amount for name, amount in file.missing.items() if amount}
    differences = [
        f"{totals.stated[name]} for {name}, {abs(amount):f} {'more' if amount > 0 else 'less'} "
        "than its rows"
        for name, amount in missing.items()
    ]
    words = f"{row.file}, {totals.place}: its own total has {'; and '.join(differences)}."
    if totals.others_differ:
        words += f" It is the last of {totals.others_differ + 1:,} rows of totals that differ."
    facts = {
        "file": row.file,
        "place": totals.place,
        "stated": totals.stated,
        "recorded": totals.found,
        "missing": {name: f"{amount:f}" for name, amount in file.missing.items()},
    }
    return Problem(problem_id("totals", row.source, row.sha256, totals), "differs", words, facts)
