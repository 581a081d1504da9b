"""Downloads. Each is put on record, since it takes players' data out of the home."""

import shutil
from codecs import BOM_UTF8
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from flask import Flask, Response, request, send_file
from sqlalchemy import Connection

from importers.sheets.writing import csv_chunks
from service.core.audit_log import record_act
from service.core.home import scratch_folder
from service.reports.downloads import Row
from web.requests.context import home, user

BOM_PARAMETER = "bom"

_MAX_ADDRESS_LENGTH = 500


def set_up(app: Flask) -> None:
    """Make each link to a CSV ask for a byte-order mark, without which Excel misreads accents."""

    @app.url_defaults
    def ask_for_bom(endpoint: str, values: dict[str, Any]) -> None:
        if any(rule.rule.endswith(".csv") for rule in app.url_map.iter_rules(endpoint)):
            values.setdefault(BOM_PARAMETER, 1)


def note_download(name: str) -> None:
    if request.method == "GET":
        asked = request.query_string.decode("ascii", "replace")[:_MAX_ADDRESS_LENGTH]
        record_act(home(), user().name, "downloaded", name, asked or None)


def as_attachment(response: Response, name: str) -> Response:
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def send_list(name: str, rows: Callable[[Connection], Iterable[Row]]) -> Response:
    """`rows` runs after the request has ended, and must not look at it."""
    views = home().views

    def read() -> Generator[Row, None, None]:
        with views.current() as connection:
            yield from rows(connection)

    return send_csv(name, read())


def send_csv(name: str, rows: Generator[Row, None, None]) -> Response:
    chunks = csv_chunks(rows)
    first = next(chunks)  # Now, while an error can still be a page.
    if request.args.get(BOM_PARAMETER) == "1":
        first = BOM_UTF8 + first

    def stream() -> Iterator[bytes]:
        yield first
        yield from chunks

    response = as_attachment(Response(stream(), mimetype="text/csv"), name)
    response.call_on_close(rows.close)
    note_download(name)
    return response


def send_saved(name: str, path: Path) -> Response:
    """Send a text file from the disk, with a byte-order mark if the address asks for one."""
    note_download(name)
    file = path.open("rb")
    wants_bom = request.args.get(BOM_PARAMETER) == "1" and not file.peek().startswith(BOM_UTF8)
    response = Response(chain([BOM_UTF8] if wants_bom else [], file), mimetype="text/plain")
    response.call_on_close(file.close)
    return as_attachment(response, name)


def send_workbook(name: str, save: Callable[[Path], None]) -> Response:
    copy = TemporaryFile(prefix="cutcard-")  # noqa: SIM115 (the response closes it)
    try:
        with scratch_folder() as folder:
            save(folder / name)
            with closing((folder / name).open("rb")) as saved:
                shutil.copyfileobj(saved, copy)
        note_download(name)
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    return send_file(copy, kind, as_attachment=True, download_name=name)
