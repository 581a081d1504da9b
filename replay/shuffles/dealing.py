"""Was a round at the built-in table dealt from the shuffle that the table had committed to?"""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from domain.events import ROUND_ENDINGS, CardDealt, Event, RoundOpened
from domain.rounds.fold import opening_of
from domain.streams import Placed
from replay.review import Review
from replay.shuffles.built_in import ShuffledShoe
from replay.shuffles.shoe import CommittedShoe


class Dealing(Struct, gc=False):
    """A round's place in its committed shoe."""

    shoe: CommittedShoe
    opened_position: int  # In the journal.
    ended_position: int | None
    # These three are known only from the table's other rounds.
    is_shoe_abandoned: bool = False  # The table has gone on to another shoe.
    expected_start: int | None = None  # How many cards were gone after the round before it.
    is_last: bool = False  # No later round was dealt from the shoe.


def dealing_of(
    shoe: CommittedShoe, round_: Sequence[Placed], is_shoe_abandoned: bool = False
) -> Dealing:
    """Place a round in its shoe without the shoe's other rounds, so gaps are not checked."""
    ends = (entry.position for entry in round_ if type(entry.event) in ROUND_ENDINGS)
    return Dealing(shoe, round_[0].position, next(ends, None), is_shoe_abandoned)


def dealings_of(shoe: CommittedShoe, rounds: Sequence[Sequence[Placed]]) -> Iterator[Dealing]:
    """Place each round of a shoe. `rounds` are all of them, in the order that they opened."""
    reached: int | None = 0
    for number, round_ in enumerate(rounds, 1):
        dealing = dealing_of(shoe, round_)
        dealing.expected_start, dealing.is_last = reached, number == len(rounds)
        yield dealing
        # Count on from where this round says it began, so that a skip faults one round only.
        events = [entry.event for entry in round_]
        start = opening_of(events).cards_before
        reached = None if start is None else start + len(_cards_dealt(events))


def check_dealing(
    review: Review, opened: RoundOpened, events: Sequence[Event], dealing: Dealing | None
) -> None:
    """Report a round whose cards differ from the committed shuffle, or can never be compared.

    "shuffle" stays unchecked until the shoe's seed is revealed.
    """
    review.unchecked.add("shuffle")
    if review.at_built_in_table and not opened.shoe:
        review.report("shuffle", "shuffle", "The round does not say which shoe it was dealt from.")
    if dealing is None:
        return
    shoe = dealing.shoe
    if problem := _fault_in_commitment(review, opened, dealing):
        review.report("shuffle", "shuffle", problem)
    elif shoe.shuffled and shoe.retired and opened.cards_before is not None:
        review.unchecked.remove("shuffle")
        start, cards = opened.cards_before, _cards_dealt(events)
        for problem in (
            _wrong_start(review, start, dealing.expected_start, shoe.shuffled.size),
            _wrong_card(cards, start, shoe.shuffled),
            _wrong_end(start + len(cards), shoe.retired.cards_dealt, dealing.is_last),
        ):
            if problem:
                review.report("shuffle", "shuffle", problem)


def _cards_dealt(events: Sequence[Event]) -> list[CardDealt]:
    return [event for event in events if type(event) is CardDealt]


def _fault_in_commitment(review: Review, opened: RoundOpened, dealing: Dealing) -> str | None:
    """Describe any fault that keeps the cards from ever being compared with the shuffle."""
    shoe, name = dealing.shoe, f"shoe {opened.shoe}"
    committed = shoe.committed
    was_shuffled = (
        shoe.shuffled_position is not None and shoe.shuffled_position <= dealing.opened_position
    )
    if committed is None or not was_shuffled:
        return f"The table had not committed to the shuffle of {name} before the bets."
    if not shoe.is_in_order:
        return (
            f"The seeds of {name} were changed after its shuffle, or its events are out of order."
        )
    if (committed.shoe, committed.table) != (opened.shoe, opened.table):
        return f"The commitment under {name} was made for another shoe or table."
    if committed.decks != review.rules.decks:
        return f"The rules have {review.rules.decks} decks, and {name} had {committed.decks}."
    if opened.cards_before is None or opened.cards_before < 0:
        return f"The round does not say where in {name} it began."
    if shoe.retired is None or shoe.retired_position is None:
        message = f"The table went on to another shoe without revealing the seed of {name}."
        return message if dealing.is_shoe_abandoned else None
    if dealing.ended_position is None or dealing.ended_position > shoe.retired_position:
        return f"The table retired {name} before this round was over."
    if shoe.retired.seed is None:
        return f"The table retired {name} without revealing its seed, so no card can be checked."
    if shoe.shuffled is None:
        return f"The seed revealed for {name} is not the one that the table had committed to."
    return None


def _wrong_start(review: Review, start: int, expected_start: int | None, size: int) -> str | None:
    """Describe a round that did not begin at the next card, or began behind the cut card."""
    if expected_start is not None and start != expected_start:
        what = "skipped" if start > expected_start else "dealt again"
        return (
            f"The round began at card {start + 1} of the shoe, "
            f"and card {expected_start + 1} was next: {abs(start - expected_start)} {what}."
        )
    if start and start >= review.rules.cut_card * size:
        return f"The round began at card {start + 1} of the shoe, when a new shuffle was due."
    return None


def _wrong_card(cards: list[CardDealt], start: int, shuffled: ShuffledShoe) -> str | None:
    """Describe the first card that differs from the shuffle."""
    due = shuffled.cards(start, start + len(cards))
    if len(due) < len(cards):
        return f"The round goes on to card {start + len(cards)} of a shoe of {shuffled.size}."
    wrong = [index for index, dealt in enumerate(cards) if dealt.card != due[index]]
    if not wrong:
        return None
    first = cards[wrong[0]]
    whose = {
        "hand": f"Box {first.box} got",
        "hole": "The dealer's hole card was",
        "up": "The dealer showed",
        "draw": "The dealer drew",
    }[first.to]
    more = f" {len(wrong)} of the round's {len(cards)} cards differ." if wrong[1:] else ""
    return (
        f"{whose} {first.card}, and card {start + wrong[0] + 1} of the committed shuffle is "
        f"{due[wrong[0]]}.{more}"
    )


def _wrong_end(end: int, dealt: int, is_last: bool) -> str | None:
    """Describe a round that does not fit the number of cards that its shoe was retired after."""
    if dealt < end or (is_last and dealt > end):
        last = "this, its last round," if is_last else "this round"
        return f"The shoe was retired after {dealt} cards, and {last} ended at card {end}."
    return None
