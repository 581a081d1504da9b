"""Did things happen in the right order? Only our own table's events can show that.

An imported record lists hands, not moments, so the order of its events is a reconstruction.
"""

from collections.abc import Sequence

from domain import events as e
from replay.case import Case

_DEAL, _INSURANCE, _LOOK, _PLAY, _DEALER = range(5)


def check_order(case: Case, events: Sequence[e.Event]) -> None:
    boxes = [("hand", box.number, 1) for box in case.record.boxes]
    deal = [*boxes, ("hole", 0, 0), *boxes, ("up", 0, 0)]
    dealt = [(c.to, c.box, c.hand) for c in events if type(c) is e.CardDealt][: len(deal)]
    if dealt != deal[: len(dealt)]:
        case.report("play", "deal", "The first cards were not dealt in the order of the deal.")
    elif breach := _first_out_of_turn(events, len(deal)):
        case.report("play", "turn", breach)
    else:
        return
    case.unknowable.update(box.number for box in case.record.boxes)


def check_look(case: Case, looked: bool) -> None:
    if looked and not case.peeks:
        case.report("dealer", "peek", "The dealer looked at his hole card, and should not have.")
    elif case.peeks and case.finished and not looked:
        case.report("dealer", "peek", "The dealer did not look at his hole card before play.")


def _first_out_of_turn(events: Sequence[e.Event], deal_size: int) -> str | None:
    reached = (_DEAL, 0, 0)
    cards = 0
    held: dict[tuple[int, int], int] = {}
    asked: tuple[int, int] | None = None
    for event in events:
        if type(event) is e.CardDealt:
            cards += 1
            place = event.box, event.hand
            held[place] = in_hand = held.get(place, 0) + 1
            if in_hand > 2 and event.to == "hand" and asked != place:
                return f"Box {event.box} got a card that it had not asked for."
            asked = None
            stage = _PLAY if event.to == "hand" else _DEALER
            moment = (_DEAL, 0, 0) if cards <= deal_size else (stage, event.box, event.hand)
        elif type(event) is e.DecisionMade:
            asked = (event.box, event.hand) if event.action in ("hit", "double") else None
            moment = (_PLAY, event.box, event.hand)
        elif type(event) is e.BetPlaced or (
            type(event) is e.SideBetPlaced and event.bet == "pairs"
        ):
            if cards:
                return f"A bet was taken on box {event.box} after the deal had begun."
            continue
        elif type(event) is e.InsuranceDeclined or (
            type(event) is e.SideBetPlaced and event.bet == "insurance"
        ):
            moment = (_INSURANCE, event.box, 0)
        elif type(event) is e.DealerLooked:
            moment = (_LOOK, 0, 0)
        else:
            if type(event) is e.HandSplit and event.from_hand is not None:
                held[event.box, event.from_hand] = held[event.box, event.new_hand] = 1
            continue
        if moment < reached:
            who = f"Box {moment[1]}" if moment[1] else "The dealer"
            return f"{who} acted out of turn."
        reached = moment
    return None
