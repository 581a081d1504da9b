"""Build one player's part of a box, as round history has it, from that player's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from domain.money import Currency
from importers.files import json_text
from importers.history.behind import HAND_NUMBER
from importers.history.fast_load import Data
from importers.history.schema import MAX_HANDS, MAX_OTHER_BETS
from importers.mappings.vocabulary import DOUBLE, MAIN, OWN_SIDE_BETS
from importers.parsing.fields import WholeNumber, read_yes_or_no
from importers.parsing.play import read_cards
from importers.parsing.unknown import unknown_decisions, unknown_word
from importers.reading import Cell
from importers.sheets.actions import empty_means_none, may_be_even_money, read_hand_actions
from importers.sheets.bet_rows import BetRow
from importers.sheets.cells import RowError, read_cell, read_id, read_shared_cell
from importers.sheets.columns import BOX_FLAGS, NONE
from importers.sheets.data_row import DataRow
from importers.sheets.grid import text_of
from importers.sheets.sheet import Sheet
from importers.sheets.tags import tags_in

_HAND_COLUMNS = ("cards", "stake", "paid", "actions")
_HAND_NUMBER = WholeNumber(1, MAX_HANDS)


@dataclass
class RoundContext:
    """What every player's part needs to know of its round."""

    sheet: Sheet
    dealer: list[str]
    has_actions: bool
    is_open: bool
    unknown: set[str]  # Whether the "game" or the "status" is not understood.
    # By the `id` of each object that was built: that object, its row, and its columns' prefix.
    origins: dict[int, tuple[Data, DataRow, str]] = field(default_factory=dict)

    def note(self, part: Data, row: DataRow, prefix: str = "") -> Data:
        self.origins[id(part)] = part, row, prefix
        return part

    def cards(self, row: DataRow, column: str = "cards") -> list[str]:
        """Return a cell's cards. A game that is not understood may hold anything there."""
        if self.unknown:
            return _readable_cards(row, column)
        return read_cell(row, column, read_cell_of_cards) or []


class BettorBuilder:
    """Builds a box, or a bet behind one. `currency` is None for a box with cards only."""

    def __init__(
        self, context: RoundContext, bets: Sequence[BetRow], currency: Currency | None
    ) -> None:
        self._context = context
        self._sheet = context.sheet
        self._bets = bets
        self._rows = [bet.row for bet in bets]
        self._currency = currency
        self._unknown: list[Data] = []

    def build(self, *, is_behind: bool) -> Data:
        """Return the bettor. Each hand has the cards that its row gives. Raises RowError."""
        rows, main = self._rows, [bet for bet in self._bets if bet.type == MAIN]
        main_rows = [bet.row for bet in main]
        hands = [self._hand(bet, is_behind) for bet in _hands_in_order(main, is_behind)]
        opening = read_shared_cell(main_rows, "bet", self._amount)
        has_hands = bool(hands)
        if not has_hands:
            hands, opening = [self._hand_without_a_bet()], Decimal(0)
        elif opening is None and self._context.unknown:
            opening = hands[0].get("stake")
        bettor: Data = {
            "player": read_shared_cell(rows, "player", read_id) or self._bets[0].player or None,
            "currency": self._currency and self._currency.code,
            "currency_digits": self._currency and self._currency.digits,
            "bet": opening,
            **{flag: read_shared_cell(rows, flag, read_flag) for flag in BOX_FLAGS},
            **{name: self._side_bet(name, has_hands) for name in OWN_SIDE_BETS},
            "hands": hands,
            "other_bets": self._other_bets(hands, has_hands),
        }
        for bet in self._bets if has_hands else ():
            if bet.type == DOUBLE:
                self._add_double(bet.row, hands)
        staked = sum(hand.get("stake", 0) for hand in hands)
        if bettor["insurance"] and bettor["paid_includes_insurance"]:
            staked += bettor["insurance"].get("stake", 0)
        paid = self._with_stake(read_shared_cell(main_rows, "box_paid", self._amount), staked)
        if paid is None and "status" in self._context.unknown:  # Nothing may have been paid yet.
            for hand in hands:
                hand.setdefault("paid", 0)
        words = [word for bet in main for word in bet.unknown_actions]
        self._unknown += unknown_decisions(words, hands)
        unknown = unknown_in(rows, "unknown") + self._unknown
        bettor |= {"paid": paid, "unknown": unknown or None}
        if self._sheet.has_tags:
            bettor["tags"] = tags_in(rows, self._sheet.mapping.tag_columns, self._sheet.warn)
        return self._context.note(without_nones(bettor), rows[0])

    def _hand(self, bet: BetRow, is_behind: bool) -> Data:
        row, context = bet.row, self._context
        cards, money = context.cards(row), self._money(row, prefix="")
        may_have_decided = not self._sheet.has_actions and may_be_even_money(
            cards, context.dealer, money
        )
        empty_is_none = not may_have_decided and empty_means_none(
            cards, context.dealer, context.has_actions
        )
        if is_behind and "actions" not in row.fields:  # They may be on the owner's row alone.
            empty_is_none = False
        hand: Data = {"cards": cards, "actions": None, **money}
        if not bet.unknown_actions:
            hand["actions"] = read_hand_actions(row, empty_is_none=empty_is_none)
        if is_behind:
            hand[HAND_NUMBER] = read_cell(row, "hand", _HAND_NUMBER.read)
        return context.note(hand, row)

    def _hand_without_a_bet(self) -> Data:
        """Return an empty hand for a player who has other bets only. One may be the main bet."""
        typed = [bet for bet in self._bets if bet.type != MAIN]
        if not typed:
            raise RowError(self._rows[0], "stake", "is missing")
        shown = [bet for bet in typed if _readable_cards(bet.row)]
        hand: Data = {
            "cards": _readable_cards(shown[0].row) if shown else [],
            "stake": 0,
            "paid": 0,
        }
        # Several rows may be the hands of a split, or each have only a part of the play.
        if len({(bet.row.text("cards"), bet.row.text("actions")) for bet in shown}) == 1:
            hand["actions"] = _readable_actions(shown[0])
        return self._context.note(hand, typed[0].row)

    def _add_double(self, row: DataRow, hands: list[Data]) -> None:
        """Add a double that has a row of its own to the hand that made it."""
        number, cards = read_cell(row, "hand", _HAND_NUMBER.read), _readable_cards(row)
        fitting = hands
        if number:
            fitting = [h for n, h in enumerate(hands, 1) if (h.get(HAND_NUMBER) or n) == number]
        elif len(hands) > 1:
            same = [hand for hand in hands if cards and hand["cards"] == cards]
            fitting = same or [hand for hand in hands if "double" in (hand["actions"] or ())]
        if len(fitting) != 1:
            self._unknown.append(unknown_word("form", "a double that names no hand"))
        hand, money = (fitting or hands)[0], self._money_of_type(row, paid_if_empty=True)
        for key in money.keys() & hand.keys():
            hand[key] += money[key]

    def _side_bet(self, name: str, has_hands: bool) -> Data | None:
        """Return the insurance or the pairs bet, which the bettor's rows may repeat."""
        found = None
        for bet in self._bets:
            is_its_row = has_hands and bet.type == name
            prefix = "" if is_its_row else f"{name}_"
            money = self._money_of_type(bet.row) if is_its_row else self._money(bet.row, prefix)
            if any(money.values()):
                if found not in (None, money):
                    raise RowError(bet.row, f"{prefix}stake", "is a second such bet on one box")
                found = self._context.note(money, bet.row, prefix)
        return found

    def _other_bets(self, hands: list[Data], has_hands: bool) -> list[Data]:
        """Return the other bets. One with no name that is repeated counts once."""
        bets: list[Data] = []
        for bet in self._bets:
            row = bet.row
            money = self._money(row, "other_") | {"name": row.text("other_name") or "other"}
            is_a_bet = money.get("stake") or money.get("paid")
            if is_a_bet and ("other_name" in row.fields or money not in bets):
                bets.append(self._context.note(money, row, "other_"))
            if bet.type != MAIN and not (has_hands and bet.type in (DOUBLE, *OWN_SIDE_BETS)):
                bets.append(self._bet_of_type(bet, hands, has_hands))
            if len(bets) > MAX_OTHER_BETS:
                raise RowError(row, "", f"a box takes up to {MAX_OTHER_BETS} other bets")
        return bets

    def _bet_of_type(self, bet: BetRow, hands: list[Data], has_hands: bool) -> Data:
        """Return the row's side bet. One that is not understood may be a part of the main bet."""
        entry = unknown_word("bet", bet.type)
        has_a_reason = any(not other.is_type_known for other in self._bets)
        if not bet.is_type_known or not (has_hands or has_a_reason):
            self._unknown.append(entry)
            cards = _readable_cards(bet.row)
            if cards and all(cards != hand["cards"] for hand in hands):
                self._unknown.append(entry | {"what": "form"})
        money = self._money_of_type(
            bet.row, paid_if_empty=not bet.is_type_known or bet.type == DOUBLE
        )
        return self._context.note({"stake": 0, **money, "name": entry["word"]}, bet.row)

    def _amount(self, cell: Cell) -> Decimal:
        assert self._currency, "Only a box with cards only has no currency, and it has no amounts."
        return self._sheet.amount(cell, self._currency)

    def _money(self, row: DataRow, prefix: str) -> Data:
        """Return whichever the row has of a bet's `stake` and `paid`."""
        stake = read_cell(row, prefix + "stake", self._amount)
        paid = read_cell(row, prefix + "paid", self._amount)
        if prefix and stake and paid is None and "status" in self._context.unknown:
            return {"stake": stake, "paid": 0}
        return without_nones({"stake": stake, "paid": self._with_stake(paid, stake or 0)})

    def _money_of_type(self, row: DataRow, *, paid_if_empty: bool = False) -> Data:
        """Return the money of a row that is one bet besides the hand. Its stake may be in `bet`."""
        stake = read_cell(row, "stake" if "stake" in row.fields else "bet", self._amount)
        paid = read_cell(row, "paid", self._amount)
        if paid is None and (paid_if_empty or "status" in self._context.unknown):
            paid = Decimal(0)
        return without_nones({"stake": stake, "paid": self._with_stake(paid, stake or 0)})

    def _with_stake(self, paid: Decimal | None, stake: Decimal | int) -> Decimal | None:
        """Return all that came back on a bet. A net 0 in an open round means "not yet"."""
        if paid is None or not self._sheet.mapping.net_payout:
            return paid
        return None if self._context.is_open and not paid else paid + stake


def _hands_in_order(main: Sequence[BetRow], is_behind: bool) -> list[BetRow]:
    """Return the rows that are hands. The others only carry one more side bet each."""
    bets = [bet for bet in main if not bet.row.fields.keys().isdisjoint(_HAND_COLUMNS)]
    # A box with cards only may not have been dealt yet.
    bets = bets or [bet for bet in main if not bet.player and "hand" in bet.row.fields]
    if len(bets) > MAX_HANDS:
        raise RowError(bets[MAX_HANDS].row, "", f"a box takes up to {MAX_HANDS} hands")
    numbers = [read_cell(bet.row, "hand", _HAND_NUMBER.read) for bet in bets]
    if not any(numbers) or is_behind:
        return bets
    expected = range(1, len(bets) + 1)
    if set(numbers) != set(expected):
        cause = "must count the box's hands from 1, with none left out"
        raise RowError(bets[-1].row, "hand", cause)
    return [bets[numbers.index(number)] for number in expected]


def _readable_cards(row: DataRow, column: str = "cards") -> list[str]:
    try:
        return read_cell(row, column, read_cell_of_cards) or []
    except RowError:
        return []


def _readable_actions(bet: BetRow) -> object:
    try:
        return None if bet.unknown_actions else read_hand_actions(bet.row, empty_is_none=False)
    except RowError:
        return None


def unknown_in(rows: Sequence[DataRow], column: str) -> list[Data]:
    """Return the entries in a column of unknown words, which holds them as JSON."""
    return read_shared_cell(rows, column, _read_entries) or []


def _read_entries(cell: Cell) -> list[Data]:
    entries = json_text.parse(text_of(cell))
    if not isinstance(entries, list):
        raise ValueError('must be a JSON list, such as [{"what": "bet", "word": "X"}]')
    return entries


def read_cell_of_cards(cell: Cell) -> list[str]:
    return [] if text_of(cell).lower() == NONE else read_cards(text_of(cell))


def read_flag(cell: Cell) -> bool:
    return read_yes_or_no(text_of(cell))


def without_nones(values: Data) -> Data:
    return {key: value for key, value in values.items() if value is not None}
