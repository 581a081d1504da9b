"""Derive a pack again from a copy of the journal, and compare. It needs no signing key."""

from collections.abc import Iterator

from domain.errors import CutcardError
from domain.progress import Progress
from domain.words import counted, first_few
from replay.evidence.pack import EVIDENCE_FOLDER
from service.core.home import Home, scratch_folder
from service.core.release import this_release
from service.integrity.checker import CHECKER_FILE_NAME
from service.integrity.earlier import home_at
from service.integrity.evidence import surely_fits, unsigned_evidence
from service.integrity.trusted_inputs import FailedProofError, TrustedCheckpoint
from service.pack.check import CheckedPack, events_digest
from service.pack.files import derived_files, text_writer
from service.pack.folder import Folder
from service.pack.index import INDEX_FILE, index_page
from service.pack.sample import draw_sample
from service.reports.generate import Snapshot, snapshot_of

_NAMED = 10  # Rounds or files, in one message.


def require_derived(home: Home, checked: CheckedPack, progress: Progress | None = None) -> None:
    """Raise FailedProofError unless the journal gives the pack's sample, evidence and files.

    Files that differ prove nothing against a pack of another release. That is a CutcardError.
    """
    checkpoint = TrustedCheckpoint(checked.path, checked.checkpoint)
    try:
        with home_at(home, checkpoint, progress) as earlier, snapshot_of(earlier) as snapshot:
            differences = list(_in_the_sample(snapshot, checked))
            files = _files_that_differ(earlier, snapshot, checked)
    except FailedProofError as error:  # The wrong copy, or too old a one, says nothing of the pack.
        raise CutcardError(f"Cannot derive the pack from this journal. {error}") from None
    if files and not differences and checked.contents.release != this_release():
        raise CutcardError(
            f"Cannot derive the pack with release {this_release()}, which writes these files "
            f"differently: {first_few(files, _NAMED)}. The pack says that release "
            f"{checked.contents.release} made it, so try that. Its sample is the journal's."
        )
    differences += [f"These files differ: {first_few(files, _NAMED)}."] if files else []
    if differences:
        raise FailedProofError(
            f"The pack {checked.path} is as signed, but is not what the journal gives. "
            + " ".join(differences)
        )
    checked.not_checked.remove("journal")


def _in_the_sample(snapshot: Snapshot, checked: CheckedPack) -> Iterator[str]:
    sample, stated = draw_sample(snapshot, checked.request), checked.contents.rounds
    if sample.rounds != stated:
        yield f"The period has {counted(sample.rounds, 'round')}, and the pack says {stated:,}."
    in_pack = {each.listed.rank: each for each in checked.sample}
    passed_over, withheld, other_events = [], [], []
    for rank, located in sample.drawn:
        name = f"{located.source}/{located.round}"
        if rank not in in_pack:
            passed_over.append(name)
            continue
        evidence = unsigned_evidence(snapshot.journal, snapshot.connection, located, name)
        digest = in_pack[rank].events_digest
        if digest is None and surely_fits(evidence):
            withheld.append(name)
        elif digest not in (None, events_digest(evidence)):
            other_events.append(name)
    # If none was passed over and the counts agree, the pack's sample has no room for another.
    if passed_over:
        yield f"Its sample passes over {first_few(passed_over, _NAMED)}."
    if withheld:
        yield f"It leaves out evidence that is not too large, of {first_few(withheld, _NAMED)}."
    if other_events:
        yield f"The journal has other events for {first_few(other_events, _NAMED)}."


def _files_that_differ(home: Home, snapshot: Snapshot, checked: CheckedPack) -> list[str]:
    contents, request = checked.contents, checked.request
    signed = {each.name: each for each in contents.files}
    # A pack from before release 0.6 has no checker, which says nothing of the journal.
    lacking = {CHECKER_FILE_NAME} - signed.keys()
    with scratch_folder() as path:
        folder, derived = Folder(path), derived_files(home, snapshot, request)
        about = folder.add_all(file for file in derived if file.name not in lacking)
        folder.add(INDEX_FILE, text_writer(index_page(snapshot, request.days, contents, about)))
    names = (name for name in folder.listed | signed if not name.startswith(EVIDENCE_FOLDER))
    return [name for name in names if signed.get(name) != folder.listed.get(name)]
