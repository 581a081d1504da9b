"""Stake's own blackjack: every card is drawn afresh from 52, by four bytes of an HMAC."""

import hmac
import struct
from collections.abc import Iterator, Sequence
from itertools import count

from domain.cards import Card
from domain.rounds.record import HandRecord
from replay.shuffles.scheme import Draw, Scheme, dealers_draws, hole_card, to_the_player, up_card

_DECK = [rank + suit for rank in "23456789TJQKA" for suit in "DHSC"]


class Stake(Scheme):
    name = "stake"

    def cards(self, server_seed: str, client_seed: str, nonce: int) -> Iterator[Card]:
        for block in count():
            message = f"{client_seed}:{nonce}:{block}"
            digest = hmac.digest(server_seed.encode(), message.encode(), "sha256")
            for word in struct.unpack(">8I", digest):
                yield _DECK[word * len(_DECK) >> 32]

    def draws(self, hands: Sequence[HandRecord], dealer: Sequence[Card]) -> Iterator[Draw]:
        if len(hands) == 1:
            first_two, later = to_the_player(hands[0].cards[:2]), to_the_player(hands[0].cards[2:])
        else:  # Nobody has published which split hand gets which card.
            first_two = [Draw("The player split", [hand.cards[0] for hand in hands])]
            later = [
                Draw("The split hands got", [card for hand in hands for card in hand.cards[1:]])
            ]
        yield from [*first_two, up_card(dealer), hole_card(dealer), *later, *dealers_draws(dealer)]


SCHEME = Stake()
