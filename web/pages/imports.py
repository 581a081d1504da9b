"""The import pages: upload a file, read its dry run, confirm it, and retract a past import."""

from collections.abc import Iterable
from functools import partial
from typing import get_args

from flask import (
    Blueprint,
    Response,
    abort,
    flash,
    jsonify,
    render_template,
    request,
    url_for,
)
from sqlalchemy import Connection

from domain.errors import InputError, UnknownError
from domain.events import ImportStarted
from domain.streams import import_stream
from domain.words import counted, in_a_row
from importers.parsing.amounts import Mark
from importers.parsing.times import Order
from importers.rulesets.loading import shipped_names
from projections.imports import queries
from replay.verdict import KINDS
from service.core.periods import zone_name
from service.imports import corrections
from service.imports.adjustment_effects import count_lines_paid_by, unpaid_again_in_words
from service.jobs import jobs, uploads
from service.reports import downloads
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list, send_saved
from web.requests.fields import (
    Checkbox,
    Verbatim,
    choice,
    number,
    parsed,
    source,
    text,
)
from web.requests.forms import action
from web.requests.gate import UPLOAD_PATH, needs
from web.requests.inputs import (
    from_address,
    from_form,
)
from web.requests.lagging import may_lag
from web.requests.paging import ROWS_PER_PAGE, Page, all_pages, by_position
from web.requests.zones import read_typed_zone

pages = Blueprint("imports", __name__)


@pages.get("/imports")
@needs("viewer")
@may_lag
def page() -> str:
    before = from_address(cursor=number())["cursor"]
    with views() as connection:
        found = queries.latest_imports(connection, ROWS_PER_PAGE + 1, before)
    return render_template(
        "imports.html",
        page=Page(found, by_position),
        uploads=uploads.unfinished(home()),
        games=shipped_names(),
        max_bytes=uploads.MAX_UPLOAD_BYTES,
    )


@pages.get("/imports.csv")
@needs("viewer")
def sheet() -> Response:
    time_zone = zone()

    def rows(connection: Connection) -> Iterable[downloads.Row]:
        imports = all_pages(partial(queries.latest_imports, connection), by_position)
        return downloads.import_list(imports, time_zone)

    return send_list("imports.csv", rows)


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
        "import.html", import_=found, read_as=first.event.read_as, unpaid_again=warning
    )


@action(pages, "/imports/<id_>/retract", "admin", page="imports.detail")
def retract(id_: str) -> str:
    reason = from_form(reason=Verbatim())["reason"]
    retraction = corrections.retract(home(), id_, reason, user().name)
    rounds = counted(retraction.rounds, "round")
    wallet_rows = counted(retraction.transactions, "wallet row")
    flash(f"The import is retracted, with {rounds} and {wallet_rows}.")
    if retraction.unpaid_again:
        flash(unpaid_again_in_words(retraction.unpaid_again), "warning")
    if files := [other.file for other in retraction.to_import_again[:10]]:
        flash(f"These may have repeated or continued it, so import them again: {in_a_row(files)}.")
    return url_for("imports.detail", id_=id_)


@action(pages, UPLOAD_PATH, "analyst", page="imports.page", max_bytes=uploads.MAX_UPLOAD_BYTES)
def receive() -> str:
    """Store an upload with its options, and start its dry run."""
    form = from_form(
        key=Verbatim(),
        ruleset=choice(shipped_names()),
        source=source(),
        mark=choice(get_args(Mark)),
        order=choice(get_args(Order)),
        timezone=parsed(lambda typed: zone_name(read_typed_zone(typed))),
        encoding=text(),
        game=text(),
        extract=Checkbox(),
    )
    files = {
        field: [
            uploads.Sent(file.filename, file.stream)
            for file in request.files.getlist(field)
            if file.filename
        ]
        for field in uploads.PARTS
    }
    key = form.pop("key")
    uploads.receive(home(), key, files, uploads.Said(**form), user().name)
    return url_for("imports.upload", id_=key)


@pages.get("/uploads/<id_>")
@needs("analyst")
def upload(id_: str) -> str:
    found = uploads.upload_named(home(), id_)
    return render_template(
        "upload.html",
        id=id_,
        options=found.said,
        job=found.known_state(),
        kinds=KINDS,
        is_a_sheet=_is_a_sheet,
    )


@pages.get("/uploads/<id_>/progress.json")
@needs("analyst")
def progress(id_: str) -> Response:
    return _progress(uploads.upload_named(home(), id_).known_state())


@pages.get("/check/progress.json")
@needs("viewer")
def check_progress() -> Response:
    return _progress(jobs.journal_check(home()).state())


def _progress(state: jobs.State | None) -> Response:
    return jsonify(
        running=bool(state and state.status == "running"), percent=state.percent if state else 0
    )


@pages.get("/uploads/<id_>/rejects/<int:number>")
@needs("analyst")
def rejects(id_: str, number: int) -> Response:
    """Send one of the files of rows that an upload rejected."""
    found = uploads.upload_named(home(), id_)
    outcome = found.known_state().outcome
    if outcome is None or number >= len(outcome.rejects):
        abort(404)
    name = "rejects.csv" if _is_a_sheet(outcome) else "rejects.jsonl"
    return send_saved(name, found.folder / outcome.rejects[number])


def _is_a_sheet(outcome: jobs.Outcome) -> bool:
    return not outcome.facts["form"].startswith(("JSON", "XML"))


@action(pages, "/uploads/<id_>/go-on", "analyst", page="imports.upload")
def run_step(id_: str) -> str:
    """Start the import after its dry run, or run again a step that failed."""
    step = from_form(step=Verbatim())["step"]
    uploads.go_on(uploads.upload_named(home(), id_), step, user().name)
    return url_for("imports.upload", id_=id_)


@action(pages, "/uploads/<id_>/discard", "analyst", page="imports.upload")
def discard(id_: str) -> str:
    found = uploads.upload_named(home(), id_)
    if found.is_running():
        raise InputError("It is still being read. Discard it when that has ended.")
    found.remove()
    flash("The upload is discarded.")
    return url_for("imports.page")
