"""The `rejected` check: the files and rows that could not be read, and have not come mended."""

from collections import defaultdict
from collections.abc import Iterator

from domain.times import format_time, from_microseconds, time_in_words
from domain.words import counted_with_verb
from projections.db.columns import AnyRow
from projections.feeds import rejections
from projections.rounds.counts import rounds_by
from service.feeds.problems import Compared, Context, Problem, problem_id


def compare(context: Context) -> Iterator[Compared]:
    """Yield the check of each source that has sent rounds, or had something rejected."""
    connection = context.connection
    still_open: dict[str, list[AnyRow]] = defaultdict(list)
    for row in rejections.open_by_file(connection):
        still_open[row.source].append(row)
    with_rejections = set(rejections.sources_with_rejections(connection))
    for source in sorted(with_rejections | rounds_by(connection, "source", book="real").keys()):
        what = "Nothing was rejected."
        if source in with_rejections:
            what = "What was rejected, with what came since."
        yield Compared(source, what, map(_problem, still_open[source]))


def _problem(first: AnyRow) -> Problem:
    """Describe a file by the first of its open rejections."""
    at = from_microseconds(first.at_us)
    if first.unreadable is not None:
        cause = f"could not be read: {first.unreadable}"
    else:
        rows = counted_with_verb(
            first.open_rows, "rejected row that has", "rejected rows that have"
        )
        cause = f"has {rows} not come mended"
        if first.place:
            details = filter(None, (first.place, first.has_id and first.key, first.field))
            cause += f"{', from' if first.open_rows > 1 else ':'} {', '.join(details)}"
    facts = {
        "file": first.file,
        "at": format_time(at),
        "import": first.import_id,
        "rows": None if first.unreadable is not None else first.open_rows,
    }
    id_ = problem_id("rejected", first.source, first.file, first.sha256, first.open_rows)
    return Problem(id_, "open", f"{first.file}, of {time_in_words(at)}, {cause}.", facts)
