"""Check a pack's signed list of contents, and its sample, with nothing but a verifier key."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

from domain.rounds.fold import fold
from domain.rounds.versions import RoundVersion
from domain.tags import tags_from
from domain.times import to_microseconds
from domain.words import counted
from proofs.checkpoints import Checkpoint
from proofs.errors import MalformedError, ProofError
from proofs.notes import Note, Verifier
from replay.evidence.check import Proven, prove
from replay.evidence.proof_files import Evidence, PackContents, SampledRound, read_file, write_file
from replay.evidence.sample import is_beyond_chance, ranking

CONTENTS_FILE = "contents.txt"
CHECKPOINT_FILE = "checkpoint.txt"
EVIDENCE_FOLDER = "evidence/"

# No two such names are one file on any system, and none leads out of the folder.
_PLAIN_NAME = re.compile(r"([a-z]{1,20}/)?[a-z0-9][a-z0-9-]{0,79}\.(csv|html|jsonl?|toml|txt)")


def pack_text(contents: PackContents) -> str:
    """Return the text that the key signs for a pack.

    Its first line is its own and its second is no number, so it can pass neither for the list in
    an evidence file nor for a checkpoint, and neither can pass for it.
    """
    return f"{contents.format}\n{write_file(contents)}"


def open_contents(note: Note, key: Verifier) -> tuple[PackContents, Checkpoint]:
    """Return a pack's list and its checkpoint, if the key signed it and it agrees with itself."""
    first_line, _, rest = key.open(note).partition("\n")
    if not first_line.startswith("cutcard-pack/"):
        raise ProofError("what the key signed is not a pack's list")
    contents = read_file(rest, PackContents)
    if first_line != contents.format:
        raise MalformedError("it names two formats")
    head = Checkpoint.parse(contents.checkpoint)
    if head.origin != key.name:
        raise ProofError(f"it is of the log {head.origin}, not {key.name}")
    _require_sound_names(contents)
    _require_drawn_by_rank(contents, ranking(head, contents.seed))
    return contents, head


def prove_sampled(
    evidence: Evidence,
    key: Verifier,
    listed: SampledRound,
    contents: PackContents,
    period: tuple[int, int],
) -> Proven:
    """Prove an evidence file, and that it is of the listed round at the pack's checkpoint.

    `period` is the pack's, in microseconds and without its end.
    """
    proven = prove(evidence, key)
    if proven.copy:
        raise ProofError("it is one player's copy, and not the whole round")
    if proven.head != Checkpoint.parse(contents.checkpoint):
        raise ProofError("it is proved against another checkpoint than the pack's")
    opened = proven.round_version.opened
    if (opened.source, opened.round) != (listed.source, listed.round):
        raise ProofError(f"it is of round {opened.source}/{opened.round}, not the listed one")
    if not _is_covered(proven.round_version, contents, period):
        raise ProofError("its round is not of the pack's period, book and tags")
    return proven


def _is_covered(version: RoundVersion, contents: PackContents, period: tuple[int, int]) -> bool:
    opened, record = version.opened, fold(version.events)  # A continuation may give the time.
    at_us = to_microseconds(record.time or opened.recorded_at)
    has_the_tags = any(  # Any one player's will do. An empty value asks for the tag's absence.
        all(tags.get(name, "") == value for name, value in contents.tags.items())
        for tags in map(tags_from, record.players_by_tags())
    )
    return period[0] <= at_us < period[1] and opened.book == contents.book and has_the_tags


def _require_sound_names(contents: PackContents) -> None:
    """Check that each file has a plain name of its own, and each evidence file its own round."""
    names = [file.name for file in contents.files]
    for name, times in Counter([CONTENTS_FILE, *names]).items():
        if times > 1 or not _PLAIN_NAME.fullmatch(name):
            raise ProofError(f"the name {name!a:.100} is repeated, or is not a plain one")
    if CHECKPOINT_FILE not in names:
        raise ProofError(f"it lacks {CHECKPOINT_FILE}")
    of_the_sample = [each.evidence for each in contents.sample if each.evidence is not None]
    if of_the_sample != [name for name in names if name.startswith(EVIDENCE_FOLDER)]:
        raise ProofError("its evidence files are not those of its sample")


def _require_drawn_by_rank(contents: PackContents, rank_of: Callable[[str, str], str]) -> None:
    """Check all that a sample can show of how it was drawn. Only the journal shows the rest."""
    sample, due = contents.sample, min(contents.sample_size, contents.rounds)
    if len(sample) != due:
        raise ProofError(f"its sample has {counted(len(sample), 'round')}, and should have {due:,}")
    for each in sample:
        if each.rank != rank_of(each.source, each.round):
            name = f"{each.source}/{each.round}"
            raise ProofError(f"the rank of round {name:.200} does not follow from the seed")
    if any(first.rank >= second.rank for first, second in pairwise(sample)):
        raise ProofError("the rounds of its sample are repeated, or not in order of rank")
    if sample and is_beyond_chance(sample[-1].rank, len(sample), contents.rounds):
        raise ProofError(
            f"the ranks of its sample are too high for the lowest {due:,} of {contents.rounds:,} "
            "rounds. Chance does that less than once in a billion times, so rounds were passed "
            "over, or their number is false"
        )
