"""The server's log: one JSON object a line, on standard error.

A line has only the fields that its caller names. Errors and the libraries' messages may quote
anything, so `log_format` passes them through `redaction`. A command has a log only if something
fails unexpectedly, and that is a file: see `report`.
"""

import logging
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from queue import Full, Queue
from tempfile import NamedTemporaryFile
from typing import Any, Literal, get_args

from service.core.redaction import causes_of, traceback_of

Level = Literal["debug", "info", "warning", "error"]
LEVELS: tuple[Level, ...] = get_args(Level)

LOGGER_NAME = "cutcard"
MAX_WAITING_LINES = 10_000
LAST_LINES_WAIT_SECONDS = 2

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_logger = logging.getLogger(LOGGER_NAME)
_NUMBERS = {level: logging.getLevelNamesMapping()[level.upper()] for level in LEVELS}


def log(level: Level, event: str, error: BaseException | None = None, **fields: object) -> None:
    """Log an event. No field may hold a secret, or anything that a person has typed."""
    _logger.log(_NUMBERS[level], event, exc_info=error, extra={"fields": fields})


def report(level: Level, event: str, summary: str, **fields: object) -> None:
    """Log an unexpected failure. A command prints the summary, and names the file with its log."""
    if any(isinstance(handler, _Writer) for handler in logging.getLogger().handlers):
        log(level, event, None, **fields)
        return
    try:
        with NamedTemporaryFile(prefix="cutcard-", suffix=".log", delete=False) as file:
            file.write(f"{_formatter().format(_record(level, event, fields))}\n".encode())
        where = f"The log is in {file.name}."
    except OSError as error:
        where = f"The log could not be saved: {error.strerror}."
    print(f"{level.capitalize()}: {summary} {where}", file=sys.stderr)


def error_fields(error: BaseException) -> dict[str, Any]:
    """Return what the log may say of an error: its causes and, for a bug, its traceback."""
    traceback = traceback_of(error)
    return {"causes": causes_of(error), **({"traceback": traceback} if traceback else {})}


def current_level() -> Level:
    return level_of(_logger.getEffectiveLevel())


@contextmanager
def logging_at(level: Level) -> Iterator[None]:
    """Write the log to standard error during the block, from this level up."""
    root, writer = logging.getLogger(), _Writer()
    # Below a warning, the other libraries log SQL, its parameters and the names being tried.
    wanted = {
        root: max(_NUMBERS[level], logging.WARNING),
        _logger: _NUMBERS[level],
        logging.getLogger("waitress"): _NUMBERS[level],
        # It warns of each request that finds no idle thread, which one page's cards can cause.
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
    """Writes lines from a thread of its own, so that a stalled reader holds up no request."""

    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(_formatter())
        self._waiting: Queue[bytes | None] = Queue(MAX_WAITING_LINES)
        self._dropped = 0
        self._thread = threading.Thread(target=self._write_all, daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        record.request_id = request_id.get()
        try:
            self._report_dropped()
            self._waiting.put_nowait(self._line(record))
        except Full:
            self._dropped += 1

    def finish(self) -> None:
        """Write the lines that are waiting, or give up on them after a few seconds."""
        with suppress(Full):
            self._report_dropped(LAST_LINES_WAIT_SECONDS)
            self._waiting.put(None, timeout=LAST_LINES_WAIT_SECONDS)
            self._thread.join(LAST_LINES_WAIT_SECONDS)

    def _line(self, record: logging.LogRecord) -> bytes:
        return f"{self.format(record)}\n".encode()

    def _report_dropped(self, wait_seconds: float = 0) -> None:
        if self._dropped:
            lost = _record("error", "lines-dropped", {"lines": self._dropped})
            self._waiting.put(self._line(lost), timeout=wait_seconds)
            self._dropped = 0

    def _write_all(self) -> None:
        # Not through sys.stderr: a thread that is stuck in it would keep its lock at exit.
        while line := self._waiting.get():
            with suppress(OSError):
                while line and sys.__stderr__:
                    line = line[os.write(sys.__stderr__.fileno(), line) :]


def _record(level: Level, event: str, fields: Mapping[str, object]) -> logging.LogRecord:
    return logging.makeLogRecord(
        {
            "name": LOGGER_NAME,
            "levelname": level,
            "levelno": _NUMBERS[level],
            "msg": event,
            "fields": fields,
        }
    )


def _formatter() -> logging.Formatter:
    from service.core.log_format import FORMATTER  # Slow to load, and most commands log nothing.

    return FORMATTER


def level_of(number: int) -> Level:
    """Return our name for a level of the `logging` module."""
    return next((level for level in LEVELS if number <= _NUMBERS[level]), "error")
