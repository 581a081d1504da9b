"""Show an auditor who has no copy of the journal that it has only grown."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from domain.errors import UnknownError
from domain.words import counted
from proofs.checkpoints import Checkpoint
from proofs.merkle import is_consistent
from proofs.notes import Verifier
from replay.evidence.consistency import prove_growth
from replay.evidence.proof_files import Consistency, proof_text, read_file
from service.core.home import Home
from service.integrity.trusted_inputs import (
    MAX_NOTE_BYTES,
    FailedProofError,
    TrustedCheckpoint,
    checking,
    read_text,
)


class Growth(NamedTuple):
    old: Checkpoint
    new: Checkpoint
    signed: str  # The new checkpoint, as it was signed.


def make_consistency(home: Home, trusted: TrustedCheckpoint) -> Consistency:
    """Prove that the journal has grown from an auditor's checkpoint, or raise if it has not.

    Its signature is the auditor's to check. A proof from any other root would fail.
    """
    old, seal = Checkpoint.parse(trusted.note.text), home.journal.seal()
    new = seal.checkpoint
    if old.origin == new.origin and old.size <= new.size:
        proof = seal.consistency_proof(old.size)
        if is_consistent(old.size, old.root, new.size, new.root, proof):
            return Consistency("cutcard-consistency/1", old.size, seal.signed, proof_text(proof))
    raise FailedProofError(why_not_grown(trusted.path, old, new))


def consistency_since(home: Home, old_size: int) -> Consistency:
    """Prove growth from an earlier size. The caller checks it against their own checkpoint."""
    seal = home.journal.seal()
    if old_size > seal.size:
        events = counted(seal.size, "event")
        raise UnknownError(f"The journal has {events}, fewer than {old_size:,}.")
    proof = proof_text(seal.consistency_proof(old_size))
    return Consistency("cutcard-consistency/1", old_size, seal.signed, proof)


def check_consistency(path: Path, trusted: TrustedCheckpoint, keys: Sequence[Verifier]) -> Growth:
    """Check a consistency proof's file against the auditor's checkpoint. It needs no home."""
    with checking(path, "consistency proof"):
        file = read_file(read_text(path, MAX_NOTE_BYTES), Consistency)
        old = trusted.opened_with(keys)
        return Growth(old, new=prove_growth(file, old, keys[-1]), signed=file.checkpoint)


def why_not_grown(path: Path, old: Checkpoint, new: Checkpoint, sound: int = 0) -> str:
    """Say why the journal does not follow from the checkpoint `old`.

    The first `sound` events are vouched for by a checkpoint that is earlier still.
    """
    if old.origin != new.origin:
        return f"The checkpoint {path} is of the journal {old.origin}, and this is {new.origin}."
    if old.size > new.size:
        return (
            f"The checkpoint {path} covers {counted(old.size, 'event')}, and the journal has "
            f"{new.size:,}: it was cut short, or put back to an older copy."
        )
    return (
        f"The journal was rewritten and signed again after the checkpoint {path}: its events "
        f"differ somewhere from position {sound + 1} to {old.size}."
    )
