"""The imports' pages: the list with the feed checks, one import, and their forms."""

from collections.abc import Iterable
from functools import partial

from flask import Blueprint, Response, flash, render_template, url_for
from sqlalchemy import Connection

from domain.errors import InputError, UnknownError
from domain.events import ImportStarted
from domain.streams import import_stream
from domain.words import counted, join_with_and
from importers.rulesets.loading import shipped_names
from projections.imports import queries
from service.core.erasable_reasons import import_with_reason
from service.core.home import now
from service.feeds import accepting
from service.feeds.checks import CHECKS, feed_checks, not_checked, problem_rows
from service.imports import corrections
from service.imports.adjustment_effects import count_lines_paid_by, unpaid_again_in_words
from service.jobs import uploads
from service.reports import downloads
from service.sources.saved import saved_sources
from web.requests.access import needs
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list
from web.requests.fields import Verbatim, choice, number
from web.requests.forms import action
from web.requests.inputs import from_address, from_form
from web.requests.lagging import may_lag
from web.requests.paging import ROWS_PER_PAGE, Page, all_pages, by_position

pages = Blueprint("imports", __name__)

_CHECKS_SHOWN = 200


@pages.get("/imports")
@needs("viewer")
@may_lag
def page() -> str:
    before = from_address(cursor=number())["cursor"]
    with views() as connection:
        found = queries.latest_imports(connection, ROWS_PER_PAGE + 1, before)
        feeds = [] if before else feed_checks(home(), connection, now())
    return render_template(
        "imports.html",
        page=Page([import_with_reason(home(), each) for each in found], by_position),
        uploads=uploads.unfinished(home()),
        feeds=sorted(feeds, key=lambda check: not check.fails),
        not_checked=not_checked(feeds),
        most_checks=_CHECKS_SHOWN,
        saved_sources=saved_sources(home()),
        games=shipped_names(),
        max_bytes=uploads.MAX_UPLOAD_BYTES,
    )


@pages.get("/imports.csv")
@needs("viewer")
def sheet() -> Response:
    this_home, time_zone = home(), zone()

    def rows(connection: Connection) -> Iterable[downloads.Row]:
        imports = all_pages(partial(queries.latest_imports, connection), by_position)
        return downloads.import_list(
            map(partial(import_with_reason, this_home), imports), time_zone
        )

    return send_list("imports.csv", rows)


@pages.get("/feed-problems.csv")
@needs("viewer")
def feed_problems() -> Response:
    def rows(connection: Connection) -> Iterable[downloads.Row]:
        return problem_rows(feed_checks(home(), connection, now()))

    return send_list("feed-problems.csv", rows)


@action(pages, "/imports/accept", "analyst", page="imports.page")
def accept_problems() -> str:
    """Accept one or all of the problems of a feed check, as they were on the page."""
    form = from_form(
        source=Verbatim(),
        check=choice(list(CHECKS)),
        digest=Verbatim(),
        problem=Verbatim("all"),
        reason=Verbatim(),
    )
    if form["check"] is None:
        raise InputError("The form has lost its check. Load the page again.")
    chosen = form.pop("problem")
    ids = [] if chosen == "all" else [chosen]
    problems = accepting.accept(home(), by=user().name, ids=ids, **form)
    flash(f"Accepted {counted(len(problems), 'problem')}. Any new one fails the check again.")
    return url_for("imports.page")


@pages.get("/imports/<id_>")
@needs("viewer")
def detail(id_: str) -> str:
    first = home().journal.first_entry(import_stream(id_))
    if first is None or not isinstance(first.event, ImportStarted):
        raise UnknownError(f"Unknown import {id_!r:.40}.")
    with views() as connection:
        (found,) = queries.imports_named(connection, id_)
        paid = count_lines_paid_by(connection, home().journal, id_) if user().may("admin") else 0
    warning = unpaid_again_in_words(paid) if paid else None
    return render_template(
        "import.html",
        import_=import_with_reason(home(), found),
        read_as=first.event.read_as,
        unpaid_again=warning,
    )


@action(pages, "/imports/<id_>/retract", "admin", page="imports.detail")
def retract(id_: str) -> str:
    reason = from_form(reason=Verbatim())["reason"]
    retraction = corrections.retract(home(), id_, reason, user().name)
    rounds = counted(retraction.rounds, "round")
    wallet_rows = counted(retraction.transactions, "wallet row")
    flash(f"The import is retracted, with its records of {rounds} and {wallet_rows}.")
    if retraction.unpaid_again:
        flash(unpaid_again_in_words(retraction.unpaid_again), "warning")
    if files := [other.file for other in retraction.to_import_again[:10]]:
        names = join_with_and(files)
        flash(f"These may have repeated or continued it, so import them again: {names}.")
    return url_for("imports.detail", id_=id_)
