"""Track how far a path of keys leads into a file, to say what is there if it finds nothing."""

from collections import Counter
from collections.abc import Sequence

from domain.words import counted

_MAX_KEYS_SHOWN = 20


class PathNotFoundError(Exception):
    """The path ended after the keys in `reached`, where the file has `keys` instead."""

    def __init__(self, reached: Sequence[str], keys: list[str]) -> None:
        self.reached, self.keys = reached, keys
        where = f"under `{'.'.join(reached)}`" if reached else "at its top"
        super().__init__(f"{where} the file has {', '.join(keys) or 'no keys'}")


class PathSearch:
    """One pass through a file for a path. A level is the number of its keys followed so far."""

    def __init__(self, path: Sequence[str]) -> None:
        self.path = path
        self._deepest = 0
        self._keys: dict[str, None] = {}  # Those seen at the deepest level.
        self._departures: Counter[str] = Counter()

    def note_level(self, level: int) -> None:
        """Record that the reader has got to this level."""
        if level > self._deepest:
            self._deepest, self._keys = level, {}

    def note_key(self, level: int, key: str) -> None:
        """Record a key that the file has at this level."""
        if level == self._deepest and len(self._keys) < _MAX_KEYS_SHOWN:
            self._keys[key[:50].encode(errors="replace").decode()] = None

    def note_departure(self, what: str) -> None:
        """Count a place where the file departs from the path, so that rounds may be missed."""
        self._departures[what] += 1

    def warnings(self) -> list[str]:
        """Return a warning for each kind of departure from the path."""
        return [f"{what} ({counted(times, 'time')})" for what, times in self._departures.items()]

    def require_found(self) -> None:
        if self._deepest < len(self.path):
            raise PathNotFoundError(self.path[: self._deepest], list(self._keys))
