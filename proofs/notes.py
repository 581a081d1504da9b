"""Signed notes (c2sp.org/signed-note) and their Ed25519 keys."""

import re
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from proofs.encoding import from_base64, to_base64
from proofs.errors import MalformedError, ProofError

KEY_BYTES = 32
MAX_SIGNATURES = 100

_ED25519 = b"\x01"
_ID_BYTES = 4
_SIGNATURE_BYTES = 64
_PRIVATE = "PRIVATE+KEY+"
_NAME = r"[^\s+\x00-\x1f\ud800-\udfff]+"
_KEY = re.compile(rf"({_NAME})\+([0-9a-f]{{8}})\+(\S+)")
_SIGNATURE = re.compile(rf"— ({_NAME}) (\S+)")
_NOT_TEXT = re.compile(r"[\x00-\x09\x0b-\x1f\ud800-\udfff]")


class Signature(NamedTuple):
    name: str
    key_id: bytes
    value: bytes

    @property
    def signer(self) -> str:
        """The label of the key that is said to have made this signature."""
        return f"{self.name}+{self.key_id.hex()}"


class Note(NamedTuple):
    """A text with its signatures. Trust nothing in it until `Verifier.open` has checked it."""

    text: str
    signatures: list[Signature]

    @classmethod
    def parse(cls, note: str) -> Self:
        if _NOT_TEXT.search(note):
            raise MalformedError("it holds characters that a signed note cannot")
        text, gap, block = note.rpartition("\n\n")
        if not gap or not block:
            raise MalformedError("it has no signature, and may be cut off")
        *lines, rest = block.split("\n")
        if rest:
            raise MalformedError("its last line is cut off")
        if len(lines) > MAX_SIGNATURES:
            raise MalformedError(f"it has more than {MAX_SIGNATURES} signatures")
        return cls(text + "\n", [_signature(line) for line in lines])

    def __str__(self) -> str:
        lines = (
            f"— {name} {to_base64(key_id + value)}\n" for name, key_id, value in self.signatures
        )
        return f"{self.text}\n{''.join(lines)}"


@dataclass(frozen=True)
class Verifier:
    """A named public key, which is written as NAME+ID+KEY."""

    name: str
    public_key: bytes

    @classmethod
    def parse(cls, text: str) -> Self:
        if _PRIVATE in text:
            raise MalformedError("it is a private key, which nobody else should be given")
        name, key_id, key = _key_parts(text)
        verifier = cls(name, key)
        _require_id(verifier, key_id)
        return verifier

    def __str__(self) -> str:
        return f"{self.label}+{to_base64(_ED25519 + self.public_key)}"

    @property
    def key_id(self) -> bytes:
        return sha256(f"{self.name}\n".encode() + _ED25519 + self.public_key).digest()[:_ID_BYTES]

    @property
    def label(self) -> str:
        """NAME+ID, which is how a signature names this key."""
        return f"{self.name}+{self.key_id.hex()}"

    def is_named_in(self, note: Note) -> bool:
        return any(signature.signer == self.label for signature in note.signatures)

    def open(self, note: Note) -> str:
        """Return the note's text, if this key signed it. Other keys' signatures are ignored."""
        if any(map(self._is_cut_off, note.signatures)):
            raise MalformedError("its signature is cut off")
        if not self.is_named_in(note):
            signer = note.signatures[0].signer
            raise ProofError(f"it names the key {signer} as its signer, not {self.label}")
        key = Ed25519PublicKey.from_public_bytes(self.public_key)
        try:
            for signature in note.signatures:
                if signature.signer == self.label:
                    key.verify(signature.value, note.text.encode())
        except InvalidSignature:
            raise ProofError("its signature does not fit its text") from None
        return note.text

    def _is_cut_off(self, signature: Signature) -> bool:
        """Whether this key's signature is cut short. Such a line may still be valid base64."""
        if signature.name != self.name or not self.key_id.startswith(signature.key_id):
            return False
        return len(signature.value) < _SIGNATURE_BYTES


class Signer:
    """A named private key."""

    def __init__(self, name: str, secret: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(secret)
        self.verifier = Verifier(name, self._key.public_key().public_bytes_raw())

    @classmethod
    def parse(cls, text: str) -> Self:
        if not text.startswith(_PRIVATE):
            raise MalformedError(f"it does not start with {_PRIVATE}")
        name, key_id, secret = _key_parts(text.removeprefix(_PRIVATE))
        signer = cls(name, secret)
        _require_id(signer.verifier, key_id)
        return signer

    def private_text(self) -> str:
        """Return the private key in the form that Go's `sumdb/note` reads."""
        secret = to_base64(_ED25519 + self._key.private_bytes_raw())
        return f"{_PRIVATE}{self.verifier.label}+{secret}"

    def sign(self, text: str) -> str:
        """Return the text as a signed note."""
        if not text.endswith("\n") or _NOT_TEXT.search(text):
            raise ValueError("a note is lines of plain text")
        key = self.verifier
        return str(Note(text, [Signature(key.name, key.key_id, self._key.sign(text.encode()))]))


def _signature(line: str) -> Signature:
    match = _SIGNATURE.fullmatch(line)
    if match is None:
        raise MalformedError("a line after its text is not a signature")
    data = from_base64(match[2], "its signature")
    return Signature(match[1], data[:_ID_BYTES], data[_ID_BYTES:])


def _key_parts(text: str) -> tuple[str, str, bytes]:
    """Split NAME+ID+KEY into the name, the id in hex and the key's bytes."""
    match = _KEY.fullmatch(text)
    if match is None:
        raise MalformedError("it does not have the form NAME+ID+KEY, and may be cut off")
    data = from_base64(match[3], "its last part", size=len(_ED25519) + KEY_BYTES)
    if not data.startswith(_ED25519):
        raise MalformedError("it is not an Ed25519 key")
    return match[1], match[2], data[len(_ED25519) :]


def _require_id(verifier: Verifier, key_id: str) -> None:
    if verifier.key_id.hex() != key_id:
        raise MalformedError("its id does not fit the rest, so a character of it has changed")
