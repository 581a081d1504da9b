"""Say what a report's tags leave out, and set the money of test accounts apart (docs/tags.md)."""

from collections.abc import Callable, Iterator

from sqlalchemy import ColumnElement, Connection

from domain.tags import Tags
from domain.words import counted
from projections.ledger.cuts import Cut, marks, marks_with_entries
from projections.rounds.counts import count_with_another_value, rounds_by
from projections.rounds.tags import is_in_use, other_values, unknown_tag_in_words
from service.reports.definition import Body, ReportRequest, ReportScope, Section

_SET_APART = (
    "The money of test accounts is left out of “{main}” and its totals, and is under “{apart}”. "
    "The two add up to the books. A mark applies to all of an account's play, before it too. The "
    "counts and shares of rounds above include test accounts."
)
_INCLUDED = "Test accounts are included here, like any other."


def facts_on_tags(connection: Connection, request: ReportRequest) -> Iterator[tuple[str, str]]:
    """Yield the facts that head a filtered report: what it holds, and where the rest are."""
    if not request.tags:
        return
    taken, in_all = (_count(connection, request, tags) for tags in (request.tags, {}))
    yield "Taken", f"{taken:,} of the period's {counted(in_all, 'round')}"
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


def with_test_accounts_apart(
    scope: ReportScope,
    build: Callable[[ReportScope, Cut], Body],
    title: str,
    entries: ColumnElement[bool],
) -> Body:
    """Build a body of one section, with another under `title` if test accounts have money in it.

    `entries` is the condition on the ledger's entries that the report is made of. The accounts
    that have none are not listed, so that marking them changes no filing.
    """
    if not (marked := marks_with_entries(scope.connection, scope.book, scope.tags, entries)):
        return build(scope, Cut(scope.tags))
    main, apart = build(scope, Cut(scope.tags, "without")), build(scope, Cut(scope.tags, "only"))
    apart.sections[0].title = title
    listed = Section(
        title="Test accounts set apart",
        columns=("Player", "Marked by", "Marked"),
        rows=((mark.player, mark.by, scope.days.clock(mark.at)) for mark in marked),
        total_columns=(),
        totals=[],
    )
    return Body(
        [*main.sections, *apart.sections, listed],
        has_activity=main.has_activity or apart.has_activity,
        notes=[*main.notes, _SET_APART.format(main=main.sections[0].title, apart=title)],
    )


def notes_on_whole_cut(scope: ReportScope, on_tags: str) -> list[str]:
    """Return the notes of a report that keeps test accounts in. `on_tags` is for a filtered one."""
    return [on_tags] * bool(scope.tags) + [_INCLUDED] * bool(marks(scope.connection))
