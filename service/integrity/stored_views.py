"""Compare a home's stored views with those that slices gave, on local workers.

A worker sees later views than this process does, if others are recording meanwhile. So where it
finds a difference, this process looks again, in the snapshot that the derivation goes up to.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection

from projections.db.bulk import count_rows
from projections.db.sqlite import ViewsFile
from projections.db.store import Store
from projections.slices.compare import differing, differing_in_part, miscounted, undigested_tables
from projections.slices.digests import Digests, stored_digests
from projections.slices.jobs import Job
from projections.slices.reading import NeedsOrderError
from projections.slices.spans import Slice
from service.core.home import Address

SLICES_PER_TASK = 8
ROWS_WORTH_A_TASK = 10_000


class StoredViews:
    """Each method whose name starts with `require` raises NeedsOrderError at a difference."""

    def __init__(self, kept: Connection, address: Address, local: Executor) -> None:
        self._kept = kept
        self._address = address
        self._local = local
        self._digests: dict[int, Digests] = {}

    def digest_jobs(self, slices: Mapping[int, Slice]) -> Iterator[Job]:
        """Yield the jobs that have to be run before `require_digests`."""
        ids = list(slices)
        for start in range(0, len(ids), SLICES_PER_TASK):
            yield self._digest({id_: slices[id_] for id_ in ids[start : start + SLICES_PER_TASK]})

    def require_digests(self, slices: Mapping[int, Slice], derived: Mapping[int, Digests]) -> None:
        for id_, digests in derived.items():
            if self._digests[id_] != digests:
                found = stored_digests(self._kept, slices[id_])
                _require_none(name for name in digests if found[name] != digests[name])

    def require_the_rest(self, file: ViewsFile, digests: Iterable[Digests]) -> None:
        """Compare all that the digests of the whole journal's slices do not cover."""
        with file.connect() as derived:
            by_workers = {
                table.name: self._local.submit(_table_agrees, self._address, file.path, table.name)
                for table in undigested_tables()
                if count_rows(derived, table) > ROWS_WORTH_A_TASK
            }
            _require_none(miscounted(self._kept, digests))
            small = [table.name for table in undigested_tables() if table.name not in by_workers]
            _require_none(differing(self._kept, derived, small))
            doubtful = [name for name, agrees in by_workers.items() if not agrees.result()]
            _require_none(differing(self._kept, derived, doubtful))

    def require_the_rest_of(
        self, file: ViewsFile, slices: Sequence[Slice], first_blocks: Mapping[int, int]
    ) -> None:
        """Compare the other rows that come from these slices, which are not the whole journal."""
        with file.connect() as derived:
            _require_none(differing_in_part(self._kept, derived, slices, first_blocks))

    def _digest(self, slices: Mapping[int, Slice]) -> Job:
        self._digests |= yield self._local.submit(_digests_of, self._address, slices)


def _require_none(differing_tables: Iterator[str]) -> None:
    if name := next(differing_tables, None):
        raise NeedsOrderError(f"The views' table {name} differs from what slices give.")


# The rest runs in the workers.


def storage_is_sound(address: Address) -> bool:
    with _views_at(address) as (store, connection):
        return not store.find_damage(connection)


def _digests_of(address: Address, slices: Mapping[int, Slice]) -> dict[int, Digests]:
    with _views_at(address) as (_, connection):
        return {id_: stored_digests(connection, slice_) for id_, slice_ in slices.items()}


def _table_agrees(address: Address, path: Path, name: str) -> bool:
    with (
        _views_at(address) as (_, kept),
        closing(ViewsFile(path, is_scratch=True)) as file,
        file.connect() as derived,
    ):
        return not any(differing(kept, derived, [name]))


@contextmanager
def _views_at(address: Address) -> Iterator[tuple[Store, Connection]]:
    with closing(address.stores()) as opened, opened.views.connect() as connection:
        yield opened.views, connection
