"""Downloads. Each is put on record, since it takes players' data out of the home."""

import shutil
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile

from flask import Response, request, send_file
from sqlalchemy import Connection

from importers.sheets.writing import csv_chunks
from service.acts import record_act
from service.downloads import Row
from service.home import scratch_folder
from web.context import home, user

_MAX_ADDRESS_LENGTH = 500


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

    def stream() -> Iterator[bytes]:
        yield first
        yield from chunks

    response = as_attachment(Response(stream(), mimetype="text/csv"), name)
    response.call_on_close(rows.close)
    note_download(name)
    return response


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
