"""Check, without the journal, that it has only grown since an earlier checkpoint."""

from domain.words import counted
from proofs.checkpoints import Checkpoint, open_checkpoint, read_checkpoint
from proofs.errors import ProofError
from proofs.merkle import is_consistent
from proofs.notes import Verifier
from replay.evidence.check import part
from replay.evidence.proof_files import Consistency, proof_bytes


def prove_growth(file: Consistency, old: Checkpoint, key: Verifier) -> Checkpoint:
    """Return the file's checkpoint if its proof leads to it from `old`. Else raise ProofError."""
    proof = proof_bytes(file.proof, "its proof")
    with part("its checkpoint"):
        new = open_checkpoint(read_checkpoint(file.checkpoint), key)
    if new.origin != old.origin:
        raise ProofError(f"it is of the journal {new.origin}, not {old.origin}")
    if file.old_size != old.size:
        raise ProofError(
            f"it starts from a checkpoint of {counted(file.old_size, 'event')}, not {old.size:,}"
        )
    if not is_consistent(old.size, old.root, new.size, new.root, proof):
        raise ProofError("its proof does not lead from the earlier checkpoint to its own")
    return new
