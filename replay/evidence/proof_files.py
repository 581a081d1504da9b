"""The files that carry proofs to others (docs/evidence.md). Reading checks only their form."""

import json
from datetime import date
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from domain import stored
from domain.events import Book
from proofs.checkpoints import Checkpoint
from proofs.encoding import from_base64, to_base64
from proofs.errors import MalformedError
from proofs.merkle import HASH_BYTES, leaf_hash

MAX_SAMPLE = 10_000  # Rounds in a pack's sample.

# It is part of the signed format, so not a letter of it may change.
STATEMENT_ON_A_COPY = (
    "This is one player's copy of a round.",
    "It leaves out only other players' bets, payments and conflicts, and the operator's tags.",
    "An abridged event lacks only other people's names, money and words.",
    "The seal cannot show that. It rests on the signature of this list.",
)

Count = Annotated[int, Meta(ge=0, le=10**18)]
Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]  # SHA-256.


class _Part(Struct, omit_defaults=True, forbid_unknown_fields=True):
    pass


class ProvenEvent(_Part):
    """An event as it is stored, with the proof that it is in the tree."""

    position: Count
    stream: str
    version: Count
    topic: str
    body: str  # The stored bytes, which are UTF-8. Parsed and written again, they might differ.
    proof: list[str] = []  # In format 1.

    @property
    def hash(self) -> bytes:
        """Its leaf's hash."""
        return leaf_hash(stored.leaf(self.stream, self.version, self.topic, self.body.encode()))


class HiddenEvent(_Part):
    """A hole card, given only by its leaf's hash and the proof of that."""

    position: Count
    leaf_hash: str
    proof: list[str] = []  # In format 1.


class Evidence(_Part):
    """A round's events, with all that is needed to prove them and to judge the round."""

    format: Literal["cutcard-evidence/1", "cutcard-evidence/2", "cutcard-evidence/3"]
    checkpoint: str
    contents: str  # A signed note of `contents_text`.
    events: list[ProvenEvent]
    # Only while the round is open. There are two if a retracted continuation dealt one too.
    hole_cards: list[HiddenEvent] = []
    proof: list[str] = []  # From format 2 on: one joint proof for all the events.
    # The rest are in format 3, a player's copy. Only `contents` vouches for them.
    player: str | None = None
    abridged: list[ProvenEvent] = []  # Stand-ins for sealed events. They are not in the tree.
    left_out: Count = 0  # How many events of the round's stream the file lacks altogether.
    needs_other_bets: bool = False  # Without them, the referee would reach another verdict.

    @property
    def has_a_joint_proof(self) -> bool:
        return self.format != "cutcard-evidence/1"

    def __post_init__(self) -> None:
        parts: list[ProvenEvent | HiddenEvent] = [*self.events, *self.hole_cards, *self.abridged]
        unused = [part.proof for part in parts] if self.has_a_joint_proof else [self.proof]
        if any(unused):
            raise ValueError(f"it has a `proof` where {self.format} has none")
        if self.format == "cutcard-evidence/3":
            if not self.player:
                raise ValueError("it does not say whose copy it is")
        elif self.player is not None or self.abridged or self.left_out or self.needs_other_bets:
            raise ValueError(f"it has the keys of a player's copy, which {self.format} is not")


class Consistency(_Part):
    """The proof that a checkpoint's tree extends an earlier one of `old_size` events."""

    format: Literal["cutcard-consistency/1"]
    old_size: Count
    checkpoint: str
    proof: list[str]


class PackedFile(_Part):
    """A file of a pack."""

    name: str
    bytes: Count
    sha256: Digest


class SampledRound(_Part):
    """A round of a pack's sample."""

    rank: Digest
    source: str
    round: str
    evidence: str | None  # The name of its file, or None if that would be too large.


class PackContents(_Part):
    """What a pack was asked to cover, and all that it holds (docs/packs.md)."""

    format: Literal["cutcard-pack/1"]
    release: Annotated[
        str, Meta(pattern=r"\A[0-9A-Za-z.+!-]{1,40}\Z")
    ]  # Of Cutcard, which made it.
    checkpoint: str  # Its three lines, with no signature.
    first_day: date
    last_day: date
    timezone: str
    book: Book
    tags: dict[str, str]
    seed: str
    sample_size: Annotated[int, Meta(ge=1, le=MAX_SAMPLE)]  # As it was asked for.
    rounds: Count  # All that the sample was drawn from.
    sample: list[SampledRound]
    files: list[PackedFile]


File = TypeVar("File", Evidence, Consistency, PackContents)
_FORMATS = {
    Evidence: "cutcard-evidence",
    Consistency: "cutcard-consistency",
    PackContents: "cutcard-pack",
}
_KNOWN_FORMATS = (
    "cutcard-evidence/1",
    "cutcard-evidence/2",
    "cutcard-evidence/3",
    "cutcard-consistency/1",
    "cutcard-pack/1",
)


def contents_text(head: Checkpoint, evidence: Evidence) -> str:
    """Return the text that the key signs to say exactly which events the evidence holds.

    A tree can prove that an event is there, but not that no other is. The second line is never a
    number, so this cannot pass for a checkpoint.
    """
    lines = ["events " + " ".join(str(event.position) for event in evidence.events)]
    lines += (f"hole-card {hole.position}" for hole in evidence.hole_cards)
    name = "cutcard-evidence/1"
    if evidence.player is not None:
        name = evidence.format
        lines += f"player {to_base64(evidence.player.encode())}", f"left-out {evidence.left_out}"
        lines += (f"abridged {each.position} {to_base64(each.hash)}" for each in evidence.abridged)
        lines += ["needs-other-bets"] if evidence.needs_other_bets else []
        lines += STATEMENT_ON_A_COPY
    return f"{name}\n{head.text}" + "".join(f"{line}\n" for line in lines)


def with_contents(evidence: Evidence, head: Checkpoint) -> Evidence:
    """Return the evidence with the text of its list of contents, which is not signed yet."""
    return replace(evidence, contents=contents_text(head, evidence))


def proof_text(proof: list[bytes]) -> list[str]:
    return list(map(to_base64, proof))


def proof_bytes(proof: list[str], whose: str) -> list[bytes]:
    """Decode a proof's hashes. `whose` names the proof in an error."""
    return [from_base64(text, f"a hash in {whose}", HASH_BYTES) for text in proof]


def write_file(file: Evidence | Consistency | PackContents) -> str:
    """Return the file as JSON in ASCII, which no mail program or editor can misread."""
    return json.dumps(msgspec.to_builtins(file), indent=1) + "\n"


def read_file(text: str, kind: type[File]) -> File:
    """Parse a file of this kind, or raise MalformedError. No proof in it is checked."""
    try:
        parsed = json.loads(text, object_pairs_hook=_no_key_twice)
        json.dumps(parsed, ensure_ascii=False).encode()  # Refuses half of a surrogate pair.
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise MalformedError(f"it is cut off, or is not JSON ({where})") from None
    except (ValueError, RecursionError):
        raise MalformedError("it holds a value that no such file can") from None
    name = parsed.get("format") if isinstance(parsed, dict) else None
    if not isinstance(name, str) or not name.startswith(f"{_FORMATS[kind]}/"):
        raise MalformedError(f"its format is not {_FORMATS[kind]}/1")
    if name not in _KNOWN_FORMATS:
        raise MalformedError(f"its format is {name!r:.60}. If a newer release wrote it, upgrade")
    try:
        return msgspec.convert(parsed, kind)
    except msgspec.ValidationError as error:
        raise MalformedError(f"{error!s:.200}") from None


def _no_key_twice(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, of which a person would read the first and a program the last."""
    parsed = dict(pairs)
    if len(parsed) != len(pairs):
        raise MalformedError("an object in it has the same key twice")
    return parsed
