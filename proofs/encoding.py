"""Canonical base64: each value has one text, so no change to the text goes unnoticed."""

from base64 import b64decode, b64encode

from proofs.errors import MalformedError


def to_base64(data: bytes) -> str:
    return b64encode(data).decode()


def from_base64(text: str, what: str, size: int | None = None) -> bytes:
    """Decode canonical base64, of `size` bytes if given. `what` names the value in an error."""
    try:
        data = b64decode(text, validate=True)
    except ValueError:
        data = None
    if data is None or to_base64(data) != text:
        raise MalformedError(f"{what} is cut off, or is not base64")
    if size is not None and len(data) != size:
        raise MalformedError(f"{what} has {len(data)} bytes, and needs {size}")
    return data
