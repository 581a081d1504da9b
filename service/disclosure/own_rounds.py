"""Cut every record of a round down to one player's bets, as round history."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from domain import events as e
from domain.rounds.fold import fold
from domain.rounds.record import BoxRecord, RoundRecord, Unknown
from domain.rounds.versions import (
    RoundVersion,
    State,
    imports_in_its_place,
    parts_in,
    retracted_continuations,
)
from importers.history.json_format import history_json
from journal.reader import Reader
from journal.reveals import read_reveals
from replay.evidence.abridging import WITHHELD, players_named
from replay.shuffles.seeds import revealed_seed


class _RecordWithState(NamedTuple):
    """One record of a round, and whether it counts."""

    state: State
    record: RoundRecord
    ruleset: str  # The digest.


def own_history(
    journal: Reader, versions: Sequence[RoundVersion], player: str, stop: int
) -> Iterator[tuple[State, dict[str, Any]]]:
    """Yield each record that has a bet of the player's, with its state."""
    found = [(version, each) for version in versions for each in _records_in(version)]
    commitments = {each.record.seeds.commitment for _, each in found if each.record.seeds}
    alone = {version.stream for version in versions if is_alone_in(version, player)}
    reveals = read_reveals(journal, commitments, stop)
    for version, (state, record, ruleset) in found:
        if own := _cut_to(player, record, version.stream in alone):
            seed = None
            if record.seeds and state == "stands":  # Otherwise the one that stands may be open.
                seed = revealed_seed(record, reveals[record.seeds.commitment].in_force)
            yield state, history_json(own, journal.ruleset(ruleset), seed)


def _records_in(version: RoundVersion) -> Iterator[_RecordWithState]:
    """Yield what counts in a version, and then each part or continuation that no longer does."""
    whole, ruleset = fold(version.events), version.opened.ruleset
    if not (version.is_in_parts and version.state == "retracted"):
        yield _RecordWithState(version.state, whole, ruleset)
    hides_hole_card = version.state == "stands" and whole.status == "open"
    for state, record, digest in _records_that_no_longer_count(version):
        dealer = record.dealer[:1] if hides_hole_card else record.dealer
        yield _RecordWithState(state, replace(record, dealer=dealer), digest)


def _records_that_no_longer_count(version: RoundVersion) -> Iterator[_RecordWithState]:
    if not version.is_in_parts:
        for record in retracted_continuations(version):
            yield _RecordWithState("retracted", record, version.opened.ruleset)
        return
    for part, record in parts_in(version.opened, [event for _, event in version.stored]):
        if part.origin.import_id in version.retractions:
            yield _RecordWithState("retracted", record, part.ruleset)
        elif imports_in_its_place(part, version.retractions):
            yield _RecordWithState("replaced", record, part.ruleset)


def _cut_to(player: str, record: RoundRecord, is_alone: bool) -> RoundRecord | None:
    """Return a record with only the boxes that the player bet on or behind, or None if none."""
    boxes = [share for box in record.boxes if (share := _own_share(player, box))]
    if not boxes:
        return None
    tags = {player: record.tags[player]} if player in record.tags else {}
    own = replace(record, boxes=boxes, tags=tags)
    is_whole = own.boxes == record.boxes
    if is_alone and is_whole:
        return own
    # The source's words on the whole round could be about anyone in it.
    reason, unknown = record.reason and WITHHELD, _without_words(record.unknown)
    return replace(own, is_partial=own.is_partial or not is_whole, reason=reason, unknown=unknown)


def _own_share(player: str, box: BoxRecord) -> BoxRecord | None:
    behind = [bet for bet in box.behind if bet.player == player]
    if box.player == player:
        return replace(box, behind=behind)
    if not behind:
        return None
    return replace(box.without_money(), behind=behind, unknown=_without_words(box.unknown))


def _without_words(unknown: tuple[Unknown, ...]) -> tuple[Unknown, ...]:
    return tuple(dict.fromkeys(Unknown(what, WITHHELD) for what, _ in unknown))


def is_alone_in(version: RoundVersion, player: str) -> bool:
    """Whether no other player has a bet in a round's stream, even one that no longer counts."""
    return players_named(event for _, event in version.stored) == {player}


def first_bet_of(player: str, version: RoundVersion) -> int | None:
    """Return the position of the player's first bet in a round's stream."""
    bets = (
        position
        for position, event in version.stored
        if isinstance(event, e.BetPlaced) and event.player == player
    )
    return next(bets, None)
