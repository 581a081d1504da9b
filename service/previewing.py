"""What a dry run shows of a file, beyond its counts."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from domain.money import Currency
from importers.reading import Item, Reading, ReadRound, ReadTransaction, Rejection

EXAMPLES = 3

_WORD = r"[^\W\d_]{2,}"
# An address; words with a space or a comma between them; first.last.
_PERSONAL = re.compile(
    rf".*\S@\S+\.\w.*|[^\W\d_][^\d_]*[ ,] ?{_WORD}\.?|{_WORD}\.{_WORD}|[A-Z][a-z]+_[A-Z][a-z]+"
)


class Preview:
    """Watches the items go by."""

    def __init__(self, reading: Reading) -> None:
        self.first: list[ReadRound | ReadTransaction] = []
        self.span: tuple[datetime, datetime] | None = None
        self.rows: Counter[tuple[str, Currency]] = Counter()  # By type, as are the totals.
        self.totals: Counter[tuple[str, Currency]] = Counter()
        self._personal: dict[str, None] = {}
        reading.items = self._watch(reading, reading.items)

    def _watch(self, reading: Reading, items: Iterator[Item]) -> Iterator[Item]:
        for item in items:
            if not isinstance(item, Rejection):
                self._see(item)
            yield item
        if self._personal:
            reading.place = None
            reading.warn(
                "some player ids look like names or e-mail addresses, such as "
                f"{', '.join(map(repr, self._personal))}. Nothing recorded can be removed, so "
                "replace them with pseudonyms first"
            )

    def _see(self, item: ReadRound | ReadTransaction) -> None:
        if len(self.first) < EXAMPLES:
            self.first.append(item)
        if isinstance(item, ReadRound):
            players, at = [box.player for box in item.record.boxes], item.record.time
        else:
            row = item.transaction
            players, at = [row.player], row.at
            self.rows[row.type, row.currency] += 1
            self.totals[row.type, row.currency] += row.amount
        if at:
            start, end = self.span or (at, at)
            self.span = min(start, at), max(end, at)
        for player in players:
            if len(self._personal) < EXAMPLES and _PERSONAL.fullmatch(player):
                self._personal[player] = None
