"""Translate one round of a supplier's JSON or XML into round history, by a mapping."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from marshmallow import ValidationError

from domain.money import Currency
from importers.history.fast_load import Data
from importers.history.schema import MAX_BOXES, MAX_HANDS, MAX_OTHER_BETS
from importers.mappings.mapping import Mapping
from importers.nested.path_finder import PathFinder
from importers.nested.scope import NothingFoundError, PathScope, describe_contents
from importers.parsing.amounts import Mark
from importers.parsing.fields import CurrencyDigits, error_at, quoted, read_currency_code
from importers.parsing.play import read_actions, read_cards
from importers.sheets.columns import SEED_COLUMNS

_PLAIN_FIELDS = ("time", "table", "source", "shoe", "ruleset", "status", "reason")
_SIDE_BET_FIELDS = (
    "insurance_stake", "insurance_paid", "pairs_stake", "pairs_paid",
    "other_bets", "other_stake", "other_paid",
)  # fmt: skip


class Translator:
    """Translates the rows of one file, and notes which parts of the mapping never applied."""

    def __init__(self, mapping: Mapping, mark: Mark | None) -> None:
        assert mapping.nested
        self._mapping = mapping
        self._layout = mapping.nested
        self._mark = mark
        paths = [pair for table in self._layout.paths.values() for pair in table.items()]
        self._finder = PathFinder(
            paths=(path for _, path in paths),
            side_bets=(path for name, path in paths if name in _SIDE_BET_FIELDS),
        )
        self._has_taken_a_row = False
        self._keys_of_first_skipped: str | None = None

    def history_of(self, row: Any) -> Data | None:
        """Return the row as round history, or None if the mapping's `only` leaves it out."""
        if not isinstance(row, dict):
            raise NothingFoundError({"rounds": [f"leads to {quoted(row)}, which is not a round"]})
        if not self._is_wanted(row):
            self._keys_of_first_skipped = self._keys_of_first_skipped or describe_contents(row)
            return None
        self._has_taken_a_row = True
        round_ = PathScope(self._mapping, "round", row, self._finder)
        history = {name: round_.get(name) for name in _PLAIN_FIELDS}
        is_settled = str(history["status"] or "settled").strip().lower() == "settled"
        seeds = {key: round_.get(name) for name, key in SEED_COLUMNS.items()}
        boxes = round_.children("boxes", "box", limit=MAX_BOXES)
        return history | {
            "round": round_.require("round"),
            "dealer": round_.words("dealer", read_cards, required=is_settled) or [],
            "dealer_looked": round_.flag("dealer_looked"),
            "seeds": seeds if seeds["commitment"] is not None else None,
            "boxes": [self._box(box, number, is_settled) for number, box in enumerate(boxes, 1)],
        }

    def warnings(self) -> Iterator[str]:
        """Yield warnings about parts of the mapping that never applied."""
        for paths in self._layout.paths.values():
            for name, path in paths.items():
                yield from self._finder.warnings_about(path, name)
        if self._layout.only and self._keys_of_first_skipped and not self._has_taken_a_row:
            condition = self._layout.only.text
            yield f"`{condition}` is true of no row. The first has {self._keys_of_first_skipped}"

    def _is_wanted(self, row: Data) -> bool:
        try:
            found = self._finder.find(self._layout.only, row) if self._layout.only else True
        except (ValueError, ValidationError) as error:
            raise error_at("only", str(error)) from None
        return found is not False and found not in (None, "", [], {})

    def _box(self, box: PathScope, number: int, is_settled: bool) -> Data:
        digits = box.read("currency_digits", CurrencyDigits().read)
        box.require("currency")
        currency = box.read(
            "currency", lambda code: self._mapping.currency(read_currency_code(code), digits)
        )
        assert currency
        money = _BoxMoney(self._mapping, currency, self._mark, is_settled=is_settled)
        hands = box.children("hands", "hand", limit=MAX_HANDS)
        history = {
            "box": box.require("box") if box.has("box") else number,
            "player": box.require("player"),
            "currency": currency.code,
            "currency_digits": currency.digits,
            "bet": money.amount(box, "bet", required=box.has("bet")),
            "staked": money.amount(box, "box_staked", required=box.has("box_staked")),
            "insurance_declined": box.flag("insurance_declined"),
            "paid_includes_insurance": box.flag("paid_includes_insurance"),
            "hands": [self._hand(hand, money) for hand in hands],
            **self._side_bets(box, money),
        }
        insurance, is_in_box_paid = history["insurance"], history["paid_includes_insurance"]
        lacks_insurance_stake = box.has("insured") and insurance and insurance["stake"] is None
        history["stakes_derived"] = not hands[0].has("stake") or bool(lacks_insurance_stake)
        if is_settled and insurance and insurance["paid"] is None and not is_in_box_paid:
            cause = "is missing. If box_paid holds it, set the constant paid_includes_insurance"
            raise error_at("insurance_paid", cause)
        is_paid_as_one = all(hand["paid"] is None for hand in history["hands"])
        paid = money.amount(
            box, "box_paid", required=is_settled and is_paid_as_one and box.has("box_paid")
        )
        return history | {"paid": money.with_stake(paid, _stakes_in_box_paid(history))}

    @staticmethod
    def _hand(hand: PathScope, money: "_BoxMoney") -> Data:
        stake = money.amount(hand, "stake", required=hand.has("stake"))
        paid = money.amount(hand, "paid", required=money.is_settled and not hand.has("box_paid"))
        return {
            "cards": hand.words("cards", read_cards, required=money.is_settled) or [],
            "actions": hand.words("actions", read_actions),
            "stake": stake,
            "paid": money.with_stake(paid, stake),
        }

    @staticmethod
    def _side_bets(box: PathScope, money: "_BoxMoney") -> Data:
        """Return the box's `insurance`, `pairs` and `other_bets`.

        A listed bet whose name is translated to `insurance` or `pairs` counts as that bet.
        """
        bets: Data = {name: money.bet(box, f"{name}_") for name in ("insurance", "pairs")}
        insurance = bets["insurance"] or {"stake": None, "paid": None}
        if box.has("insured") and not insurance["stake"]:
            if insurance["paid"] and not box.flag("insured"):
                raise error_at("insured", "is not true, and insurance was paid")
            bets["insurance"] = insurance | {"stake": None} if box.flag("insured") else None
        others = []
        for listed in box.children("other_bets", "other_bet", limit=MAX_OTHER_BETS, required=False):
            if (bet := money.bet(listed, "other_")) is None:
                continue
            theirs = listed.require("other_name")
            if money.is_settled:
                listed.require("other_paid")
            if (name := str(theirs).strip().casefold()) not in ("insurance", "pairs"):
                others.append(bet | {"name": theirs})
            elif bets[name]:
                raise error_at("other_name", f"is a second {name} bet on one box")
            else:
                bets[name] = bet
        return bets | {"other_bets": others}


def _stakes_in_box_paid(box: Data) -> Decimal | None:
    """Return the stakes that a box's one payment is for, or None where they are not all given."""
    insurance, with_insurance = box["insurance"], box["paid_includes_insurance"]
    stakes = [hand["stake"] for hand in box["hands"]] if box["staked"] is None else [box["staked"]]
    is_in_box_staked = insurance and insurance["stake"] is None and box["staked"] is not None
    if is_in_box_staked and not with_insurance:
        return None
    if insurance and with_insurance and not is_in_box_staked:
        stakes.append(insurance["stake"])
    return None if None in stakes else sum(stakes, Decimal(0))


class _BoxMoney:
    """Reads the amounts of one box."""

    def __init__(
        self, mapping: Mapping, currency: Currency, mark: Mark | None, *, is_settled: bool
    ) -> None:
        self._mapping = mapping
        self._currency = currency
        self._mark = mark
        self.is_settled = is_settled

    def amount(self, scope: PathScope, name: str, *, required: bool = False) -> Decimal | None:
        if required:
            scope.require(name)
        return scope.read(
            name, lambda value: self._mapping.amount(value, self._currency, self._mark)
        )

    def bet(self, scope: PathScope, prefix: str) -> Data | None:
        """Return a side bet's stake and payment, or None if the bet was not made."""
        stake, paid = self.amount(scope, f"{prefix}stake"), self.amount(scope, f"{prefix}paid")
        if not (stake or paid or (paid is not None and stake is None and scope.has("insured"))):
            return None
        return {"stake": stake, "paid": self.with_stake(paid, stake)}

    def with_stake(self, paid: Decimal | None, stake: Decimal | None) -> Decimal | None:
        """Return all that came back on a bet. A net 0 in an unsettled round means "not yet"."""
        if paid is None or not self._mapping.net_payout:
            return paid
        if stake is None:
            raise error_at("payout", "is net, which needs the stake of each bet paid")
        return paid + stake if paid or self.is_settled else None
