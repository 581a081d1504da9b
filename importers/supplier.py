"""What a built-in supplier's profile provides. The profiles are in `importers.suppliers`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from typing import ClassVar

from domain.plugins import plugins_in
from importers.files.json_file import JsonFile
from importers.history.reader import RoundReader
from importers.reading import Item


class Supplier(ABC):
    """Recognises and reads one supplier's own JSON, without a mapping."""

    name: ClassVar[str]  # Of its default source, and of the ruleset beside its module.
    title: ClassVar[str]  # What its file holds, for the summary of an import.

    @abstractmethod
    def recognises(self, file: JsonFile) -> bool:
        """Return whether the file is in this supplier's format, going by its content alone."""

    @abstractmethod
    def read(self, file: JsonFile, reader: RoundReader) -> Iterator[Item]:
        """Return the file's rounds and seeds. Only what is copied from a row is ever recorded."""


@cache
def all_suppliers() -> dict[str, Supplier]:
    """Return every built-in supplier, by name."""
    return plugins_in("importers.suppliers", "SUPPLIER")
