"""Did a supplier's round come from the seeds that the supplier had committed to?"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct

from domain.cards import DECK, Card
from domain.events import RoundSeeded, SeedRevealed
from domain.rounds.record import RoundRecord
from replay.review import Review
from replay.shuffles import all_schemes
from replay.shuffles.scheme import Draw

_FULLY_KNOWN = frozenset(DECK)


class SeedEvidence(Struct, gc=False):
    """What the rest of the journal says about a round's seeds."""

    reveals: Sequence[SeedRevealed]  # Those for its commitment that have not been retracted.
    events: int = 0  # How many events of the journal those were worked out from.
    first_used_by: str | None = None  # An earlier round with the same seeds and nonce.


def _fitting_seed(seeds: RoundSeeded, reveals: Iterable[SeedRevealed]) -> str | None:
    """Return the server's seed, if one that fits the round's commitment has been revealed."""
    scheme = all_schemes().get(seeds.scheme)
    for reveal in reveals:
        if scheme and scheme.commitment_to(reveal.seed) == seeds.commitment:
            return reveal.seed
    return None


def revealed_seed(record: RoundRecord, reveals: Sequence[SeedRevealed]) -> str | None:
    """Return the seed that fits, or else the one that the round's source gave.

    An open round has none, since the seed would give its hole card away.
    """
    if record.seeds is None or record.status == "open":
        return None
    claimed = (reveal.seed for reveal in reveals if reveal.source == record.source)
    return _fitting_seed(record.seeds, reveals) or next(claimed, None)


def uses_up_its_nonce(record: RoundRecord) -> bool:
    """Whether no other round may have its seeds and nonce: it dealt cards, by a known scheme."""
    is_dealt = any(hand.cards for box in record.boxes for hand in box.hands)
    return is_dealt and record.seeds is not None and record.seeds.scheme in all_schemes()


def check_seeds(review: Review, evidence: SeedEvidence) -> None:
    """Report a reused nonce, a seed that does not fit its commitment, or a wrong card."""
    record, seeds = review.record, review.record.seeds
    if seeds is None or (scheme := all_schemes().get(seeds.scheme)) is None:
        return
    if evidence.first_used_by and uses_up_its_nonce(record):
        message = (
            f"Round {evidence.first_used_by} was dealt from the same seeds and nonce {seeds.nonce}."
        )
        _report(review, "nonce", message, "Seeds and a nonce were used for more than one round")
    if (seed := revealed_seed(record, evidence.reveals)) is None:
        return
    if scheme.commitment_to(seed) != seeds.commitment:
        message = f"The server's seed was revealed as {seed}, which does not fit its commitment."
        _report(review, "seed", message, "Revealed seeds did not fit their commitments")
    elif _can_be_compared(record) and (cards := scheme.cards(seed, seeds.client_seed, seeds.nonce)):
        review.unchecked.remove("shuffle")
        if message := _first_difference(scheme.draws(record.boxes[0].hands, record.dealer), cards):
            _report(review, "cards", message, "Cards did not come from the committed seeds")


def _can_be_compared(record: RoundRecord) -> bool:
    """Whether the round is one whose order of cards the schemes know, with every card in full."""
    hands = record.boxes[0].hands
    if record.status != "settled" or len(record.boxes) > 1 or len(hands) > 2 or not record.dealer:
        return False
    if record.unknown or record.boxes[0].unknown:
        return False
    return _FULLY_KNOWN.issuperset(record.dealer) and all(
        len(hand.cards) >= 2 and _FULLY_KNOWN.issuperset(hand.cards) for hand in hands
    )


def _first_difference(draws: Iterable[Draw], shuffled: Iterator[Card]) -> str:
    """Describe the first draw that the seeds do not deal. It is empty if they deal them all."""
    dealt = 0
    for whose, cards in draws:
        due, shown = list(islice(shuffled, len(cards))), [card for card in cards if card]
        if shown and sorted(shown) != sorted(due):
            places = f"cards {dealt + 1} to {dealt + len(due)}" if due[1:] else f"card {dealt + 1}"
            return f"{whose} {' '.join(shown)}, and the seeds deal {' '.join(due)} as {places}."
        dealt += len(cards)
    return ""


def _report(review: Review, subject: str, message: str, cause: str) -> None:
    review.report("shuffle", "seeds", message, subject=subject, cause=cause)
