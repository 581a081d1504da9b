"""Cards as text: a rank, then a suit if the source knows it. Scoring is not done here."""

from typing import Annotated

from msgspec import Meta

RANKS = "A23456789TJQK"
SUITS = "SHDC"
UNKNOWN_TEN = "X"
BACK = "back"  # Stands for a card that is face down.
RED_SUITS = "HD"

Card = Annotated[str, Meta(pattern=r"\A[A2-9TJQKX][SHDC]?\Z")]

DECK: tuple[Card, ...] = tuple(rank + suit for suit in SUITS for rank in RANKS)
EVERY_CARD: tuple[Card, ...] = tuple(
    rank + suit for rank in RANKS + UNKNOWN_TEN for suit in (*SUITS, "")
)

SUIT_NAMES = {"S": "spades", "H": "hearts", "D": "diamonds", "C": "clubs"}
SUIT_SIGNS = {"S": "♠", "H": "♥", "D": "♦", "C": "♣"}
RANK_NAMES = dict(
    zip(
        RANKS + UNKNOWN_TEN,
        (
            *("ace", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
            *("jack", "queen", "king", "ten-value card"),
        ),
        strict=True,
    )
)


def card_name(card: Card) -> str:
    """`KH` is "king of hearts", and `K` is "king"."""
    rank = RANK_NAMES[card[0]]
    return f"{rank} of {SUIT_NAMES[card[1]]}" if card[1:] else rank
