"""The rows of a wallet statement."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar, get_args

from marshmallow import EXCLUDE, Schema, ValidationError

from domain.events import TransactionType
from domain.streams import DEFAULT_SOURCE
from domain.wallet import CASHIER_TYPES, Transaction
from domain.words import with_article
from importers.files.spool import UnreadableFileError
from importers.parsing import fields as f
from importers.reading import Options, Reading, ReadTransaction, Rejection, Unread
from importers.sheets.lines import Line
from importers.sheets.sheet import Sheet

_GAMES_NAMED = 20
_ROUNDS_WITHOUT_A_GAME = 1_000_000

T = TypeVar("T")


class StatementReader:
    def __init__(self, sheet: Sheet, reading: Reading, options: Options) -> None:
        self._sheet = sheet
        self._reading = reading
        self._options = options
        self._spans: dict[str, tuple[datetime, datetime]] = {}
        self._has_play: set[str] = set()
        self._ours = {game.strip().casefold() for game in options.games}
        self._ours_by_round: set[tuple[str, str]] = set()
        fields: dict[str, Any] = {
            "transaction": f.Part(self._name, required=True),
            "time": f.Part(sheet.times.read, required=True),
            "player": f.Part(self._name, required=True),
            "type": f.Choice(get_args(TransactionType), required=True),
            "amount": f.Part(lambda cell: cell, required=True),
            "currency": f.CurrencyCode(required=True),
            "currency_digits": f.CurrencyDigits(load_default=None),
            "round": f.Part(self._name, load_default=None),
            "game": f.Part(self._name, load_default=None),
        }
        self._schema = Schema.from_dict(fields)(unknown=EXCLUDE)
        if self._ours or sheet.has("game"):
            self._check_games()

    def read(self) -> Iterator[ReadTransaction | Rejection]:
        reading, sheet = self._reading, self._sheet
        for line in sheet.lines():
            reading.place = line.place
            if not self._is_ours(line):
                reading.skipped += 1
                # It still shows how far the statement reaches.
                with suppress(ValidationError, ValueError, KeyError):
                    self._reach(self._source(line), sheet.times.read(line.fields["time"]))
                continue
            try:
                yield self._row(line)
            except ValidationError as error:
                found = [(x and sheet.label(line, x), why) for x, why in f.problems(error.messages)]
                yield Rejection(line.place, sheet.as_sent([line]), found, self._unread(line))
        reading.place = None
        if not (self._options.extract or sheet.is_of_rejects):
            # A list of deposits or adjustments says nothing of what was played meanwhile.
            reading.covers = {source: self._spans[source] for source in sorted(self._has_play)}

    def _check_games(self) -> None:
        games: dict[str, str] = {}
        unnamed: set[tuple[str, str]] = set()
        for line in self._sheet.lines():
            if not _is_cashiers(line):
                game = line.text("game")
                if len(games) < _GAMES_NAMED or game.casefold() in self._ours:
                    games.setdefault(game.casefold(), game[:40] or "none")
                if self._ours and not game and len(unnamed) < _ROUNDS_WITHOUT_A_GAME:
                    unnamed.add(_round_of(line))
        reading, named = self._reading, ", ".join(games.values())
        if not self._ours:
            if len(games.keys() - {""}) > 1:
                reading.warn(
                    f"the rows of all its games are taken as blackjack ({named}). --game picks ours"
                )
            return
        if games and self._ours.isdisjoint(games):
            raise UnreadableFileError(
                f"{reading.name}: no row is of the game {' or '.join(self._options.games)}. "
                f"Its games are: {named}."
            )
        if others := [name for key, name in games.items() if key not in self._ours]:
            reading.note(f"The games that were skipped: {', '.join(others)}.")
        # Some wallets name the game on the bet, and not on its win.
        for line in self._sheet.lines() if unnamed else ():
            key = _round_of(line)
            if key in unnamed and line.text("game").casefold() in self._ours:
                self._ours_by_round.add(key)

    def _is_ours(self, line: Line) -> bool:
        """The cells of a broken row may be out of place, so it is never skipped."""
        if not self._ours or line.problem or _is_cashiers(line):
            return True
        game = line.text("game").casefold()
        if game in self._ours or (not game and _round_of(line) in self._ours_by_round):
            return True
        if not game:
            self._reading.warn('a row with no game is skipped: --game "" takes those too')
        return False

    def _row(self, line: Line) -> ReadTransaction:
        if line.problem:
            raise ValidationError(line.problem)
        row = self._schema.load(line.fields)
        try:
            row["currency"] = self._sheet.mapping.currency(row["currency"], row["currency_digits"])
        except ValueError as error:
            raise ValidationError({"currency": [str(error)]}) from None
        source, is_play = self._source(line), row["type"] not in CASHIER_TYPES
        if is_play and row["round"] is None:
            cause = f"is missing, and {with_article(row['type'])} has to name one"
            raise ValidationError({"round": [cause]})
        transaction = Transaction(
            *(source, row["transaction"], row["type"], row["player"], row["currency"]),
            *(self._amount(row), row["time"], row["round"] if is_play else None),
        )
        self._reach(source, transaction.at)
        if is_play and transaction.type != "adjustment":
            self._has_play.add(source)
        return ReadTransaction(line.place, self._sheet.as_sent([line]), transaction, row["game"])

    def _amount(self, row: dict[str, Any]) -> int:
        try:
            amount: int = row["currency"].to_minor(
                self._sheet.amount(row["amount"], row["currency"])
            )
        except ValueError as error:
            raise ValidationError({"amount": [str(error)]}) from None
        if self._sheet.mapping.signed and row["type"] in ("bet", "withdrawal"):
            if amount > 0:
                raise ValidationError(
                    {"amount": [f"a {row['type']} is below zero in this mapping"]}
                )
            return -amount
        if amount < 0 and row["type"] != "adjustment":
            cause = (
                f"{f.quoted(row['amount'])} is below zero, and only an adjustment has a sign. "
                "If all bets and withdrawals have one, say signed = true in a --mapping"
            )
            raise ValidationError({"amount": [cause]})
        return amount

    def _source(self, line: Line) -> str:
        if self._options.source or "source" not in line.fields:
            return self._options.source or DEFAULT_SOURCE
        try:
            return f.read_source(line.text("source"))
        except ValidationError as error:
            raise ValidationError({"source": error.messages}) from None

    def _name(self, cell: Any) -> str:
        return f.read_text(self._sheet.name(cell))

    def _reach(self, source: str, at: datetime) -> None:
        start, end = self._spans.get(source, (at, at))
        self._spans[source] = min(start, at), max(end, at)

    def _unread(self, line: Line) -> list[Unread]:
        """The rounds that a rejected row may be of."""
        if _is_cashiers(line):
            return []
        slid = line._replace(fields=self._sheet.layout(line).fields_from_the_end(line.cells))
        both = line, slid if line.problem else line

        def readable(column: str, read: Callable[[Any], T]) -> list[T]:
            found = (_if_readable(read, each.fields.get(column, "")) for each in both)
            return list(dict.fromkeys(value for value in found if value is not None))

        ids = tuple(readable("transaction", self._name))
        type_ = next(iter(readable("type", self._schema.fields["type"].deserialize)), None)
        at = next(iter(readable("time", self._sheet.times.read)), None)
        found = [
            Unread(source, round_id, ids, type_, at)
            for each in both
            if (source := _if_readable(self._source, each))
            and (round_id := _if_readable(self._name, each.text("round")))
        ]
        if not found:
            self._reading.warn(
                "a rejected row names no round, so some round may get a finding until it is mended"
            )
        return list(dict.fromkeys(found))


def _round_of(line: Line) -> tuple[str, str]:
    return line.text("source"), line.text("round")


def _is_cashiers(line: Line) -> bool:
    return line.text("type").lower() in CASHIER_TYPES


def _if_readable(read: Callable[[Any], T], value: object) -> T | None:
    try:
        return read(value)
    except (ValidationError, ValueError):
        return None
