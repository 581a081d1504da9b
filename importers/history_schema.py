"""The shape of one round of history, and its conversion to a record."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, get_args

from marshmallow import ValidationError

from domain.events import Action, Chooser, RoundSeeded
from domain.money import Currency
from domain.record import BoxRecord, Decision, HandRecord, RoundRecord, SideBetRecord, Status
from domain.rules import Ruleset
from domain.streams import DEFAULT_SOURCE
from importers import fields as f
from importers.reading import REASON_KEY
from importers.shapes import Data, Shape
from importers.spelling.amounts import Mark, read_amount
from importers.spelling.play import read_action, read_card
from importers.spelling.times import TimeReader
from importers.stakes import fill_in_stakes

# Far above any legal round, so that an illegal one is still read and judged.
MAX_BOXES = 32
MAX_BOX_NUMBER = 999
MAX_HANDS = 16
MAX_CARDS = 64
MAX_OTHER_BETS = 16
MAX_REASON_LENGTH = 1000
MAX_NONCE = 10**18 - 1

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
            stake=_Amount(**optional),
            paid=_Amount(**optional),
        )
        side_bet = self._object("a side bet", stake=_Amount(**optional), paid=_Amount(**optional))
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
            bet=_Amount(**optional),
            staked=_Amount(**optional),
            stakes_derived=f.Flag(**optional),
            currency=f.CurrencyCode(**optional),
            currency_digits=f.CurrencyDigits(**optional),
            hands=f.Items(hand, MAX_HANDS, least=1, required=True),
            pairs=f.Part(side_bet, **optional),
            insurance=f.Part(side_bet, **optional),
            insurance_declined=f.Flag(**optional),
            other_bets=f.Items(other_bet, MAX_OTHER_BETS, **optional),
            paid=_Amount(**optional),
            paid_includes_insurance=f.Flag(**optional),
        )
        self._seeds = self._object(
            "the seeds",
            scheme=f.Text(required=True),
            commitment=f.Part(f.read_commitment, required=True),
            client_seed=f.Part(f.read_exact_text, required=True),
            nonce=f.WholeNumber(0, MAX_NONCE, required=True),
            server_seed=f.Part(f.read_exact_text, **optional),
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
            currency_digits=f.CurrencyDigits(**optional),
            seeds=f.Part(self._read_seeds, **optional),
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

    def _read_seeds(self, value: Any) -> Data | None:
        if isinstance(value, dict) and "scheme" in value:
            return self._seeds(value)
        self._warn("`seeds` is ignored, since it names no `scheme`")
        return None

    def load(
        self, value: Any, rules_for: Callable[[RoundRecord], Ruleset]
    ) -> tuple[RoundRecord, str | None]:
        """Return the round, and the server's seed if it is revealed. Raises ValidationError.

        `rules_for` is asked only where stakes have to be worked out.
        """
        data = self._round(value)
        status: Status = data["status"] or "settled"
        if status == "void" and not data["reason"]:
            raise _problem("reason", "is missing, and a void round needs one")
        if status != "void" and data["reason"]:
            self._warn("a reason is ignored on a round that is not void")
        record = RoundRecord(
            data["round"],
            data["source"] or DEFAULT_SOURCE,
            [],
            data["dealer"],
            status,
            data["reason"] if status == "void" else None,
            data["time"],
            data["table"],
            data["shoe"],
            data["dealer_looked"] if status == "void" else None,
        )
        rules = partial(rules_for, record)
        boxes: dict[int, BoxRecord] = {}
        for index, box in enumerate(data["boxes"]):
            path = f"boxes[{index}]"
            if box["box"] in boxes:
                raise _problem(f"{path}.box", f"box {box['box']} is listed twice")
            if box["staked"] is not None and box["bet"] is not None:
                self._warn("`staked` is ignored on a box that has its `bet`")
                box["staked"] = None
            reader = _BoxReader(_currency_of(box, data, path), self._mark, status == "open", rules)
            boxes[box["box"]] = reader.box(box, path)
        record.boxes = [boxes[number] for number in sorted(boxes)]
        if (seeds := data["seeds"]) is None:
            return record, None
        record.seeds = RoundSeeded(
            seeds["scheme"].lower(), seeds["commitment"], seeds["client_seed"], seeds["nonce"]
        )
        return record, seeds["server_seed"]


def _currency_of(box: Data, round_: Data, path: str) -> Currency:
    code, digits = box["currency"] or round_["currency"], box["currency_digits"]
    if code is None:
        raise _problem("currency", "is missing")
    if digits is None and round_["currency"] in (code, None):
        digits = round_["currency_digits"]
    try:
        return f.currency_for(code, digits)
    except ValueError as error:
        raise _problem(f"{path}.currency" if box["currency"] else "currency", str(error)) from None


class _BoxReader:
    """Turns a box's amounts into minor units, which takes its currency."""

    def __init__(
        self, currency: Currency, mark: Mark | None, is_open: bool, rules: Callable[[], Ruleset]
    ) -> None:
        self._rules = rules
        self._mark = mark
        self._currency = currency
        self._is_open = is_open

    def box(self, data: Data, path: str) -> BoxRecord:
        is_derived = data["staked"] is not None or (
            bool(data["stakes_derived"]) and any(_stakes_left_out(data))
        )
        given = self._with_stakes_of_nothing(data, path) if is_derived else data
        box = BoxRecord(
            data["box"],
            data["player"],
            self._currency,
            self._minor(given["bet"], f"{path}.bet"),
            hands=[],
            insurance_declined=bool(data["insurance_declined"]),
            stakes_derived=bool(data["stakes_derived"]),
        )
        together = data["paid"] is not None and all(h["paid"] is None for h in data["hands"])
        for index, hand in enumerate(given["hands"]):
            stake, paid = self._money(hand, f"{path}.hands[{index}]", paid_elsewhere=together)
            box.hands.append(HandRecord(hand["cards"], hand["actions"], stake, paid))
        box.pairs = self._side_bet(data["pairs"], f"{path}.pairs")
        with_insurance = together and bool(data["paid_includes_insurance"])
        box.insurance = self._side_bet(given["insurance"], f"{path}.insurance", with_insurance)
        if is_derived:
            self._derive_stakes(box, data, path)
        if data["paid"] is not None:
            self._box_paid(box, data, path, together)
        for index, other in enumerate(data["other_bets"] or ()):
            if bet := self._side_bet(other, f"{path}.other_bets[{index}]"):
                box.other_bets.append(bet)
        return box

    @staticmethod
    def _with_stakes_of_nothing(data: Data, path: str) -> Data:
        """Return the box with 0 for each stake that is still to be worked out."""
        is_a_sum = data["staked"] is not None
        if is_a_sum and any(hand["stake"] is not None for hand in data["hands"]):
            raise _problem(f"{path}.staked", "takes the place of bet and of each hand's stake")
        of_hands, _ = _stakes_left_out(data)
        insurance = data["insurance"]
        return data | {
            "bet": 0 if is_a_sum else data["bet"],
            "hands": [hand | {"stake": 0} if of_hands else hand for hand in data["hands"]],
            "insurance": insurance and insurance | {"stake": insurance["stake"] or 0},
        }

    def _derive_stakes(self, box: BoxRecord, data: Data, path: str) -> None:
        staked = None if data["staked"] is None else self._minor(data["staked"], f"{path}.staked")
        of_hands, of_insurance = _stakes_left_out(data)
        if of_insurance and box.insurance is None:
            is_paid_here = data["insurance"]["paid"] is not None and not self._is_open
            box.insurance = SideBetRecord(0, 0 if is_paid_here else None)
        try:
            fill_in_stakes(box, self._rules(), staked, of_hands, of_insurance)
        except ValueError as error:
            raise _problem(
                f"{path}.{'stake' if staked is None else 'staked'}", str(error)
            ) from None
        if box.insurance and not (box.insurance.stake or box.insurance.paid):
            box.insurance = None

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
        if value is None:
            raise _problem(path, "is missing")
        try:
            # Only text is remembered: 1, 1.0 and true are equal as keys.
            read = _remembered_minor if type(value) is str else _read_minor
            return read(value, self._currency, self._mark, signed)
        except ValueError as error:
            raise _problem(path, str(error)) from None


def _stakes_left_out(box: Data) -> tuple[bool, bool]:
    """Whether no hand has its stake, and whether there is insurance without one."""
    of_hands = all(hand["stake"] is None for hand in box["hands"])
    return of_hands, box["insurance"] is not None and box["insurance"]["stake"] is None


def _read_minor(value: object, currency: Currency, mark: Mark | None, signed: bool) -> int:
    amount = read_amount(value, currency, mark)
    if amount < 0 and not signed:
        raise ValueError(f"{f.quoted(amount)} is below zero")
    return currency.to_minor(amount)


_remembered_minor = lru_cache(maxsize=4096)(_read_minor)


def _problem(path: str, cause: str) -> ValidationError:
    return ValidationError({path: [cause]})
