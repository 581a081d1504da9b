"""Hash every stored event again, and hold the result against the signed head."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from domain.errors import BrokenSealError
from domain.progress import Progress
from journal.seal import foreign_definition, hash_of, not_as_sealed, outside_the_seal, signed_head
from journal.tables import LockedTables, Row, Tables
from proofs.checkpoints import Checkpoint
from proofs.errors import ProofError
from proofs.notes import Verifier
from proofs.tiles import Edge, Tree

EVENTS_PER_READ = 4096


@dataclass
class Audit:
    head: Checkpoint
    problem: str | None = None
    sound: int = 0  # How many events from the first are known to be those that were sealed.
    hashes_are_damaged: bool = False  # Though the events are not.
    roots: dict[int, bytes] = field(default_factory=dict)  # By size, as the events give them.


def audit(
    tables: Tables,
    verifier: Verifier,
    sizes: Collection[int] = (),
    progress: Progress | None = None,
) -> Audit:
    """Raises BrokenSealError if the head itself is not signed. `sizes` are for `roots`."""
    stored_head = tables.head(count=True)
    head = signed_head(stored_head, verifier)
    result, edge = Audit(head), Edge()
    if 0 in sizes:
        result.roots[0] = edge.root()
    for after, stop, rows in _reads(tables, head.size, sizes):
        if [row[0] for row in rows] != list(range(after + 1, stop + 1)):
            break
        for tile in edge.extend(map(hash_of, rows)):
            # Others may be recording meanwhile, which makes the last tiles longer.
            if not tables.tile(tile.tier, tile.number).startswith(tile.hashes):
                result.hashes_are_damaged = True
        if stop in sizes:
            result.roots[stop] = edge.root()
        if progress:
            progress(stop, head.size)
    if (edge.size, edge.root()) != (head.size, head.root):
        result.hashes_are_damaged = False
        result.sound, result.problem = _first_difference(tables, head)
    else:
        result.sound, result.problem = head.size, outside_the_seal(stored_head, head.size)
        if not result.problem and stored_head.events != head.size:
            result.problem = f"The journal has {stored_head.events:,} events, not {head.size:,}."
        if not result.problem and (problem := _unsound_database(tables)):
            result.sound, result.problem = 0, problem
    return result


def _unsound_database(tables: Tables) -> str | None:
    if damage := tables.damage():
        return (
            f"Every event is as sealed, but the database is damaged, and may hide some: {damage}. "
            "A dump and restore with `sqlite3` makes it again."
        )
    return foreign_definition(tables)


def restore_hashes(tables: LockedTables, verifier: Verifier) -> None:
    """From the events. If those do not give the signed root, the transaction is undone."""
    head, edge = signed_head(tables.head(), verifier), Edge()
    tables.clear_tiles()
    for _, _, rows in _reads(tables, head.size):
        tables.put_tiles(edge.extend(map(hash_of, rows)))
    if edge.root() != head.root:
        raise BrokenSealError("The journal's events do not give its signed root.")


def _reads(
    tables: Tables, size: int, stops: Collection[int] = ()
) -> Iterator[tuple[int, int, list[Row]]]:
    after = 0
    while after < size:
        stop = min(after + EVENTS_PER_READ, size, *(stop for stop in stops if stop > after))
        yield after, stop, tables.rows_between(after, stop)
        after = stop


def _first_difference(tables: Tables, head: Checkpoint) -> tuple[int, str]:
    """A root shows that something differs. Stored hashes show where, as far as it proves them."""
    sound = 0
    try:
        tree = Tree(head.size, head.root, tables.tile)
        for _, stop, rows in _reads(tables, head.size):
            for row in rows:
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
