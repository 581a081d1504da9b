"""The shape of one round of history, and its conversion to a record."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, get_args

from domain.events import Action, Chooser, RoundSeeded
from domain.money import Currency
from domain.rounds.record import BoxRecord, Decision, RoundRecord, Status
from domain.rules import Ruleset
from domain.streams import DEFAULT_SOURCE
from importers.history.boxes import BoxReader, problem_at
from importers.history.fast_load import UNKNOWN, Data, Shape
from importers.history.stray_money import holds_money, money_key_like
from importers.parsing import fields as f
from importers.parsing.amounts import Mark
from importers.parsing.play import read_action, read_card
from importers.parsing.times import TimeReader
from importers.reading import REASON_KEY

# Far above any legal round, so that an illegal one is still read and judged.
MAX_BOXES = 32
MAX_BOX_NUMBER = 999
MAX_HANDS = 16
MAX_CARDS = 64
MAX_OTHER_BETS = 16
MAX_REASON_LENGTH = 1000
MAX_NONCE = 10**18 - 1

_SIDE_BETS = ("insurance", "pairs", "other_bets")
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
        _require_no_stray_money(data)
        status: Status = data["status"] or "settled"
        if status == "void" and not data["reason"]:
            raise problem_at("reason", "is missing, and a void round needs one")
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
                raise problem_at(f"{path}.box", f"box {box['box']} is listed twice")
            if box["staked"] is not None and box["bet"] is not None:
                self._warn("`staked` is ignored on a box that has its `bet`")
                box["staked"] = None
            reader = BoxReader(_currency_of(box, data, path), self._mark, status == "open", rules)
            boxes[box["box"]] = reader.box(box, path)
        record.boxes = [boxes[number] for number in sorted(boxes)]
        if (seeds := data["seeds"]) is None:
            return record, None
        record.seeds = RoundSeeded(
            seeds["scheme"].lower(), seeds["commitment"], seeds["client_seed"], seeds["nonce"]
        )
        return record, seeds["server_seed"]


def _require_no_stray_money(round_: Data) -> None:
    """Reject a round that has an amount under a key which looks like a money key that it lacks."""
    boxes = round_["boxes"]
    if UNKNOWN in round_:
        absent = [key for key in _SIDE_BETS if not any(box[key] for box in boxes)]
        _require_none_like(absent, round_, "")
    for number, box in enumerate(boxes):
        for path, part, money_keys in _parts_with_unknown_keys(box):
            absent = [key for key in _SIDE_BETS if not box[key]]
            absent += [key for key in money_keys if part[key] is None]
            _require_none_like(absent, part, f"boxes[{number}]{path}")


def _parts_with_unknown_keys(box: Data) -> Iterator[tuple[str, Data, tuple[str, ...]]]:
    """Yield the box or its bets, each with its path from the box and the keys of its amounts."""
    if UNKNOWN in box:
        yield "", box, ("bet", "paid")
    for key in "insurance", "pairs":
        if box[key] and UNKNOWN in box[key]:
            yield f".{key}", box[key], ("stake", "paid")
    for key in "hands", "other_bets":
        for number, bet in enumerate(box[key] or ()):
            if UNKNOWN in bet:
                yield f".{key}[{number}]", bet, ("stake", "paid")


def _require_none_like(absent: list[str], part: Data, path: str) -> None:
    for key, value in part[UNKNOWN].items():
        if (meant := money_key_like(key, absent)) and holds_money(value):
            whose = "the box's " if meant in _SIDE_BETS else ""
            cause = (
                f"the unknown key {f.quoted(key)} holds an amount, and looks like "
                f"{whose}`{meant}`, which is missing. Correct the key, or remove it"
            )
            raise problem_at(path, cause)


def _currency_of(box: Data, round_: Data, path: str) -> Currency:
    code, digits = box["currency"] or round_["currency"], box["currency_digits"]
    if code is None:
        raise problem_at("currency", "is missing")
    if digits is None and round_["currency"] in (code, None):
        digits = round_["currency_digits"]
    try:
        return f.currency_for(code, digits)
    except ValueError as error:
        raise problem_at(
            f"{path}.currency" if box["currency"] else "currency", str(error)
        ) from None
