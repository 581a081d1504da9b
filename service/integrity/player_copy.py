"""Make a player's copy of a round's evidence, which names nobody else and none of their money."""

from msgspec.structs import replace

from domain import stored
from domain.errors import InputError
from domain.rounds.fold import fold
from journal.tables import Row
from replay.evidence.abridging import abridge, abridge_round
from replay.evidence.check import assemble
from replay.evidence.proof_files import Evidence, ProvenEvent, with_contents
from replay.one_player import agree, judge_for
from service.core.home import Home
from service.integrity.evidence import (
    EvidenceRows,
    evidence_rows,
    input_of,
    make_evidence,
    prove_rows,
    sign_evidence,
)
from service.rounds.on_record import conflicts_of_others
from service.rounds.replay import find_round


def evidence_for(home: Home, reference: str, player: str | None) -> Evidence:
    """Return the player's copy of a round's evidence, or with no player the whole round's."""
    if player is None:
        return make_evidence(home, reference)
    return make_player_copy(home, reference, player)


def make_player_copy(home: Home, reference: str, player: str) -> Evidence:
    """Return the evidence of one player's bets in a round, with the cards and the rules."""
    signer = home.journal.keys.signer()
    with home.views.current() as connection:
        located = find_round(connection, reference)
        found = evidence_rows(home.journal, connection, located, reference)
    if player not in fold(found.version.events).bettors_by_player():
        raise InputError(f"Player {player!r:.100} has no bet in round {reference}.")
    others_conflicts = conflicts_of_others(home.journal, found.version, player, found.seal.size)
    copy = _abridged(found, player, others_conflicts)
    copy = replace(copy, needs_other_bets=_needs_other_bets(found, copy, player))
    return sign_evidence(with_contents(copy, found.seal.checkpoint), signer, reference)


def _abridged(found: EvidenceRows, player: str, others_conflicts: set[str]) -> Evidence:
    """Return the copy, with its proof and no list of contents."""
    in_round = abridge_round([event for _, event in found.version.stored], player, others_conflicts)
    shown: list[Row] = []
    stand_ins: list[ProvenEvent] = []
    for row, event in zip(found.rows, stored.decode_all(found.rows), strict=True):
        position, stream, version = row[:3]
        kept = next(in_round) if stream == found.version.stream else abridge(event, player)
        if kept == event:
            shown.append(row)
        elif kept is not None:
            topic, body = stored.encode(kept)
            stand_ins.append(ProvenEvent(position, stream, version, topic, body.decode()))
    proved = prove_rows(found.seal, shown, found.hole_cards, together=True)
    left_out = len(found.rows) - len(shown) - len(stand_ins)
    return replace(
        proved, format="cutcard-evidence/3", player=player, abridged=stand_ins, left_out=left_out
    )


def _needs_other_bets(found: EvidenceRows, copy: Evidence, player: str) -> bool:
    """Whether the copy would be judged otherwise than the whole round is for this player.

    Another player's insurance can make the dealer peek, and their side bet can make him draw.
    """
    head = found.seal.checkpoint
    whole = prove_rows(found.seal, found.rows, found.hole_cards, together=True)
    return not agree(*(judge_for(player, input_of(assemble(head, file))) for file in (whole, copy)))
