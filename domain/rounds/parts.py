"""Join the records of a round that comes in parts, each with only some of its players."""

from collections import ChainMap, Counter
from collections.abc import MutableMapping
from copy import copy
from datetime import timedelta
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import replace

from domain.rounds.record import ONE_STAKE, BoxRecord, Decision, HandRecord, RoundRecord, Unknown
from domain.rules import Ruleset

# A source may stamp each player's record with that player's own moment in the round.
MAX_TIME_APART = timedelta(minutes=10)

T = TypeVar("T")


class JoinedRound:
    """What some parts of a round say together.

    Every method but `record` costs as much as the part that it is given, however large the round.
    """

    def __init__(self, first: RoundRecord) -> None:
        self.header = replace(first, boxes=[], tags={})  # It has the earliest time.
        self.latest_time = first.time
        self.player_count = 0
        self._last_number = 0
        self._boxes: MutableMapping[int, BoxRecord] = {}  # Without the bets behind them.
        self._behind: MutableMapping[tuple[int, str], BoxRecord] = {}  # By box and player.
        self._numbers: MutableMapping[str, tuple[int, ...]] = {}  # Of boxes, by `_holder_of`.
        self._taken: MutableMapping[int, None] = {}  # All of those numbers.
        self._players: MutableMapping[str, None] = {}
        self.tags: MutableMapping[str, str] = {}  # Each player has those of their first part.
        self.box_count = 0
        self.add(first)

    def fork(self) -> "JoinedRound":
        """Return the same round, to which parts can be added without changing this one."""
        fork = copy(self)
        fork._boxes, fork._behind = ChainMap({}, self._boxes), ChainMap({}, self._behind)
        fork._numbers, fork._players = ChainMap({}, self._numbers), ChainMap({}, self._players)
        fork._taken, fork.tags = ChainMap({}, self._taken), ChainMap({}, self.tags)
        return fork

    def has_player(self, player: str) -> bool:
        return player in self._players

    def has_bet(self, bet: BoxRecord) -> bool:
        """Whether that player has a bet in that place, whatever its money."""
        if bet.is_behind:
            return (bet.number, bet.player) in self._behind
        return (box := self._boxes.get(bet.number)) is not None and box.player == bet.player

    def box(self, number: int) -> BoxRecord | None:
        """Return a box without the bets behind it."""
        return self._boxes.get(number)

    def record(self) -> RoundRecord:
        behind: dict[int, list[BoxRecord]] = {}
        for (number, _), bet in sorted(self._behind.items()):
            behind.setdefault(number, []).append(_with_hands(bet, len(self._boxes[number].hands)))
        boxes = [
            replace(self._boxes[number], behind=behind.get(number, []))
            for number in sorted(self._boxes)
        ]
        return replace(self.header, boxes=boxes, tags=dict(self.tags))

    def add(self, part: RoundRecord) -> None:
        """Add a part that `agrees` with the round."""
        ours = self.header
        times = [time for time in (ours.time, self.latest_time, part.time) if time]
        self.latest_time = max(times, default=None)
        self.header = replace(
            ours,
            time=min(times, default=None),
            table=ours.table or part.table,
            shoe=ours.shoe or part.shoe,
            seeds=ours.seeds or part.seeds,
            dealer_looked=part.dealer_looked if ours.dealer_looked is None else ours.dealer_looked,
            is_partial=ours.is_partial and part.is_partial,
            unknown=_all_words(ours.unknown, part.unknown),
        )
        for player in part.tag_holders if part.tags else ():
            if player in part.tags and player not in self._players:
                self.tags[player] = part.tags[player]
        for box in part.boxes:
            self._add_box(box)
            for bet in box.behind:
                known = self._behind.get(key := (box.number, bet.player))
                words = _all_words(bet.unknown, known.unknown if known else ())
                self._behind[key] = replace(bet, unknown=words)
                self._players[bet.player] = None
                self.player_count += known is None

    def reserve_numbers(self, part: RoundRecord) -> None:
        """Keep a part's box numbers for its players, since it may come to count again."""
        for box in part.boxes:
            self._reserve_number(box)

    def _reserve_number(self, box: BoxRecord) -> None:
        numbers = self._numbers.get(holder := _holder_of(box), ())
        if box.number not in numbers:
            self._numbers[holder] = (*numbers, box.number)
        self._taken[box.number] = None
        self._last_number = max(self._last_number, box.number)

    def _add_box(self, box: BoxRecord) -> None:
        known = self._boxes.get(box.number)
        if known is None or (box.player and not known.player):
            self._reserve_number(box)
            self.box_count += known is None
            self.player_count += bool(box.player)
            self._players[box.player] = None
        if known is None:
            self._boxes[box.number] = replace(box, behind=[])
            return
        words = _all_words(known.unknown, box.unknown)
        if known.lacks_its_cards or box.lacks_its_cards:
            fuller = max(known, box, key=lambda one: (not one.lacks_its_cards, len(one.hands)))
            self._boxes[box.number] = replace(fuller, behind=[], unknown=words)
            return
        if _agree_but_for_missing_cards(known, box):
            return
        with_money, other = (known, box) if known.player or not box.player else (box, known)
        hands = [
            replace(hand, decisions=twin.decisions) if hand.decisions is None else hand
            for hand, twin in zip(with_money.hands, other.hands, strict=True)
        ]
        self._boxes[box.number] = replace(with_money, hands=hands, behind=[], unknown=words)

    def agrees(self, part: RoundRecord) -> bool:
        """Whether the part and the round say the same of all that both have, apart from time."""
        return self.restated(part) == part

    def is_at_another_time(self, part: RoundRecord) -> bool:
        """Whether the part would spread the round's times too far.

        Accepting a part that was resettled much later leaves them further apart than the limit.
        Any time between them then still fits.
        """
        earliest, latest, time = self.header.time, self.latest_time, part.time
        if not (earliest and latest and time) or earliest <= time <= latest:
            return False
        return max(latest, time) - min(earliest, time) > MAX_TIME_APART

    def restated(self, part: RoundRecord) -> RoundRecord:
        """Return the part with the round's own value for everything that both have."""
        return replace(self._restated_header(part), boxes=list(map(self._restated_box, part.boxes)))

    def _restated_header(self, part: RoundRecord) -> RoundRecord:
        ours = self.header
        return replace(
            part,
            dealer=ours.dealer,
            status=ours.status,
            reason=ours.reason,
            table=_ours_if_both(ours.table, part.table),
            shoe=_ours_if_both(ours.shoe, part.shoe),
            seeds=_ours_if_both(ours.seeds, part.seeds),
            dealer_looked=_ours_if_both(ours.dealer_looked, part.dealer_looked),
        )

    def _restated_box(self, box: BoxRecord) -> BoxRecord:
        if (known := self._boxes.get(box.number)) is None:
            return box
        behind = list(map(self._restated_bet, box.behind))
        if _has_room_for(known, box) or _has_room_for(box, known):
            count = max(len(one.hands) for one in (box, *behind))
            unseen = [HandRecord([], None, 0) for _ in range(count - len(box.hands))]
            return _with_bets_behind(replace(box, hands=box.hands + unseen), behind)
        if _agree_but_for_missing_cards(known, box):
            return box
        if len(known.hands) != len(box.hands):
            return _with_bets_behind(known, box.behind)
        with_money = known if known.player and box.player else box
        hands = [
            HandRecord(ours.cards, _restated_decisions(ours, theirs), money.stake, money.paid)
            for ours, theirs, money in zip(known.hands, box.hands, with_money.hands, strict=True)
        ]
        return _with_bets_behind(replace(with_money, hands=hands, unknown=box.unknown), behind)

    def _restated_bet(self, bet: BoxRecord) -> BoxRecord:
        ours = self._behind.get((bet.number, bet.player), bet)
        count = max(len(ours.hands), len(bet.hands))
        if _with_hands(ours, count).hands == _with_hands(bet, count).hands:
            ours = replace(ours, hands=bet.hands)
        return replace(ours, unknown=bet.unknown)

    def additions(self, part: RoundRecord) -> RoundRecord | None:
        """Return the part with only the boxes and players that the round lacks, and could take.

        A box that the round has is left in, with cards only, for a new bet behind it. It is None
        if nothing is left.
        """
        boxes = []
        for box in part.boxes if self._restated_header(part) == part else ():
            if (known := self._boxes.get(box.number)) is None:
                boxes.append(box)
                continue
            behind = [bet for bet in box.behind if (box.number, bet.player) not in self._behind]
            new = replace(box.without_money() if known.player else box, behind=behind)
            brings_cards = known.lacks_its_cards and not box.lacks_its_cards
            if (new.player or behind or brings_cards) and self._restated_box(new) == new:
                boxes.append(new)
        return replace(part, boxes=boxes, is_partial=True) if boxes else None

    def renumbered(self, part: RoundRecord, rules: Ruleset) -> RoundRecord:
        """Give boxes that go by player the round's numbers. A new one gets a free number."""
        if not goes_by_player(part, rules):
            return part
        seen: Counter[str] = Counter()
        boxes: dict[int, BoxRecord] = {}
        spare = max(self._last_number, *(box.number for box in part.boxes))
        for box in part.boxes:
            holder = _holder_of(box)
            known = self._numbers.get(holder, ())[seen[holder] :]
            seen[holder] += 1
            number = known[0] if known else box.number
            if not known and number in self._taken:
                number = spare = spare + 1
            behind = [replace(bet, number=number) for bet in box.behind]
            boxes[number] = replace(box, number=number, behind=behind)
        return replace(part, boxes=sorted(boxes.values(), key=attrgetter("number")))


def goes_by_player(record: RoundRecord, rules: Ruleset) -> bool:
    """Whether a box's number says nothing: under a shared hand, or in a game that may have one."""
    return rules.shared_hand or any(what == "game" for what, _ in record.unknown)


def _has_room_for(box: BoxRecord, other: BoxRecord) -> bool:
    """Whether the other box is known only from bets behind, and those fit this one's hands."""
    return other.lacks_its_cards and (box.lacks_its_cards or len(other.hands) <= len(box.hands))


def _with_hands(bet: BoxRecord, count: int) -> BoxRecord:
    """Give a bet behind nothing on the hands that its record did not know of."""
    if len(bet.hands) == count:
        return bet
    paid = None if bet.hands[0].paid is None else 0
    hands = bet.hands + [HandRecord([], [], 0, paid) for _ in range(count - len(bet.hands))]
    may_be_a_sum = len(bet.hands) == 1 and bet.hands[0].stake != bet.bet
    return replace(bet, hands=hands, unknown=_all_words(bet.unknown, (ONE_STAKE,) * may_be_a_sum))


def _with_bets_behind(box: BoxRecord, behind: list[BoxRecord]) -> BoxRecord:
    """Put bets behind a box for a comparison, each with as many hands as the box has."""
    count = len(box.hands)
    fitted = [replace(bet, hands=_with_hands(bet, count).hands[:count]) for bet in behind]
    return replace(box, behind=fitted)


def _holder_of(box: BoxRecord) -> str:
    """Return what tells a shared hand's box from others: its player, or else its cards."""
    return box.player or f" {[hand.cards for hand in box.hands]}"  # No id starts with a space.


def _agree_but_for_missing_cards(ours: BoxRecord, theirs: BoxRecord) -> bool:
    """Whether one player's totals are the same, where a reader could not find one box's cards."""
    boxes = ours, theirs
    if not any(box.unknown and not box.hands[0].cards for box in boxes) or theirs.behind:
        return False
    totals = {(box.player, box.currency, box.staked_in_all, box.paid_in_all) for box in boxes}
    return len(totals) == 1


def _ours_if_both(ours: T | None, theirs: T | None) -> T | None:
    return theirs if ours is None or theirs is None else ours


def _restated_decisions(ours: HandRecord, theirs: HandRecord) -> list[Decision] | None:
    """Return our decisions only if both have some and the actions differ. Their times may."""
    if ours.decisions is None or theirs.decisions is None:
        return theirs.decisions
    is_same = [one.action for one in ours.decisions] == [one.action for one in theirs.decisions]
    return theirs.decisions if is_same else ours.decisions


def _all_words(ours: tuple[Unknown, ...], theirs: tuple[Unknown, ...]) -> tuple[Unknown, ...]:
    return tuple(sorted({*ours, *theirs})) if ours or theirs else ()
