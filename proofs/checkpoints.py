"""Checkpoints (c2sp.org/tlog-checkpoint): a log's name, size and root, as a signed note."""

import re
from typing import NamedTuple, Self

from proofs.encoding import from_base64, to_base64
from proofs.errors import MalformedError, ProofError
from proofs.merkle import HASH_BYTES
from proofs.notes import Note, Signer, Verifier

_SIZE = re.compile("0|[1-9][0-9]{0,17}")


class Checkpoint(NamedTuple):
    """The state of a log: its name, its number of leaves and its tree's root hash."""

    origin: str
    size: int
    root: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a checkpoint from a note's text. Lines after the third are ignored as extensions."""
        lines = text.split("\n")[:-1]
        if len(lines) < 3 or not all(lines):
            raise MalformedError("it does not start with an origin, a size and a root")
        if not _SIZE.fullmatch(lines[1]):
            raise MalformedError("its second line is not a size")
        return cls(lines[0], int(lines[1]), from_base64(lines[2], "its root", HASH_BYTES))

    @property
    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{to_base64(self.root)}\n"


def sign_checkpoint(signer: Signer, size: int, root: bytes) -> str:
    """Return a signed checkpoint. The log's name in it is the name of the key."""
    return signer.sign(Checkpoint(signer.verifier.name, size, root).text)


def read_checkpoint(signed: str) -> Note:
    """Parse a note and check that it has a checkpoint's form. Its signature is not checked."""
    note = Note.parse(signed)
    Checkpoint.parse(note.text)
    return note


def open_checkpoint(note: Note, verifier: Verifier) -> Checkpoint:
    """Return the note's checkpoint, if this key signed it and it is of this key's log."""
    checkpoint = Checkpoint.parse(verifier.open(note))
    if checkpoint.origin != verifier.name:
        raise ProofError(f"it is of the log {checkpoint.origin}, not {verifier.name}")
    return checkpoint
