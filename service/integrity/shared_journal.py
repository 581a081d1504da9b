"""How a worker reaches the journal. It is given no key that signs, and no other store."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from socket import gethostname

from domain.errors import CutcardError
from journal.reader import PinnedReader, Reader
from proofs.notes import Verifier
from service.core import stores
from service.core.cluster import ClusterError


@dataclass(frozen=True)
class SharedJournal:
    """Where a journal is, and the signed head to prove its events against."""

    home: Path
    url: str | None = field(repr=False)
    signed: str
    verifier: str

    def for_a_cluster(self) -> "SharedJournal":
        url = self.url and stores.url_without_secrets(self.url)
        return _OnACluster(self.home.resolve(), url, self.signed, self.verifier)

    @contextmanager
    def open(self) -> Iterator[Reader]:
        with closing(stores.open_journal(self.home, self.url)) as recorder:
            yield PinnedReader(recorder.tables, self.signed, Verifier.parse(self.verifier))


class _OnACluster(SharedJournal):
    """A worker there uses its own address for PostgreSQL, if it has one."""

    @contextmanager
    def open(self) -> Iterator[Reader]:
        url = self.url and (stores.database_url(self.home) or self.url)
        own = SharedJournal(self.home, url, self.signed, self.verifier)
        with ExitStack() as stack:
            try:
                with stores.storage_errors(self.home):
                    reader = stack.enter_context(own.open())
            except CutcardError as error:
                remedy = "Set its CUTCARD_DATABASE_URL" if url else f"Share {self.home} with it"
                raise ClusterError(
                    f"The worker on {gethostname()} cannot read this journal. {error} {remedy}."
                ) from None
            yield reader
