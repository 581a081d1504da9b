"""LIQD's blackjack: eight decks, shuffled for each round with one HMAC for each swap."""

import hmac
import re
import struct
from collections.abc import Iterator, Sequence

from domain.cards import RANKS, Card
from domain.rounds.record import HandRecord
from replay.shuffles.scheme import Draw, Scheme, dealers_draws, hole_card, to_the_player, up_card

_SHOE = [rank + suit for suit in "CHSD" for rank in RANKS] * 8
_HEX = re.compile("(?:[0-9a-fA-F]{2})+")
_WORD_VALUES = 1 << 32


class Liqd(Scheme):
    name = "liqd"
    has_own_nonces = True

    def cards(self, server_seed: str, client_seed: str, nonce: int) -> Iterator[Card] | None:
        if not _HEX.fullmatch(server_seed):
            return None
        key, shoe = bytes.fromhex(server_seed), list(_SHOE)
        for place in range(len(shoe) - 1, 0, -1):
            digest = hmac.digest(key, f"{client_seed}:{nonce}:{place}".encode(), "sha256")
            if (other := pick(digest, place + 1)) is None:
                return None
            shoe[place], shoe[other] = shoe[other], shoe[place]
        return iter(shoe)

    def draws(self, hands: Sequence[HandRecord], dealer: Sequence[Card]) -> Iterator[Draw]:
        if len(hands) == 1:
            cards = hands[0].cards
        else:  # Both hands get a card, and then the second hand is played before the first.
            hand_1, hand_2 = (hand.cards for hand in hands)
            cards = [hand_1[0], hand_2[0], hand_1[1], hand_2[1], *hand_2[2:], *hand_1[2:]]
        first, second, *later = to_the_player(cards)
        yield from [first, up_card(dealer), second, hole_card(dealer), *later]
        yield from dealers_draws(dealer)


def pick(digest: bytes, choices: int) -> int | None:
    """Return a number below `choices`, from the first word of the digest that gives no bias."""
    for word in struct.unpack(">8I", digest):
        if word < _WORD_VALUES - _WORD_VALUES % choices:
            return int(word % choices)
    return None


SCHEME = Liqd()
