"""The journal's key files. They are not in the database, so whoever changes it cannot re-sign."""

import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from domain.errors import CutcardError
from proofs.errors import MalformedError
from proofs.notes import KEY_BYTES, Signer, Verifier

MAX_KEY_FILE_BYTES = 4096


class KeyFileError(CutcardError):
    """A key file is missing, unreadable, exposed or not the right one."""


@dataclass(frozen=True)
class Keys:
    """Where a journal's signing key and verifier key are kept."""

    signing_file: Path
    verifier_file: Path
    trusted: Verifier | None = None  # The user's own copy. It overrides both files.

    def signer(self) -> Signer:
        """Read the signing key. Refuse one that other users have access to."""
        path = self.signing_file
        if not os.path.lexists(path):
            raise KeyFileError(
                f"Cannot sign: there is no signing key at {path}. If it is kept elsewhere, set "
                "CUTCARD_SIGNING_KEY_FILE. If it is lost, see `cutcard replace-key --help`."
            )
        signer = _read_signer(path)
        if os.name == "posix" and path.stat().st_mode & 0o077:
            raise KeyFileError(
                f"Cannot sign: other users have access to {path}. Run `chmod 600` on it, and "
                "`cutcard replace-key` if they may have read it."
            )
        return signer

    def verifier(self) -> Verifier:
        """Return the key that checks the seal. A signing key that is at hand has to match it."""
        if self.trusted:
            return self.trusted
        own = None
        with suppress(KeyFileError):
            own = _read_signer(self.signing_file).verifier
        if not self.verifier_file.exists():
            if own:
                return own
            raise KeyFileError(
                f"The seal cannot be checked: {self.verifier_file} is missing. Put the line that "
                "`cutcard key` once printed in it, from a backup or an auditor's copy."
            )
        try:
            published = Verifier.parse(_read(self.verifier_file))
        except MalformedError as error:
            raise KeyFileError(f"{self.verifier_file} is not a verifier key: {error}.") from None
        if own and own != published:
            raise KeyFileError(
                f"{self.signing_file} holds the key {own.label}, and {self.verifier_file} names "
                f"{published.label}. One of them is another journal's, or has been swapped."
            )
        return published

    def require_none(self) -> None:
        """Refuse if a key file exists. Two journals under one key would look like a forgery."""
        for path in (self.signing_file, self.verifier_file):
            if os.path.lexists(path):
                raise KeyFileError(
                    f"Cannot start a journal: {path} is the key of another, and a key signs one "
                    "journal only. Restore that journal, check CUTCARD_DATABASE_URL if it is in "
                    "PostgreSQL, or name a new home and key file."
                )

    def require_replaceable(self, old: Verifier) -> None:
        """Refuse if a new key would overwrite a file that does not hold the key `old`."""
        path = self.signing_file
        if not os.path.lexists(path):
            return
        with suppress(KeyFileError):
            if _read_signer(path).verifier == old:
                return
        raise KeyFileError(
            f"{path} is damaged or is not this journal's key, and would be lost. Move it first."
        )

    # A new key waits beside the old until the journal's head is signed with it, so that a crash
    # on either side of that commit leaves a key that fits.

    @property
    def _waiting_file(self) -> Path:
        return self.signing_file.with_name(f"{self.signing_file.name}.new")

    def make(self, origin: str | None = None) -> Signer:
        """Make a new key, and leave it waiting."""
        signer = Signer(origin or f"cutcard/{secrets.token_hex(8)}", secrets.token_bytes(KEY_BYTES))
        _write(self._waiting_file, signer.private_text(), mode=0o600)
        return signer

    def waiting(self) -> Signer | None:
        """Return the key that has been made and not yet put in place, if any."""
        try:
            return _read_signer(self._waiting_file)
        except KeyFileError:
            return None

    def put_in_place(self, signer: Signer) -> None:
        """Make the waiting key the journal's key."""
        _write(self.verifier_file, str(signer.verifier), mode=0o644)
        self._waiting_file.replace(self.signing_file)
        sync_folder(self.signing_file.parent)


def _read_signer(path: Path) -> Signer:
    try:
        return Signer.parse(_read(path))
    except MalformedError as error:
        raise KeyFileError(f"{path} is not a signing key: {error}.") from None


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(MAX_KEY_FILE_BYTES).decode("utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise KeyFileError(f"Cannot read the key {path}: {error.strerror}.") from None


def _write(path: Path, line: str, mode: int) -> None:
    """Write the file atomically and durably, with never more permissions than `mode`."""
    try:
        handle, name = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")
        try:
            with os.fdopen(handle, "w", encoding="utf-8") as file:
                file.write(f"{line}\n")
                file.flush()
                os.fsync(handle)
            Path(name).chmod(mode)
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)
        sync_folder(path.parent)
    except OSError as error:
        raise KeyFileError(f"Cannot write a key in {path.parent}: {error.strerror}.") from None


def sync_folder(folder: Path) -> None:
    """Flush a folder's list of files to disk, so that a new name survives a crash."""
    if os.name == "posix":
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
