"""Set the money of test accounts apart in a report, or say that they are included."""

from collections.abc import Callable

from sqlalchemy import ColumnElement

from projections.ledger.cuts import Cut, marks, marks_with_entries
from service.reports.definition import Body, ReportScope, Section

_SET_APART = (
    "The money of test accounts is left out of “{main}” and its totals, and is under “{apart}”. "
    "The two add up to the books. A mark covers all of an account's play, past included. The "
    "counts and shares of rounds above include test accounts."
)
_INCLUDED = "Test accounts are included here, like any other."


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
    )
    return Body(
        [*main.sections, *apart.sections, listed],
        has_activity=main.has_activity or apart.has_activity,
        notes=[*main.notes, _SET_APART.format(main=main.sections[0].title, apart=title)],
    )


def notes_on_what_is_included(scope: ReportScope, on_tags: str) -> list[str]:
    """Return the notes of a report that keeps test accounts in. `on_tags` is for a filtered one."""
    return [on_tags] * bool(scope.tags) + [_INCLUDED] * bool(marks(scope.connection))
