"""Find the elements at a path in an XML file of any size, and give each as the text of JSON.

An element becomes an object of its attributes and children, with its own text under `text`, or
just that text if it has neither. A name that comes again makes a list. Namespaces are dropped.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, XMLParser

from importers.files.json_text import MAX_NESTING, REST_NOT_READ, TOO_DEEP, Piece
from importers.files.path_search import PathSearch
from importers.files.place import Place
from importers.files.spool import Copy, UnreadableFileError
from importers.files.text import MAX_ROUND_LENGTH, too_long

XML_TEXT = "text"  # The key of an element's own text, where it has attributes or children too.

_CHUNK_BYTES = 1 << 16
_MAX_NAMES = 10_000  # The parser remembers every name of an element or attribute.


def elements_at(copy: Copy, encoding: str | None, search: PathSearch) -> Iterator[Piece]:
    """Yield each element at the search's path, which starts with the root.

    Raises PathNotFoundError at the end, if the path led nowhere.
    """
    collector = _Collector(search, encoding)
    copy.file.seek(0)
    try:
        while chunk := copy.file.read(_CHUNK_BYTES):
            collector.feed(chunk)
            yield from collector.take()
        collector.parser.close()
    except DefusedXmlException:
        raise UnreadableFileError(
            f"{copy.name} declares XML entities, which are not expanded. Ask for it without them."
        ) from None
    except (ParseError, _LimitError, LookupError, ValueError) as error:
        yield from collector.take()
        yield Piece(collector.place, "", f"{_cause(error)}, {REST_NOT_READ}")
        return
    yield from collector.take()
    search.require_found()


def _cause(error: Exception) -> str:
    if isinstance(error, ParseError):
        return f"broken XML: {ErrorString(error.code) if hasattr(error, 'code') else error}"
    return str(error) if isinstance(error, _LimitError) else f"the XML's encoding: {error}"


class _LimitError(Exception):
    """The file is over one of the limits that keep memory constant."""


@dataclass
class _Element:
    members: dict[str, list[Any]]  # Its attributes and children, by name.
    text: list[str] = field(default_factory=list)

    @property
    def value(self) -> Any:
        text = "".join(self.text)
        if self.members or "\n" in text or text.isspace():
            text = text.strip()  # It is indentation. Elsewhere a space may be part of a seed.
        members = {name: found if found[1:] else found[0] for name, found in self.members.items()}
        return ({XML_TEXT: text} if text else {}) | members if members else text


class _Collector:
    """Receives the parser's events, and builds one element at the path at a time."""

    def __init__(self, search: PathSearch, encoding: str | None) -> None:
        self.search = search
        self.parser = XMLParser(target=self, encoding=encoding)
        self._expat: Any = self.parser.parser
        self._depth = 0
        self._level = 0  # How many of the open elements follow the path.
        self._open: list[_Element] = []  # From the one at the path inwards.
        self._names: set[str] = set()
        self._done: list[Piece] = []
        self._items = 0
        self._start_place = Place(1)
        self._unfinished_bytes = 0  # Fed since the last tag outside an element at the path.

    @property
    def place(self) -> Place:
        return Place(self._expat.CurrentLineNumber)

    def feed(self, chunk: bytes) -> None:
        if self._unfinished_bytes > MAX_ROUND_LENGTH:
            raise _LimitError(f"an element is {too_long(MAX_ROUND_LENGTH)}")
        self._unfinished_bytes += len(chunk)
        self.parser.feed(chunk)

    def take(self) -> list[Piece]:
        """Return the elements that were completed since the last call."""
        done, self._done = self._done, []
        return done

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._names.update(attributes, [tag])
        if len(self._names) > _MAX_NAMES:
            raise _LimitError(f"the file has more than the limit of {_MAX_NAMES:,} names")
        if self._depth >= MAX_NESTING:
            raise _LimitError(TOO_DEEP)
        if not self._open:
            self._follow_the_path(_without_namespace(tag))
        if self._level == len(self.search.path):
            members = {_without_namespace(name): [text] for name, text in attributes.items()}
            self._open.append(_Element(members))
        self._depth += 1

    def _follow_the_path(self, name: str) -> None:
        self._unfinished_bytes = 0
        if self._level == self._depth:
            self.search.note_key(self._level, name)
            if name == self.search.path[self._level]:
                self._level += 1
                self.search.note_level(self._level)
                self._start_place = self.place
                return
        if name == self.search.path[-1]:
            self.search.note_departure(f"an element `{name}` is not at `rounds`, and was not read")

    def data(self, text: str) -> None:
        if self._open:
            self._open[-1].text.append(text)

    def end(self, tag: str) -> None:
        self._depth -= 1
        self._level = min(self._level, self._depth)
        if not self._open:
            return
        value = self._open.pop().value
        if self._open:
            self._open[-1].members.setdefault(_without_namespace(tag), []).append(value)
        else:
            self._items += 1
            place = self._start_place._replace(item=self._items)
            self._done.append(Piece(place, json.dumps(value, ensure_ascii=False), None))

    def close(self) -> None:
        """The parser calls this at the end of the file."""


def _without_namespace(name: str) -> str:
    return name.rpartition("}")[2]
