"""Cards as text: a rank, then a suit if the source gives one, such as `KH` or `K`."""

from typing import Annotated

from msgspec import Meta

RANKS = "A23456789TJQK"
SUITS = "SHDC"
UNKNOWN_TEN = "X"  # The rank of a ten-value card whose real rank the source does not give.
BACK = "back"  # Stands for a card that is face down.
RED_SUITS = "HD"

Card = Annotated[str, Meta(pattern=r"\A[A2-9TJQKX][SHDC]?\Z")]

DECK: tuple[Card, ...] = tuple(rank + suit for suit in SUITS for rank in RANKS)
# Every way to write a card, those without a suit or a rank included.
EVERY_CARD: tuple[Card, ...] = tuple(
    rank + suit for rank in RANKS + UNKNOWN_TEN for suit in (*SUITS, "")
)

SUIT_NAMES = {"S": "spades", "H": "hearts", "D": "diamonds", "C": "clubs"}
SUIT_SIGNS = {"S": "♠", "H": "♥", "D": "♦", "C": "♣"}
_RANK_WORDS = "ace two three four five six seven eight nine ten jack queen king"
RANK_NAMES = dict(zip(RANKS, _RANK_WORDS.split(), strict=True)) | {UNKNOWN_TEN: "ten-value card"}


def card_name(card: Card) -> str:
    """Name a card in words: `KH` is "king of hearts", and `K` is "king"."""
    rank = RANK_NAMES[card[0]]
    return f"{rank} of {SUIT_NAMES[card[1]]}" if card[1:] else rank


def rank_in_plural(rank: str) -> str:
    return f"{RANK_NAMES[rank]}{'es' if rank == '6' else 's'}"
