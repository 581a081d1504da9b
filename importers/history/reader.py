"""Read the rounds of a JSON or XML file, in Cutcard's own format or after a translation into it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from marshmallow import ValidationError

from importers.files.json_text import Piece, parse
from importers.files.spool import Copy
from importers.history.identity import identity_of_round
from importers.history.json_format import ChooseRules, HistoryReader
from importers.parsing.fields import problems
from importers.parsing.times import TimeReader
from importers.reading import Options, Reading, ReadRound, Rejection

# From one of the file's rows to round history, or to None for a row of another game.
# It raises ValidationError.
Translate = Callable[[Any], dict[str, Any] | None]


class RoundReader:
    """Reads the rounds of one file, and keeps its `Reading` up to date on the way."""

    def __init__(self, reading: Reading, options: Options, copy: Copy) -> None:
        self.reading = reading
        self.options = options
        self._copy = copy
        times = TimeReader(options.order, options.zone, reading.note)
        self._history = HistoryReader(options, reading.warn, times)

    def read(
        self,
        pieces: Iterable[Piece],
        translate: Translate | None = None,
        choose_rules: ChooseRules | None = None,
    ) -> Iterator[ReadRound | Rejection]:
        """Yield a round or a rejection for each piece, except those that `translate` skips."""
        reading = self.reading
        for number, (place, text, problem) in enumerate(pieces):
            reading.place, reading.share = place, self._copy.share_read
            history = None
            try:
                if problem:
                    raise ValidationError(problem)
                history = translate(parse(text)) if translate else parse(text)
                if translate and history is None:
                    reading.skipped += 1
                    continue
                loaded = self._history.load(history, choose_rules)
                yield loaded.found_at(place, number=number, as_sent=text)
            except ValidationError as error:
                causes = list(problems(error.messages))
                yield Rejection(place, text, causes, identity=identity_of_round(history))
