"""Read one box, or one bet behind, of a supplier's JSON or XML by a mapping."""

from decimal import Decimal

from marshmallow import ValidationError

from domain.cards import Card
from domain.money import Currency
from importers.history.fast_load import Data
from importers.history.schema import MAX_HANDS, MAX_OTHER_BETS
from importers.history.stray_money import holds_money
from importers.mappings.mapping import Mapping
from importers.mappings.vocabulary import BEHIND, MAIN, bet_type_of
from importers.nested.scope import NothingFoundError, PathScope
from importers.parsing.amounts import Mark
from importers.parsing.fields import CurrencyDigits, error_at, read_currency_code
from importers.parsing.play import read_cards, sort_actions
from importers.parsing.unknown import unknown_decisions, unknown_word

_MONEY_OF_A_BOX = ("bet", "box_staked", "box_paid", "insurance_stake", "pairs_stake")


class BettorReader:
    """Reads the boxes and bets behind of one round.

    `in_doubt` has "game" or "status" if that is not understood. Then only the money is required.
    """

    def __init__(
        self, mapping: Mapping, mark: Mark | None, is_settled: bool, in_doubt: set[str]
    ) -> None:
        self._mapping = mapping
        self._mark = mark
        self._is_settled = is_settled
        self.in_doubt = in_doubt

    def cards(self, scope: PathScope, name: str, *, required: bool = True) -> list[Card]:
        if self.in_doubt:
            return _readable_cards(scope, name)
        return scope.words(name, read_cards, required=required and self._is_settled) or []

    def box(self, box: PathScope) -> tuple[str | None, Data]:
        """Return an entry of `boxes`, after its type: `main`, `behind`, or None for any other."""
        written = box.text("bet_type")
        bet_type = bet_type_of(written, self._mapping)
        if bet_type not in (MAIN, BEHIND):
            return None, self._bet_of_unknown_type(box, written)
        if bet_type == BEHIND or box.get("player") is not None or self._has_money(box):
            return bet_type, self.bettor(box, needs_cards=bet_type == MAIN)
        scopes = self._hands_of(box)
        hands, unknown = self._play(scopes, needs_cards=True)
        return MAIN, {"hands": hands, "unknown": unknown}

    def _has_money(self, box: PathScope) -> bool:
        of_hands = [hand.get(name) for hand in self._hands_of(box) for name in ("stake", "paid")]
        others = box.children("other_bets", "other_bet", limit=MAX_OTHER_BETS, required=False)
        of_others = [bet.get("other_stake") for bet in others]
        return holds_money([*map(box.get, _MONEY_OF_A_BOX), *of_hands, *of_others])

    def _hands_of(self, box: PathScope, *, required: bool = True) -> list[PathScope]:
        table = "behind_hand" if box.table == "behind" else "hand"
        try:
            return box.children("hands", table, limit=MAX_HANDS)
        except NothingFoundError:
            if required and not self.in_doubt:
                raise
            return [box.as_child(table)]

    def _play(self, scopes: list[PathScope], *, needs_cards: bool) -> tuple[list[Data], list[Data]]:
        """Return each hand's cards and actions, and the entries for the unknown actions."""
        hands, words = [], []
        for scope in scopes:
            items = scope.words("actions", lambda text: [sort_actions(text)])
            actions = [action for known, _ in items or () for action in known]
            unknown = [word for _, others in items or () for word in others]
            # A stake that is worked out needs the double, even from a list that is not complete.
            is_kept = not unknown or ("double" in actions and not scope.has("stake"))
            hands.append(
                {
                    "cards": self.cards(scope, "cards", required=needs_cards),
                    "actions": actions if items is not None and is_kept else None,
                }
            )
            words += unknown
        return hands, unknown_decisions(words, hands)

    def _money(self, box: PathScope) -> "_BoxMoney":
        digits = box.read("currency_digits", CurrencyDigits().read)
        box.require("currency")
        currency = box.read(
            "currency", lambda code: self._mapping.currency(read_currency_code(code), digits)
        )
        assert currency
        return _BoxMoney(self._mapping, currency, self._mark, is_settled=self._is_settled)

    def bettor(self, box: PathScope, *, needs_cards: bool = False) -> Data:
        """Return a player's bets on a box or behind it, with whatever cards they show."""
        money, scopes = self._money(box), self._hands_of(box)
        player = box.require("player")
        opening = money.amount(box, "bet", required=box.has("bet") and not self.in_doubt)
        staked = money.amount(box, "box_staked", required=box.has("box_staked"))
        hands, unknown = self._play(scopes, needs_cards=needs_cards)
        needs_paid = self._is_settled and "status" not in self.in_doubt
        for hand, scope in zip(hands, scopes, strict=True):
            may_lack_stake = bool(self.in_doubt) and opening is not None
            stake = money.amount(scope, "stake", required=scope.has("stake") and not may_lack_stake)
            paid = money.amount(scope, "paid", required=needs_paid and not box.has("box_paid"))
            hand |= {"stake": stake, "paid": money.with_stake(paid, stake)}
        history = {
            "player": player,
            "currency": money.currency.code,
            "currency_digits": money.currency.digits,
            "bet": hands[0]["stake"] if opening is None and staked is None else opening,
            "staked": staked,
            "insurance_declined": box.flag("insurance_declined"),
            "paid_includes_insurance": box.flag("paid_includes_insurance"),
            "hands": hands,
            "unknown": unknown,
            "tags": box.tags(),
            **self._side_bets(box, money, needs_paid),
        }
        insurance, is_in_box_paid = history["insurance"], history["paid_includes_insurance"]
        lacks_insurance_stake = box.has("insured") and insurance and insurance["stake"] is None
        history["stakes_derived"] = hands[0]["stake"] is None or bool(lacks_insurance_stake)
        if needs_paid and insurance and insurance["paid"] is None and not is_in_box_paid:
            cause = "is missing. If box_paid holds it, set the constant paid_includes_insurance"
            raise error_at("insurance_paid", cause)
        is_paid_as_one = all(hand["paid"] is None for hand in hands)
        paid = money.amount(
            box, "box_paid", required=needs_paid and is_paid_as_one and box.has("box_paid")
        )
        if "status" in self.in_doubt:  # Nothing may have been paid yet.
            of_box = [*hands, insurance] if paid is None else [not is_in_box_paid and insurance]
            for bet in filter(None, (*of_box, history["pairs"], *history["other_bets"])):
                bet["paid"] = bet["paid"] or 0
        return history | {"paid": money.with_stake(paid, _stakes_in_box_paid(history))}

    def _bet_of_unknown_type(self, box: PathScope, word: str) -> Data:
        """Return an entry as a bet behind that has all its money in one other bet."""
        money, scopes = self._money(box), self._hands_of(box, required=False)
        stake = money.total(scopes, "stake")
        stake = stake or money.amount(box, "box_staked") or money.amount(box, "bet") or Decimal(0)
        paid = money.amount(box, "box_paid")
        if paid is None:
            paid = money.total(scopes, "paid")
        cards = _readable_cards(scopes[0], "cards")
        entry, side_bets = unknown_word("bet", word), self._side_bets(box, money, self._is_settled)
        side_bets["other_bets"].append(
            {"name": entry["word"], "stake": stake, "paid": money.with_stake(paid, stake)}
        )
        return side_bets | {
            "player": box.require("player"),
            "currency": money.currency.code,
            "currency_digits": money.currency.digits,
            "bet": 0,
            "hands": [{"cards": cards, "stake": 0, "paid": 0}],
            "unknown": [entry],
            "tags": box.tags(),
        }

    @staticmethod
    def _side_bets(box: PathScope, money: "_BoxMoney", needs_paid: bool) -> Data:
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
            if needs_paid:
                listed.require("other_paid")
            if (name := str(theirs).strip().casefold()) not in ("insurance", "pairs"):
                others.append(bet | {"name": theirs})
            elif bets[name]:
                raise error_at("other_name", f"is a second {name} bet on one box")
            else:
                bets[name] = bet
        return bets | {"other_bets": others}


def _readable_cards(scope: PathScope, name: str) -> list[Card]:
    try:
        return scope.words(name, read_cards) or []
    except ValidationError:
        return []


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
        self.currency = currency
        self._mark = mark
        self.is_settled = is_settled

    def amount(self, scope: PathScope, name: str, *, required: bool = False) -> Decimal | None:
        if required:
            scope.require(name)
        return scope.read(
            name, lambda value: self._mapping.amount(value, self.currency, self._mark)
        )

    def total(self, scopes: list[PathScope], name: str) -> Decimal:
        return sum(filter(None, (self.amount(scope, name) for scope in scopes)), Decimal(0))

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
