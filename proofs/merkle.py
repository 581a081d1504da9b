"""The hashes of RFC 6962, section 2.1, and how proofs are made and checked.

The RFC's two proofs list the siblings along one path, from the bottom up. So each is described
once, as a walk down the tree, and the prover and the checker take the same walk. A joint proof,
of many leaves at once, is our own.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _hashlib import HASH

HASH_BYTES = 32
EMPTY_ROOT = sha256().digest()

Span = tuple[int, int]  # The leaves from one index up to, but not including, another.
SpanHash = Callable[[int, int], bytes]  # Gives the root hash of a span's subtree.

# Hashers that have taken their prefix byte. Copying one is quicker than making one.
_LEAF, _NODE = sha256(b"\x00"), sha256(b"\x01")


def leaf_hash(data: bytes) -> bytes:
    leaf = _LEAF.copy()
    leaf.update(data)
    return leaf.digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return node_hashes([left + right])[0]


def leaf_hashes(leaves: Iterable[bytes]) -> list[bytes]:
    return _hashes(_LEAF, leaves)


def node_hashes(pairs: Iterable[bytes]) -> list[bytes]:
    """Return the parent hash of each pair, which is a left and a right hash joined."""
    return _hashes(_NODE, pairs)


def _hashes(prefixed: "HASH", items: Iterable[bytes]) -> list[bytes]:
    hashes = []
    for item in items:
        hasher = prefixed.copy()
        hasher.update(item)
        hashes.append(hasher.digest())
    return hashes


def split_point(start: int, end: int) -> int:
    """Return where a span splits. Its left part is the largest power of two below its size."""
    return start + (1 << ((end - start - 1).bit_length() - 1))


def inclusion_proof(index: int, size: int, hash_of: SpanHash) -> list[bytes]:
    """Return the hashes that prove a leaf to be in the tree of `size` leaves."""
    if not 0 <= index < size:
        raise ValueError(f"a tree of {size} has no leaf {index}")
    return [hash_of(*span) for span in _path_to_leaf(index, size)]


def is_included(leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes) -> bool:
    """Whether the proof shows that the tree with this root has the leaf's hash at `index`."""
    if not 0 <= index < size:
        return False
    siblings = _path_to_leaf(index, size)
    if not _is_well_formed(proof, len(siblings)):
        return False
    for (start, _), sibling in zip(siblings, proof, strict=True):
        leaf = node_hash(sibling, leaf) if start < index else node_hash(leaf, sibling)
    return leaf == root


def joint_proof(indexes: Iterable[int], size: int, hash_of: SpanHash) -> list[bytes]:
    """Return the hashes that prove several leaves at once, from left to right.

    They are those of the largest subtrees with none of the leaves, so neighbours cost nothing.
    """
    wanted = sorted(set(indexes))
    return [hash_of(*span) for span in _spans_between(wanted, 0, size)]


def are_included(
    leaves: Mapping[int, bytes], size: int, proof: Sequence[bytes], root: bytes
) -> bool:
    """Whether a joint proof shows that the tree has each of these leaf hashes, by index."""
    indexes = sorted(leaves)
    if not indexes or indexes[0] < 0 or indexes[-1] >= size:
        return False
    spans = list(islice(_spans_between(indexes, 0, size), len(proof) + 1))
    if not _is_well_formed(proof, len(spans)):
        return False
    known = {(index, index + 1): leaf for index, leaf in leaves.items()}
    known |= zip(spans, proof, strict=True)

    def hash_of(start: int, end: int) -> bytes:
        if (start, end) in known:
            return known[start, end]
        split = split_point(start, end)
        return node_hash(hash_of(start, split), hash_of(split, end))

    return hash_of(0, size) == root


def _spans_between(indexes: Sequence[int], start: int, end: int) -> Iterator[Span]:
    """Yield the largest subtrees of a span that hold none of these leaves, which are sorted."""
    inside = bisect_left(indexes, end) - bisect_left(indexes, start)
    if inside == 0:
        yield start, end
    elif inside < end - start:
        split = split_point(start, end)
        yield from _spans_between(indexes, start, split)
        yield from _spans_between(indexes, split, end)


def consistency_proof(old_size: int, size: int, hash_of: SpanHash) -> list[bytes]:
    """Return the hashes that prove the tree of `size` leaves to extend that of `old_size`."""
    if not 0 <= old_size <= size:
        raise ValueError(f"a tree of {size} did not grow from one of {old_size}")
    return [hash_of(*span) for span in _path_to_edge(old_size, size)] if old_size else []


def is_consistent(
    old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]
) -> bool:
    """Whether the proof shows that the old tree is the first `old_size` leaves of the new one."""
    if not 0 <= old_size <= size:
        return False
    if old_size == 0:
        return not proof and old_root == EMPTY_ROOT and (size > 0 or root == EMPTY_ROOT)
    spans = _path_to_edge(old_size, size)
    if not _is_well_formed(proof, len(spans)):
        return False
    old = new = old_root
    for step, ((start, _), given) in enumerate(zip(spans, proof, strict=True)):
        if start >= old_size:
            new = node_hash(new, given)
        elif step == 0:
            old = new = given
        else:
            old, new = node_hash(given, old), node_hash(given, new)
    return (old, new) == (old_root, root)


def _is_well_formed(proof: Sequence[bytes], length: int) -> bool:
    return len(proof) == length and all(len(item) == HASH_BYTES for item in proof)


def _path_to_leaf(index: int, size: int) -> list[Span]:
    """Return the sibling of each node from the leaf up to the root."""
    siblings = []
    start, end = 0, size
    while end - start > 1:
        split = split_point(start, end)
        siblings.append((split, end) if index < split else (start, split))
        start, end = (start, split) if index < split else (split, end)
    return siblings[::-1]


def _path_to_edge(old_size: int, size: int) -> list[Span]:
    """Return the node at which the old tree ends, unless it is the old root, then its siblings."""
    spans = []
    start, end = 0, size
    while end != old_size:
        split = split_point(start, end)
        spans.append((split, end) if old_size <= split else (start, split))
        start, end = (start, split) if old_size <= split else (split, end)
    if start:
        spans.append((start, end))
    return spans[::-1]
