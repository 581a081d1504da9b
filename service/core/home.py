"""Open a home: a folder with the keys, and the journal, views and private store that go with it."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from domain.errors import CutcardError
from domain.events import SandboxMarked
from domain.streams import HOME_STREAM, Entry
from journal.journal import Journal
from journal.keys import Keys
from journal.sqlite.recorder import FileRecorder
from projections.runner.views import Views
from proofs.notes import Verifier
from service.core import stores
from service.core.stores import JOURNAL_FILE, PRIVATE_FILE, VIEWS_FILE, Stores, storage_errors

SIGNING_KEY_FILE = "signing.key"
VERIFIER_KEY_FILE = "verifier.key"
# The private store has this name if the home was made by release 0.5 or later.
HAS_NEW_DEFAULTS = "has-new-defaults"


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Address:
    """All that another process needs to open the same home."""

    path: Path
    url: str | None = field(default=None, repr=False)
    signing_key: Path | None = None
    trusted: str | None = None  # A verifier key that checks the seal in place of the home's.

    @property
    def keys(self) -> Keys:
        signing_key = self.signing_key or self.path / SIGNING_KEY_FILE
        trusted = Verifier.parse(self.trusted) if self.trusted else None
        return Keys(signing_key, self.path / VERIFIER_KEY_FILE, trusted)

    def stores(self, create: bool = False) -> Stores:
        if self.url:
            return stores.open_postgres(self.url)
        return stores.open_files(self.path, create)


class Home:
    """An open home, through which every use case reaches its stores."""

    def __init__(
        self, address: Address, opened: Stores, create: bool = False, keys: Keys | None = None
    ) -> None:
        self.address = address
        self.path = address.path
        self.journal = Journal(opened.journal, keys or address.keys, create)
        self.views = Views(opened.views, self.journal)
        self.private = opened.private

    @property
    def is_sandbox(self) -> bool:
        return any(isinstance(event, SandboxMarked) for event in self.journal.read(HOME_STREAM))


def is_own_file(home: Path, path: Path) -> bool:
    """Say whether the path is one of the home's databases or keys, which nothing may overwrite."""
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


def address_of(path: Path, trusted: Verifier | None = None) -> Address:
    """Return the address of the home in this folder, as the environment completes it."""
    return Address(path, stores.database_url(path), _key_file(), str(trusted) if trusted else None)


def has_journal(path: Path) -> bool:
    with open_stores(path) as opened:
        return _was_started(address_of(path), opened)


@contextmanager
def open_stores(path: Path) -> Iterator[Stores]:
    """Open a home's stores and read nothing, which works however damaged the journal is."""
    with storage_errors(path), closing(address_of(path).stores()) as opened:
        yield opened


def open_home(
    path: Path, create: bool = False, trusted: Verifier | None = None
) -> AbstractContextManager[Home]:
    """Open the home in a folder. If `trusted` is given, it checks the seal, not the home's key."""
    return open_address(address_of(path, trusted), create)


@contextmanager
def open_address(address: Address, create: bool = False) -> Iterator[Home]:
    """Open a home for the block, and explain any error of its stores."""
    path = address.path
    with storage_errors(path), closing(address.stores(create)) as opened:
        if path.exists() and not path.is_dir():
            raise CutcardError(f"The home {path} is a file, and has to be a folder.")
        if address.url:
            _require_no_journal_file(path)
        if create:
            opened.journal.exists()  # So that a server out of reach leaves no empty folder behind.
            path.mkdir(parents=True, exist_ok=True)
        elif not _was_started(address, opened):
            raise CutcardError(
                f"There is no journal in {opened.journal.place}. "
                "Check CUTCARD_DATABASE_URL, or start one with `cutcard import`."
                if address.url
                else f"The home {path} is missing, or holds no journal. Name another with --home, "
                "set CUTCARD_DATABASE_URL if it is in PostgreSQL, or start one with "
                "`cutcard import`."
            )
        home = Home(address, opened, create)
        if create:
            home.private.create()
            if not home.journal.last_position():
                home.private.keep_setting(HAS_NEW_DEFAULTS, "yes")
        yield home


def _was_started(address: Address, opened: Stores) -> bool:
    """Say whether there is a journal, sound or damaged.

    A crash can leave an empty file before there is any key. That counts as no journal.
    """
    journal = opened.journal
    if not journal.exists():
        return False
    has_a_key = address.trusted or address.keys.verifier_file.exists()
    return bool(has_a_key or journal.table_names(journal.tables))


def _require_no_journal_file(path: Path) -> None:
    """Refuse to use PostgreSQL beside a journal file that has not been moved there."""
    with closing(FileRecorder(path / JOURNAL_FILE)) as file:
        if file.exists() and not file.moved_to(file.tables):
            raise CutcardError(
                f"CUTCARD_DATABASE_URL is set, and the home {path} has a journal of its own. "
                "Move it with `cutcard migrate`, or unset the variable."
            )


@contextmanager
def open_sandbox(path: Path) -> Iterator[Home]:
    """Open or create a home for made-up rounds, which could never be taken out of a real one."""
    is_new = not has_journal(path)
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
    """Make a temporary folder that only this user can read."""
    with TemporaryDirectory(prefix="cutcard-") as folder:
        yield Path(folder)


@contextmanager
def scratch_home() -> Iterator[Home]:
    """Make an empty, temporary home, whose writes are not synced to disk."""
    with (
        scratch_folder() as folder,
        storage_errors(folder, views=folder),
        closing(stores.open_files(folder, create=True, durable=False)) as opened,
    ):
        yield Home(Address(folder), opened, create=True)
