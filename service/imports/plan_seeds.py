"""Decide which revealed seeds an import adds to the journal."""

from collections.abc import Sequence

from domain.events import Origin, SeedRevealed
from domain.streams import Entry, seed_stream
from importers.reading import ReadSeed
from journal.reveals import read_reveals
from replay.shuffles import commitments_to
from service.core.plans import MAX_VERSIONS, Plan, Store

# Each copy has the commitment's rounds judged again.
_MAX_COPIES_OF_A_SEED = 10


def add_seeds(
    plan: Plan, store: Store, seeds: Sequence[ReadSeed], import_id: str, brings_rounds: bool
) -> None:
    """Add the seeds that are not in force yet to the plan.

    An import that brings rounds records its own copy of a known seed, so that those rounds stay
    proved if the import that first revealed it is retracted.
    """
    reveals = read_reveals(store, {read.commitment for read in seeds})
    versions = {commitment: its.stored for commitment, its in reveals.items()}
    for read in seeds:
        in_force = reveals[read.commitment].in_force
        fits = read.commitment in commitments_to(read.seed)
        copies = [
            reveal.origin.import_id
            for reveal in in_force
            if reveal.seed == read.seed and (fits or reveal.source == read.source)
        ]
        wants_a_copy = brings_rounds and import_id not in copies
        if copies and not (wants_a_copy and len(copies) < _MAX_COPIES_OF_A_SEED):
            continue
        if not fits and sum(each.source == read.source for each in in_force) >= MAX_VERSIONS:
            continue  # Its rounds have the finding already.
        event = SeedRevealed(
            read.commitment, read.seed, Origin(import_id, *read.place), read.source
        )
        versions[read.commitment] += 1
        plan.entries.append(Entry(seed_stream(read.commitment), versions[read.commitment], event))
        in_force.append(event)
        if not copies:
            plan.revealed.append(read.commitment)
