"""Read a wallet statement that has the bet and the win on one row, as two transactions."""

from collections.abc import Iterator, Sequence
from typing import Any

from marshmallow import ValidationError
from marshmallow.fields import Field

from domain.events import TransactionType
from domain.money import Currency
from domain.wallet import Transaction
from importers.parsing.amounts import values_by_mark
from importers.parsing.fields import Part, error_at, quoted
from importers.reading import Item, OpenRow, Options, Reading, Rejection
from importers.sheets.cells import read_id
from importers.sheets.data_row import DataRow
from importers.sheets.running_balance import Movement
from importers.sheets.sheet import Sheet
from importers.sheets.statement import StatementReader


class _SecondRowError(ValidationError):
    """In a sheet without transaction ids, a player has two different bets or wins in a round."""


class BetAndWinReader(StatementReader):
    """Reads each row as a bet and a win under one id, or as a round that is still in progress.

    In a sheet without a `transaction` column, the id is ROUND/PLAYER.
    """

    def __init__(self, sheet: Sheet, reading: Reading, options: Options) -> None:
        """Raises UnreadableFileError."""
        super().__init__(sheet, reading, options)
        self._has_ids = sheet.has("transaction")
        self._has_status = sheet.has("status")
        # The current player's first bet and win in the current round, by source and type.
        self._first: dict[tuple[str, str], Transaction] = {}

    def _fields(self) -> dict[str, Field[Any]]:
        fields = super()._fields() | {"round": Part(read_id, required=True)}
        del fields["type"], fields["amount"]
        if not self._sheet.has("transaction"):
            del fields["transaction"]
        return fields

    def _rows(self) -> Iterator[DataRow]:
        for of_one_player_and_round in self._sheet.rows_by_round():
            self._first.clear()
            yield from of_one_player_and_round

    def _read_row(self, row: DataRow) -> Sequence[Item]:
        if self._is_open(row):
            return [self._open_row(row)]
        loaded = self._schema.load(row.fields)
        currency = self._sheet.currency_in(loaded)
        transactions = [
            Transaction(
                source=self._source(row),
                id=self._id_of(row),
                type=type_,
                player=loaded["player"],
                currency=currency,
                amount=amount,
                at=loaded["time"],
                round=loaded["round"],
            )
            for type_, amount in self._amounts(row, currency).items()
        ]
        if not self._has_ids:
            self._require_no_second(transactions)
        if len(transactions) > 1:
            self._reading.note("A row with a bet and a win counts as two wallet rows.")
        return [self._accept(row, transaction, loaded["game"]) for transaction in transactions]

    def _movement_of(self, row: DataRow, currency: Currency) -> Movement | None:
        if self._is_open(row):
            return None
        amounts = self._amounts(row, currency)
        bet, win = amounts.get("bet", 0), amounts.get("win", 0)
        return Movement(f"{self._type_of(row)} {self._id_of(row)}", change=win - bet, bet=bet)

    def _is_open(self, row: DataRow) -> bool:
        """Whether the row's round is in progress. Raises ValidationError for an unknown status."""
        status = row.text("status")
        if self._has_status and status.lower() not in ("settled", "open"):
            raise error_at(
                "status",
                f"{quoted(status)} is neither settled nor open. "
                "Say which it is in the mapping's [values.status]",
            )
        return status.lower() == "open"

    def _open_row(self, row: DataRow) -> OpenRow:
        """Skip the row's amounts, which may still change, and keep its round from being judged."""
        self._source(row)
        self._schema.load(row.fields, partial=("time",))  # It may have no time until it ends.
        self._reading.skipped += 1
        self._reading.note(
            "Rows that are still open were skipped. Their rounds are not compared with the wallet "
            "until those rows come settled."
        )
        return OpenRow(row.place, self._salvage(row))

    def _amounts(self, row: DataRow, currency: Currency) -> dict[TransactionType, int]:
        """Return the row's transactions as minor units by type. Raises ValidationError."""
        is_net = self._sheet.mapping.net_payout
        if "win" not in row.fields and (is_net or "bet" not in row.fields):
            raise error_at("win", "is missing" if is_net else "is missing, and so is the bet")
        if "bet" not in row.fields and self._has_status and not self._has_ids:
            raise error_at("bet", "is missing, and this is the player's only row for the round")
        bet = self._amount_in(row, "bet", currency, "bet")
        # A net win has a sign, as an adjustment has.
        win = self._amount_in(row, "win", currency, "adjustment") + (bet if is_net else 0)
        if win < 0:
            cause = "is a loss of more than the bet" if is_net else "is below zero"
            raise error_at("win", f"{quoted(row.text('win'))} {cause}")
        amounts: dict[TransactionType, int] = {}
        if bet or not win:
            amounts["bet"] = bet
        # In columns of debits and credits, a zero only fills its cell. In a settled row it says
        # that nothing was won, which a later statement could contradict.
        if win or self._has_status:
            amounts["win"] = win
        return amounts

    def _amount_in(
        self, row: DataRow, column: str, currency: Currency, signed_like: TransactionType
    ) -> int:
        try:
            return self._amount(row.fields.get(column, "0"), currency, signed_like)
        except ValueError as error:
            raise error_at(column, str(error)) from None

    def _require_no_second(self, transactions: Sequence[Transaction]) -> None:
        """Refuse a second, different bet or win, which could be a further one or a correction."""
        for new in transactions:
            if self._first.get((new.source, new.type), new) != new:
                raise _SecondRowError(
                    f"this player has another {new.type} in this round, and no id tells the two "
                    "apart. Retract this import, and give the mapping a `transaction` column"
                )
        self._first.update(((new.source, new.type), new) for new in transactions)

    def _rejection(self, row: DataRow, error: ValidationError) -> Rejection:
        rejection = super()._rejection(row, error)
        if isinstance(error, _SecondRowError):
            # Under the id that they share, the first row would pass for this one's correction.
            ids = (f"{self._id_of(row)}/2",)
            rejection.unread = [unread._replace(transactions=ids) for unread in rejection.unread]
        return rejection

    def _id_of(self, row: DataRow) -> str:
        if self._has_ids:
            return super()._id_of(row)
        return "/".join(read_id(row.fields.get(column, "")) for column in ("round", "player"))

    def _type_of(self, row: DataRow) -> TransactionType:
        """Return the type of one transaction that the row will give, once it can be recorded."""
        has_bet, has_win = (
            column in row.fields and set(values_by_mark(row.text(column)).values()) != {0}
            for column in ("bet", "win")
        )
        return "win" if has_win and not has_bet else "bet"
