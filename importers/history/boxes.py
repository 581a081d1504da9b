"""Convert one loaded box of round history into a record, with its amounts in minor units."""

from collections.abc import Callable
from functools import lru_cache

from domain.money import Currency
from domain.rounds.record import BoxRecord, HandRecord, SideBetRecord
from domain.rules import Ruleset
from importers.history.fast_load import Data
from importers.history.stakes import fill_in_least_stakes, fill_in_stakes
from importers.history.stray_money import holds_money
from importers.parsing.amounts import Mark, read_amount
from importers.parsing.fields import error_at, quoted

# The keys of a box that only its player can have.
_PLAYERS_KEYS = ("bet", "staked", "paid", "pairs", "insurance", "other_bets")


def read_box_without_player(data: Data, path: str) -> BoxRecord:
    """Return a box that has cards only. Raises ValidationError if it has money."""
    money = [data[key] for key in _PLAYERS_KEYS]
    money += [hand[key] for hand in data["hands"] for key in ("stake", "paid")]
    if any(map(holds_money, money)):
        raise error_at(f"{path}.player", "is missing, and a box that has money needs one")
    hands = [HandRecord(hand["cards"], hand["actions"], 0) for hand in data["hands"]]
    box = BoxRecord.without_player(data["box"], hands)
    box.unknown = data["unknown"] or ()
    return box


class BoxReader:
    """Reads a box in a known currency.

    `rules` is called only if stakes have to be worked out. It is None if the box is not understood.
    """

    def __init__(
        self,
        currency: Currency,
        mark: Mark | None,
        is_open: bool,
        rules: Callable[[], Ruleset] | None,
    ) -> None:
        self._rules = rules
        self._mark = mark
        self._currency = currency
        self._is_open = is_open

    def read(self, data: Data, path: str) -> BoxRecord:
        """Return the box. Raises ValidationError, naming the field under `path`."""
        is_derived = data["staked"] is not None or (
            bool(data["stakes_derived"]) and any(_stakes_left_out(data))
        )
        given = self._with_zero_stakes(data, path) if is_derived else data
        box = BoxRecord(
            data["box"],
            data["player"],
            self._currency,
            self._to_minor(given["bet"], f"{path}.bet"),
            hands=[],
            insurance_declined=bool(data["insurance_declined"]),
            stakes_derived=bool(data["stakes_derived"]),
            unknown=data["unknown"] or (),
        )
        # Some sources give one payout for the whole box, and none for each hand.
        together = data["paid"] is not None and all(hand["paid"] is None for hand in data["hands"])
        for index, hand in enumerate(given["hands"]):
            stake, paid = self._stake_and_paid(
                hand, f"{path}.hands[{index}]", paid_elsewhere=together
            )
            box.hands.append(HandRecord(hand["cards"], hand["actions"], stake, paid))
        box.pairs = self._side_bet(data["pairs"], f"{path}.pairs")
        with_insurance = together and bool(data["paid_includes_insurance"])
        box.insurance = self._side_bet(given["insurance"], f"{path}.insurance", with_insurance)
        if is_derived:
            self._derive_stakes(box, data, path)
        if data["paid"] is not None:
            self._read_box_paid(box, data, path, together)
        for index, other in enumerate(data["other_bets"] or ()):
            if bet := self._side_bet(other, f"{path}.other_bets[{index}]"):
                box.other_bets.append(bet)
        return box

    def read_behind(self, data: Data, box: BoxRecord, path: str) -> BoxRecord:
        """Return a bet behind the box. Raises ValidationError."""
        if len(data["hands"]) != len(box.hands):
            cause = (
                f"has {len(data['hands'])}, and needs one for each of the box's {len(box.hands)}"
            )
            raise error_at(f"{path}.hands", cause)
        hands = [hand | {"cards": [], "actions": []} for hand in data["hands"]]
        not_given = dict.fromkeys(("staked", "stakes_derived", "pairs", "insurance_declined"))
        bet = self.read(data | not_given | {"box": box.number, "hands": hands}, path)
        bet.is_behind = True
        return bet

    @staticmethod
    def _with_zero_stakes(data: Data, path: str) -> Data:
        """Return the box with 0 for each stake that is still to be worked out."""
        is_a_sum = data["staked"] is not None
        if is_a_sum and any(hand["stake"] is not None for hand in data["hands"]):
            raise error_at(f"{path}.staked", "takes the place of bet and of each hand's stake")
        of_hands, _ = _stakes_left_out(data)
        insurance = data["insurance"]
        return data | {
            "bet": 0 if is_a_sum else data["bet"],
            "hands": [hand | {"stake": 0} if of_hands else hand for hand in data["hands"]],
            "insurance": insurance and insurance | {"stake": insurance["stake"] or 0},
        }

    def _derive_stakes(self, box: BoxRecord, data: Data, path: str) -> None:
        staked = (
            None if data["staked"] is None else self._to_minor(data["staked"], f"{path}.staked")
        )
        of_hands, of_insurance = _stakes_left_out(data)
        if of_insurance and box.insurance is None:
            is_paid_here = data["insurance"]["paid"] is not None and not self._is_open
            box.insurance = SideBetRecord(0, 0 if is_paid_here else None)
        rules = self._rules and self._rules()
        try:
            if rules is None or (rules.unknown_rules and staked is not None):
                fill_in_least_stakes(box, staked, of_hands=of_hands, of_insurance=of_insurance)
            else:
                fill_in_stakes(box, rules, staked, of_hands=of_hands, of_insurance=of_insurance)
        except ValueError as error:
            key = "stake" if staked is None else "staked"
            raise error_at(f"{path}.{key}", str(error)) from None
        if box.insurance and not (box.insurance.stake or box.insurance.paid):
            box.insurance = None

    def _read_box_paid(self, box: BoxRecord, data: Data, path: str, together: bool) -> None:
        """Record the box's one payout, or else check it against the sum of its hands' payouts."""
        # Below zero where a source gives a net loss larger than the stakes: that is a finding.
        paid = self._to_minor(data["paid"], f"{path}.paid", signed=True)
        by_hand = sum(hand.paid or 0 for hand in box.hands)
        if together:
            settled = self._paid_if_settled(paid)
            with_insurance = data["paid_includes_insurance"] and box.insurance
            box.paid_includes_insurance = bool(with_insurance) and settled is not None
            box.pay_together(settled)
        elif paid != by_hand:
            cause = f"differs from the {self._currency.format(by_hand)} that its hands were paid"
            raise error_at(f"{path}.paid", cause)

    def _side_bet(
        self, data: Data | None, path: str, paid_elsewhere: bool = False
    ) -> SideBetRecord | None:
        if data is None:
            return None
        stake, paid = self._stake_and_paid(data, path, paid_elsewhere)
        # Some sources write zeroes for a bet that was not made.
        return SideBetRecord(stake, paid, data.get("name")) if stake or paid else None

    def _stake_and_paid(
        self, data: Data, path: str, paid_elsewhere: bool
    ) -> tuple[int, int | None]:
        stake = self._to_minor(data["stake"], f"{path}.stake")
        if data["paid"] is None:
            if paid_elsewhere or self._is_open:
                return stake, None
            raise error_at(f"{path}.paid", "is missing")
        if paid_elsewhere:
            raise error_at(f"{path}.paid", "is given, but the box's paid is said to include it")
        return stake, self._paid_if_settled(self._to_minor(data["paid"], f"{path}.paid"))

    def _paid_if_settled(self, paid: int) -> int | None:
        """Return the payout, or None for a zero in an open round: that bet may still be in play."""
        return None if self._is_open and not paid else paid

    def _to_minor(self, value: object, path: str, signed: bool = False) -> int:
        if value is None:
            raise error_at(path, "is missing")
        try:
            # Only text is cached: 1, 1.0 and true are equal as keys.
            read = _cached_minor if type(value) is str else _read_minor
            return read(value, self._currency, self._mark, signed)
        except ValueError as error:
            raise error_at(path, str(error)) from None


def _stakes_left_out(box: Data) -> tuple[bool, bool]:
    """Return whether no hand has its stake, and whether there is insurance without one."""
    of_hands = all(hand["stake"] is None for hand in box["hands"])
    return of_hands, box["insurance"] is not None and box["insurance"]["stake"] is None


def _read_minor(value: object, currency: Currency, mark: Mark | None, signed: bool) -> int:
    amount = read_amount(value, currency, mark)
    if amount < 0 and not signed:
        raise ValueError(f"{quoted(amount)} is below zero")
    return currency.to_minor(amount)


_cached_minor = lru_cache(maxsize=4096)(_read_minor)
