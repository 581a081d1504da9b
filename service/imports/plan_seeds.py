"""Decide which revealed seeds an import adds to the journal."""

from collections.abc import Sequence

from domain.events import SeedRevealed
from domain.streams import Entry, seed_stream
from importers.reading import ReadSeed
from journal.reveals import read_reveals
from replay.shuffles import commitments_to
from service.imports.plans import MAX_VERSIONS, ImportStore, Plan, origin_at

_MAX_COPIES_OF_A_SEED = 10  # Each copy causes the commitment's rounds to be judged again.


def add_seeds(
    plan: Plan,
    store: ImportStore,
    seeds: Sequence[ReadSeed],
    *,
    import_id: str,
    brings_rounds: bool,
) -> None:
    """Add the seeds that are not in force yet to the plan.

    An import that brings rounds records its own copy of a known seed, so that those rounds stay
    proved if the import that first revealed it is retracted.
    """
    reveals = read_reveals(store, {read.commitment for read in seeds})
    stream_lengths = {commitment: known.stored for commitment, known in reveals.items()}
    for read in seeds:
        commitment, in_force = read.commitment, reveals[read.commitment].in_force
        fits = commitment in commitments_to(read.seed)
        revealed_by = [
            reveal.origin.import_id
            for reveal in in_force
            if reveal.seed == read.seed and (fits or reveal.source == read.source)
        ]
        wants_a_copy = brings_rounds and import_id not in revealed_by
        if revealed_by and not (wants_a_copy and len(revealed_by) < _MAX_COPIES_OF_A_SEED):
            continue
        if not fits and sum(reveal.source == read.source for reveal in in_force) >= MAX_VERSIONS:
            continue  # Its rounds already have the finding that a seed does not fit.
        event = SeedRevealed(commitment, read.seed, origin_at(read.place, import_id), read.source)
        stream_lengths[commitment] += 1
        plan.entries.append(Entry(seed_stream(commitment), stream_lengths[commitment], event))
        in_force.append(event)
        if not revealed_by:
            plan.revealed_commitments.append(commitment)
