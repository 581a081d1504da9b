"""Bring a file in: upload, dry run, confirm. And take one back."""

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

from domain.errors import InputError, UnknownError
from domain.events import ImportStarted
from domain.streams import import_stream
from domain.words import counted, in_a_row
from importers.parsing import fields as f
from importers.parsing.amounts import Mark
from importers.parsing.times import Order
from importers.rulesets.loading import shipped_names
from projections.imports import queries as import_queries
from replay.verdict import KINDS
from service.core.periods import zone_name
from service.imports import corrections
from service.imports.adjustment_effects import lines_paid_by, unpaid_again_in_words
from service.jobs import jobs, uploads
from service.reports import downloads
from web.rendering.zones import read_typed_zone
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list, send_saved
from web.requests.gate import UPLOAD_PATH, action, needs
from web.requests.inputs import choice, from_address, from_form, number, part, text
from web.requests.paging import ROWS_PER_PAGE, Page, every

pages = Blueprint("imports", __name__)


@pages.get("/imports")
@needs("viewer")
def page() -> str:
    before = from_address(cursor=number())["cursor"]
    with views() as connection:
        found = import_queries.latest_imports(connection, ROWS_PER_PAGE + 1, before)
    return render_template(
        "imports.html",
        page=Page(found, lambda x: x.position),
        uploads=uploads.unfinished(home()),
        games=shipped_names(),
        most_bytes=uploads.MAX_UPLOAD_BYTES,
    )


@pages.get("/imports.csv")
@needs("viewer")
def sheet() -> Response:
    in_zone = zone()
    return send_list(
        "imports.csv",
        lambda c: downloads.import_list(
            every(
                lambda limit, before: import_queries.latest_imports(c, limit, before),
                lambda x: x.position,
            ),
            in_zone,
        ),
    )


@pages.get("/imports/<id_>")
@needs("viewer")
def one(id_: str) -> str:
    first = home().journal.first_entry(import_stream(id_))
    if first is None or not isinstance(first.event, ImportStarted):
        raise UnknownError(f"Unknown import {id_!r:.40}.")
    with views() as connection:
        (found,) = import_queries.imports_named(connection, id_)
        paid = lines_paid_by(connection, home().journal, id_) if user().may("admin") else 0
    warning = unpaid_again_in_words(paid) if paid else None
    return render_template(
        "import.html", x=found, read_as=first.event.read_as, unpaid_again=warning
    )


@action(pages, "/imports/<id_>/retract", "admin", "imports.one")
def retract(id_: str) -> str:
    done = corrections.retract(home(), id_, request.form.get("reason", ""), user().name)
    what = counted(done.rounds, "round"), counted(done.transactions, "wallet row")
    flash(f"The import is retracted, with {' and '.join(what)}.")
    if done.unpaid_again:
        flash(unpaid_again_in_words(done.unpaid_again), "warning")
    if files := [x.file for x in done.to_import_again[:10]]:
        flash(f"These may have repeated or continued it, so import them again: {in_a_row(files)}.")
    return url_for("imports.one", id_=id_)


@action(pages, UPLOAD_PATH, "analyst", "imports.page", uploads=True)
def receive() -> str:
    said = from_form(
        ruleset=choice(shipped_names()),
        source=f.Source(load_default=None),
        mark=choice(get_args(Mark)),
        order=choice(get_args(Order)),
        timezone=part(lambda typed: zone_name(read_typed_zone(typed))),
        encoding=text(),
        game=text(),
    )
    files = {
        field: [
            uploads.Sent(x.filename, x.stream) for x in request.files.getlist(field) if x.filename
        ]
        for field in uploads.PARTS
    }
    key, options = (
        request.form.get("key", ""),
        uploads.Said(**said, extract="extract" in request.form),
    )
    uploads.receive(home(), key, files, options, user().name)
    return url_for("imports.upload", id_=key)


@pages.get("/uploads/<id_>")
@needs("analyst")
def upload(id_: str) -> str:
    found = uploads.upload_named(home(), id_)
    return render_template(
        "upload.html",
        id=id_,
        said=found.said,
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
    found = uploads.upload_named(home(), id_)
    outcome = found.known_state().outcome
    if outcome is None or number >= len(outcome.rejects):
        abort(404)
    name = "rejects.csv" if _is_a_sheet(outcome) else "rejects.jsonl"
    return send_saved(name, found.folder / outcome.rejects[number])


def _is_a_sheet(outcome: jobs.Outcome) -> bool:
    return not outcome.facts["form"].startswith(("JSON", "XML"))


@action(pages, "/uploads/<id_>/go-on", "analyst", "imports.upload")
def go_on(id_: str) -> str:
    uploads.go_on(uploads.upload_named(home(), id_), request.form.get("step", ""), user().name)
    return url_for("imports.upload", id_=id_)


@action(pages, "/uploads/<id_>/discard", "analyst", "imports.upload")
def discard(id_: str) -> str:
    found = uploads.upload_named(home(), id_)
    if found.is_running():
        raise InputError("It is still being read. Discard it when that has ended.")
    found.remove()
    flash("The upload is discarded.")
    return url_for("imports.page")
