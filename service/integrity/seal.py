"""Check the journal against its seal and an auditor's checkpoints, and replace its key."""

from collections.abc import Callable
from dataclasses import dataclass, field

from domain.errors import BrokenSealError, UnsignedHeadError
from domain.events import KeyReplaced
from domain.progress import Progress
from domain.streams import HOME_STREAM
from journal.audit import Audit
from journal.reader import Reader
from proofs.notes import Verifier
from service.core.home import Home, now
from service.core.reasons import read_reason
from service.integrity.consistency import why_not_grown
from service.integrity.trusted_inputs import NO_TRUSTED_INPUTS, FailedProofError, TrustedInputs

_REPLACED_KEY_HINT = (
    " If the operator has confirmed to you that the key was replaced, give the command the new "
    "one as its last --key."
)


@dataclass
class SealCheck:
    """What checking the journal against its seal and the checkpoints found."""

    key: Verifier
    problems: list[str] = field(default_factory=list)
    sound: int = 0  # How many events from the first can be relied on.
    trusted_size: int | None = None  # Of the latest checkpoint that the journal has grown from.
    hashes_are_damaged: bool = False

    def require_sound(self) -> None:
        if self.problems:
            raise BrokenSealError(" ".join(self.problems))


def check_seal(
    home: Home, trusted: TrustedInputs = NO_TRUSTED_INPUTS, progress: Progress | None = None
) -> SealCheck:
    return check_seal_by(lambda sizes: home.journal.auditor(sizes).finish(progress), home, trusted)


def check_seal_by(
    run_audit: Callable[[set[int]], Audit], home: Home, trusted: TrustedInputs
) -> SealCheck:
    """Check the seal with the caller's own audit, which is given the checkpoints' sizes."""
    check = SealCheck(home.journal.keys.verifier())
    try:
        earlier = [(file.opened_with(trusted.keys), file.path) for file in trusted.checkpoints]
        audit = run_audit({old.size for old, _ in earlier})
    except (FailedProofError, BrokenSealError) as error:
        hint = _REPLACED_KEY_HINT if trusted.keys and isinstance(error, UnsignedHeadError) else ""
        check.problems.append(f"{error}{hint}")
        return check
    check.sound, check.hashes_are_damaged = audit.sound, audit.hashes_are_damaged
    if audit.problem:
        check.problems.append(audit.problem)
    for old, path in sorted(earlier, key=lambda pair: pair[0].size):
        if old.origin == audit.head.origin and audit.roots.get(old.size) == old.root:
            check.trusted_size = old.size
        elif not audit.sound < old.size <= audit.head.size:  # Else the audit has reported it.
            check.sound = check.trusted_size or 0
            check.problems.append(why_not_grown(path, old, audit.head, check.sound))
            break
    return check


def replaced_keys_in(journal: Reader) -> list[KeyReplaced]:
    return [event for event in journal.read(HOME_STREAM) if isinstance(event, KeyReplaced)]


def replace_key(
    home: Home, reason: str, by: str, trusted: TrustedInputs, progress: Progress | None
) -> KeyReplaced:
    """Replace the signing key. The whole journal is checked first: the new key vouches for it."""
    reason = read_reason(reason, "Replacing the key")
    check_seal(home, trusted, progress).require_sound()
    return home.journal.replace_key(reason, by, now())
