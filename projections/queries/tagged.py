"""Find adjustments' lines and disputes by the tags that their player has in their rounds."""

from sqlalchemy import ColumnElement, case, exists, func, select, true

from domain.tags import Tags
from projections.adjustments.tables import LINES
from projections.db.columns import Text, unindexed
from projections.db.tags import has_tags
from projections.disputes.tables import DISPUTED, DISPUTES
from projections.ledger.tables import LEDGER
from projections.rounds.tables import ROUNDS
from projections.rounds.tags import is_mixed

_round, _entry, _line = ROUNDS.c, LEDGER.c, LINES.c


def line_has_tags(wanted: Tags) -> ColumnElement[bool]:
    """Return the condition on a line. One that is in the books has the tags that it has there."""
    booked = select(_entry.tags).where(_entry.position == _line.position).limit(1)
    in_round = _tags_in_round(_line.source, _line.round, _line.player)
    return has_tags(func.coalesce(booked.scalar_subquery(), in_round, type_=Text), wanted)


def dispute_has_tags(wanted: Tags) -> ColumnElement[bool]:
    """Return the condition that any of a dispute's rounds matches. With none, it has no tags."""
    if not wanted:
        return true()
    its_rounds = exists().where(DISPUTED.c.position == DISPUTES.c.position)
    tags = _tags_in_round(DISPUTED.c.source, DISPUTED.c.round, DISPUTES.c.player)
    matches = its_rounds.where(has_tags(tags, wanted))
    return matches if any(wanted.values()) else matches | ~its_rounds


def _tags_in_round(
    source: ColumnElement[str], round_id: ColumnElement[str], player: ColumnElement[str]
) -> ColumnElement[str]:
    """Return the player's tags, which are empty if the round is not recorded."""
    own = select(_entry.tags).correlate_except(LEDGER).limit(1)
    own = own.where(_entry.position == _round.position, unindexed(_entry.player) == player)
    tags = case((is_mixed(_round.tags), own.scalar_subquery()), else_=_round.tags)
    query = select(tags).select_from(ROUNDS).correlate_except(ROUNDS)
    query = query.where(_round.round == round_id, unindexed(_round.source) == source)
    return func.coalesce(query.scalar_subquery(), "", type_=Text)
