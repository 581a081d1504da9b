"""Check a round's evidence with nothing but a verifier key, and return what it proves."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct

from domain import stored
from domain.errors import DamagedJournalError
from domain.events import (
    ROUND_ENDINGS,
    CardDealt,
    Event,
    ImportRetracted,
    RoundOpened,
    RoundSeeded,
    RulesetAdopted,
    SeedRevealed,
)
from domain.rounds.reveals import reveals_of
from domain.rounds.versions import Retractions, RoundVersion, imports_in, round_version_of
from domain.rules import Ruleset, digest_of
from domain.streams import (
    ROUND_PREFIX,
    Placed,
    retraction_stream,
    round_stream,
    ruleset_stream,
    seed_stream,
    shoe_stream,
)
from proofs.checkpoints import Checkpoint, open_checkpoint, read_checkpoint
from proofs.encoding import from_base64
from proofs.errors import MalformedError, ProofError
from proofs.merkle import HASH_BYTES, are_included, is_included
from proofs.notes import Note, Verifier
from replay.evidence.abridging import Copy, may_stand_in, players_named
from replay.evidence.proof_files import (
    Evidence,
    HiddenEvent,
    ProvenEvent,
    contents_text,
    proof_bytes,
)
from replay.shuffles.dealing import Dealing, dealing_of
from replay.shuffles.seeds import SeedEvidence
from replay.shuffles.shoe import CommittedShoe

# Any card will do: nothing looks at the hole card of an open round.
_FACE_DOWN = CardDealt("2S", "hole")

_Streams = dict[str, list[ProvenEvent]]  # By name.
_Leaves = list[tuple[int, bytes, list[bytes]]]


class Proven(Struct):
    """What a file of evidence proves: all that the referee needs to judge its round."""

    head: Checkpoint
    round_version: RoundVersion
    rules: Ruleset
    dealing: Dealing | None
    seeds: SeedEvidence | None
    copy: Copy | None  # None if it is the whole round's.


def prove(evidence: Evidence, key: Verifier) -> Proven:
    """Check the evidence's signatures and proofs, and that it holds one whole round.

    Raise MalformedError for what cannot be read, and ProofError for what does not hold. Parsing
    comes first, so that a file that is cut off is not reported as a failed proof.
    """
    with part("its checkpoint"):
        checkpoint = read_checkpoint(evidence.checkpoint)
    with part("its list of contents"):
        contents = Note.parse(evidence.contents)
    leaves, joint_proof = _leaves(evidence), proof_bytes(evidence.proof, "its proof")
    with part("its checkpoint"):
        head = open_checkpoint(checkpoint, key)
    if evidence.has_a_joint_proof:
        _require_included_together(leaves, joint_proof, head)
    else:
        _require_each_included(leaves, head)
    with part("its list of contents"):
        signed = key.open(contents)
    proven = assemble(head, evidence)
    if signed != contents_text(head, evidence):
        raise ProofError(
            "it does not hold exactly the events that its signed list of contents names"
        )
    return proven


@contextmanager
def part(name: str) -> Iterator[None]:
    """Put the name of the part being checked in front of any error's message."""
    try:
        yield
    except (MalformedError, ProofError) as error:
        raise type(error)(f"{name}: {error}") from None


def _require_each_included(leaves: _Leaves, head: Checkpoint) -> None:
    for position, leaf, proof in leaves:
        if not is_included(leaf, position - 1, head.size, proof, head.root):
            raise ProofError(f"its event at position {position} is not the one that was sealed")


def _require_included_together(leaves: _Leaves, proof: list[bytes], head: Checkpoint) -> None:
    by_index = {position - 1: leaf for position, leaf, _ in leaves}
    # Of two events at one position, only one would be proved.
    if len(by_index) < len(leaves) or not are_included(by_index, head.size, proof, head.root):
        raise ProofError("its events are not those that were sealed")


def _leaves(evidence: Evidence) -> _Leaves:
    """Return each event's position, leaf hash and inclusion proof."""
    leaves: list[tuple[ProvenEvent | HiddenEvent, bytes]] = []
    leaves += ((event, event.hash) for event in evidence.events)
    for hole in evidence.hole_cards:
        leaves.append((hole, from_base64(hole.leaf_hash, "the hole card's hash", HASH_BYTES)))
    return [
        (item.position, hashed, proof_bytes(item.proof, f"the proof for position {item.position}"))
        for item, hashed in leaves
    ]


def _by_stream(evidence: Evidence) -> _Streams:
    events = sorted([*evidence.events, *evidence.abridged], key=attrgetter("position"))
    for listed in evidence.events, evidence.abridged, events:
        if any(one.position >= other.position for one, other in pairwise(listed)):
            raise ProofError("its events are repeated, or out of order")
    streams: _Streams = {}
    for event in events:
        streams.setdefault(event.stream, []).append(event)
    return streams


def assemble(head: Checkpoint, evidence: Evidence) -> Proven:
    """Check that the events are one round that stands, what it needs, and nothing else.

    The key's holder makes this file, so what the events can show is not taken on trust. Each
    stream is taken out of `streams` as it is used, and none may be left.
    """
    streams, holes = _by_stream(evidence), evidence.hole_cards
    rounds = [stream for stream in streams if stream.startswith(ROUND_PREFIX)]
    # A second round may be there only to show that it used the same nonce first.
    only_seeds = [name for name in rounds if _shows_only_seeds(streams[name])]
    first_use = only_seeds[0] if only_seeds and len(rounds) > 1 else None
    if first_use:
        rounds.remove(first_use)
    if len(rounds) != 1:
        raise ProofError(f"it holds the events of {len(rounds)} rounds")
    stream = rounds[0]
    round_ = _decoded(streams.pop(stream), holes, evidence.left_out)
    opened = round_[0].event
    if not isinstance(opened, RoundOpened) or not _is_stream_of(stream, opened):
        raise ProofError(f"{stream} does not start with the opening of its round")
    retractions = _retractions(streams, imports_in(event for _, event in round_))
    version = round_version_of(stream, round_, retractions)
    if version.state != "stands":
        raise ProofError(f"{stream} is not the version of a round that stands")
    opened = version.opened  # A round in parts has the rules of its first part in force.
    shown = (event for event in version.events if event is not _FACE_DOWN)
    if holes and any(map(_rules_out_a_hidden_card, shown)):
        raise ProofError("it hides an event that is not the hole card of an open round")
    rules = _rules(_decoded(streams.pop(ruleset_stream(opened.ruleset), [])), opened.ruleset)
    dealing = None
    if opened.committed_shoe:
        shoe = CommittedShoe(_decoded(streams.pop(shoe_stream(opened.committed_shoe), [])))
        dealing = dealing_of(shoe, version.placed)
    seeds = _seed_evidence(streams, version, retractions, first_use)
    if streams:
        raise ProofError(f"it holds events of {next(iter(streams))}, which are not this round's")
    return Proven(head, version, rules, dealing, seeds, _copy(head, evidence, version))


def _copy(head: Checkpoint, evidence: Evidence, version: RoundVersion) -> Copy | None:
    """Check that a player's copy has their bets and no others, and proves all that it must."""
    if evidence.player is None:
        return None
    abridged = list(map(_event_of, evidence.abridged))
    for stand_in, event in zip(evidence.abridged, abridged, strict=True):
        if not (0 < stand_in.position <= head.size and may_stand_in(event, stand_in.stream)):
            raise ProofError(f"its event at position {stand_in.position} has no proof")
    stored_events = (event for _, event in version.stored)
    if not players_named(stored_events) == players_named(version.events) == {evidence.player}:
        raise ProofError("it does not hold the bets of its player, and of nobody else")
    return Copy(evidence.player, evidence.left_out, abridged, evidence.needs_other_bets)


def _retractions(streams: _Streams, imports: Iterable[str]) -> dict[str, ImportRetracted]:
    """Take the retractions of these imports out of `streams`."""
    return {
        name: retracted
        for name in imports
        for _, retracted in _decoded(streams.pop(retraction_stream(name), []))
        if isinstance(retracted, ImportRetracted)
    }


def _shows_only_seeds(events: list[ProvenEvent]) -> bool:
    topics = [event.topic for event in events]
    return topics == [stored.TOPICS[RoundOpened], stored.TOPICS[RoundSeeded]]


def _seed_evidence(
    streams: _Streams, version: RoundVersion, retractions: Retractions, first_use: str | None
) -> SeedEvidence | None:
    """Take out of `streams` the round's reveals, and the round that used its nonce first."""
    seeds = next((event for event in version.events if isinstance(event, RoundSeeded)), None)
    if seeds is None:
        return None
    stream = _decoded(streams.pop(seed_stream(seeds.commitment), []))
    reveals = [event for _, event in stream if isinstance(event, SeedRevealed)]
    imports = [reveal.origin.import_id for reveal in reveals]
    retracted = {*retractions, *_retractions(streams, imports)}
    evidence = SeedEvidence(reveals_of(reveals, retracted).in_force)
    if first_use:
        opening, seeded = streams.pop(first_use)
        other, its_seeds = _event_of(opening), _event_of(seeded)
        assert isinstance(other, RoundOpened)  # Their topics say so.
        assert isinstance(its_seeds, RoundSeeded)
        is_another = other.source == version.opened.source and other.round != version.opened.round
        is_earlier = opening.position < version.position
        if not (
            is_another and is_earlier and _is_stream_of(first_use, other) and its_seeds == seeds
        ):
            raise ProofError(f"{first_use} is not an earlier round with the same seeds and nonce")
        evidence.first_used_by = other.round
    return evidence


def _is_stream_of(stream: str, opened: RoundOpened) -> bool:
    """Whether the stream's name is that of some version of the round that was opened."""
    number = stream.removeprefix(f"{ROUND_PREFIX}{opened.source}/").partition("/")[0]
    is_number = number.isascii() and number.isdigit() and len(number) < 10
    return is_number and stream == round_stream(opened.source, opened.round, int(number))


def _decoded(
    events: list[ProvenEvent], holes: Sequence[HiddenEvent] = (), left_out: int = 0
) -> list[Placed]:
    """Decode a stream, with a face-down card for each hidden event.

    After its first event, the stream may lack as many as `left_out`, and no more.
    """
    placed: list[Placed] = []
    missing = 0
    last_first = sorted((hole.position for hole in holes), reverse=True)
    hidden = [Placed(position, _FACE_DOWN) for position in last_first]
    for event in events:
        while hidden and placed and hidden[-1].position < event.position:
            placed.append(hidden.pop())
        expected = len(placed) + missing + 1
        missing += event.version - expected
        if event.version < expected or missing > (left_out if placed else 0):
            raise ProofError(f"event {expected} of {event.stream} is left out")
        placed.append(Placed(event.position, _event_of(event)))
    return placed + hidden[::-1]


def _event_of(event: ProvenEvent) -> Event:
    try:
        return stored.decode(event.stream, event.version, event.topic, event.body.encode())
    except DamagedJournalError as error:
        raise MalformedError(str(error).removesuffix(".")) from None


def _rules_out_a_hidden_card(event: Event) -> bool:
    """Whether the event shows a hole card or ends the round, which leaves nothing to hide."""
    is_hole_card = isinstance(event, CardDealt) and event.to == "hole"
    return is_hole_card or type(event) in ROUND_ENDINGS


def _rules(adoption: list[Placed], digest: str) -> Ruleset:
    match adoption:
        case [Placed(_, RulesetAdopted(rules=rules))] if digest_of(rules) == digest:
            return rules
    raise ProofError("the ruleset that the round was played under is left out")
