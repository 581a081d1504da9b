"""Make one round's evidence file, and judge a round from such a file alone."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from marshmallow import ValidationError
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from domain import events as e
from domain.errors import CutcardError, InputError
from domain.rounds.fold import fold
from domain.rounds.versions import RoundVersion
from domain.stored import TOPICS
from domain.streams import retraction_stream, ruleset_stream, seed_stream, shoe_stream
from importers.rulesets.loading import ruleset_from, settings_of
from journal.reader import Reader
from journal.reveals import read_reveals
from journal.seal import Seal, hash_of
from journal.tables import Row
from projections.judging.seeds import earlier_uses
from projections.rounds.lookup import RoundLocation
from proofs.checkpoints import Checkpoint
from proofs.encoding import to_base64
from proofs.notes import Note, Signer, Verifier
from replay.evidence.abridging import Copy
from replay.evidence.check import Proven, part, prove
from replay.evidence.proof_files import (
    Evidence,
    HiddenEvent,
    ProvenEvent,
    proof_text,
    read_file,
    with_contents,
    write_file,
)
from replay.judging import RoundInput
from replay.one_player import judge_for
from service.core.home import Home
from service.integrity.trusted_inputs import MAX_PROOF_FILE_BYTES, checking, key_named_in, read_text
from service.rounds.event_feed import is_hole_card
from service.rounds.replay import Replay, find_round, read_round_version, replay_input
from service.rounds.replay_json import replay_json

# A proof for each event is what other software can check, and takes 1 kB or more an event.
MAX_EVENTS_PROVED_SINGLY = 2000
_ROOM_FOR_SIGNATURES_BYTES = 1000  # A file's two take about 270.


class CheckedEvidence(Struct):
    """The key and checkpoint that an evidence file was proven against, and its round."""

    key: Verifier
    head: Checkpoint
    replay: Replay


class EvidenceRows(Struct):
    """Every event that a round's verdict rests on, as of one signed head."""

    seal: Seal
    version: RoundVersion
    rows: list[Row]  # In the journal's order.
    hole_cards: set[int]  # The positions of those that nobody may see yet.


class TooLargeError(InputError):
    """A round's evidence would be larger than `verify-evidence` reads."""


def make_evidence(home: Home, reference: str) -> Evidence:
    """Return every event that a round's verdict rests on, with the proof of its inclusion."""
    signer = home.journal.keys.signer()
    with home.views.current() as connection:
        located = find_round(connection, reference)
        unsigned = unsigned_evidence(home.journal, connection, located, reference)
    return sign_evidence(unsigned, signer, reference)


def unsigned_evidence(
    journal: Reader, connection: Connection, located: RoundLocation, reference: str
) -> Evidence:
    """Return a round's evidence, with the bare texts of its checkpoint and list of contents."""
    found = evidence_rows(journal, connection, located, reference)
    together = len(found.rows) > MAX_EVENTS_PROVED_SINGLY
    evidence = prove_rows(found.seal, found.rows, found.hole_cards, together=together)
    return with_contents(evidence, found.seal.checkpoint)


def evidence_rows(
    journal: Reader, connection: Connection, located: RoundLocation, reference: str
) -> EvidenceRows:
    """Read the events of a round that stands, and those of its rules, its shoe and its seeds."""
    # One head for all of it: the list of contents is true of that moment.
    seal = journal.seal()
    version = read_round_version(journal, located, seal.size)
    record = fold(version.events)
    earlier = earlier_uses(connection, {version.stream: record})
    if version.state != "stands":
        raise InputError(f"Round {reference} was {version.state}, so it has no evidence to give.")
    opened = version.opened
    hidden = set()
    if record.status == "open":
        hidden = {position for position, event in version.stored if is_hole_card(event)}
    streams = [version.stream, *map(retraction_stream, version.retractions)]
    streams += [shoe_stream(opened.committed_shoe)] if opened.committed_shoe else []
    seed_retractions: list[str] = []
    if record.seeds and record.status != "open":  # Its seed would give the hole card away.
        commitment = record.seeds.commitment
        streams.append(seed_stream(commitment))
        retracted = read_reveals(journal, [commitment], seal.size)[commitment].retracted
        seed_retractions = [
            retraction_stream(name) for name in retracted if name not in version.retractions
        ]
    rows = list(journal.rows_of(streams, seal.size))
    located.require_all(len(rows))
    rows += journal.rows_of(seed_retractions, seal.size)
    for first in earlier.values():
        rows += _opening_and_seeds(journal.rows_of([first.stream], seal.size))
    rows += journal.rows_of([ruleset_stream(opened.ruleset)], seal.size)
    rows.sort(key=lambda row: row[0])
    return EvidenceRows(seal, version, rows, hidden)


def surely_fits(unsigned: Evidence) -> bool:
    """Whether the evidence would be within the limit once it is signed, by whatever key."""
    return len(write_file(unsigned)) + _ROOM_FOR_SIGNATURES_BYTES <= MAX_PROOF_FILE_BYTES


def sign_evidence(unsigned: Evidence, signer: Signer, reference: str) -> Evidence:
    """Sign the checkpoint and the list of contents. Raises TooLargeError.

    One key has to sign both, and an earlier checkpoint's own key may have been replaced.
    """
    checkpoint, contents = signer.sign(unsigned.checkpoint), signer.sign(unsigned.contents)
    evidence = replace(unsigned, checkpoint=checkpoint, contents=contents)
    # Nobody should be sent a file that will fail.
    if (size := len(write_file(evidence))) > MAX_PROOF_FILE_BYTES:
        events = len(evidence.events) + len(evidence.hole_cards)
        raise TooLargeError(
            f"The evidence of {reference} would take {size / 10**6:,.1f} MB for its "
            f"{events:,} events, and the limit is {MAX_PROOF_FILE_BYTES // 10**6} MB."
        )
    with checking(Path(reference), "evidence of"):
        prove(evidence, signer.verifier)
    return evidence


def prove_rows(seal: Seal, rows: Sequence[Row], hidden: set[int], *, together: bool) -> Evidence:
    """Return evidence with a proof for each row, or one for all, and no list of contents.

    Of the `hidden` positions, it gives the hash alone.
    """
    evidence = Evidence("cutcard-evidence/1", seal.checkpoint.text, "", [])
    for row in rows:
        position, stream, version, topic, body = row
        proof = [] if together else proof_text(seal.inclusion_proof(position))
        if position in hidden:
            evidence.hole_cards.append(HiddenEvent(position, to_base64(hash_of(row)), proof))
        else:
            event = ProvenEvent(position, stream, version, topic, body.decode(), proof)
            evidence.events.append(event)
    if together:
        evidence.format = "cutcard-evidence/2"
        evidence.proof = proof_text(seal.joint_proof(row[0] for row in rows))
    return evidence


def _opening_and_seeds(rows: Iterable[Row]) -> list[Row]:
    """Return as much of another round as shows its seeds, and nothing of its players or cards."""
    latest = {row[3]: row for row in rows}  # A retracted continuation may have left earlier seeds.
    return [latest[TOPICS[e.RoundOpened]], latest[TOPICS[e.RoundSeeded]]]


def check_evidence(path: Path, keys: Sequence[Verifier]) -> CheckedEvidence:
    """Prove a file's events against one of these keys, and judge its round from them."""
    with checking(path, "evidence"):
        evidence = read_file(read_text(path, MAX_PROOF_FILE_BYTES), Evidence)
        with part("its checkpoint"):
            key = key_named_in(Note.parse(evidence.checkpoint), keys)
        proven = prove(evidence, key)
    try:
        return CheckedEvidence(key, proven.head, replay_proven(proven))
    except CutcardError as error:
        raise CutcardError(
            f"The evidence {path} is as sealed, but cannot be judged: {error}"
        ) from None


def evidence_json(checked: CheckedEvidence) -> dict[str, Any]:
    copy = checked.replay.copy
    return replay_json(checked.replay) | {
        "copy": _copy_json(copy) if copy else None,
        "intact": True,
        "origin": checked.head.origin,
        "size": checked.head.size,
        "rules": settings_of(checked.replay.rules),
    }


def _copy_json(copy: Copy) -> dict[str, Any]:
    return {
        "player": copy.player,
        "left_out": copy.left_out,
        "abridged": len(copy.abridged),
        "caveats": copy.caveats,
    }


def replay_proven(proven: Proven) -> Replay:
    """Judge a round from its proven events alone. A player's copy is judged for that player."""
    round_ = input_of(proven)
    if (copy := proven.copy) is None:
        return replay_input(round_)
    judgement = judge_for(copy.player, round_, needs_other_bets=copy.needs_other_bets)
    return replace(replay_input(round_, judgement), copy=copy)


def input_of(proven: Proven) -> RoundInput:
    """Return what the referee takes. Raises CutcardError if the events are not a possible round."""
    try:
        # Whoever holds a key can seal impossible rules, or 6:5 under the name of `five-box`.
        rules = ruleset_from(settings_of(proven.rules))
    except ValidationError:
        raise CutcardError("its ruleset is not a possible one.") from None
    version = proven.round_version
    return RoundInput(
        version, fold(version.events), rules, dealing=proven.dealing, seeds=proven.seeds
    )
