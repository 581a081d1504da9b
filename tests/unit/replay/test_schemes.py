"""Suppliers' shuffle schemes deal what their suppliers publish."""

from itertools import islice

import pytest

from replay.shuffles import all_schemes
from replay.shuffles.schemes.liqd import pick

STAKE_VECTOR = "28ca8b5734401f5236ccb305e4526d07", "b42fa130a68dfe8133fa268d5fb34cbe"


@pytest.mark.parametrize(
    ("scheme", "server_seed", "client_seed", "nonce", "cards"),
    [
        ("stake", *STAKE_VECTOR, 0, "4H QH 4C 2C QS 5H 9H TH 2C 2D"),
        ("stake", *STAKE_VECTOR, 1, "KS 7S 3S KS QS 6C JS 5D 9H 2H"),
        ("stake", "server seed", "client seed", 1, "JS TH 5H KC 9H KH TS TH AD 3S"),
        ("liqd", "6dca5e36b6b9dc56730e282ab3c2bae6", "audita6d2fe11bb1f", 0, "7H TC 9H JH 5H"),
        ("liqd", "462b3034c052f3b381faf7a9df8786c2", "audit9d3a9fbe9f01", 19, "QD AH 6D TD"),
        ("liqd", "20c94c68c99bd6b63ebf71593745a8d5", "audit8cfd067445ca", 44, "6C 3D 6H TD 2D 3C TH KD 9S 3S 7D"),
    ],
)  # fmt: skip
def test_a_scheme_deals_its_published_vector(scheme, server_seed, client_seed, nonce, cards):
    dealt = all_schemes()[scheme].cards(server_seed, client_seed, nonce)
    assert list(islice(dealt, len(cards.split()))) == cards.split()


def test_liqd_passes_over_a_word_that_would_bias_the_shuffle():
    assert pick(b"\xff" * 4 + (417).to_bytes(4) + bytes(24), 416) == 1
