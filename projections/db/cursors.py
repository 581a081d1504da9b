"""Close what a reader has left open, when its connection goes back to the pool."""

from typing import Any
from weakref import WeakSet

from sqlalchemy import Connection, Engine, event


def close_cursors_of(engine: Engine) -> None:
    """Close cursors at the end of each use. A half-read one would pin its snapshot for the next."""
    event.listen(engine, "before_cursor_execute", _remember)
    event.listen(engine, "reset", _close)


def _remember(connection: Connection, cursor: Any, *_: Any) -> None:
    if connection.dialect.name == "sqlite":
        info = connection.info
        if "cursors" not in info:
            info["cursors"] = WeakSet()
        info["cursors"].add(cursor)
    elif hasattr(cursor, "name"):  # One on the server, which objects to being dropped while open.
        earlier = connection.info.get("cursors", [])
        connection.info["cursors"] = [*(other for other in earlier if not other.closed), cursor]


def _close(_: Any, record: Any, __: Any) -> None:
    for cursor in list(record.info.pop("cursors", ())) if record else ():
        cursor.close()
