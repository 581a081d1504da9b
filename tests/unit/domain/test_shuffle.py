"""The table and the referee each have a shuffle, and both must be the one in the manual."""

import re
from collections import Counter
from itertools import product
from random import Random

import pytest

from domain.cards import DECK
from domain.table import shuffle as table
from replay.shuffles.built_in import ShuffledShoe, is_commitment_to
from tests.support.manual import example


def test_the_manuals_test_vector_is_what_both_deal():
    vector = dict(re.findall(r"^(\w[^:\n]*): +(.*)$", example("docs/shuffles.md", "text"), re.M))
    seed, decks = vector["seed"], int(vector["decks"])
    assert table.commitment_to(bytes.fromhex(seed)) == vector["commitment"]
    assert is_commitment_to(vector["commitment"], seed)
    for seeds, name in (
        ([], "no seeds"),
        ([vector["first seed"], vector["second seed"]], "both seeds"),
    ):
        cards = table.shuffle(bytes.fromhex(seed), seeds, decks)
        assert cards == ShuffledShoe(seed, seeds, decks).cards(0, 999)
        assert " ".join([*cards[:12], "...", *cards[-3:]]) == vector[f"cards, {name}"]


@pytest.mark.parametrize("decks", range(1, 9))
def test_both_give_the_same_shoe_and_it_holds_every_card(decks):
    random = Random(decks)
    seed, player_seeds = random.randbytes(32), ["é", "x y"][: decks % 3]
    cards = table.shuffle(seed, player_seeds, decks)
    shuffled = ShuffledShoe(seed.hex(), player_seeds, decks)
    assert (shuffled.cards(30, 40), shuffled.cards(0, 999)) == (cards[30:40], cards)
    assert sorted(cards) == sorted(DECK * decks)


def test_every_seed_and_their_order_change_the_shoe():
    mixes = [[], ["a"], ["b"], ["ab"], ["a", "b"], ["b", "a"], ["a", "a"]]
    shoes = {
        tuple(table.shuffle(bytes([byte]) * 32, mix, 1)) for byte, mix in product((0, 1), mixes)
    }
    assert len(shoes) == 2 * len(mixes)


def test_both_pass_over_the_words_that_would_favour_small_numbers(monkeypatch):
    limit = 2**32 - 2**32 % 52
    words = [2**32 - 1, limit, limit - 1]
    assert table.below(52, iter(words)) == 51
    unread = iter(words)
    monkeypatch.setattr(ShuffledShoe, "_next_word", lambda _: next(unread))
    assert ShuffledShoe("00" * 32, [], 1).cards(0, 1) == [DECK[51]]


def test_every_card_is_as_likely_at_every_place():
    random, shoes = Random(1), 5200
    seen = Counter(
        pair for _ in range(shoes) for pair in enumerate(table.shuffle(random.randbytes(32), [], 1))
    )
    expected = shoes / 52
    chi_squared = sum((seen[pair] - expected) ** 2 / expected for pair in product(range(52), DECK))
    assert 2350 < chi_squared < 2950  # The mean is 2,652, and the deviation 73.


@pytest.mark.parametrize(
    "seed", ["", "00" * 31, "00" * 33, "zz" * 32, "00" * 32 + "\n", "00 " * 32]
)
def test_a_seed_is_exactly_32_bytes_of_hex(seed):
    assert not is_commitment_to(table.commitment_to(bytes(32)), seed)
