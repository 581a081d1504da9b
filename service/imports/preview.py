"""Collect what a dry run shows of a file: how it was read, its first items and its totals."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from domain.feeds.totals import ControlTotals
from domain.money import Currency
from domain.rounds.record import BoxRecord, RoundRecord
from domain.times import time_in_words
from domain.wallet import Transaction
from domain.words import counted
from importers.parsing.fields import quoted
from importers.reading import Item, Reading, ReadRound, ReadTotals, ReadTransaction

# What one item of a file is called.
NOUNS = {"rounds": "round", "transactions": "wallet row", "totals": "control total"}

_EXAMPLES = 3
_BETTORS_SHOWN = 10  # Of one round.

_WORD = r"[^\W\d_]{2,}"
# An e-mail address; words with a space or a comma between them; first.last; First_Last.
_PERSONAL = re.compile(
    rf".*\S@\S+\.\w.*|[^\W\d_][^\d_]*[ ,] ?{_WORD}\.?|{_WORD}\.{_WORD}|[A-Z][a-z]+_[A-Z][a-z]+"
)


class Preview:
    """Collects examples and totals from a file's items, while the importer reads them.

    It also warns of player ids that look like personal data.
    """

    def __init__(self, reading: Reading) -> None:
        self.first_items: list[ReadRound | ReadTransaction | ReadTotals] = []
        self._span: tuple[datetime, datetime] | None = None
        self._rows: Counter[tuple[str, Currency]] = Counter()  # By type, as are the totals.
        self._totals: Counter[tuple[str, Currency]] = Counter()
        self._personal_ids: dict[str, None] = {}  # An ordered set.
        self._reading = reading
        reading.items = self._observe_all(reading.items)

    def facts(self) -> dict[str, str]:
        """Return how the file was read, its hash, and its first and last time."""
        facts = self._reading.read_as | {"sha256": self._reading.sha256}
        if self._span:
            facts["times"] = " to ".join(map(time_in_words, self._span))
        return facts

    def describe_first_items(self) -> Iterator[tuple[str, str]]:
        """Yield a label and a description for each of the first items, and for their boxes."""
        for item in self.first_items:
            if isinstance(item, ReadTransaction):
                yield str(item.place), _row_in_words(item.transaction)
                continue
            if isinstance(item, ReadTotals):
                yield str(item.place), _totals_in_words(item.totals)
                continue
            yield str(item.place), _round_in_words(item)
            yield from _boxes_in_words(item.record)

    def totals_table(self) -> list[tuple[str, str, str, str]]:
        """Return a statement's totals as a table of type, number of rows, amount and currency."""
        table = []
        for (type_, currency), rows in sorted(self._rows.items()):
            total = currency.format(self._totals[type_, currency])
            table.append((type_, counted(rows, "row"), total, currency.code))
        return table

    def _observe_all(self, items: Iterator[Item]) -> Iterator[Item]:
        for item in items:
            if isinstance(item, ReadRound | ReadTransaction):
                self._observe(item)
            elif isinstance(item, ReadTotals) and len(self.first_items) < _EXAMPLES:
                self.first_items.append(item)
            yield item
        if self._personal_ids:
            self._reading.place = None
            self._reading.warn(
                "some player ids look like names or e-mail addresses, such as "
                f"{', '.join(map(repr, self._personal_ids))}. Nothing recorded can be removed, so "
                "replace them with pseudonyms first"
            )

    def _observe(self, item: ReadRound | ReadTransaction) -> None:
        if len(self.first_items) < _EXAMPLES:
            self.first_items.append(item)
        if isinstance(item, ReadRound):
            players, at = [box.player for box in item.record.bettors], item.record.time
        else:
            row = item.transaction
            players, at = [row.player], row.at
            self._rows[row.type, row.currency] += 1
            self._totals[row.type, row.currency] += row.amount
        if at:
            start, end = self._span or (at, at)
            self._span = min(start, at), max(end, at)
        for player in players:
            if len(self._personal_ids) < _EXAMPLES and _PERSONAL.fullmatch(player):
                self._personal_ids[player] = None


def coverage_in_words(reading: Reading) -> list[str]:
    """Return a sentence for each period in which a statement has all of a source's rows."""
    if reading.holds != "transactions":
        return []
    return [
        f"It covers the source {source} from {time_in_words(start)} to {time_in_words(end)}."
        for source, (start, end) in reading.covers.items()
    ] or ["It covers no time, so no round is found to be missing from it."]


def _row_in_words(row: Transaction) -> str:
    amount = f"{row.currency.format(row.amount)} {row.currency.code}"
    of_round = f", in round {row.round}" if row.round else ""
    return f"{row.type} {row.id} of {amount} by {row.player} at {time_in_words(row.at)}{of_round}"


def _totals_in_words(totals: ControlTotals) -> str:
    currency, at_table = totals.currency, f" at table {totals.table}" if totals.table else ""
    return (
        f"{counted(totals.rounds, 'round')} of {totals.source}{at_table} from "
        f"{time_in_words(totals.start)} until {time_in_words(totals.end)}, staked "
        f"{currency.format(totals.staked)} and paid {currency.format(totals.paid)} {currency.code}"
    )


def _round_in_words(read: ReadRound) -> str:
    record = read.record
    facts = (
        f"round {record.source}/{record.round}",
        time_in_words(record.time) if record.time else None,
        record.table and f"table {record.table}",
        read.rules.name,
        record.status,
        "partial" if record.is_partial else None,
        f"dealer {' '.join(record.dealer_shown) or 'none'}",
        *_unknown_in_words(record),
    )
    return ", ".join(filter(None, facts))


def _boxes_in_words(record: RoundRecord) -> Iterator[tuple[str, str]]:
    """Yield a label and a description for the first boxes and bets behind, and count the rest."""
    entries = [(box.number, entry) for box in record.boxes for entry in (box, *box.behind)]
    unplaced = {(bet.number, bet.player) for bet in record.bettors if bet.lacks_its_main_bet}
    for number, entry in entries[:_BETTORS_SHOWN]:
        if (number, entry.player) in unplaced:
            entry = replace(entry, hands=[], is_behind=False)
        who = f"{entry.player} behind" if entry.is_behind else entry.player or "cards only"
        yield f"  box {number}, {who}", "; ".join(_bets_in_words(entry) + _unknown_in_words(entry))
    if rest := [entry for _, entry in entries[_BETTORS_SHOWN:]]:
        behind = sum(entry.is_behind for entry in rest)
        counts = {"box": len(rest) - behind, "bet behind": behind}
        yield "  and", ", ".join(_more(what, number) for what, number in counts.items() if number)


def _more(what: str, number: int) -> str:
    plural = {"box": "boxes", "bet behind": "bets behind"}[what]
    return f"{number:,} more {what if number == 1 else plural}"


def _unknown_in_words(subject: RoundRecord | BoxRecord) -> list[str]:
    return [f"unknown {what} {quoted(word)}" for what, word in subject.unknown]


def _bets_in_words(box: BoxRecord) -> list[str]:
    def amounts(stake: int, paid: int | None) -> str:
        came_back = "" if paid is None else f", paid {box.currency.format(paid)}"
        return f"stake {box.currency.format(stake)} {box.currency.code}{came_back}"

    words = []
    for hand in box.hands:
        actions = " ".join(decision.action for decision in hand.decisions or ())
        money = amounts(hand.stake, hand.paid) if box.player else ""
        parts = filter(None, (*hand.cards, actions and f"({actions})", money))
        words.append(" ".join(parts) or "no cards")
    if box.paid is not None:
        words.append(f"paid {box.currency.format(box.paid)} in all")
    return words + [f"{name} {amounts(bet.stake, bet.paid)}" for name, bet in box.extra_bets]
