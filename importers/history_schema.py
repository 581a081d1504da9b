"""The shape of one round of history, and its conversion to a record."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, get_args

from marshmallow import ValidationError

from domain.events import Action, Chooser
from domain.money import Currency
from domain.record import BoxRecord, Decision, HandRecord, RoundRecord, SideBetRecord, Status
from domain.streams import DEFAULT_SOURCE
from importers import fields as f
from importers.reading import REASON_KEY
from importers.shapes import Data, Shape
from importers.spelling.amounts import Mark, read_amount
from importers.spelling.play import read_action, read_card
from importers.spelling.times import TimeReader

# Far above any legal round, so that an illegal one is still read and judged.
MAX_BOXES = 32
MAX_BOX_NUMBER = 999
MAX_HANDS = 16
MAX_CARDS = 64
MAX_OTHER_BETS = 16
MAX_REASON_LENGTH = 1000

_ACTIONS = get_args(Action)
_PLAIN_DECISIONS = {action: Decision(action) for action in _ACTIONS}


class _Amount(f.Value):
    """Left as it is written, until the box's currency is known."""

    def read(self, value: Any) -> Any:
        return value


class RoundSchema:
    """Reads rounds. `warn` hears of what was passed over or assumed."""

    def __init__(self, warn: Callable[[str], None], times: TimeReader, mark: Mark | None) -> None:
        self._warn = warn
        self._mark = mark
        optional: Data = {"load_default": None}
        self._decision = self._object(
            "an action",
            action=f.Part(read_action, required=True),
            at=f.Part(times.read, **optional),
            by=f.Choice(get_args(Chooser), **optional),
        )
        hand = self._object(
            "a hand",
            cards=f.Items(read_card, MAX_CARDS, required=True),
            actions=f.Items(self._read_decision, MAX_CARDS, **optional),
            stake=_Amount(required=True),
            paid=_Amount(**optional),
        )
        side_bet = self._object(
            "a side bet", stake=_Amount(required=True), paid=_Amount(**optional)
        )
        other_bet = self._object(
            "a side bet",
            name=f.Text(required=True),
            stake=_Amount(required=True),
            paid=_Amount(**optional),
        )
        box = self._object(
            "a box",
            box=f.WholeNumber(1, MAX_BOX_NUMBER, required=True),
            player=f.Text(required=True),
            bet=_Amount(required=True),
            currency=f.CurrencyCode(**optional),
            hands=f.Items(hand, MAX_HANDS, least=1, required=True),
            pairs=f.Part(side_bet, **optional),
            insurance=f.Part(side_bet, **optional),
            insurance_declined=f.Flag(**optional),
            other_bets=f.Items(other_bet, MAX_OTHER_BETS, **optional),
            paid=_Amount(**optional),
            paid_includes_insurance=f.Flag(**optional),
        )
        self._round = self._object(
            "a round",
            also=("ruleset", "rules", REASON_KEY),
            round=f.Text(required=True),
            source=f.Source(**optional),
            time=f.Part(times.read, **optional),
            table=f.Text(**optional),
            shoe=f.Text(**optional),
            currency=f.CurrencyCode(**optional),
            status=f.Choice(get_args(Status), **optional),
            reason=f.Text(MAX_REASON_LENGTH, **optional),
            dealer_looked=f.Flag(**optional),
            dealer=f.Items(read_card, MAX_CARDS, required=True),
            boxes=f.Items(box, MAX_BOXES, least=1, required=True),
        )

    def _object(self, what: str, also: Sequence[str] = (), **fields: Any) -> Callable[[Any], Data]:
        return Shape(what, fields, self._warn, also).load

    def _read_decision(self, value: Any) -> Decision:
        if not isinstance(value, dict):
            return _PLAIN_DECISIONS[read_action(value)]
        data = self._decision(value)
        return Decision(data["action"], data["at"], data["by"])

    def load(self, value: Any) -> RoundRecord:
        """Raises ValidationError."""
        data = self._round(value)
        status: Status = data["status"] or "settled"
        if status == "void" and not data["reason"]:
            raise _problem("reason", "is missing, and a void round needs one")
        if status != "void" and data["reason"]:
            self._warn("a reason is ignored on a round that is not void")
        boxes: dict[int, BoxRecord] = {}
        for index, box in enumerate(data["boxes"]):
            path = f"boxes[{index}]"
            if box["box"] in boxes:
                raise _problem(f"{path}.box", f"box {box['box']} is listed twice")
            currency = box["currency"] or data["currency"]
            if currency is None:
                raise _problem("currency", "is missing")
            boxes[box["box"]] = _BoxReader(currency, self._mark, status == "open").box(box, path)
        return RoundRecord(
            data["round"],
            data["source"] or DEFAULT_SOURCE,
            [boxes[number] for number in sorted(boxes)],
            data["dealer"],
            status,
            data["reason"] if status == "void" else None,
            data["time"],
            data["table"],
            data["shoe"],
            data["dealer_looked"] if status == "void" else None,
        )


class _BoxReader:
    """Turns a box's amounts into minor units, which takes its currency."""

    def __init__(self, currency: Currency, mark: Mark | None, is_open: bool) -> None:
        self._mark = mark
        self._currency = currency
        self._is_open = is_open

    def box(self, data: Data, path: str) -> BoxRecord:
        box = BoxRecord(
            data["box"],
            data["player"],
            self._currency,
            self._minor(data["bet"], f"{path}.bet"),
            hands=[],
            insurance_declined=bool(data["insurance_declined"]),
        )
        together = data["paid"] is not None and all(h["paid"] is None for h in data["hands"])
        for index, hand in enumerate(data["hands"]):
            stake, paid = self._money(hand, f"{path}.hands[{index}]", paid_elsewhere=together)
            box.hands.append(HandRecord(hand["cards"], hand["actions"], stake, paid))
        box.pairs = self._side_bet(data["pairs"], f"{path}.pairs")
        with_insurance = together and bool(data["paid_includes_insurance"])
        box.insurance = self._side_bet(data["insurance"], f"{path}.insurance", with_insurance)
        if data["paid"] is not None:
            self._box_paid(box, data, path, together)
        if box.insurance and box.insurance_declined:
            raise _problem(f"{path}.insurance_declined", "is true, but the box has insurance")
        for index, other in enumerate(data["other_bets"] or ()):
            if bet := self._side_bet(other, f"{path}.other_bets[{index}]"):
                box.other_bets.append(bet)
        return box

    def _box_paid(self, box: BoxRecord, data: Data, path: str, together: bool) -> None:
        # Below zero where a source gives a net loss larger than the stakes: that is a finding.
        paid = self._minor(data["paid"], f"{path}.paid", signed=True)
        by_hand = sum(hand.paid or 0 for hand in box.hands)
        if together:
            settled = self._settled(paid)
            with_insurance = data["paid_includes_insurance"] and box.insurance
            box.paid_includes_insurance = bool(with_insurance) and settled is not None
            box.pay_together(settled)
        elif paid != by_hand:
            cause = f"differs from the {self._currency.format(by_hand)} that its hands were paid"
            raise _problem(f"{path}.paid", cause)

    def _side_bet(
        self, data: Data | None, path: str, paid_elsewhere: bool = False
    ) -> SideBetRecord | None:
        if data is None:
            return None
        stake, paid = self._money(data, path, paid_elsewhere)
        # Some sources write zeroes for a bet that was not made.
        return SideBetRecord(stake, paid, data.get("name")) if stake or paid else None

    def _money(self, data: Data, path: str, paid_elsewhere: bool) -> tuple[int, int | None]:
        stake = self._minor(data["stake"], f"{path}.stake")
        if data["paid"] is None:
            if paid_elsewhere or self._is_open:
                return stake, None
            raise _problem(f"{path}.paid", "is missing")
        if paid_elsewhere:
            raise _problem(f"{path}.paid", "is given, but the box's paid is said to include it")
        return stake, self._settled(self._minor(data["paid"], f"{path}.paid"))

    def _settled(self, paid: int) -> int | None:
        """In an open round, a zero does not tell a loss from a bet that is still in play."""
        return None if self._is_open and not paid else paid

    def _minor(self, value: object, path: str, signed: bool = False) -> int:
        try:
            # Only text is remembered: 1, 1.0 and true are equal as keys.
            read = _remembered_minor if type(value) is str else _read_minor
            return read(value, self._currency, self._mark, signed)
        except ValueError as error:
            raise _problem(path, str(error)) from None


def _read_minor(value: object, currency: Currency, mark: Mark | None, signed: bool) -> int:
    amount = read_amount(value, currency, mark)
    if amount < 0 and not signed:
        raise ValueError(f"{f.quoted(amount)} is below zero")
    return currency.to_minor(amount)


_remembered_minor = lru_cache(maxsize=4096)(_read_minor)


def _problem(path: str, cause: str) -> ValidationError:
    return ValidationError({path: [cause]})
