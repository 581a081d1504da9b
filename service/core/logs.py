"""The server's log: one JSON object a line, on standard error.

A line has only the fields that its caller names. Errors and the libraries' messages may quote
anything, so they pass through `service.core.redaction`. A command has a log only if something fails
unexpectedly, and that is a file: see `report`.
"""

import json
import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from queue import Full, Queue
from tempfile import NamedTemporaryFile
from typing import Any, Literal, get_args

from service.core.redaction import causes_of, library_message, traceback_of

Level = Literal["debug", "info", "warning", "error"]
LEVELS: tuple[Level, ...] = get_args(Level)

MAX_WAITING_LINES = 10_000
LAST_LINES_WAIT_SECONDS = 2

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_logger = logging.getLogger("cutcard")
_NUMBERS = {level: logging.getLevelNamesMapping()[level.upper()] for level in LEVELS}


def log(level: Level, event: str, error: BaseException | None = None, **fields: object) -> None:
    """No field may hold a secret, or anything that a person has typed."""
    _logger.log(_NUMBERS[level], event, exc_info=error, extra={"fields": fields})


def report(level: Level, event: str, summary: str, **fields: object) -> None:
    """Log an unexpected failure. A command prints the summary, and names the file with its log."""
    if any(isinstance(handler, _Writer) for handler in logging.getLogger().handlers):
        log(level, event, None, **fields)
        return
    try:
        with NamedTemporaryFile(prefix="cutcard-", suffix=".log", delete=False) as file:
            file.write(_line(level, {"event": event, **fields}))
        where = f"The log is in {file.name}."
    except OSError as error:
        where = f"The log could not be saved: {error.strerror}."
    print(f"{level.capitalize()}: {summary} {where}", file=sys.stderr)


def error_fields(error: BaseException) -> dict[str, Any]:
    """Return what the log may say of an error: its causes and, for a bug, its traceback."""
    traceback = traceback_of(error)
    return {"causes": causes_of(error), **({"traceback": traceback} if traceback else {})}


def present_level() -> Level:
    return _level_of(_logger.getEffectiveLevel())


@contextmanager
def logging_at(level: Level) -> Iterator[None]:
    root, writer = logging.getLogger(), _Writer()
    # Below a warning, the other libraries tell of SQL, its parameters and the names being tried.
    wanted = {
        root: max(_NUMBERS[level], logging.WARNING),
        _logger: _NUMBERS[level],
        logging.getLogger("waitress"): _NUMBERS[level],
        # It warns of each request that finds no idle thread, as a page's own cards can.
        logging.getLogger("waitress.queue"): logging.DEBUG if level == "debug" else logging.ERROR,
    }
    before = {logger: logger.level for logger in wanted}
    for logger, number in wanted.items():
        logger.setLevel(number)
    root.addHandler(writer)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        root.removeHandler(writer)
        writer.finish()
        for logger, number in before.items():
            logger.setLevel(number)


class _Writer(logging.Handler):
    """Writes from a thread of its own, so that a reader who stalls holds up no request."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting: Queue[bytes | None] = Queue(MAX_WAITING_LINES)
        self._dropped = 0
        self._thread = threading.Thread(target=self._write_all, daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._own_up()
            self._waiting.put_nowait(_line(_level_of(record.levelno), _fields_of(record)))
        except Full:
            self._dropped += 1

    def finish(self) -> None:
        with suppress(Full):
            self._own_up(LAST_LINES_WAIT_SECONDS)
            self._waiting.put(None, timeout=LAST_LINES_WAIT_SECONDS)
            self._thread.join(LAST_LINES_WAIT_SECONDS)

    def _own_up(self, wait_seconds: float = 0) -> None:
        if self._dropped:
            lost = {"event": "lines-dropped", "lines": self._dropped}
            self._waiting.put(_line("error", lost), timeout=wait_seconds)
            self._dropped = 0

    def _write_all(self) -> None:
        # Not through sys.stderr: a thread that is stuck in it would keep its lock at exit.
        while line := self._waiting.get():
            with suppress(OSError):
                while line and sys.__stderr__:
                    line = line[os.write(sys.__stderr__.fileno(), line) :]


def _fields_of(record: logging.LogRecord) -> dict[str, Any]:
    if record.name == _logger.name:
        fields = {"event": record.msg, **vars(record)["fields"]}
    else:
        message = library_message(record.msg, record.args)
        fields = {"event": "library", "logger": record.name, "message": message}
    if id_ := request_id.get():
        fields["request_id"] = id_
    if record.exc_info and (error := record.exc_info[1]):
        fields |= error_fields(error)
    return fields


def _line(level: Level, fields: Mapping[str, object]) -> bytes:
    time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return f"{json.dumps({'time': time, 'level': level, **fields})}\n".encode()


def _level_of(number: int) -> Level:
    return next((level for level in LEVELS if number <= _NUMBERS[level]), "error")
