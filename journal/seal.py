"""The seal: a Merkle tree with every event as a leaf, and a signed head over its root."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from domain import stored
from domain.errors import BrokenSealError, UnsignedHeadError
from journal.salt import salted
from journal.tables import Head, LockedTables, NewRow, Row, Tables
from proofs.checkpoints import Checkpoint, open_checkpoint, read_checkpoint, sign_checkpoint
from proofs.errors import MalformedError, ProofError
from proofs.merkle import EMPTY_ROOT, HASH_BYTES, joint_proof, leaf_hashes
from proofs.notes import Signer, Verifier
from proofs.tiles import Tree

_NO_LEAF = bytes(HASH_BYTES)
_ROWS_PER_PROOF = 4096  # So few that their leaves stay in the processor's cache.


def hashes_of(rows: Sequence[Row]) -> list[bytes]:
    """Return the leaf hash of each row.

    SQLite lets any column hold any type. A row with a wrong type gets a hash that matches no leaf.
    """
    with suppress(AttributeError, TypeError, UnicodeError):
        if {type(row[2]) for row in rows} <= {int}:
            return leaf_hashes(stored.leaves(rows))
    return list(map(hash_of, rows)) if len(rows) > 1 else [_NO_LEAF]


def hash_of(row: Row) -> bytes:
    return hashes_of([row])[0]


def signed_head(head: Head, verifier: Verifier) -> Checkpoint:
    """Return the head's checkpoint, or raise if the key did not sign it."""
    if not isinstance(head.checkpoint, str):
        raise BrokenSealError("The journal's signed head is missing.")
    try:
        return open_checkpoint(read_checkpoint(head.checkpoint), verifier)
    except (MalformedError, ProofError) as error:
        raise UnsignedHeadError(f"The journal's head is not signed by its key: {error}.") from None


def outside_the_seal(head: Head, size: int) -> str | None:
    """Describe any mismatch between the first and last stored positions and the signed size."""
    if type(head.first) is not int or type(head.last) is not int or head.first < 1:
        return f"An event was inserted at position {head.first!r:.20}, outside the seal."
    if head.last > size:
        return (
            f"The event at position {size + 1} is not sealed: the signed head covers "
            f"{size:,}, and the rest were added without the key."
        )
    if head.last < size:
        return (
            f"The event at position {head.last + 1} is missing: the signed head covers "
            f"{size:,}, and the journal was cut short."
        )
    return None


def definition_problem(tables: Tables) -> str | None:
    """Describe any table or trigger of the journal's that Cutcard did not define."""
    found = tables.foreign_definition()
    return found and f"The {found} in the journal's database is not as Cutcard defines it."


def not_as_sealed(row: Row) -> str:
    """Return the message for a row that does not match its leaf."""
    position, stream, version = row[:3]
    return (
        f"The event at position {position} is not the one that was sealed there. It now stands "
        f"as event {version!r:.20} of {str(stream)!a:.200}."
    )


class Seal:
    """A head whose signature has been checked. It proves rows, and can be extended."""

    def __init__(self, tables: Tables, head: Head, verifier: Verifier) -> None:
        self.checkpoint = signed_head(head, verifier)
        self.signed = str(head.checkpoint)
        self.size = self.checkpoint.size
        self._leaf_tiles = tables.leaf_tiles
        if problem := outside_the_seal(head, self.size):
            raise BrokenSealError(problem)
        with _checking_stored_hashes():
            self._tree = Tree(self.size, self.checkpoint.root, tables.tile)

    def prove(self, rows: Sequence[Row]) -> None:
        """Raise BrokenSealError unless each row is the one that was sealed at its position."""
        with _checking_stored_hashes():
            for start in range(0, len(rows), _ROWS_PER_PROOF):
                self._prove(rows[start : start + _ROWS_PER_PROOF])

    def _prove(self, rows: Sequence[Row]) -> None:
        """Compare consecutive rows a tile at a time, and otherwise one by one, to name the row."""
        hashes, tree = hashes_of(rows), self._tree
        joined = b"".join(hashes)
        if _are_consecutive(rows) and tree.has_leaves(rows[0][0] - 1, joined, self._leaf_tiles):
            return
        for row, row_hash in zip(rows, hashes, strict=True):
            position = row[0]
            is_leaf = type(position) is int and 0 < position <= self.size
            if not is_leaf or row_hash != tree.leaf(position - 1):
                raise BrokenSealError(not_as_sealed(row))

    def root_at(self, size: int) -> bytes:
        """Return the root that the tree had at a size, which is at most its own."""
        with _checking_stored_hashes():
            return self._tree.hash_of(0, size) if size else EMPTY_ROOT

    def inclusion_proof(self, position: int) -> list[bytes]:
        with _checking_stored_hashes():
            return self._tree.inclusion_proof(position - 1)

    def joint_proof(self, positions: Iterable[int]) -> list[bytes]:
        indexes = (position - 1 for position in positions)
        with _checking_stored_hashes():
            return joint_proof(indexes, self.size, self._tree.hash_of)

    def consistency_proof(self, old_size: int) -> list[bytes]:
        with _checking_stored_hashes():
            return self._tree.consistency_proof(old_size)

    def extend(self, tables: LockedTables, events: Sequence[NewRow], signer: Signer) -> list[Row]:
        """Salt the events, store them with a new signed head, and return their rows.

        The new root is built on the signed one, so it vouches for no change made to older rows.
        """
        if problem := definition_problem(tables):
            raise BrokenSealError(problem)
        rows = [
            (position, stream, version, topic, body)
            for position, (stream, version, topic, body) in enumerate(salted(events), self.size + 1)
        ]
        edge = self._tree.edge()
        tables.add_rows(rows)
        tables.put_tiles(edge.extend(leaf_hashes(stored.leaves(rows))))
        tables.put_head(sign_checkpoint(signer, edge.size, edge.root()))
        return rows


def _are_consecutive(rows: Sequence[Row]) -> bool:
    positions = [row[0] for row in rows]
    if set(map(type, positions)) != {int}:
        return False
    return positions == list(range(positions[0], positions[0] + len(rows)))


@contextmanager
def _checking_stored_hashes() -> Iterator[None]:
    try:
        yield
    except ProofError:
        raise BrokenSealError("The journal's stored hashes do not fit its signed head.") from None
