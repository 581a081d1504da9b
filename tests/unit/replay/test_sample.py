from math import comb

import pytest

from proofs.checkpoints import Checkpoint
from replay.evidence.sample import is_beyond_chance, ranking, read_seed

HEAD = Checkpoint("cutcard/example", 42, bytes(32))


def test_a_rank_changes_with_each_input_and_with_where_one_ends():
    others = HEAD._replace(origin="o"), HEAD._replace(size=43), HEAD._replace(root=b"1" * 32)
    ranks = [ranking(head, "s")("a", "bc") for head in (HEAD, *others)]
    ranks += ranking(HEAD, "s")("ab", "c"), ranking(HEAD, "sa")("", "bc")
    assert len(set(ranks)) == len(ranks)


def test_a_seed_is_the_same_however_its_accents_were_typed():
    assert read_seed(" cafe\u0301\n") == "caf\u00e9"


@pytest.mark.parametrize("seed", ["", " ", "a\nb", "x" * 201, "\udcff"])
def test_a_seed_is_one_short_line(seed):
    with pytest.raises(ValueError, match="one line of 1 to 200"):
        read_seed(seed)


@pytest.mark.parametrize(("sampled", "rounds"), [(1, 10**6), (5, 40), (100, 10**4), (40, 40)])
def test_a_sample_is_doubted_only_if_the_exact_chance_is_under_one_in_a_billion(sampled, rounds):
    doubted = [
        share
        for share in (0.97**power for power in range(1, 500))
        if is_beyond_chance(f"{int(share * 2**256):064x}", sampled, rounds)
    ]
    assert bool(doubted) == (sampled < rounds)
    for p in doubted[-3:]:
        chance = sum(comb(rounds, k) * p**k * (1 - p) ** (rounds - k) for k in range(sampled))
        assert chance < 1e-9
