"""How a worker reaches the journal. It is given no key that signs, and no other store."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from socket import gethostname

from domain.errors import CutcardError, UnavailableError
from journal.reader import Reader
from proofs.notes import Verifier
from service.core import stores
from service.core.cluster import ClusterError
from service.core.home import Home


@dataclass(frozen=True)
class SharedJournal:
    """Where a journal is, and the signed head to prove its events against."""

    home: Path
    url: str | None = field(repr=False)
    identity: str
    size: int
    signed: str
    verifier: str

    @contextmanager
    def open(self) -> Iterator[Reader]:
        with self._open_at(self.url) as reader:
            yield reader

    def for_a_cluster(self) -> "SharedJournal":
        """Return the same journal for other machines, which are not told the password."""
        url = self.url and stores.url_without_secrets(self.url)
        return _OnACluster(
            self.home.resolve(), url, self.identity, self.size, self.signed, self.verifier
        )

    @contextmanager
    def _open_at(self, url: str | None) -> Iterator[Reader]:
        with closing(stores.open_journal(self.home, url)) as recorder:
            key = Verifier.parse(self.verifier)
            reader = Reader(recorder.tables.up_to(self.size, self.signed), lambda: key)
            reader.seal()  # Fail here if this is another journal.
            if recorder.identity() != self.identity:  # A sound copy would hide an edit.
                raise UnavailableError(
                    f"It finds a copy in {recorder.place}, and not the original."
                )
            yield reader


class _OnACluster(SharedJournal):
    """A worker there uses its own address for PostgreSQL, if it has one."""

    @contextmanager
    def open(self) -> Iterator[Reader]:
        url = self.url and (stores.database_url(self.home) or self.url)
        with ExitStack() as stack:
            try:
                with stores.storage_errors(self.home):
                    reader = stack.enter_context(self._open_at(url))
            except CutcardError as error:
                remedy = "Set its CUTCARD_DATABASE_URL" if url else f"Share {self.home} with it"
                raise ClusterError(
                    f"The worker on {gethostname()} cannot read this journal. {error} {remedy}."
                ) from None
            yield reader


def share_journal(home: Home) -> SharedJournal:
    """Pin the journal's head as it is now."""
    journal, seal = home.journal, home.journal.seal()
    pinned = journal.recorder.identity(), seal.size, seal.signed, str(journal.keys.verifier())
    return SharedJournal(home.path, home.address.url, *pinned)
