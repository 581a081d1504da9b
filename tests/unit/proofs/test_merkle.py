"""The tiled tree, compared with RFC 6962's definitions written out as they read."""

from functools import cache, partial
from hashlib import sha256
from random import Random

import pytest

from proofs import merkle
from proofs.errors import ProofError
from proofs.tiles import Edge, Tree

LEAVES = [sha256(b"\x00" + str(number).encode()).digest() for number in range(66_100)]
SIZES = [*range(1, 20), 255, 256, 257, 511, 512, 513, 65_535, 65_536, 65_537, 66_100]


def split(size):
    return max(2**power for power in range(32) if 2**power < size)


@cache
def mth(start, end):
    if end - start == 1:
        return LEAVES[start]
    k = start + split(end - start)
    return sha256(b"\x01" + mth(start, k) + mth(k, end)).digest()


def path(m, start, end):
    if end - start == 1:
        return []
    k = start + split(end - start)
    return [*path(m, start, k), mth(k, end)] if m < k else [*path(m, k, end), mth(start, k)]


def subproof(m, start, end, whole):
    if m == end:
        return [] if whole else [mth(start, end)]
    k = start + split(end - start)
    if m <= k:
        return [*subproof(m, start, k, whole), mth(k, end)]
    return [*subproof(m, k, end, False), mth(start, k)]


@cache
def stored():
    """Every tile of the largest tree, which was grown in uneven steps."""
    edge, tiles, random = Edge(), {}, Random(1)
    while edge.size < len(LEAVES):
        step = random.choice([1, 2, 255, 256, 700])
        tiles |= {tile[:2]: tile.hashes for tile in edge.extend(LEAVES[edge.size :][:step])}
    return tiles


def tree_of(size, tiles=None):
    return Tree(size, mth(0, size), lambda *key: (tiles or stored()).get(key, b""))


def leaf_tiles_of(tiles):
    return lambda first, stop: {number: tiles[0, number] for number in range(first, stop)}


def places(size):
    return sorted({0, size - 1, *Random(size).sample(range(size), min(size, 20))})


def test_the_empty_tree_is_the_hash_of_nothing():
    assert Edge().root() == sha256().digest()


@pytest.mark.parametrize("size", SIZES)
def test_roots_and_proofs_are_those_of_the_standard(size):
    tree, root = tree_of(size), mth(0, size)
    for index in places(size):
        proof = tree.inclusion_proof(index)
        assert proof == path(index, 0, size)
        assert merkle.is_included(LEAVES[index], index, size, proof, root)
        old = index + 1
        proof = tree.consistency_proof(old)
        assert proof == subproof(old, 0, size, True)
        assert tree.hash_of(0, old) == mth(0, old)
        assert merkle.is_consistent(old, mth(0, old), size, root, proof)


@pytest.mark.parametrize("size", SIZES[:-1])
def test_a_tree_grows_on_from_its_edge(size):
    edge = tree_of(size).edge()
    edge.extend(LEAVES[size : size + 300])
    assert edge.root() == mth(0, size + 300)


def spoilt(proof):
    yield [*proof, LEAVES[-1]]
    yield [LEAVES[-1], *proof]
    for at in range(len(proof)):
        yield proof[:at] + proof[at + 1 :]
        yield [*proof[:at], LEAVES[-1], *proof[at + 1 :]]
        yield [*proof[:at], proof[at] + b"\x00", *proof[at + 1 :]]


@pytest.mark.parametrize("size", range(1, 14))
def test_an_inclusion_proof_holds_for_nothing_else(size):
    root = mth(0, size)
    for index in range(size):
        leaf, proof = LEAVES[index], path(index, 0, size)
        assert not any(merkle.is_included(leaf, index, size, p, root) for p in spoilt(proof))
        assert not merkle.is_included(LEAVES[-1], index, size, proof, root)
        holds = [i for i in range(-1, 20) if merkle.is_included(leaf, i, size, proof, root)]
        assert holds == [index]


@pytest.mark.parametrize("size", range(1, 14))
def test_a_consistency_proof_holds_for_nothing_else(size):
    root = mth(0, size)
    for old in range(1, size + 1):
        old_root, proof = mth(0, old), subproof(old, 0, size, True)
        assert not any(merkle.is_consistent(old, old_root, size, root, p) for p in spoilt(proof))
        assert not merkle.is_consistent(old, LEAVES[-1], size, root, proof)
        assert not merkle.is_consistent(old, old_root, size, LEAVES[-1], proof)
        holds = [m for m in range(-1, 20) if merkle.is_consistent(m, old_root, size, root, proof)]
        assert holds == [old]


def test_every_tree_grew_from_the_empty_one():
    assert merkle.is_consistent(0, merkle.EMPTY_ROOT, 5, mth(0, 5), tree_of(5).consistency_proof(0))
    assert not merkle.is_consistent(0, LEAVES[0], 5, mth(0, 5), [])
    assert not merkle.is_consistent(0, merkle.EMPTY_ROOT, 0, LEAVES[0], [])


@pytest.mark.parametrize("key", [(0, 3), (0, 258), (1, 0), (1, 1), (2, 0)])
@pytest.mark.parametrize("spoil", [lambda tile: tile[:-32], lambda tile: tile[::-1], lambda _: b""])
def test_a_changed_tile_is_never_believed(key, spoil):
    with pytest.raises(ProofError):
        tree_of(len(LEAVES), stored() | {key: spoil(stored()[key])}).leaf(3 * 256)


@pytest.mark.parametrize(("start", "end"), [(0, 1), (0, 256), (255, 257), (100, 1000), (900, 1000)])
def test_consecutive_leaves_are_known_only_unchanged_and_in_their_place(start, end):
    hashes = b"".join(LEAVES[start:end])
    has_leaves = partial(tree_of(1000).has_leaves, read_tiles=leaf_tiles_of(stored()))
    assert has_leaves(start, hashes)
    assert not has_leaves(start - 1, hashes)
    assert not has_leaves(start + 1, hashes)
    assert not has_leaves(start, hashes + b"x")
    assert not has_leaves(start, b"".join(LEAVES[start:1001]))
    for offset in range(0, len(hashes), 7 * 32):
        assert not has_leaves(start, hashes[:offset] + bytes(32) + hashes[offset + 32 :])


@pytest.mark.parametrize("forged", [b"", bytes(256 * 32)], ids=["missing", "changed"])
def test_leaves_are_not_believed_for_matching_a_forged_tile(forged):
    tiles = stored() | {(0, 1): forged}
    with pytest.raises(ProofError):
        tree_of(1000, tiles).has_leaves(256, bytes(256 * 32), leaf_tiles_of(tiles))


def test_a_proof_reads_two_tiles_a_tier_at_most():
    reads = []
    tree = Tree(len(LEAVES), mth(0, len(LEAVES)), lambda *key: reads.append(key) or stored()[key])
    tree.inclusion_proof(12_345)
    assert sorted(tier for tier, _ in reads) == [0, 0, 1, 1, 2]


@pytest.mark.parametrize("size", [1, 2, 7, 16, 257, 66_100])
def test_a_joint_proof_holds_for_its_own_leaves_and_no_others(size):
    random, root = Random(size), mth(0, size)
    for _ in range(10):
        indexes = random.sample(range(size), random.randint(1, min(size, 40)))
        leaves = {index: LEAVES[index] for index in indexes}
        proof = merkle.joint_proof(indexes, size, mth)
        assert merkle.are_included(leaves, size, proof, root)
        assert not merkle.are_included(leaves | {indexes[0]: bytes(32)}, size, proof, root)
        assert not merkle.are_included(leaves | {size: LEAVES[0]}, size, proof, root)
        assert not merkle.are_included(leaves, size, [*proof, root], root)
    assert not merkle.are_included({}, size, [root], root)
