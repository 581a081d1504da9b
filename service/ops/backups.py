"""Copy a home of files as it is at one moment, while others go on using it."""

import os
import shutil
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import mkdtemp

from domain.errors import BrokenSealError, CutcardError
from domain.progress import Progress
from journal.keys import sync_folder
from journal.sqlite.library import connect
from proofs.checkpoints import Checkpoint
from service.core.home import SIGNING_KEY_FILE, VERIFIER_KEY_FILE, Address, Home, open_address
from service.core.stores import JOURNAL_FILE, PRIVATE_FILE
from service.integrity.seal import check_seal


def back_up(home: Home, target: Path, progress: Progress | None = None) -> Checkpoint:
    """Copy the home to a new folder, and return the copy's checkpoint.

    The folder appears only once the copy is whole, is on disk and has passed a check of its seal.
    """
    if home.address.url:
        raise CutcardError(
            "This home is in PostgreSQL. Back it up with `pg_dump`, and copy its keys: see "
            "docs/backups.md."
        )
    if os.path.lexists(target):
        raise CutcardError(f"{target} is there already. Name a new folder for each backup.")
    if not target.parent.is_dir():
        raise CutcardError(f"There is no folder {target.parent} to put the backup in.")
    partial = Path(mkdtemp(dir=target.parent, prefix=f".{target.name}.partial-"))
    try:
        _copy_home(home, partial, target)
        checkpoint = _check_copy(partial, progress)
        for file in partial.iterdir():
            with file.open("r+b") as opened:  # Windows syncs only what is open for writing.
                os.fsync(opened.fileno())
        sync_folder(partial)
        partial.rename(target)
        sync_folder(target.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return checkpoint


def _copy_home(home: Home, folder: Path, target: Path) -> None:
    """Copy the stores and keys into `folder`. Messages call it by its final name, `target`."""
    with closing(connect(home.path / JOURNAL_FILE)) as journal:
        with ExitStack() as while_locked:
            # A seed or a text is kept before its event, and a seed is forgotten after its reveal.
            # So the two stores only fit each other if they are of the same moment.
            if has_private := home.private.exists():
                while_locked.enter_context(home.private.without_writers())
            journal.execute("BEGIN")
            journal.execute("SELECT count(*) FROM head").fetchall()  # Pins the snapshot.
            if has_private:
                private = while_locked.enter_context(closing(connect(home.path / PRIVATE_FILE)))
                _copy_database(private, folder / PRIVATE_FILE, target)
        _copy_database(journal, folder / JOURNAL_FILE, target)
    (folder / VERIFIER_KEY_FILE).write_text(f"{home.journal.keys.verifier()}\n", encoding="utf-8")
    if (home.path / SIGNING_KEY_FILE).exists():  # One that is kept elsewhere stays there.
        (folder / SIGNING_KEY_FILE).touch(mode=0o600)
        shutil.copyfile(home.path / SIGNING_KEY_FILE, folder / SIGNING_KEY_FILE)


def _copy_database(source: sqlite3.Connection, path: Path, target: Path) -> None:
    path.touch(mode=0o600)
    try:
        with closing(connect(path)) as copy:
            source.backup(copy)
    except sqlite3.Error as error:
        raise CutcardError(f"Cannot copy {path.name} to {target}: {error}.") from None


def _check_copy(folder: Path, progress: Progress | None) -> Checkpoint:
    with open_address(Address(folder)) as copy:
        if problems := check_seal(copy, progress=progress).problems:
            raise BrokenSealError(f"No backup was made. {' '.join(problems)}")
        return copy.journal.seal().checkpoint
