"""Move a home's journal and private store from its files to PostgreSQL.

The files are locked throughout, and marked as moved just before PostgreSQL commits. So there is
never a moment at which both journals take events, and a move that was cut off can be run again.
A journal that has arrived is never copied again, since it may have grown in PostgreSQL.
"""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from domain.errors import CutcardError
from domain.progress import Progress
from journal.audit import EVENTS_PER_READ, restore_hashes
from journal.sqlite.recorder import FileRecorder, MovedError
from journal.tables import LockedTables
from proofs.notes import Verifier
from service.core import stores
from service.core.home import Home, address_of, open_address
from service.integrity.rebuild import rebuild
from service.integrity.seal import check_seal

if TYPE_CHECKING:
    from journal.private.postgres import PrivateSchema


class Moved(NamedTuple):
    """How many events the moved journal has, and its database, in words."""

    events: int
    place: str


def migrate(path: Path, progress: Progress | None = None) -> Moved:
    """Move the home to CUTCARD_DATABASE_URL, or finish a move, and build its views there."""
    address = address_of(path)
    if not address.url:
        raise CutcardError("Set CUTCARD_DATABASE_URL to the PostgreSQL database to move to.")
    file = FileRecorder(path / stores.JOURNAL_FILE, even_if_moved=True)
    if not file.exists():
        raise CutcardError(f"The home {path} has no {stores.JOURNAL_FILE} to move.")
    with (
        stores.storage_errors(path),
        closing(stores.open_files(path)._replace(journal=file)) as files,
        closing(address.stores()) as server,
    ):
        place, moved_to = server.journal.place, file.moved_to(file.tables)
        if not (moved_to and server.journal.exists()):
            if moved_to not in (None, place):
                raise MovedError(file.path, str(moved_to))
            if moved_to and file.has_arrived():
                raise CutcardError(
                    f"The journal in {file.path} has already moved to {place}, and is no longer "
                    "there. Restore that database from its backup: this file may lack later events."
                )
            _require_empty(server)
            old = Home(replace(address, url=None), files)
            check_seal(old, progress=progress).require_sound()
            _move(old, file, server, progress)
        Home(address, server).journal.seal()  # Which fails if it is some other home's journal.
        file.mark_arrived()
    with open_address(address) as home:
        rebuild(home, progress)
        return Moved(home.journal.last_position(), place)


def _require_empty(server: stores.Stores) -> None:
    if server.journal.exists() or server.private.exists():
        raise CutcardError(
            f"There is a journal in {server.journal.place} already. Each needs a database of its "
            "own. Nothing was moved."
        )


def _move(old: Home, file: FileRecorder, server: stores.Stores, progress: Progress | None) -> None:
    with (  # They commit from the last to the first.
        server.journal.locked() as new_journal,
        old.private.transaction() as old_private,
        file.locked() as old_journal,
    ):
        _require_empty(server)
        _copy_journal(old_journal, new_journal, old.journal.keys.verifier(), progress)
        cast("PrivateSchema", server.private).copy_from(old_private, new_journal.database)
        file.mark_moved(old_journal, server.journal.place)


def _copy_journal(
    old: LockedTables, new: LockedTables, key: Verifier, progress: Progress | None
) -> None:
    head = old.head()
    new.create()
    for after in range(0, head.last, EVENTS_PER_READ):
        new.add_rows(old.rows_between(after, after + EVENTS_PER_READ))
        if progress:
            progress(after, head.last)
    new.put_head(str(head.checkpoint))
    new.database.execute("ANALYZE stored_events")
    restore_hashes(new, key)  # From what arrived, which has to give the signed root.
