"""Send downloads. Each goes in the audit log, since it takes players' data out of the home."""

from codecs import BOM_UTF8
from collections.abc import Callable, Generator, Iterable
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from flask import Flask, Response, request, send_file
from sqlalchemy import Connection

from importers.sheets.writing import csv_chunks
from service.core.audit_log import record_action
from service.core.workbooks import write_saved
from service.reports.downloads import Row
from web.requests.context import home, user

BOM_PARAMETER = "bom"

_MAX_QUERY_LENGTH = 500


def set_up(app: Flask) -> None:
    """Make each link to a CSV ask for a byte-order mark, without which Excel misreads accents."""

    @app.url_defaults
    def ask_for_bom(endpoint: str, values: dict[str, Any]) -> None:
        if any(rule.rule.endswith(".csv") for rule in app.url_map.iter_rules(endpoint)):
            values.setdefault(BOM_PARAMETER, 1)


def note_download(name: str) -> None:
    """Record in the audit log who downloaded this file, and with what query."""
    if request.method == "GET":
        query = request.query_string.decode("ascii", "replace")[:_MAX_QUERY_LENGTH]
        record_action(home(), user().name, "downloaded", name, query or None)


def as_attachment(response: Response, name: str) -> Response:
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def _wants_bom() -> bool:
    return request.args.get(BOM_PARAMETER) == "1"


def send_list(name: str, rows: Callable[[Connection], Iterable[Row]]) -> Response:
    """Stream as CSV the rows that a function reads from the views.

    `rows` goes on running after the request has ended, so it must not look at the request.
    """
    views = home().views

    def read() -> Generator[Row, None, None]:
        with views.current() as connection:
            yield from rows(connection)

    return send_csv(name, read())


def send_csv(name: str, rows: Generator[Row, None, None]) -> Response:
    """Stream rows as CSV, and close the generator when the response ends."""
    chunks = csv_chunks(rows)
    first = next(chunks)  # Now, while an error can still be a page.
    if _wants_bom():
        first = BOM_UTF8 + first
    response = as_attachment(Response(chain([first], chunks), mimetype="text/csv"), name)
    response.call_on_close(rows.close)
    note_download(name)
    return response


def send_saved(name: str, path: Path) -> Response:
    """Send a text file from the disk, with a byte-order mark if the address asks for one."""
    note_download(name)
    file = path.open("rb")
    add_bom = _wants_bom() and not file.peek().startswith(BOM_UTF8)
    response = Response(chain([BOM_UTF8] if add_bom else [], file), mimetype="text/plain")
    response.call_on_close(file.close)
    return as_attachment(response, name)


def send_workbook(name: str, save: Callable[[Path], object]) -> Response:
    """Send the XLSX file that `save` writes to the path that it is given."""
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    return _send_spooled(name, media_type, lambda file: write_saved(file, save))


def send_zip(name: str, fill: Callable[[ZipFile], None]) -> Response:
    """Send a zip, once `fill` has put all its files in."""

    def write(file: IO[bytes]) -> None:
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:
            fill(archive)

    return _send_spooled(name, "application/zip", write)


def _send_spooled(name: str, media_type: str, write: Callable[[IO[bytes]], None]) -> Response:
    """Write a file to disk and then send it, so that an error can still be a page."""
    copy = TemporaryFile(prefix="cutcard-")  # noqa: SIM115 (the response closes it)
    try:
        write(copy)
        note_download(name)
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return send_file(copy, media_type, as_attachment=True, download_name=name)
