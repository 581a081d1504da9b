"""Read the XML parts of a workbook piece by piece, so that memory does not grow with them."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser
from zipfile import ZipFile

from defusedxml.ElementTree import DefusedXMLParser

from importers.files.json_text import MAX_NESTING

MAX_ELEMENT_BYTES = 4_000_000  # Parsed, an element can take 40 times as much.

_CHUNK_BYTES = 1 << 14


class XmlLimitError(Exception):
    """A part is over one of the limits that keep memory constant."""


def elements_in(archive: ZipFile, part: str, path: str) -> Iterator[Element]:
    """Yield each whole element at a path below the root, such as "sheetData/row".

    Namespaces in the path are ignored. Raises XmlLimitError, or whatever the parser raises.

    The parser builds the tree in C, and we take what is finished out of it after each chunk.
    That is twice as fast as being called back for each tag.
    """
    builder = TreeBuilder()
    document = builder.start("document", {})  # It will hold the root, so we can reach that early.
    parser, entity_guard = XMLParser(target=builder), DefusedXMLParser()
    pattern = "/".join(f"{{*}}{name}" for name in ("*", *path.split("/")))
    unfinished_bytes = 0
    with archive.open(part) as file:
        while chunk := file.read(_CHUNK_BYTES):
            if not len(document):
                entity_guard.feed(chunk)  # Entities can only be declared before the root.
            parser.feed(chunk)
            finished, has_shrunk = _take_finished(document, pattern)
            yield from finished
            unfinished_bytes = 0 if has_shrunk else unfinished_bytes + len(chunk)
            if unfinished_bytes > MAX_ELEMENT_BYTES:
                raise XmlLimitError(
                    f"a row or other element in {part} is longer than the limit of "
                    f"{MAX_ELEMENT_BYTES:,} bytes"
                )
    if not len(document):
        entity_guard.close()  # Since 2.6, Expat may put off what follows a long comment until now.
    parser.close()
    yield from document.findall(pattern)


def _take_finished(document: Element, pattern: str) -> tuple[list[Element], bool]:
    """Remove the finished elements. Return those that match, and whether any were removed.

    Only the last child of each element may be unfinished. A matching one is kept whole.
    """
    found = document.findall(pattern)
    parent, has_shrunk = document, False
    for _ in range(MAX_NESTING):
        if found and parent is found[-1]:
            return found[:-1], has_shrunk
        if not len(parent):
            return found, has_shrunk
        has_shrunk |= len(parent) > 1
        del parent[:-1]
        parent = parent[0]
    raise XmlLimitError(f"its XML is nested deeper than the limit of {MAX_NESTING} levels")
