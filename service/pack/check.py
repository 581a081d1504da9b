"""Check a pack with no journal, and judge the rounds of its sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from domain.errors import CutcardError
from domain.progress import Progress
from domain.tags import read_tags, tag_text
from domain.words import counted, first_few
from importers.parsing.times import read_zone
from proofs.checkpoints import Checkpoint, open_checkpoint, read_checkpoint
from proofs.encoding import to_base64
from proofs.errors import MalformedError, ProofError
from proofs.notes import Note, Verifier
from replay.evidence.check import part
from replay.evidence.pack import CHECKPOINT_FILE, CONTENTS_FILE, open_contents, prove_sampled
from replay.evidence.proof_files import Evidence, PackContents, SampledRound, read_file
from replay.verdict import Verdict, verdict_json
from service.core.periods import Days
from service.integrity.evidence import replay_proven
from service.integrity.trusted_inputs import (
    MAX_NOTE_BYTES,
    MAX_PROOF_FILE_BYTES,
    TrustedCheckpoint,
    checking,
    key_named_in,
)
from service.pack.archive import Archive, measure, open_archive
from service.pack.request import PackRequest

# What a check of a pack can leave open, by its name in the JSON.
NOT_CHECKED = {
    "checkpoint": "That the checkpoint is the one you received before you chose the seed. "
    "The operator may have chosen it, and so the sample: give yours with --checkpoint.",
    "seed": "That the seed is yours. The operator may have chosen it, and so the sample: give "
    "yours with --seed.",
    "journal": "That the reports and the other figures are right, and that no round was passed "
    "over in the sample. That takes the journal: put journal.db from a backup in a folder, and "
    "run this again as `cutcard --home FOLDER verify-evidence ... --derive`.",
    "request": "That the period, the money, the tags and the size of the sample are those you "
    "asked for. Compare them yourself.",
    "context": "A sampled round's wallet rows, and the other rounds of its shoe. Evidence does "
    "not hold them, so the report of findings may have more.",
}


class CheckedRound(NamedTuple):
    """A round of the sample, and what its evidence showed. With no evidence, the rest is None."""

    listed: SampledRound
    verdict: Verdict | None = None
    events_digest: bytes | None = None  # Of which events its evidence holds.


@dataclass
class CheckedPack:
    """A pack that is intact."""

    path: Path
    key: Verifier
    head: Checkpoint
    checkpoint: Note  # As the pack has it.
    contents: PackContents
    request: PackRequest
    sample: list[CheckedRound]
    not_checked: list[str]  # Keys of `NOT_CHECKED`.

    @property
    def needs_attention(self) -> bool:
        """Whether a sampled round has a finding, or no evidence, which might hide one."""
        return any(not each.verdict or each.verdict.findings for each in self.sample)


def check_pack(
    path: Path,
    keys: Sequence[Verifier],
    checkpoint: TrustedCheckpoint | None = None,
    seed: str | None = None,
    progress: Progress | None = None,
) -> CheckedPack:
    """Check a pack against the auditor's own keys, checkpoint and seed.

    Raises FailedProofError if it does not hold, and CutcardError if it cannot be read.
    """
    own = checkpoint.opened_with(keys) if checkpoint else None
    with checking(path, "pack"), open_archive(path) as archive:
        if CONTENTS_FILE not in archive.sizes:
            raise MalformedError(f"it has no {CONTENTS_FILE}, so it is not a pack as it was made")
        with part("its list of contents"):
            note = Note.parse(archive.text(CONTENTS_FILE, MAX_PROOF_FILE_BYTES))
            key = key_named_in(note, keys)
            contents, head = open_contents(note, key)
            request = _request_in(contents)
        if own and own != head:
            raise ProofError(f"its checkpoint is {_in_words(head)}, and yours is {_in_words(own)}")
        if seed is not None and seed != contents.seed:
            raise ProofError(f"its seed is {contents.seed!a:.250}, and yours is {seed!a}")
        _require_the_listed_files(archive, contents)
        with part(CHECKPOINT_FILE):
            signed = read_checkpoint(archive.text(CHECKPOINT_FILE, MAX_NOTE_BYTES))
            if open_checkpoint(signed, key_named_in(signed, keys)) != head:
                raise ProofError("it is not the checkpoint that the list of contents names")
        sample = []
        for listed in contents.sample:
            sample.append(_check_round(archive, key, listed, contents, request.days))
            if progress:
                progress(len(sample), len(contents.sample))
    made = {"checkpoint": own is not None, "seed": seed is not None}
    not_checked = [name for name in NOT_CHECKED if not made.get(name)]
    return CheckedPack(path, key, head, signed, contents, request, sample, not_checked)


def events_digest(evidence: Evidence) -> bytes:
    """Return a digest of which events a file holds. At one checkpoint, that is all it says."""
    positions = [[each.position for each in of] for of in (evidence.events, evidence.hole_cards)]
    return sha256(msgspec.json.encode(positions)).digest()


def pack_json(checked: CheckedPack) -> dict[str, Any]:
    contents, head = checked.contents, checked.head
    return {
        "intact": True,
        "problems": [],
        "key": checked.key.label,
        "origin": head.origin,
        "size": head.size,
        "root": to_base64(head.root),
        "from": str(contents.first_day),
        "to": str(contents.last_day),
        "timezone": contents.timezone,
        "book": contents.book,
        "tags": contents.tags,
        "seed": contents.seed,
        "rounds": contents.rounds,
        "files": len(contents.files),
        "sample": [
            msgspec.to_builtins(listed) | (verdict_json(verdict) if verdict else {"verdict": None})
            for listed, verdict, _ in checked.sample
        ],
        "not_checked": checked.not_checked,
    }


def _in_words(checkpoint: Checkpoint) -> str:
    events = counted(checkpoint.size, "event")
    return f"{events} of {checkpoint.origin} with root {to_base64(checkpoint.root)}"


def _request_in(contents: PackContents) -> PackRequest:
    try:
        days = Days(contents.first_day, contents.last_day, read_zone(contents.timezone))
        if read_tags([tag_text(contents.tags)]) != contents.tags:
            raise ValueError("its tags are not as Cutcard writes them")
    except (CutcardError, ValueError, OverflowError) as error:
        raise MalformedError(str(error).rstrip(".")) from None
    return PackRequest(days, contents.book, contents.tags, contents.seed, contents.sample_size)


def _require_the_listed_files(archive: Archive, contents: PackContents) -> None:
    """Check that the zip holds the listed files as they were signed, and nothing else."""
    names = [*(file.name for file in contents.files), CONTENTS_FILE]
    if missing := [name for name in names if name not in archive.sizes]:
        raise ProofError(f"it lacks {first_few(missing, 5)}")
    if extra := [f"{name!a:.100}" for name in sorted(archive.sizes.keys() - names)]:
        raise ProofError(f"its signed list of contents does not name {first_few(extra, 5)}")
    for file in contents.files:
        size, _, digest = measure(archive.chunks(file.name))
        if (size, archive.sizes[file.name], digest) != (file.bytes, file.bytes, file.sha256):
            raise ProofError(f"{file.name} is not the file that was signed")
    if not archive.is_laid_out_as(names):
        raise MalformedError(
            "its files are as signed, but the zip around them is not the one that `cutcard pack` "
            "wrote, so another program might show other files. Ask for the original"
        )


def _check_round(
    archive: Archive, key: Verifier, listed: SampledRound, contents: PackContents, days: Days
) -> CheckedRound:
    if listed.evidence is None:
        return CheckedRound(listed)
    with part(listed.evidence):
        evidence = read_file(archive.text(listed.evidence, MAX_PROOF_FILE_BYTES), Evidence)
        try:
            replayed = replay_proven(prove_sampled(evidence, key, listed, contents, days.period))
        except CutcardError as error:
            cause = str(error).rstrip(".")
            raise MalformedError(f"it is as sealed, but cannot be judged: {cause}") from None
    return CheckedRound(listed, replayed.judgement.verdict, events_digest(evidence))
