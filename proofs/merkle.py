"""The hashes of RFC 6962, section 2.1, and how its two kinds of proof are made and checked.

Both proofs list the siblings along one path, from the bottom up. So each is described once, as
a walk down the tree, and the prover and the checker take the same walk.
"""

from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _hashlib import HASH

HASH_BYTES = 32
EMPTY_ROOT = sha256().digest()

Span = tuple[int, int]  # The leaves from one index up to, but not including, another.
SpanHash = Callable[[int, int], bytes]

# Copying a hash that has begun is quicker than beginning one.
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
    """Each pair is a left and a right hash, joined."""
    return _hashes(_NODE, pairs)


def _hashes(begun: "HASH", items: Iterable[bytes]) -> list[bytes]:
    hashes = []
    for item in items:
        each = begun.copy()
        each.update(item)
        hashes.append(each.digest())
    return hashes


def middle(start: int, end: int) -> int:
    """Where a span divides: its left side is the largest power of two that leaves a right."""
    return start + (1 << (end - start - 1).bit_length() - 1)


def inclusion_proof(index: int, size: int, hash_of: SpanHash) -> list[bytes]:
    if not 0 <= index < size:
        raise ValueError(f"a tree of {size} has no leaf {index}")
    return [hash_of(*span) for span in _path_to_leaf(index, size)]


def is_included(leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes) -> bool:
    if not 0 <= index < size:
        return False
    siblings = _path_to_leaf(index, size)
    if not _fits(proof, len(siblings)):
        return False
    for (start, _), sibling in zip(siblings, proof, strict=True):
        leaf = node_hash(sibling, leaf) if start < index else node_hash(leaf, sibling)
    return leaf == root


def consistency_proof(old_size: int, size: int, hash_of: SpanHash) -> list[bytes]:
    if not 0 <= old_size <= size:
        raise ValueError(f"a tree of {size} did not grow from one of {old_size}")
    return [hash_of(*span) for span in _path_to_edge(old_size, size)] if old_size else []


def is_consistent(
    old_size: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]
) -> bool:
    """Is the old tree the first `old_size` leaves of the new one?"""
    if not 0 <= old_size <= size:
        return False
    if old_size == 0:
        return not proof and old_root == EMPTY_ROOT and (size > 0 or root == EMPTY_ROOT)
    spans = _path_to_edge(old_size, size)
    if not _fits(proof, len(spans)):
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


def _fits(proof: Sequence[bytes], length: int) -> bool:
    return len(proof) == length and all(len(item) == HASH_BYTES for item in proof)


def _path_to_leaf(index: int, size: int) -> list[Span]:
    siblings = []
    start, end = 0, size
    while end - start > 1:
        split = middle(start, end)
        siblings.append((split, end) if index < split else (start, split))
        start, end = (start, split) if index < split else (split, end)
    return siblings[::-1]


def _path_to_edge(old_size: int, size: int) -> list[Span]:
    """The node at which the old tree ends, unless it is the old root, and then its siblings."""
    spans = []
    start, end = 0, size
    while end != old_size:
        split = middle(start, end)
        spans.append((split, end) if old_size <= split else (start, split))
        start, end = (start, split) if old_size <= split else (split, end)
    if start:
        spans.append((start, end))
    return spans[::-1]
