"""People's words, kept in the private store under the salted hash that their event holds."""

import hashlib
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from journal.private import Private

_NOBODY = ""


class Words:
    """Without its salt, which is erased with it, a short text could be guessed from its hash."""

    def __init__(self, text: str, salt: bytes | None = None) -> None:
        self.text = text
        self.salt = secrets.token_bytes(32) if salt is None else salt
        self.hash = hashlib.sha256(self.salt + text.encode()).hexdigest()


def keep(private: Private, words: Words, players: Collection[str]) -> None:
    """Before their event, so that no crash leaves a hash without words. Any player erases them."""
    rows = [(words.hash, player, words.salt, words.text) for player in players or [_NOBODY]]
    with private.transaction() as database:
        database.execute_many("INSERT INTO texts VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", rows)


def text_of(private: Private, hash_: str) -> str | None:
    """None if they are gone, or are not the words that were sealed."""
    columns = f"CAST(text AS TEXT), CAST(salt AS {private.blob})"
    query = f"SELECT {columns} FROM texts WHERE hash = ? LIMIT 1"
    found = (Words(text, salt) for text, salt in private.select(query, hash_))
    return next((words.text for words in found if words.hash == hash_), None)


def count_of(private: Private, player: str) -> int:
    return sum(n for (n,) in private.select("SELECT count(*) FROM texts WHERE player = ?", player))


@contextmanager
def erasing(private: Private, player: str) -> Iterator[int]:
    """Gives how many texts there are. They are gone if the block ends well."""
    with private.transaction() as database:
        found = database.select("SELECT hash FROM texts WHERE player = ?", (player,))
        database.execute_many("DELETE FROM texts WHERE hash = ?", found)
        yield len(found)
