"""Close what a reader has left open, when its connection goes back to the pool."""

from typing import Any
from weakref import WeakSet

from sqlalchemy import Connection, Engine, event


def close_cursors_of(engine: Engine) -> None:
    """A list that was read only in part would hold its moment, for the connection's next user."""
    event.listen(engine, "before_cursor_execute", _note)
    event.listen(engine, "reset", _close)


def _note(connection: Connection, cursor: Any, *_: Any) -> None:
    if connection.dialect.name == "sqlite":
        connection.info.setdefault("cursors", WeakSet()).add(cursor)
    elif hasattr(cursor, "name"):  # One on the server, which objects to being dropped while open.
        noted = connection.info.get("cursors", [])
        connection.info["cursors"] = [*(x for x in noted if not x.closed), cursor]


def _close(_: Any, record: Any, __: Any) -> None:
    for cursor in list(record.info.pop("cursors", ())) if record else ():
        cursor.close()
