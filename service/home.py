"""A home: the folder with a journal, its keys and its views. This is where they are wired up."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from eventsourcing.persistence import DatabaseError, PersistenceError
from sqlalchemy.exc import DBAPIError

from domain.errors import CutcardError, DamagedJournalError
from domain.events import SandboxMarked
from domain.streams import HOME_STREAM, Entry
from journal.journal import Journal
from journal.keys import Keys
from journal.private import Private
from projections.views import Views
from proofs.notes import Verifier

JOURNAL_FILE = "journal.db"
VIEWS_FILE = "views.db"
PRIVATE_FILE = "private.db"
SIGNING_KEY_FILE = "signing.key"
VERIFIER_KEY_FILE = "verifier.key"


def now() -> datetime:
    return datetime.now(UTC)


class Home:
    def __init__(
        self,
        path: Path,
        create: bool = False,
        durable: bool = True,
        signing_key: Path | None = None,
        trusted: Verifier | None = None,
    ) -> None:
        self.path = path
        keys = Keys(signing_key or path / SIGNING_KEY_FILE, path / VERIFIER_KEY_FILE, trusted)
        self.journal = Journal(path / JOURNAL_FILE, keys, create, durable)
        self.views = Views(path / VIEWS_FILE, self.journal)
        self.private = Private(path / PRIVATE_FILE)
        if create:
            self.private.create()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.views.close()
        self.journal.close()

    @property
    def is_sandbox(self) -> bool:
        return any(isinstance(event, SandboxMarked) for event in self.journal.read(HOME_STREAM))


def is_own_file(home: Path, path: Path) -> bool:
    databases = [
        home / f"{name}{suffix}"
        for name in (JOURNAL_FILE, VIEWS_FILE, PRIVATE_FILE)
        for suffix in ("", "-wal", "-shm", "-journal")
    ]
    own = (*databases, _key_file() or home / SIGNING_KEY_FILE, home / VERIFIER_KEY_FILE)
    return os.path.realpath(path) in map(os.path.realpath, own)


def _key_file() -> Path | None:
    name = os.environ.get("CUTCARD_SIGNING_KEY_FILE")
    return Path(name) if name else None


@contextmanager
def open_home(path: Path, create: bool = False, trusted: Verifier | None = None) -> Iterator[Home]:
    """The seal is held against `trusted`, if given, and not the home's own key."""
    if os.environ.get("CUTCARD_DATABASE_URL"):
        # Going on with SQLite would put rounds where the user does not expect them.
        raise CutcardError("CUTCARD_DATABASE_URL is set, and this release only stores in SQLite.")
    with storage_errors(path):
        if path.exists() and not path.is_dir():
            raise CutcardError(f"The home {path} is a file, and has to be a folder.")
        if create:
            path.mkdir(parents=True, exist_ok=True)
        elif not (path / JOURNAL_FILE).exists():
            raise CutcardError(
                f"The home {path} is missing, or holds no journal. "
                "Name another with --home, or start one with `cutcard import`."
            )
        with Home(path, create, signing_key=_key_file(), trusted=trusted) as home:
            yield home


@contextmanager
def open_sandbox(path: Path) -> Iterator[Home]:
    """A home for made-up rounds, which could never be taken out of a real journal."""
    is_new = not (path / JOURNAL_FILE).exists()
    with open_home(path, create=True) as home:
        if is_new and not home.journal.last_position():
            home.journal.append([Entry(HOME_STREAM, 1, SandboxMarked(now()))])
        elif not home.is_sandbox:
            raise CutcardError(
                f"The home {path} is not a sandbox, and made-up rounds could never be removed "
                "from its journal. Name a new folder with --home."
            )
        yield home


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Work space on disk that only this user can read, and that is gone afterwards."""
    with TemporaryDirectory(prefix="cutcard-") as folder:
        yield Path(folder)


@contextmanager
def storage_errors(path: Path, views: Path | None = None) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise CutcardError(
            f"Cannot use {(views or path) / VIEWS_FILE}: {error.orig}. "
            "If it is damaged, `cutcard rebuild` makes it again."
        ) from None
    except (PersistenceError, sqlite3.Error) as error:
        # The subclasses are for locks, full disks and the like.
        is_damage = type(error) in (DatabaseError, sqlite3.DatabaseError) or "no such" in str(error)
        kind = DamagedJournalError if is_damage else CutcardError
        raise kind(f"Cannot use {path / JOURNAL_FILE}: {error}.") from None
