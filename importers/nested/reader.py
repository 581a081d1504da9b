"""Read a JSON or XML file by a mapping, after checking that the mapping fits the file."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from marshmallow import ValidationError

from importers.files.json_text import Piece, parse
from importers.files.path_search import PathNotFoundError, PathSearch
from importers.files.spool import UnreadableFileError
from importers.history.reader import RoundReader
from importers.mappings.mapping import Mapping
from importers.nested.scope import NothingFoundError
from importers.nested.translator import Translator
from importers.parsing.fields import problems
from importers.reading import Item, ReadRound

_PARTS_WITHOUT_SEATS = (
    "the mapping has no `box`, and the rules no shared_hand. So each part numbers its boxes "
    "from 1, and different players may conflict"
)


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
        misfit = _why_it_does_not_fit(pieces(PathSearch(path)), translator)
    except PathNotFoundError as error:
        misfit = f'rounds = "{".".join(mapping.nested.rounds)}" finds nothing: {error}'
        if not error.reached and reading.read_as["form"].startswith("JSON"):
            misfit += ". If those are a round's own keys, leave `rounds` out"
    if misfit:
        raise UnreadableFileError(f"{mapping.name} does not fit {reading.name}: {misfit}.")
    names_its_rules = "ruleset" in mapping.constants or "ruleset" in mapping.nested.paths["round"]
    if reader.options.rules is None and not names_its_rules:
        raise UnreadableFileError(f"{mapping.name} names no rules, so pass --ruleset.")

    has_seats = "box" in mapping.constants or "box" in mapping.nested.paths["box"]

    def items() -> Iterator[Item]:
        search = PathSearch(path)
        for item in reader.read(pieces(search), translator.history_of):
            if not has_seats and isinstance(item, ReadRound) and _needs_seats(item):
                reading.warn(_PARTS_WITHOUT_SEATS)
            yield item
        reading.place = None
        for warning in chain(search.warnings(), translator.warnings()):
            reading.warn(warning)

    return items()


def _needs_seats(read: ReadRound) -> bool:
    return read.record.is_partial and not read.rules.shared_hand


def _why_it_does_not_fit(pieces: Iterator[Piece], translator: Translator) -> str | None:
    """Say which required path first found nothing. Return None if some round has them all."""
    first = None
    for piece in pieces:
        try:
            if not piece.problem and translator.fits(parse(piece.text)):
                return None
        except NothingFoundError as error:
            first = first or f"at {piece.place}, {': '.join(next(problems(error.messages)))}"
        except ValidationError:
            return None  # The paths may well fit, and the reading itself will report this.
    return first
