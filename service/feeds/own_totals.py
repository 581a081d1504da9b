"""Find the files whose own totals differ from their rows, and have not been made good since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection

from domain.feeds.events import OwnTotals
from projections.db.columns import AnyRow, from_json
from projections.db.rollups import DAY
from projections.feeds.queries import files_with_own_totals
from projections.feeds.rejections import ids_rejected_at
from projections.queries.later_money import Money, in_later_rounds, in_later_wallet_rows
from service.feeds.problems import Context, Problem, problem_id

_UNTIMED_ROUNDS_WITHIN = 31 * DAY  # Of their file's import, for them to make up its totals.
# What a column counts, by the last word of its name.
_MEASURES = {"bet": "staked", "stake": "staked", "paid": "paid", "win": "paid", "amount": "amount"}


class File(NamedTuple):
    """A file that has a row of totals."""

    row: AnyRow  # Of `FILES`.
    totals: OwnTotals

    @property
    def missing(self) -> dict[str, Decimal]:
        """By column, how much more the total has than the rows."""
        stated, found = self.totals.stated, self.totals.found
        return {name: Decimal(stated[name]) - Decimal(found.get(name, 0)) for name in stated}


def files_by_source(connection: Connection) -> dict[str, list[File]]:
    """Return each source's files that have a row of totals, oldest first."""
    files = defaultdict(list)
    for row in files_with_own_totals(connection):
        files[row.source].append(File(row, from_json(row.own_totals, OwnTotals)))
    return files


def problems(context: Context, files: Sequence[File]) -> Iterator[Problem]:
    """Yield a problem for each of a source's files whose total still differs."""
    agreeing: dict[str, list[AnyRow]] = defaultdict(list)  # By their figures.
    differing = []
    for file in files:
        if any(file.missing.values()):
            differing.append(file)
        else:
            agreeing[_key_of(file.totals.stated)].append(file.row)
    for file in differing:
        with_the_missing_rows = agreeing[_key_of(file.totals.stated)]
        with_the_same_rows = agreeing[_key_of(file.totals.found)]
        put_right = [row for row in with_the_same_rows if row.position > file.row.position]
        if any(_may_be_resent_as(file.row, row) for row in with_the_missing_rows + put_right):
            continue
        problem = _problem(file)
        # An accepted one is listed as it is, which spares reading the later rows.
        if problem.id in context.accepted or not _is_made_up(context.connection, file):
            yield problem


def _key_of(figures: dict[str, str]) -> str:
    """Return a key that is the same for equal figures, however many decimals they have."""
    return str(sorted((name, Decimal(figure).normalize()) for name, figure in figures.items()))


def _may_be_resent_as(file: AnyRow, other: AnyRow) -> bool:
    """Whether the other file covers this one's times. Without times, go by name and order."""
    if file.first_us is None or other.first_us is None:
        return bool(file.file == other.file and other.position > file.position)
    return bool(other.first_us <= file.first_us and file.last_us <= other.last_us)


def _is_made_up(connection: Connection, file: File) -> bool:
    """Whether one later import, or all together, brought exactly what the file's rows lack."""
    # A rejected row was in the file's sums, so it makes nothing up when it comes mended.
    already_counted = ids_rejected_at(connection, file.row.position)
    if file.totals.others_differ or already_counted is None:
        return False
    lacking: dict[str, Decimal] = defaultdict(Decimal)
    for column, amount in file.missing.items():
        lacking[_MEASURES.get(column.rpartition("_")[2], "")] += amount
    first, last = file.row.first_us, file.row.last_us
    # By import. Under None, all imports together, but only within the file's own times.
    sums: dict[str | None, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for money in _later_money(connection, file.row):
        if money.key in already_counted:
            continue
        is_within = first is not None and first <= money.at_us <= last
        for key in (money.import_id, None) if is_within else (money.import_id,):
            sums[key]["staked"] += money.staked
            sums[key]["paid"] += money.paid
    if "amount" in lacking:  # A statement's one column may be gross or net.
        amount = abs(lacking["amount"])
        return any(
            amount in (each["staked"] + each["paid"], abs(each["staked"] - each["paid"]))
            for each in sums.values()
        )
    return any(all(each[name] == lacking[name] for name in lacking) for each in sums.values())


def _later_money(connection: Connection, file: AnyRow) -> Iterator[Money]:
    """Yield the money in the source's later rounds or rows from within a day of the file's."""
    after = connection, file.source, file.position
    if file.first_us is not None:
        in_later = in_later_rounds if file.holds == "rounds" else in_later_wallet_rows
        yield from in_later(*after, file.first_us - DAY, file.last_us + DAY)
    elif file.holds == "rounds":
        yield from in_later_rounds(*after, file.at_us, file.at_us + _UNTIMED_ROUNDS_WITHIN)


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
