"""Put bets behind on their box, for a source that gives each as an entry with hands of its own.

Such an entry may repeat the box's cards, and may leave out the hands that it did not follow.
"""

from collections.abc import Sequence

from domain.rounds.record import ONE_STAKE
from importers.history.fast_load import Data
from importers.parsing.unknown import unknown_word

HAND_NUMBER = "hand"  # The key of a hand's number within its box, where the source gives one.

_OWNERS_KEYS = ("box", "staked", "stakes_derived", "insurance_declined", "pairs")


class HandMismatchError(Exception):
    """A hand of a bet behind is none of its box's hands."""

    def __init__(self, hand: Data, field: str, cause: str) -> None:
        self.hand = hand
        self.field = field
        self.cause = cause


def box_with(number: int, owner: Data | None, behind: Sequence[Data]) -> Data:
    """Return the box as round history. Raises HandMismatchError.

    Without `owner`, it has cards only, as the bets behind show them. The entries are changed in
    place, so that a caller can still tell where each came from.
    """
    box = owner or _box_as_seen_from(behind)
    for bet in behind:
        _fit_to_box(bet, box)
    box["box"] = number
    if behind:
        box["behind"] = [*(box.get("behind") or ()), *behind]
    return box


def _box_as_seen_from(behind: Sequence[Data]) -> Data:
    """Return a box with the cards and decisions of the bet that shows the most of them."""
    fullest = max(behind, key=lambda bet: sum(bool(hand["cards"]) for hand in bet["hands"]))
    hands = [
        {"cards": hand["cards"], "actions": hand.get("actions") if hand["cards"] else None}
        for hand in sorted(fullest["hands"], key=lambda hand: hand.get(HAND_NUMBER) or 0)
    ]
    # The box is in doubt if that bet is, since nothing else tells how it was played.
    unknown = list(fullest.get("unknown") or ())
    if not hands[0]["cards"]:
        count = max(len(bet["hands"]) for bet in behind)
        return {"hands": [{"cards": []} for _ in range(count)]}
    actions = [action for hand in hands for action in hand["actions"] or ()]
    splits = sum(action == "split" or _is_a_timed_split(action) for action in actions)
    if splits >= len(hands):
        unknown.append(unknown_word("form", "a split without its second hand"))
    return {"hands": hands, "unknown": unknown}


def _is_a_timed_split(action: object) -> bool:
    return isinstance(action, dict) and action["action"] == "split"


def _fit_to_box(bet: Data, box: Data) -> None:
    """Leave the bet with money only, and with one entry for each hand of the box."""
    theirs, unknown = bet["hands"], bet.get("unknown") or []
    is_understood = not (unknown or box.get("unknown"))
    slots: list[Data | None] = [None] * len(box["hands"])
    for hand in theirs:
        if (index := _index_of(hand, box["hands"], slots)) is not None:
            slots[index] = hand
        elif is_understood:
            raise _mismatch(hand, box["hands"])
        else:
            _keep_money(hand, slots)
    # One bet on one hand did not follow the split. More than that may be the sum of the hands.
    is_one_of_several = len(theirs) == 1 < len(slots) and not theirs[0].get(HAND_NUMBER)
    if is_one_of_several and theirs[0].get("stake") != bet.get("bet"):
        unknown = [*unknown, ONE_STAKE._asdict()]
    no_bet = {"stake": 0} if theirs[0].get("paid") is None else {"stake": 0, "paid": 0}
    for hand in theirs:
        for key in "cards", "actions", HAND_NUMBER:
            hand.pop(key, None)
    if pairs := bet.get("pairs"):  # Round history has no such key behind a box.
        bet["other_bets"] = [*(bet.get("other_bets") or ()), pairs | {"name": "pairs"}]
    for key in _OWNERS_KEYS:
        bet.pop(key, None)
    bet["hands"] = [hand or dict(no_bet) for hand in slots]
    # A decision is the box's. The bet is not judged either way.
    bet["unknown"] = [entry for entry in unknown if entry not in (box.get("unknown") or ())]


def _index_of(hand: Data, of_box: Sequence[Data], slots: Sequence[Data | None]) -> int | None:
    """Return which of the box's hands this is, by its number and its cards, or else the next."""
    for index, own in enumerate(of_box):
        is_numbered_so = hand.get(HAND_NUMBER) in (None, index + 1)
        has_its_cards = not hand["cards"] or not own["cards"] or hand["cards"] == own["cards"]
        if slots[index] is None and is_numbered_so and has_its_cards:
            return index
    return None


def _keep_money(hand: Data, slots: list[Data | None]) -> None:
    """Put a hand that fits nowhere in a free place, or else add its money to the last hand."""
    if None in slots:
        slots[slots.index(None)] = hand
    elif last := slots[-1]:
        for key in "stake", "paid":
            if hand.get(key):
                last[key] = (last.get(key) or 0) + hand[key]


def _mismatch(hand: Data, of_box: Sequence[Data]) -> HandMismatchError:
    if hand["cards"] and all(hand["cards"] != own["cards"] for own in of_box):
        held = " and ".join(" ".join(own["cards"]) for own in of_box)
        cause = f"{' '.join(hand['cards'])} is not a hand of the box that it is behind: {held}"
        return HandMismatchError(hand, "cards", cause)
    cause = f"is for a hand that the box does not have, or that comes twice. It has {len(of_box)}"
    return HandMismatchError(hand, "stake", cause)
