"""Gather what the rest of the journal says about rounds, so that judging need read nothing."""

from collections.abc import Sequence

from sqlalchemy import Connection

from domain.rounds.fold import fold
from domain.rounds.versions import RoundVersion
from journal.reader import Reader
from projections.judging.card_counts import read_excess
from projections.judging.seeds import read_evidence
from projections.judging.shuffles import read_dealings
from projections.judging.statements import Statements
from replay.judging import RoundInput


def input_for(journal: Reader, version: RoundVersion) -> RoundInput:
    """Return a round as an input to judging, with no context yet."""
    return RoundInput(version, fold(version.events), journal.ruleset(version.opened.ruleset))


def add_context(
    connection: Connection, journal: Reader, rounds: Sequence[RoundInput], stop: int
) -> None:
    """Fill in each round's context, as it was when the journal ended at `stop`."""
    versions = [round_.version for round_ in rounds]
    excess = read_excess(connection, (round_.position for round_ in rounds))
    dealings = read_dealings(connection, journal, versions, stop)
    seeded = {round_.version.stream: round_.record for round_ in rounds if round_.record.seeds}
    seeds = read_evidence(connection, journal, seeded, stop)
    real = {
        (opened.source, opened.round)
        for version in versions
        if (opened := version.opened).book == "real"
    }
    statements = Statements(connection, real)
    for round_, version in zip(rounds, versions, strict=True):
        if version.opened.shoe is not None:
            round_.shoe_excess = excess.get(round_.position, ()) if excess else ()
        round_.dealing = dealings.get(version.stream)
        round_.seeds = seeds.get(version.stream)
        round_.wallet = statements.wallet_for(round_.record)
