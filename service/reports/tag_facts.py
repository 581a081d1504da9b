"""Say which rounds a report's tags take, and which they leave out."""

from collections.abc import Iterator

from sqlalchemy import Connection

from domain.tags import Tags
from domain.words import counted
from projections.rounds.counts import count_with_another_value, rounds_by
from projections.rounds.tags import is_in_use, other_values, unknown_tag_in_words
from service.reports.definition import ReportRequest


def facts_on_tags(connection: Connection, request: ReportRequest) -> Iterator[tuple[str, str]]:
    """Yield the facts that head a filtered report: what it holds, and where the rest are."""
    if not request.tags:
        return
    taken, in_all = (_count(connection, request, tags) for tags in (request.tags, {}))
    yield "Included", f"{taken:,} of the period's {counted(in_all, 'round')}"
    lines = list(lacking_in_words(connection, request))
    for name, value in sorted(request.tags.items()):
        if others := count_with_another_value(
            connection, request.days.period, request.book, name, value
        ):
            have = f"{counted(others, 'round')} {'has' if others == 1 else 'have'}"
            such_as = ", ".join(other_values(connection, name, value))
            lines.append(f"{have} players with another value for {name}. In use: {such_as}.")
    if lines:
        yield "Left out", "\n".join(lines)
    if problem := unknown_tag_in_words(connection, request.tags):
        yield "Warning", problem


def lacking_in_words(connection: Connection, request: ReportRequest) -> Iterator[str]:
    """Yield a sentence for each tag asked for that some of the period's rounds lack, or all do."""
    for name, value in sorted(request.tags.items()):
        if value and not is_in_use(connection, name, value):
            yield f"No round of any period has {name}={value}. Check its spelling and case."
        if value and (rounds := _count(connection, request, {name: ""})):
            yield (
                f"{counted(rounds, 'round')} of the period {'has' if rounds == 1 else 'have'} "
                f"players with no tag {name}, whose money is under no {name}. The filter {name}= "
                "shows it."
            )


def _count(connection: Connection, request: ReportRequest, tags: Tags) -> int:
    return rounds_by(connection, "book", request.days.period, request.book, tags).total()
