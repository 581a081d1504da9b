"""A filing's page: its figures as filed and as they are now, and its restatement."""

import shutil
from functools import partial
from itertools import groupby
from pathlib import Path

from flask import Blueprint, Response, abort, flash, render_template, url_for

from service.core.audit_log import record_action
from service.filings import comparing, records
from service.jobs.restating import FilingJob, Restated
from service.reports.generate import checkpoint_in_words
from web.rendering.progress import progress_reply
from web.requests.access import needs
from web.requests.context import home, user, views
from web.requests.downloads import send_saved, send_workbook
from web.requests.fields import Verbatim
from web.requests.forms import action
from web.requests.inputs import from_form

pages = Blueprint("filings", __name__)

_NOT_HERE = (
    "This server does not have {}. If there are several servers, another one may have it. "
    "To make it here, work out the restatement on the filing's page."
)


@pages.get("/reports/filings/<id_>")
@needs("viewer")
def page(id_: str) -> str:
    with views() as connection:
        comparison = comparing.compare_filing(home(), connection, id_, comparing.ROWS_FOR_A_PAGE)
    filing, job = comparison.filing, _job(id_)
    state = job.state()
    restated = job.restated() if state and state.status == "done" else None
    return render_template(
        "filing.html",
        comparison=comparison,
        filing=filing,
        checkpoint=checkpoint_in_words(records.checkpoint_of(filing.filed)),
        job=state,
        restated=restated,
        causes=_by_cause(restated) if restated else [],
        has_copy=job.filed_copy(filing) is not None,
    )


@pages.get("/reports/filings/<id_>/filed.csv")
@needs("viewer")
def filed_copy(id_: str) -> Response:
    filing = records.filing_named(home().journal, id_)
    if not (path := _job(id_).filed_copy(filing)):
        abort(404, _NOT_HERE.format("the report as filed"))
    return send_saved(f"{records.request_of(filing.filed).file_stem}-{filing.id}.csv", path)


@pages.get("/reports/filings/<id_>/restatement.csv")
@needs("viewer")
def sheet(id_: str) -> Response:
    return send_saved(f"restatement-{id_}.csv", _restatement(id_, "csv"))


@pages.get("/reports/filings/<id_>/restatement.xlsx")
@needs("viewer")
def workbook(id_: str) -> Response:
    path = _restatement(id_, "xlsx")
    return send_workbook(f"restatement-{id_}.xlsx", partial(shutil.copyfile, path))


@pages.get("/reports/filings/<id_>/progress.json")
@needs("viewer")
def progress(id_: str) -> Response:
    return progress_reply(_job(id_).state())


@action(pages, "/reports/filings/<id_>/restate", "analyst", page="filings.page")
def restate(id_: str) -> str:
    """Start the restatement in the background."""
    job = _job(id_)
    record_action(home(), user().name, "restatement-started", job.name)
    job.start("restatement", user().name)
    return url_for("filings.page", id_=id_)


@action(pages, "/reports/filings/<id_>/accept", "analyst", page="filings.page")
def accept(id_: str) -> str:
    form = from_form(reason=Verbatim(), totals=Verbatim())
    comparing.accept_change(home(), id_, form["reason"], user().name, seen=form["totals"])
    flash("The change is accepted. Any further change will show on the overview.")
    return url_for("filings.page", id_=id_)


@action(pages, "/reports/filings/<id_>/withdraw", "analyst", page="filings.page")
def withdraw(id_: str) -> str:
    records.withdraw(home(), id_, from_form(reason=Verbatim())["reason"], user().name)
    flash("The filing is withdrawn.")
    return url_for("filings.page", id_=id_)


def _by_cause(restated: Restated) -> list[tuple[list[str], list[list[str]]]]:
    """Group what moved the totals by its first three cells: the time, the cause and the person."""
    groups = groupby(restated.tables[0].rows, lambda row: row[:3])
    return [(cause, [row[3:] for row in rows]) for cause, rows in groups]


def _job(id_: str) -> FilingJob:
    """Return a filing's job. Only the id of a real filing ever names a folder."""
    job = FilingJob(home().path, records.filing_named(home().journal, id_).id)
    job.forget_if_erased(home())  # The erasure may have been made on another server.
    return job


def _restatement(id_: str, file_format: str) -> Path:
    job = _job(id_)
    if not job.restated():
        abort(404, _NOT_HERE.format("the restatement"))
    return job.restatement_file(file_format)
