"""A large tree kept in tiles, so that any proof takes a few reads.

A tile is up to 256 hashes, joined. Tier 0 holds the leaves' hashes, and each full tile's own
root is a hash of the tier above. The last tile of each tier is partial, perhaps empty, and
together those are the tree's edge: all that is needed to give its root or to extend it.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from struct import Struct
from typing import NamedTuple

from proofs import merkle
from proofs.errors import ProofError
from proofs.merkle import HASH_BYTES

TILE_HEIGHT = 8
TILE_WIDTH = 1 << TILE_HEIGHT
_TILE_BYTES = TILE_WIDTH * HASH_BYTES
_TILES_CACHED = 64

ReadTile = Callable[[int, int], bytes]  # Takes a tier and a number. Gives b"" for no such tile.
# Gives the tiles of tier 0 by number, from one number up to, but not including, another.
ReadLeafTiles = Callable[[int, int], Mapping[int, bytes]]


class Tile(NamedTuple):
    tier: int
    number: int
    hashes: bytes


def _root_of(hashes: bytes) -> bytes:
    """Return the root over joined hashes, whose number has to be a power of two."""
    while len(hashes) > HASH_BYTES:
        hashes = b"".join(merkle.node_hashes(_pairs_in(len(hashes)).unpack(hashes)))
    return hashes


@lru_cache(maxsize=TILE_HEIGHT)
def _pairs_in(length: int) -> Struct:
    """Return a format that cuts `length` bytes of joined hashes into pairs in one call."""
    return Struct(f"{2 * HASH_BYTES}s" * (length // (2 * HASH_BYTES)))


class Edge:
    """The right edge of a tree: the last, partial tile of each tier."""

    def __init__(self, size: int = 0, tiles: Iterable[bytes] = ()) -> None:
        self.size = size
        self.tiles = list(tiles)  # From tier 0 up.

    def root(self) -> bytes:
        root = None
        for tile in self.tiles:
            count = len(tile) // HASH_BYTES
            while count:
                rest = count & (count - 1)  # Each bit of the count is a perfect subtree.
                peak = _root_of(tile[rest * HASH_BYTES : count * HASH_BYTES])
                root = peak if root is None else merkle.node_hash(peak, root)
                count = rest
        return root or merkle.EMPTY_ROOT

    def extend(self, leaf_hashes: Iterable[bytes]) -> list[Tile]:
        """Add leaves, and return every tile that has changed."""
        changed: list[Tile] = []
        hashes = b"".join(leaf_hashes)
        before = self.size
        self.size += len(hashes) // HASH_BYTES
        tier = 0
        while hashes:
            if tier == len(self.tiles):
                self.tiles.append(b"")
            hashes = self.tiles[tier] + hashes
            starts = range(0, len(hashes), _TILE_BYTES)
            pieces = [hashes[start : start + _TILE_BYTES] for start in starts]
            numbered = enumerate(pieces, _last_tile(before, tier))
            changed += [Tile(tier, number, piece) for number, piece in numbered]
            self.tiles[tier] = pieces.pop() if len(pieces[-1]) < _TILE_BYTES else b""
            hashes = b"".join(map(_root_of, pieces))
            tier += 1
        return changed


class Tree:
    """A tree with a trusted root, read from tiles that are not trusted.

    Each tile is checked against the one above it, and the edge against the root, before any of
    its hashes is used. One that does not fit raises ProofError.
    """

    def __init__(self, size: int, root: bytes, read_tile: ReadTile) -> None:
        self.size = size
        self._read_tile = read_tile
        # Not lru_cache, whose cycle would keep the tiles of each old tree until a collection.
        self._cache: dict[tuple[int, int], bytes] = {}
        self._edge: list[bytes] = []
        while hashes := size >> (TILE_HEIGHT * len(self._edge)):
            tier, length = len(self._edge), hashes % TILE_WIDTH * HASH_BYTES
            # The stored tile may have grown since, and tiles only ever grow at the end.
            self._edge.append(read_tile(tier, _last_tile(size, tier))[:length])
            if len(self._edge[tier]) != length:
                raise ProofError("the last of the stored hashes are missing")
        if self.edge().root() != root:
            raise ProofError("the stored hashes do not give the root")

    def edge(self) -> Edge:
        return Edge(self.size, self._edge)

    def leaf(self, index: int) -> bytes:
        """Return the hash of the leaf at `index`."""
        start = index % TILE_WIDTH * HASH_BYTES
        return self._tile(0, index // TILE_WIDTH)[start : start + HASH_BYTES]

    def has_leaves(self, index: int, hashes: bytes, read_tiles: ReadLeafTiles) -> bool:
        """Whether these joined hashes are those of consecutive leaves from `index` on.

        The tiles that they fill are read together, and checked like any other.
        """
        end = index + len(hashes) // HASH_BYTES
        if index < 0 or end > self.size:
            return False
        filled = range(-(-index // TILE_WIDTH), end // TILE_WIDTH)
        stored = read_tiles(filled.start, filled.stop) if filled else {}
        offset = 0
        while index < end:
            number = index // TILE_WIDTH
            count = min(end, (number + 1) * TILE_WIDTH) - index
            if number in filled:
                sealed = self._checked(0, number, stored.get(number, b""))
            else:
                sealed = self._hashes(0, index, count)
            if not hashes.startswith(sealed, offset):
                return False
            index, offset = index + count, offset + count * HASH_BYTES
        return offset == len(hashes)

    def inclusion_proof(self, index: int) -> list[bytes]:
        return merkle.inclusion_proof(index, self.size, self.hash_of)

    def consistency_proof(self, old_size: int) -> list[bytes]:
        return merkle.consistency_proof(old_size, self.size, self.hash_of)

    def hash_of(self, start: int, end: int) -> bytes:
        """Return the hash of a span that is a node of this tree, or was when it was smaller."""
        width = end - start
        if width & (width - 1):
            split = merkle.split_point(start, end)
            return merkle.node_hash(self.hash_of(start, split), self.hash_of(split, end))
        tier = (width.bit_length() - 1) // TILE_HEIGHT
        shift = tier * TILE_HEIGHT
        return _root_of(self._hashes(tier, start >> shift, width >> shift))

    def _hashes(self, tier: int, first: int, count: int) -> bytes:
        number, offset = divmod(first, TILE_WIDTH)
        return self._tile(tier, number)[offset * HASH_BYTES : (offset + count) * HASH_BYTES]

    def _tile(self, tier: int, number: int) -> bytes:
        if (tile := self._cache.get((tier, number))) is None:
            if len(self._cache) >= _TILES_CACHED:
                self._cache.clear()
            tile = self._cache[tier, number] = self._checked_tile(tier, number)
        return tile

    def _checked_tile(self, tier: int, number: int) -> bytes:
        if number == _last_tile(self.size, tier):
            return self._edge[tier]
        return self._checked(tier, number, self._read_tile(tier, number))

    def _checked(self, tier: int, number: int, tile: bytes) -> bytes:
        """Return a full tile, if its root is the hash that the tier above has for it."""
        if len(tile) != _TILE_BYTES or _root_of(tile) != self._hashes(tier + 1, number, 1):
            raise ProofError("the stored hashes do not give the root")
        return tile


def _last_tile(size: int, tier: int) -> int:
    """Return the number of the tier's partial tile, in a tree of `size` leaves."""
    return size >> (TILE_HEIGHT * (tier + 1))
