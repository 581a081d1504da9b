"""Read the seeds that have been revealed under suppliers' commitments."""

from collections.abc import Iterable

from domain.events import SeedRevealed
from domain.rounds.reveals import Reveals, reveals_of
from domain.streams import seed_stream
from journal.round_versions import Streams, read_retractions


def read_reveals(
    journal: Streams, commitments: Iterable[str], stop: int | None = None
) -> dict[str, Reveals]:
    """Return the reveals under each commitment, as they stood when the journal ended at `stop`."""
    streams = {commitment: seed_stream(commitment) for commitment in commitments}
    stored = {
        stream: [event for _, event in placed if isinstance(event, SeedRevealed)]
        for stream, placed in journal.read_placed(list(streams.values()), stop).items()
    }
    imports = {reveal.origin.import_id for reveals in stored.values() for reveal in reveals}
    retracted = read_retractions(journal, imports, stop).keys()
    return {
        commitment: reveals_of(stored.get(stream, []), retracted)
        for commitment, stream in streams.items()
    }
