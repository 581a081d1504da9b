"""Read any supplier's JSON or XML by a mapping, once the mapping is seen to fit it."""

from collections.abc import Callable, Iterator, Sequence

from marshmallow import ValidationError

from importers.files.json_text import Piece, parse
from importers.files.path_search import PathNotFoundError, PathSearch
from importers.files.spool import UnreadableFileError
from importers.history.reader import RoundReader
from importers.mappings.fields import NothingFoundError
from importers.mappings.mapping import Mapping
from importers.mappings.rounds import Translator
from importers.parsing import fields as f
from importers.reading import Item


def read_nested(
    pieces: Callable[[PathSearch], Iterator[Piece]],
    path: Sequence[str],
    reader: RoundReader,
    mapping: Mapping,
) -> Iterator[Item]:
    """Return the rounds at the path, which `pieces` finds in the file.

    Raises UnreadableFileError, before anything is recorded, if the mapping fits no round.
    """
    assert mapping.nested, "Only a mapping with [round] is for JSON or XML."
    reading, translator = reader.reading, Translator(mapping, reader.options.mark)
    reading.read_as["holds"] = "round history, by a mapping"
    try:
        misfit = _misfit(pieces(PathSearch(path)), translator)
    except PathNotFoundError as nothing:
        misfit = f'rounds = "{".".join(mapping.nested.rounds)}" finds nothing: {nothing}'
        if not nothing.reached and reading.read_as["form"].startswith("JSON"):
            misfit += ". If those are a round's own keys, leave `rounds` out"
    if misfit:
        raise UnreadableFileError(f"{mapping.name} does not fit {reading.name}: {misfit}.")
    names_its_rules = "ruleset" in mapping.constants or "ruleset" in mapping.nested.paths["round"]
    if reader.options.rules is None and not names_its_rules:
        raise UnreadableFileError(f"{mapping.name} names no rules, so pass --ruleset.")

    def items() -> Iterator[Item]:
        search = PathSearch(path)
        yield from reader.read(pieces(search), translator.history_of)
        reading.place = None
        for doubt in *search.doubts(), *translator.doubts():
            reading.warn(doubt)

    return items()


def _misfit(pieces: Iterator[Piece], translator: Translator) -> str | None:
    """Return the first needed path that found nothing, unless some round has them all."""
    first = None
    for piece in pieces:
        try:
            if not piece.problem and translator.history_of(parse(piece.text)):
                return None
        except NothingFoundError as nothing:
            first = first or f"at {piece.place}, {': '.join(next(f.problems(nothing.messages)))}"
        except ValidationError:
            return None  # The paths may well fit, and the reading itself will report this.
    return first
