"""Open a home as it stood at an earlier checkpoint."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime

from domain import stored
from domain.errors import CutcardError
from domain.progress import Progress
from domain.recording_times import recording_time
from journal.reader import Reader
from proofs.checkpoints import Checkpoint
from proofs.notes import Note, Verifier
from service.core.home import Home
from service.core.stores import Stores, open_journal
from service.integrity.consistency import why_not_grown
from service.integrity.derive import scratch_views_file
from service.integrity.rebuild import rebuild
from service.integrity.seal import replaced_keys_in
from service.integrity.trusted_inputs import FailedProofError, TrustedCheckpoint, key_named_in

_EVENTS_PER_READ = 256


@contextmanager
def home_at(
    home: Home, checkpoint: TrustedCheckpoint, progress: Progress | None = None
) -> Iterator[Home]:
    """Yield a home that can only be read, whose journal ends at the checkpoint.

    Its views are derived afresh, in a scratch file. Its private store is today's.
    Raises FailedProofError unless the journal has grown from the checkpoint.
    """
    size, key = _require_grown_from(home, checkpoint)
    # Without other signers' lines, so that a checkpoint has one form wherever it is printed.
    own = next(each for each in checkpoint.note.signatures if each.signer == key.label)
    signed = str(Note(checkpoint.note.text, [own]))
    with (
        closing(open_journal(home.path, home.address.url)) as recorder,
        scratch_views_file(home) as views,
    ):
        recorder.tables = recorder.tables.up_to(size, signed)
        keys = replace(home.journal.keys, trusted=key)
        earlier = Home(home.address, Stores(recorder, views, home.private), keys=keys)
        rebuild(earlier, progress)
        yield earlier


def time_of_last_event(journal: Reader) -> datetime:
    """Return when the last event was recorded.

    Most events have no such time, and take that of the nearest earlier event that has.
    """
    for end in range(journal.last_position(), 0, -_EVENTS_PER_READ):
        start = max(end - _EVENTS_PER_READ, 0)
        for row in reversed(journal.log_rows(start, end - start)):
            if time := recording_time(row[1], stored.decode(*row[1:])):
                return time
    raise CutcardError("Nothing had been recorded at this checkpoint.")


def _require_grown_from(home: Home, checkpoint: TrustedCheckpoint) -> tuple[int, Verifier]:
    """Return the size of one of the journal's own checkpoints, and the key that signed it."""
    seal, old = home.journal.seal(), Checkpoint.parse(checkpoint.note.text)
    if old.origin != seal.checkpoint.origin or old.size > seal.size:
        raise FailedProofError(why_not_grown(checkpoint.path, old, seal.checkpoint))
    keys = [Verifier.parse(change.old_key) for change in replaced_keys_in(home.journal)]
    key = key_named_in(checkpoint.note, [*keys, home.journal.keys.verifier()])
    checkpoint.opened_with([key])
    if seal.root_at(old.size) != old.root:
        raise FailedProofError(why_not_grown(checkpoint.path, old, seal.checkpoint))
    return old.size, key
