"""Hash every stored event again, and compare the result with the signed head."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from domain.errors import BrokenSealError
from domain.progress import Progress
from domain.words import counted
from journal.seal import (
    definition_problem,
    hash_of,
    hashes_of,
    not_as_sealed,
    outside_the_seal,
    signed_head,
)
from journal.tables import Head, LockedTables, Row, Tables
from proofs.checkpoints import Checkpoint
from proofs.errors import ProofError
from proofs.notes import Verifier
from proofs.tiles import Edge, Tree

EVENTS_PER_READ = 4096


@dataclass
class Audit:
    """What an audit found."""

    head: Checkpoint
    problem: str | None = None
    sound: int = 0  # How many events from the first are known to be those that were sealed.
    hashes_are_damaged: bool = False  # The events are sound, but the stored hashes are not.
    roots: dict[int, bytes] = field(default_factory=dict)  # The tree's root at each size asked for.


class Auditor:
    """Audits the journal in one pass, which a reader can follow through `rows_between`."""

    def __init__(self, tables: Tables, verifier: Verifier, sizes: Collection[int] = ()) -> None:
        """Check the signature on the head. The audit will note the root at each of `sizes`."""
        self._tables = tables
        self._stored_head = tables.head(count=True)
        self.head = signed_head(self._stored_head, verifier)
        self._result = Audit(self.head)
        self._edge = Edge()
        self._sizes = sizes
        self._has_a_gap = False
        self._recent: list[Row] = []
        if 0 in sizes:
            self._result.roots[0] = self._edge.root()

    def rows_between(self, after: int, stop: int) -> list[Row]:
        """Audit up to position `stop`, and return the rows between the two positions.

        They are the very rows that were hashed, since a second read could give others. The caller
        may rely on them only once `finish` has passed them.
        """
        recent = self._recent
        for begin, end in _ranges(self._edge.size, min(stop, self.head.size), self._sizes):
            recent += self._hash_rows(begin, end)
        first = self._edge.size - len(recent)
        if self._has_a_gap or self._result.hashes_are_damaged or after < first:
            raise BrokenSealError(f"The audit cannot vouch for the events after {after:,}.")
        del recent[: after - first]
        return recent[: stop - after]

    def finish(self, progress: Progress | None = None) -> Audit:
        """Audit the rest of the journal, and return the result."""
        result, head, stored = self._result, self.head, self._stored_head
        for begin, end in _ranges(self._edge.size, head.size, self._sizes):
            self._hash_rows(begin, end)
            if progress:
                progress(end, head.size)
        if (self._edge.size, self._edge.root()) != (head.size, head.root):
            result.hashes_are_damaged = False
            result.sound, result.problem = _first_difference(self._tables, head)
            return result
        result.sound, result.problem = head.size, miscount(stored, head.size)
        if not result.problem and (problem := unsound_database(self._tables)):
            result.sound, result.problem = 0, problem
        return result

    def _hash_rows(self, after: int, stop: int) -> list[Row]:
        """Read these rows, add them to the tree, and compare its hashes with the stored ones."""
        edge = self._edge
        rows = [] if self._has_a_gap else self._tables.rows_between(after, stop)
        self._has_a_gap = [row[0] for row in rows] != list(range(after + 1, stop + 1))
        if self._has_a_gap:
            return []
        for tile in edge.extend(hashes_of(rows)):
            # Others may be recording meanwhile, which makes the last tiles longer.
            if not self._tables.tile(tile.tier, tile.number).startswith(tile.hashes):
                self._result.hashes_are_damaged = True
        if stop in self._sizes:
            self._result.roots[stop] = edge.root()
        return rows


def miscount(stored: Head, size: int) -> str | None:
    """Describe any mismatch between the events that were counted and the signed size."""
    if problem := outside_the_seal(stored, size):
        return problem
    if stored.events != size:
        return f"The journal has {counted(stored.events or 0, 'event')}, not {size:,}."
    return None


def unsound_database(tables: Tables) -> str | None:
    """Describe anything in the journal's database that could hide a sealed event from a read."""
    if problem := definition_problem(tables):
        return problem
    if damage := tables.damage():
        return (
            f"Every event is as sealed, but the database is damaged, and may hide some: {damage}."
        )
    return None


def restore_hashes(tables: LockedTables, verifier: Verifier) -> None:
    """Compute the stored hashes again from the events. Raise unless they give the signed root."""
    head, edge = signed_head(tables.head(), verifier), Edge()
    tables.clear_tiles()
    for after, stop in _ranges(0, head.size):
        tables.put_tiles(edge.extend(hashes_of(tables.rows_between(after, stop))))
    if edge.root() != head.root:
        raise BrokenSealError("The journal's events do not give its signed root.")


def _ranges(after: int, end: int, stops: Collection[int] = ()) -> Iterator[tuple[int, int]]:
    """Split the positions into ranges for one read each. A range also ends at each of `stops`."""
    while after < end:
        stop = min(after + EVENTS_PER_READ, end, *(stop for stop in stops if stop > after))
        yield after, stop
        after = stop


def _first_difference(tables: Tables, head: Checkpoint) -> tuple[int, str]:
    """Return how many events are sound, and describe the first that is not.

    The root shows only that something differs. The stored hashes show where, as far as the signed
    root proves them.
    """
    sound = 0
    try:
        tree = Tree(head.size, head.root, tables.tile)
        for after, stop in _ranges(0, head.size):
            for row in tables.rows_between(after, stop):
                if row[0] > sound + 1:
                    break
                if row[0] != sound + 1 or hash_of(row) != tree.leaf(sound):
                    return sound, (
                        f"{not_as_sealed(row)} It was edited, or events were inserted, removed "
                        "or reordered there."
                    )
                sound += 1
            if sound < stop:
                return sound, f"The event at position {sound + 1} is missing."
    except ProofError:
        pass
    return sound, (
        f"The events do not give the signed root. The first that differs is at position "
        f"{sound + 1} or later: the stored hashes, which would tell, were changed as well."
    )
