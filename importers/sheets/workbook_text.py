"""Read the text of a workbook's cells, which is in the cell or in a table that cells share."""

import re
import sqlite3
from collections.abc import Iterable
from xml.etree.ElementTree import Element

_ESCAPED_CHARACTER = re.compile("_x(00[0-9A-Fa-f]{2})_")
_CACHE_CHARACTERS = 5_000_000
_ENTRY_CHARACTERS = 150  # What an entry of the cache costs besides its text.


class SharedText:
    """A workbook's table of shared text. It is kept on disk, since it grows with the rows."""

    def __init__(self, database: sqlite3.Connection, items: Iterable[Element]) -> None:
        self._database = database
        self._cache: dict[int, str] = {}
        self._cached_characters = 0
        # Earlier releases dropped every "x005F_", as openpyxl does. Journals hold the ids that
        # they read, so the same file has to give the same ids.
        texts = (unescape(text_in(item).replace("x005F_", "")) for item in items)
        database.execute("CREATE TABLE shared (number INTEGER PRIMARY KEY, text TEXT)")
        database.executemany("INSERT INTO shared VALUES (?, ?)", enumerate(texts))

    def __getitem__(self, number: int) -> str:
        if number in self._cache:
            return self._cache[number]
        query = "SELECT text FROM shared WHERE number = ?"
        if (found := self._database.execute(query, [number]).fetchone()) is None:
            raise IndexError(f"there is no shared text number {number}")
        if self._cached_characters > _CACHE_CHARACTERS:
            self._cache, self._cached_characters = {}, 0
        text: str = found[0]
        self._cache[number] = text
        self._cached_characters += len(text) + _ENTRY_CHARACTERS
        return text


def text_in(item: Element) -> str:
    """Return the text of a cell or of a shared item, without its fonts and phonetic hints."""
    if len(item) == 1 and not len(plain := item[0]):  # Nearly all are, and this is much faster.
        return plain.text or ""
    return "".join(run.text or "" for run in item.findall("{*}t") + item.findall("{*}r/{*}t"))


def unescape(text: str) -> str:
    """Decode control characters, which are written as in `_x000D_`, and trim outer spaces."""
    if "_x" in text:
        text = _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text)
    return text.strip()
