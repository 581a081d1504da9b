"""What people write, kept in the private store under the salted hash that its event holds."""

import hashlib
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import LargeBinary, Text, bindparam, cast, exists, func, select

from journal.private.store import PrivateStore
from journal.private.tables import texts

_NO_PLAYER = ""

# The casts are for SQLite, where a column can hold a value of any type.
_TEXT_AND_SALT = (
    select(cast(texts.c.text, Text), cast(texts.c.salt, LargeBinary))
    .where(texts.c.hash == bindparam("hash"))
    .limit(1)
)


class FreeText:
    """A piece of free text, with its salt and its hash.

    The salt is erased with the text. Without one, a short text could be guessed from its hash.
    """

    def __init__(self, text: str, salt: bytes | None = None) -> None:
        self.text = text
        self.salt = secrets.token_bytes(32) if salt is None else salt
        self.hash = hashlib.sha256(self.salt + text.encode()).hexdigest()


def keep(private: PrivateStore, text: FreeText, players: Collection[str]) -> None:
    """Store a text about these players. Erasing the texts of any one of them erases it.

    Call this before recording its event, so that no crash leaves a hash without its text.
    """
    rows = [
        {"hash": text.hash, "player": player, "salt": text.salt, "text": text.text}
        for player in players or [_NO_PLAYER]
    ]
    with private.transaction() as connection:
        private.insert_new(connection, texts, rows)


def text_of(private: PrivateStore, hash_: str) -> str | None:
    """Return the text that has this hash, or None if it has been erased or altered."""
    for text, salt in private.select(_TEXT_AND_SALT, hash=hash_):
        if FreeText(text, salt).hash == hash_:
            return str(text)
    return None


def players_of(private: PrivateStore, hash_: str) -> list[str]:
    """Return the players whose erasure erases this text."""
    rows = private.select(select(texts.c.player).where(texts.c.hash == hash_))
    return [player for (player,) in rows if player != _NO_PLAYER]


def hashes_of(private: PrivateStore, player: str) -> list[str]:
    """Return the hashes of the texts about a player."""
    rows = private.select(select(texts.c.hash).where(texts.c.player == player))
    return [hash_ for (hash_,) in rows]


def count_of(private: PrivateStore, player: str) -> int:
    """Count the texts about a player."""
    rows = private.select(select(func.count()).where(texts.c.player == player))
    return rows[0][0] if rows else 0


def count_shared(private: PrivateStore, player: str) -> int:
    """Count the texts about a player that are about another player too."""
    other = texts.alias()
    is_shared = exists().where(other.c.hash == texts.c.hash, other.c.player != player)
    rows = private.select(select(func.count()).where(texts.c.player == player, is_shared))
    return rows[0][0] if rows else 0


@contextmanager
def erasing(private: PrivateStore, player: str) -> Iterator[int]:
    """Erase the texts about a player, unless the block raises. Yield how many they are."""
    theirs = select(texts.c.hash).where(texts.c.player == player)
    with private.transaction() as connection:
        count = len(connection.execute(theirs).all())
        connection.execute(texts.delete().where(texts.c.hash.in_(theirs.correlate(None))))
        yield count
