"""Redact errors for the log, since a message can quote a seed, a card or a person's words."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from traceback import walk_tb
from urllib.parse import unquote

from domain.errors import CutcardError, DamagedJournalError, InputError, UnknownError

CUT = "[cut]"
MAX_MESSAGE_LENGTH = 400
MAX_CAUSES = 4
MAX_FRAMES = 20

# Libraries whose messages may be logged. Not SQLAlchemy, which adds the statement's parameters.
_DRIVERS = ("sqlite3", "psycopg", "psycopg_pool")

# Quoted names of tables and the like are kept. From any other quote on, the whole line is cut,
# since a value may hold quotes itself.
_QUOTED = re.compile(
    r"""(\b(?:at|column|constraint|database|host|relation|role|socket|table|user) "[^"]*")"""
    r"""|(?<!\w)b?['"].*"""
)
_SECRET = re.compile(
    r"(?<=://)\S+(?=@)"  # The user and password in an address.
    r"|(?<=password=)\S+"
    r"|(?<=\S\?)\S+"  # A query.
    r"|[\w-]{32,}"  # Tokens, codes and seeds.
)
_DATABASE_PASSWORD = re.compile(r"://[^:/]*:(.+)@|password=([^&]+)")


def causes_of(error: BaseException, is_about_a_file: bool = False) -> list[dict[str, str]]:
    """List the error and those behind it, each with its type, and its message if that is safe."""
    causes = []
    for cause in _chain(error):
        kind, message = type(cause), _message_of(cause, is_about_a_file)
        name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
        causes.append({"type": name, **({"message": redact(message)} if message else {})})
    return causes


def traceback_of(error: BaseException) -> str | None:
    """Return a bug's traceback, with no values in it. A `CutcardError` is no bug, and has none."""
    if isinstance(error, CutcardError):
        return None
    frames = [
        f'  File "{frame.f_globals.get("__name__")}", line {line}, in {frame.f_code.co_name}'
        for frame, line in walk_tb(error.__traceback__)
    ]
    lines = "Traceback (most recent call last):", *frames[-MAX_FRAMES:], type(error).__name__
    return "\n".join(lines)


def library_message(template: object, arguments: object) -> str:
    """Format a library's log message, with every argument cut that is not a number."""
    if not isinstance(template, str):
        return type(template).__name__
    if arguments and isinstance(arguments, tuple):
        with suppress(TypeError, ValueError):
            template %= tuple(
                value if isinstance(value, int | float) else CUT for value in arguments
            )
    return redact(template.replace(f'"{CUT}"', CUT))


def redact(message: str) -> str:
    """Return a message's first line, without quoted values or anything that may be a secret."""
    for password in _database_passwords():
        message = message.replace(password, CUT)
    first_line = message.partition("\n")[0]  # PostgreSQL goes on to list the row.
    unquoted = _QUOTED.sub(lambda found: found[1] or CUT, first_line[: 10 * MAX_MESSAGE_LENGTH])
    return _SECRET.sub(CUT, unquoted)[:MAX_MESSAGE_LENGTH]


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """Yield the error and its causes, also those that `from None` hides from the user."""
    for _ in range(MAX_CAUSES):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _message_of(error: BaseException, is_about_a_file: bool) -> str | None:
    """Return the error's message, or None if it may quote what someone typed or uploaded."""
    match error:
        case InputError() | UnknownError():
            return None
        case CutcardError():
            may_quote_the_file = is_about_a_file and not isinstance(error, DamagedJournalError)
            return None if may_quote_the_file else str(error)
        case OSError():
            return error.strerror
    return str(error) if type(error).__module__.partition(".")[0] in _DRIVERS else None


def _database_passwords() -> Iterator[str]:
    """Yield each password in the database's URL, as it is written there and decoded."""
    for found in _DATABASE_PASSWORD.finditer(os.environ.get("CUTCARD_DATABASE_URL", "")):
        written = found[1] or found[2]
        yield from (written, unquote(written))
