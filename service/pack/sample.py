"""Draw a pack's sample from the rounds that stand at a checkpoint."""

from heapq import nsmallest
from typing import NamedTuple

from sqlalchemy import func, select

from projections.rounds.lookup import RoundLocation
from projections.rounds.tables import ROUNDS
from replay.evidence.sample import ranking
from service.pack.request import PackRequest
from service.reports.generate import Snapshot


class Sample(NamedTuple):
    rounds: int  # How many it was drawn from.
    drawn: list[tuple[str, RoundLocation]]  # Each with its rank, the lowest first.


def draw_sample(snapshot: Snapshot, request: PackRequest) -> Sample:
    """Return the rounds with the lowest ranks. Only they are ever held in memory."""
    connection, rank_of = snapshot.connection, ranking(snapshot.seal.checkpoint, request.seed)
    columns = ROUNDS.c["position", "stream", "source", "round", "events"]
    rows = connection.execute(select(*columns).where(*request.covers))
    ranked = ((rank_of(row.source, row.round), row) for row in rows)
    lowest = nsmallest(request.sample_size, ranked)
    rounds = connection.scalar(select(func.count()).select_from(ROUNDS).where(*request.covers))
    return Sample(rounds or 0, [(rank, RoundLocation(*row)) for rank, row in lowest])
