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
    """`target` appears only once the copy is whole, on disk and true to its seal."""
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
        _copy(home, partial, target)
        head = _checked(partial, progress)
        for file in partial.iterdir():
            with file.open("r+b") as opened:  # Windows syncs only what is open for writing.
                os.fsync(opened.fileno())
        sync_folder(partial)
        partial.rename(target)
        sync_folder(target.parent)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return head


def _copy(home: Home, folder: Path, name: Path) -> None:
    with closing(connect(home.path / JOURNAL_FILE)) as journal:
        with ExitStack() as still:
            # A seed or a text is kept before its event, and a seed is forgotten after its reveal.
            # So the two stores only fit each other if they are of the same moment.
            if has_private := home.private.exists():
                still.enter_context(home.private.without_writers())
            journal.execute("BEGIN")
            journal.execute("SELECT count(*) FROM head").fetchall()
            if has_private:
                private = still.enter_context(closing(connect(home.path / PRIVATE_FILE)))
                _pour(private, folder / PRIVATE_FILE, name)
        _pour(journal, folder / JOURNAL_FILE, name)
    (folder / VERIFIER_KEY_FILE).write_text(f"{home.journal.keys.verifier()}\n", encoding="utf-8")
    if (home.path / SIGNING_KEY_FILE).exists():  # One that is kept elsewhere stays there.
        (folder / SIGNING_KEY_FILE).touch(mode=0o600)
        shutil.copyfile(home.path / SIGNING_KEY_FILE, folder / SIGNING_KEY_FILE)


def _pour(source: sqlite3.Connection, path: Path, name: Path) -> None:
    path.touch(mode=0o600)
    try:
        with closing(connect(path)) as copy:
            source.backup(copy)
    except sqlite3.Error as error:
        raise CutcardError(f"Cannot copy {path.name} to {name}: {error}.") from None


def _checked(folder: Path, progress: Progress | None) -> Checkpoint:
    with open_address(Address(folder)) as copy:
        if problems := check_seal(copy, progress=progress).problems:
            raise BrokenSealError(f"No backup was made. {' '.join(problems)}")
        return copy.journal.seal().checkpoint
