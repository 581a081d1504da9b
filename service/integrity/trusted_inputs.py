"""Read what an auditor keeps outside a home: verifier keys, checkpoints and proof files."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from domain.errors import CutcardError
from importers.files.encoding import UTF_8, decode_text
from proofs.checkpoints import Checkpoint, open_checkpoint, read_checkpoint
from proofs.errors import MalformedError, ProofError
from proofs.notes import Note, Verifier

MAX_NOTE_BYTES = 1_000_000
MAX_PROOF_FILE_BYTES = 128_000_000

CHECKPOINT_HEADING = "Signed checkpoint:"  # In a daily digest.
# On its way, a digest may be wrapped or run together, and have its em dash changed.
_IN_A_DIGEST = re.compile(
    r"Signed\s+checkpoint:\s+(\S+)\s+([0-9]+)\s+(\S{44})\s+\S{1,3}\s+(\S+)\s+((?:\S\s*){91}=)"
)
_IN_A_REPORT = re.compile(
    rb'(?:\xef\xbb\xbf)?Report,.*?\r\nSigned checkpoint,"(?P<csv>[^"]+)"'
    rb'|\{"report": .*?, "checkpoint": (?P<json>"[^"]+")',
    re.DOTALL,
)


class FailedProofError(CutcardError):
    """A checkpoint or a proof could be read, and failed its check."""


class TrustedCheckpoint(NamedTuple):
    """A checkpoint from a file, whose signature has not been checked yet."""

    path: Path
    note: Note

    def opened_with(self, keys: Sequence[Verifier]) -> Checkpoint:
        """Check its signature, and return what it says. Raises FailedProofError."""
        with checking(self.path, "checkpoint"):
            return open_checkpoint(self.note, key_named_in(self.note, keys))


def key_named_in(note: Note, keys: Sequence[Verifier]) -> Verifier:
    """Return the key that the note names as its signer, or else the current one.

    The signer may be a key that has since been replaced.
    """
    return next((key for key in keys if key.is_named_in(note)), keys[-1])


@dataclass(frozen=True)
class TrustedInputs:
    """The keys and checkpoints that an auditor kept. The last key signs the journal now."""

    keys: Sequence[Verifier] = ()
    checkpoints: Sequence[TrustedCheckpoint] = ()

    @property
    def current_key(self) -> Verifier | None:
        return self.keys[-1] if self.keys else None


NO_TRUSTED_INPUTS = TrustedInputs()


@contextmanager
def checking(path: Path, what: str) -> Iterator[None]:
    """Turn the errors of `proofs` into messages that name the file, and `what` it holds."""
    try:
        yield
    except MalformedError as error:
        raise CutcardError(f"Cannot read the {what} {path}: {error}.") from None
    except ProofError as error:
        raise FailedProofError(f"The {what} {path} does not hold: {error}.") from None


def read_key(given: str) -> Verifier:
    """Read a verifier key that is given as text, or as the name of a file that holds it."""
    try:
        return Verifier.parse(given.strip())
    except MalformedError as error:
        # The message never quotes it, in case a private key was given by mistake.
        if not os.path.exists(given):  # noqa: PTH110 (a Path raises on a name that is too long)
            hint = "" if "+" in given else ", and no file has that name"
            raise CutcardError(f"Cannot read the verifier key: {error}{hint}.") from None
    with checking(Path(given), "verifier key"):
        return Verifier.parse(read_text(Path(given), MAX_NOTE_BYTES).strip())


def read_trusted_checkpoint(path: Path) -> TrustedCheckpoint:
    """Read a checkpoint's own file, a daily digest, or a report in CSV or JSON."""
    with checking(path, "checkpoint"):
        if in_a_report := _out_of_a_report(path):
            return TrustedCheckpoint(path, read_checkpoint(in_a_report))
        # Mail and terminals change line ends and pad lines. The signature is checked on the rest.
        lines = _out_of_a_digest(read_text(path, MAX_NOTE_BYTES)).strip().splitlines()
        text = "".join(f"{line.strip()}\n" for line in lines)
        return TrustedCheckpoint(path, read_checkpoint(text))


def _out_of_a_report(path: Path) -> str | None:
    """Return the checkpoint at the head of a report's file, which may be of any size."""
    if not os.path.isfile(path):  # noqa: PTH113 (a Path raises on a name that is too long)
        return None  # It may be a pipe, which can be read only once.
    with suppress(OSError, ValueError), path.open("rb") as file:  # `read_text` explains those.
        if found := _IN_A_REPORT.match(file.read(MAX_NOTE_BYTES)):
            return found["csv"].decode() if found["csv"] else str(json.loads(found["json"]))
    return None


def _out_of_a_digest(text: str) -> str:
    """Return the checkpoint in the text of a daily digest, and any other text as it is."""
    found = _IN_A_DIGEST.findall(text.replace("\\", ""))  # Markdown escapes + and =.
    if not found:
        return text
    if len(found) > 1:
        raise MalformedError("it holds several digests, and each needs a file of its own")
    origin, size, root, signer, signature = found[0]
    return f"{origin}\n{size}\n{root}\n\n— {signer} {''.join(signature.split())}"


def read_text(path: Path, max_bytes: int) -> str:
    """Return the text of a file that is neither empty nor too large. Raises MalformedError."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise MalformedError(str(error.strerror).lower()) from None
    if len(data) > max_bytes:
        raise MalformedError(f"it is larger than {max_bytes // 10**6} MB")
    try:
        # A byte-order mark may name another: PowerShell's `>` writes UTF-16. No code page is
        # guessed, since a wrong guess would make a sound proof fail.
        text = decode_text(data, declared=UTF_8)
    except UnicodeDecodeError:
        raise MalformedError("it is cut off, or is not UTF-8 text") from None
    if not text.strip():
        raise MalformedError("it is empty")
    return text
