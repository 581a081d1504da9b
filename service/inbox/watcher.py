"""Decide when an inbox's files are taken: once they settle, in order, and again after an error."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from filelock import Timeout

from domain.errors import CutcardError
from service.core.home import Home, is_own_file, open_home
from service.core.stores import storage_errors
from service.imports.importer import Importer, open_importer
from service.inbox.claims import OWN_FOLDERS, Claim, lock_of, signature_of, tidy
from service.inbox.importing import Attempt, ChangedError
from service.inbox.outcomes import Outcome
from service.inbox.scanning import Waiting, scan, usable_source_folders

FILES_PER_TURN = 1000  # Of one source, before the others have theirs.
PATIENCE_SECONDS = 60  # Beyond the time to settle, for which one pass waits with no file taken.
RETRY_SECONDS = 10
TIDY_SECONDS = 60
_SECONDS_BETWEEN_LOOKS = (0.02, 1)  # The time to settle, but at least and at most these.


class Watcher:
    """Imports the files of an inbox. It holds the home open from `open` until `close`."""

    def __init__(
        self, home_path: Path, inbox: Path, by: str, settle_seconds: float, workers: int | None
    ) -> None:
        if not inbox.is_dir():
            raise CutcardError(f"The inbox {inbox} is missing, or is not a folder.")
        if home_path.resolve().is_relative_to(inbox.resolve()):
            raise CutcardError(
                f"The home {home_path} is within {inbox}, whose files would be moved. "
                "Give the inbox a folder of its own."
            )
        self._home_path = home_path
        self._inbox = inbox
        self._by = by
        self._settle_seconds = settle_seconds
        self._workers = workers
        self._resources = ExitStack()
        self._opened: tuple[Home, Importer] | None = None
        self._has_seen_the_home = False
        # Times are of this process's own clock. A file's may be copied, or be another machine's.
        self._looked_at = 0.0
        self._unchanged_since: dict[Waiting, float] = {}
        self._failed_at: dict[Path, float] = {}  # Of files, and of folders whose files all wait.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self.close(error)

    def open(self) -> tuple[Home, Importer]:
        """Return the home, and the importer that selects the rounds of all files until `close`."""
        if not self._opened:
            with ExitStack() as stack:
                # If a home goes missing, such as with its disk, a new one must not get the files.
                create = not self._has_seen_the_home
                home = stack.enter_context(open_home(self._home_path, create))
                self._has_seen_the_home = True
                importer = stack.enter_context(open_importer(home, self._by, self._workers))
                self._opened, self._resources = (home, importer), stack.pop_all()
        return self._opened

    def close(self, error: BaseException | None = None) -> None:
        """Close the home, after the views' last catch-up unless there was an error."""
        self._opened = None
        if error:
            with suppress(Exception):  # Closing may fail for the same cause.
                self._resources.__exit__(type(error), error, error.__traceback__)
        else:
            self._resources.close()

    def once(self) -> Iterator[Outcome]:
        """Take the files that are there now, and then yield those that had to be left."""
        self._tidy()
        yield from self._look()
        # By name, since a file may be replaced or claimed while it is awaited.
        awaited = Counter((file.source, file.path.name) for file in self._unchanged_since)
        fewest, deadline = awaited.total() + 1, 0.0
        while True:
            files = [
                file for file in self._unchanged_since if awaited[file.source, file.path.name] > 0
            ]
            hopeful = [file for file in files if not self._has_failed(file)]
            if len(hopeful) < fewest:
                fewest = len(hopeful)
                deadline = time.monotonic() + self._settle_seconds + PATIENCE_SECONDS
            if not hopeful or time.monotonic() > deadline:
                break
            for outcome in self._take_or_sleep(hopeful):
                awaited[outcome.source or "", outcome.path.name] -= 1
                yield outcome
            self._look()
        for file in files:
            if file.source_folder in self._failed_at:
                reason = "It waits behind a file of its source that could not be taken."
            else:
                reason = "It kept changing, or another watcher is busy with its source."
            yield Outcome(file.path, file.source, reason=reason)

    def until(self, is_stopping: Callable[[], bool]) -> Iterator[Outcome]:
        """Take files as they settle. What can never be taken is yielded once, when it appears."""
        known: set[tuple[Path, str | None]] = set()
        tidy_at = 0.0
        while not is_stopping():
            if time.monotonic() >= tidy_at:
                self._tidy()
                tidy_at = time.monotonic() + TIDY_SECONDS
            strays = self._look()
            yield from (stray for stray in strays if (stray.path, stray.reason) not in known)
            known = {(stray.path, stray.reason) for stray in strays}
            lately = time.monotonic() - RETRY_SECONDS
            self._failed_at = {path: at for path, at in self._failed_at.items() if at > lately}
            for outcome in self._take_or_sleep(self._unchanged_since):
                yield outcome
                if is_stopping():
                    break
            try:
                self.close()  # The database may restart before the next file comes.
            except Exception as error:
                yield _left_after(error, self._inbox, None)

    def _tidy(self) -> None:
        for folder in usable_source_folders(self._inbox):
            # If another watcher is at work, or the folder is read-only, it can wait.
            with suppress(Timeout, OSError), lock_of(folder):
                tidy(folder)

    def _look(self) -> list[Outcome]:
        """Note since when each file has been as it is, and return what is not a file to take."""
        self._looked_at = time.monotonic()
        found, before = list(scan(self._inbox)), self._unchanged_since
        now = time.monotonic()
        self._unchanged_since = {
            file: before.get(file, now) for file in found if isinstance(file, Waiting)
        }
        return [stray for stray in found if isinstance(stray, Outcome)]

    def _has_failed(self, file: Waiting) -> bool:
        return file.path in self._failed_at or file.source_folder in self._failed_at

    def _take_or_sleep(self, files: Iterable[Waiting]) -> Iterator[Outcome]:
        """Give each source a turn with its files that have settled, or sleep if none is taken."""
        settled: defaultdict[Path, list[Waiting]] = defaultdict(list)
        for file in files:
            has_settled = self._looked_at - self._unchanged_since[file] >= self._settle_seconds
            if has_settled and not self._has_failed(file):
                settled[file.source_folder].append(file)
        is_idle = True
        for folder in sorted(settled):
            for outcome in self._take_turn(folder, settled[folder]):
                is_idle = False
                yield outcome
        if is_idle:
            if self._opened:
                with storage_errors(self._home_path):
                    self._opened[1].connection.commit()  # Or it would keep a rebuild waiting.
            least, most = _SECONDS_BETWEEN_LOOKS
            time.sleep(min(max(self._settle_seconds, least), most))

    def _take_turn(self, folder: Path, files: list[Waiting]) -> Iterator[Outcome]:
        """Take a source's files, oldest first, since the first version of a round stands."""
        files.sort(
            key=lambda file: (not file.is_claimed, file.signature.modified_ns, file.path.name)
        )
        try:
            for name in OWN_FOLDERS:
                (folder / name).mkdir(exist_ok=True)
            with lock_of(folder):
                for file in files[:FILES_PER_TURN]:
                    if outcome := self._take(file):
                        yield outcome
                    if folder in self._failed_at:
                        return
        except Timeout:
            return  # Another watcher has its turn.
        except OSError as error:
            self._failed_at[folder] = time.monotonic()
            yield _left_after(error, files[0].path, files[0].source)

    def _take(self, file: Waiting) -> Outcome | None:
        """Import a file and put it aside, unless it has changed or gone since the last look."""
        if signature_of(file.path) != file.signature:
            return None
        if is_own_file(self._home_path, file.path):
            self._failed_at[file.path] = float("inf")
            return Outcome(file.path, file.source, reason="It is one of the home's own files.")
        is_resumed = file.is_claimed
        try:
            home, importer = self.open()  # First, so that nothing moves while the home is down.
            try:
                file = file if is_resumed else _claim(file)
            except OSError as error:
                self._failed_at[file.path] = time.monotonic()
                return _left_after(error, file.path, file.source)
            return Attempt(home, importer, file, self._by).run(is_resumed)
        except ChangedError:
            return None
        except Exception as error:
            self.close(error)
            self._failed_at[file.source_folder] = time.monotonic()
            return _left_after(error, file.path, file.source)


def _claim(file: Waiting) -> Waiting:
    """Move the file to `importing`, where no new file of its name can replace it."""
    path = Claim.make(file.path).folder / file.path.name
    moved = signature_of(path)
    if moved is None or moved != file.signature._replace(changed_ns=moved.changed_ns):
        raise ChangedError
    return file._replace(path=path, signature=moved)


def _left_after(error: Exception, path: Path, source: str | None) -> Outcome:
    match error:
        case CutcardError():
            reason = str(error)
        case OSError():
            reason = f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}."
        case _:
            reason = f"Cutcard failed unexpectedly ({type(error).__name__})."
    return Outcome(path, source, reason=reason, error=error)
