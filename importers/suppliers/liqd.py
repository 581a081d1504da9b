"""Read ProvablyFair.org's capture of LIQD's blackjack (docs/suppliers.md)."""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from marshmallow import ValidationError

from domain.cards import RANKS, Card
from domain.scoring import count
from importers.files.json_file import JsonFile
from importers.files.path_search import PathNotFoundError
from importers.files.spool import UnreadableFileError
from importers.history.fast_load import Data, FastSchema
from importers.history.reader import RoundReader
from importers.history.schema import MAX_CARDS, MAX_HANDS, MAX_NONCE, MAX_OTHER_BETS
from importers.parsing import fields
from importers.parsing.unknown import unknown_decisions, unknown_word
from importers.reading import Item, ReadSeed, Rejection
from importers.supplier import Supplier

_CAPTURE_FORMAT = "liqd-blackjack-capture-v1"
_DIGITS = 8
_DECKS = 8
_PAYOUT = {  # The odds of liqd.toml, as a capture's `meta` lists them.
    "blackjack": "3:2",
    "insurance": "2:1",
    "perfectPairs": {"perfect": 25, "colored": 13, "mixed": 6},
    "twentyOnePlusThree": {
        "flush": 5,
        "straight": 10,
        "threeOfAKind": 30,
        "straightFlush": 40,
        "suitedTrips": 100,
    },
}
_CARDS = {
    f"{suit}:{number}": rank + suit[0]
    for suit in ("CLUB", "HEART", "SPADE", "DIAMOND")
    for number, rank in enumerate(RANKS, 1)
}
_INSURANCE_OFFERED = "no-ins"  # Despite the name, only `sideBets` tells if it was taken.
_ACTIONS = ("hit", "stand", "double", "split", _INSURANCE_OFFERED)
_BET_TYPES = ("main", "split", None)


class Liqd(Supplier):
    name = "liqd"
    title = "a capture of LIQD's blackjack"

    def recognises(self, file: JsonFile) -> bool:
        if file.is_rejects_file:
            return any("playerHands" in row for row in file.first_rows)
        # A whole capture is too large to be among the first rows.
        may_have_meta = not file.first_rows or "meta" in file.first_rows[0]
        return may_have_meta and _meta_of(file).get("schema") == _CAPTURE_FORMAT

    def read(self, file: JsonFile, reader: RoundReader) -> Iterator[Item]:
        reading = reader.reading
        if file.is_rejects_file:
            return reader.read(file.pieces(), partial(_history_of, warn=reading.warn))
        meta = _meta_of(file)
        if str(meta.get("decks", _DECKS)) != str(_DECKS):
            raise UnreadableFileError(
                f"{reading.name}: meta.decks is {fields.quoted(meta['decks'])}, and LIQD's "
                f"shuffle is known only for {_DECKS}."
            )
        try:
            next(file.pieces(["bets"]), None)
            currency = fields.read_currency(meta.get("currency"), _DIGITS).code
        except PathNotFoundError as error:
            raise UnreadableFileError(f"{reading.name} has no `bets`: {error}.") from None
        except (ValidationError, ValueError):
            raise UnreadableFileError(f"{reading.name}: meta.currency is not a code.") from None
        if meta.get("payout", _PAYOUT) != _PAYOUT and reader.options.rules is None:
            reading.warn(
                "meta.payout lists other odds than the ruleset liqd, which the rounds are judged "
                "by. If those odds were approved, pass them with --ruleset"
            )
        return _seeds_and_rounds(file, reader, currency)


def _meta_of(file: JsonFile) -> Data:
    return next((meta for _, meta in file.objects(["meta"])), {})


def _seeds_and_rounds(file: JsonFile, reader: RoundReader, currency: str) -> Iterator[Item]:
    """Yield the seeds and then the rounds, so that no round has to be judged twice."""
    reading = reader.reading
    for piece, entry in file.objects(["seeds"]):
        reading.place = piece.place
        try:
            seed = _SEED.load(entry)
        except ValidationError as error:
            field, cause = next(fields.problems(error.messages))
            reading.warn(f"a seed is ignored, since its {field} {cause}")
            continue
        if seed["serverSeed"]:
            source = reader.options.source or Liqd.name
            yield ReadSeed(piece.place, seed["hashedServerSeed"], seed["serverSeed"], source)
    translate = partial(_history_of, warn=reading.warn, currency=currency)
    for item in reader.read(file.pieces(["bets"]), translate):
        if isinstance(item, Rejection) and str(item.as_sent).startswith("{"):
            # In the file of rejects the row has no `meta` around it, so it carries the currency.
            item.as_sent = f'{{"metaCurrency": {json.dumps(currency)}, {str(item.as_sent)[1:]}'
        yield item


def _history_of(row: Any, warn: Callable[[str], None], currency: str | None = None) -> Data:
    """Translate one of the capture's bets into round history."""
    bet = _BET.load(row)
    side_bets = dict(bet["sideBets"] or {})
    for_the_hands = bet["winningAmount"] - sum(side_bet["paid"] for side_bet in side_bets.values())
    box = {
        "box": 1,
        "player": "player",
        **_main_bet(bet, for_the_hands, warn),
        "insurance_declined": _INSURANCE_OFFERED in bet["actions"] and "insurance" not in side_bets,
        "insurance": side_bets.pop("insurance", None),
        "pairs": side_bets.pop("perfectPair", None),
        "other_bets": [
            {"name": "21+3" if name == "twentyOnePlusThree" else name, **side_bet}
            for name, side_bet in sorted(side_bets.items())
        ],
    }
    seeds = {
        "scheme": Liqd.name,
        "commitment": bet["hashedServerSeed"],
        "client_seed": bet["clientSeed"],
        "nonce": bet["nonce"],
    }
    return {
        "round": bet["id"],
        "source": Liqd.name,
        "ruleset": Liqd.name,
        "time": bet["at"],
        "currency": currency or bet["metaCurrency"],
        "currency_digits": _DIGITS,
        "seeds": None if None in seeds.values() else seeds,
        "dealer": bet["dealerHand"],
        "boxes": [box],
    }


def _main_bet(bet: Data, paid: Decimal, warn: Callable[[str], None]) -> Data:
    """Return the box's opening bet, its hands, and what they were paid.

    `paid` is what the round's total leaves for the hands, which is the money that moved.
    A doubled hand shows only its opening bet, and the return on that.
    """
    theirs = sorted(bet["playerHands"], key=lambda hand: hand["betType"] == "split")
    if unknown := _unknown_in(bet):
        return _main_bet_not_understood(bet, theirs, paid) | {"unknown": unknown}
    actions = _actions_by_hand([hand["cards"] for hand in theirs], bet["actions"])
    hands, listed = [], Decimal(0)
    for hand, hand_actions in zip(theirs, actions, strict=True):
        bets = 2 if "double" in hand_actions else 1
        hands.append(
            {"cards": hand["cards"], "actions": hand_actions, "stake": bets * hand["betAmount"]}
        )
        listed += bets * hand["winningAmount"]
    is_doubled = "double" in bet["actions"]
    box = {"bet": theirs[0]["betAmount"], "hands": hands, "stakes_derived": is_doubled}
    if listed != paid:
        warn(
            f"the hands of round {bet['id']} show returns of {listed:f}, and its total leaves "
            f"{paid:f} for them. The total is what is judged"
        )
    if listed != paid or is_doubled:
        return box | {"paid": paid}
    for ours, hand in zip(hands, theirs, strict=True):
        ours["paid"] = hand["winningAmount"]
    return box


def _unknown_in(bet: Data) -> list[Data]:
    """Return the entries for what is not understood in a round's hands and actions."""
    theirs = bet["playerHands"]
    hands = [{"cards": hand["cards"]} for hand in theirs]
    unknown = unknown_decisions((word for word in bet["actions"] if word not in _ACTIONS), hands)
    for hand in theirs:
        if hand["betType"] not in _BET_TYPES:  # It may be a bet on another hand's cards.
            unknown += [unknown_word(what, hand["betType"]) for what in ("bet", "form")]
    if len(theirs) > 2:
        unknown.append(unknown_word("form", "more than two hands"))
    return unknown


def _main_bet_not_understood(bet: Data, theirs: list[Data], paid: Decimal) -> Data:
    """Return the box's money, where nothing tells which hand made which decision."""
    hands = [{"cards": hand["cards"], "stake": hand["betAmount"]} for hand in theirs]
    opening = theirs[0]["betAmount"]
    hands[0]["stake"] += opening * bet["actions"].count("double")
    return {"bet": opening, "hands": hands, "stakes_derived": True, "paid": paid}


def _actions_by_hand(hands: list[list[Card]], words: list[str]) -> list[list[str]]:
    """Divide the round's one list of actions. After a split, the second hand's come first."""
    actions = [word for word in words if word != _INSURANCE_OFFERED]
    if len(hands) == 1:
        return [actions]
    split, actions = (actions[:1], actions[1:]) if actions[:1] == ["split"] else ([], actions)
    taken = 0
    for taken, action in enumerate(actions, 1):
        # A hand that hits to 21 or more is over, with no stand.
        if action != "hit" or count(hands[1][: 2 + taken])[0] >= 21:
            break
    return [split + actions[taken:], actions[:taken]]


def _read_card(value: Any) -> Card:
    if not isinstance(value, str) or value not in _CARDS:
        raise ValidationError(f"unknown card {fields.quoted(value)}: cards here are like HEART:12")
    return _CARDS[value]


def _read_action(value: Any) -> Any:
    """Return a known action in lower case, and anything else as it is."""
    word = str(value).strip().lower()
    return word if word in _ACTIONS else value


def _read_amount(value: Any) -> Decimal:
    """Read an amount, and round away the noise of floating-point numbers."""
    unit = fields.currency_for("USDC", _DIGITS)
    return unit.to_major(unit.to_minor(unit.rounded(fields.read_decimal(value))))


def _read_side_bets(value: Any) -> dict[str, Data]:
    if not isinstance(value, dict) or len(value) > MAX_OTHER_BETS:
        raise ValidationError(f"must be an object of up to {MAX_OTHER_BETS} bets")
    bets = {}
    for name, theirs in value.items():
        try:
            if theirs is not None:
                bet = _SIDE_BET.load(theirs)
                bets[name] = {"stake": bet["betAmount"], "paid": bet["winningAmount"]}
        except ValidationError as error:
            raise ValidationError({name: error.messages}) from None
    return bets


_amount = partial(fields.Part, _read_amount, required=True)
_cards = partial(fields.Items, _read_card, MAX_CARDS, least=1, required=True)
_SEED = FastSchema(
    "a seed",
    {
        "hashedServerSeed": fields.Part(fields.read_commitment, required=True),
        "serverSeed": fields.Part(fields.read_exact_text, load_default=None),
    },
)
_SIDE_BET = FastSchema("a side bet", {"betAmount": _amount(), "winningAmount": _amount()})
_HAND = FastSchema(
    "a hand",
    {
        "cards": _cards(),
        "betAmount": _amount(),
        "winningAmount": _amount(),
        "betType": fields.Value(load_default=None),
    },
)
_BET = FastSchema(
    "a round",
    {
        "id": fields.Text(required=True),
        "at": fields.Text(required=True),
        "metaCurrency": fields.Text(load_default=None),
        "hashedServerSeed": fields.Text(load_default=None),
        "clientSeed": fields.Part(fields.read_exact_text, load_default=None),
        "nonce": fields.WholeNumber(0, MAX_NONCE, load_default=None),
        "playerHands": fields.Items(_HAND.load, MAX_HANDS, least=1, required=True),
        "dealerHand": _cards(),
        "actions": fields.Items(_read_action, MAX_CARDS, required=True),
        "sideBets": fields.Part(_read_side_bets, load_default=None),
        "winningAmount": _amount(),
    },
)

SUPPLIER = Liqd()
