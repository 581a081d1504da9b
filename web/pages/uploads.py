"""The pages of an upload: send a file, read its dry run, and then import or discard it."""

from typing import get_args

from flask import Blueprint, Response, abort, flash, render_template, request, url_for

from domain.errors import InputError
from importers.parsing.amounts import Mark
from importers.parsing.fields import read_known_currency
from importers.parsing.times import Order
from importers.rulesets.loading import shipped_names
from replay.verdict import KINDS
from service.core.periods import zone_name
from service.imports.preview import NOUNS
from service.jobs import jobs, uploads
from web.rendering.progress import progress_reply
from web.requests.access import UPLOAD_PATH, needs
from web.requests.context import home, user
from web.requests.downloads import send_saved
from web.requests.fields import Checkbox, Verbatim, choice, parsed, source, text
from web.requests.forms import action
from web.requests.inputs import from_form
from web.requests.zones import read_typed_zone

pages = Blueprint("uploads", __name__)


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
        currency=parsed(read_known_currency),
        game=text(),
        extract=Checkbox(),
    )
    files = {
        field: [
            uploads.SentFile(file.filename, file.stream)
            for file in request.files.getlist(field)
            if file.filename
        ]
        for field in uploads.PARTS
    }
    key = form.pop("key")
    uploads.receive(home(), key, files, uploads.FormOptions(**form), user().name)
    return url_for("uploads.page", id_=key)


@pages.get("/uploads/<id_>")
@needs("analyst")
def page(id_: str) -> str:
    found = uploads.upload_named(home(), id_)
    return render_template(
        "upload.html",
        id=id_,
        options=found.form_options,
        job=found.known_state(),
        kinds=KINDS,
        nouns=NOUNS,
        is_a_sheet=_is_a_sheet,
    )


@pages.get("/uploads/<id_>/progress.json")
@needs("analyst")
def progress(id_: str) -> Response:
    return progress_reply(uploads.upload_named(home(), id_).known_state())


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


@action(pages, "/uploads/<id_>/go-on", "analyst", page="uploads.page")
def run_step(id_: str) -> str:
    """Start the import after its dry run, or run again a step that failed."""
    step = from_form(step=Verbatim())["step"]
    uploads.start_next_step(uploads.upload_named(home(), id_), step, user().name)
    return url_for("uploads.page", id_=id_)


@action(pages, "/uploads/<id_>/discard", "analyst", page="uploads.page")
def discard(id_: str) -> str:
    found = uploads.upload_named(home(), id_)
    if found.known_state().status == "running":
        raise InputError("It is still being read. Discard it when that has ended.")
    found.remove()
    flash("The upload is discarded.")
    return url_for("imports.page")
