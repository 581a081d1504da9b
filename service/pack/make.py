"""Make a pack from a home as it stood at a checkpoint."""

from typing import IO

from domain.progress import Progress
from proofs.notes import Signer
from replay.evidence.pack import CONTENTS_FILE, EVIDENCE_FOLDER, pack_text
from replay.evidence.proof_files import PackContents, SampledRound, write_file
from service.core.home import Home, scratch_folder
from service.core.periods import zone_name
from service.core.release import this_release
from service.integrity.evidence import TooLargeError, sign_evidence, unsigned_evidence
from service.pack.archive import zip_chunks
from service.pack.files import derived_files, text_writer
from service.pack.folder import Folder
from service.pack.index import INDEX_FILE, index_page
from service.pack.request import PackRequest
from service.pack.sample import Sample, draw_sample
from service.reports.generate import Snapshot, snapshot_of


def write_pack(
    home: Home,
    request: PackRequest,
    signer: Signer,
    file: IO[bytes],
    progress: Progress | None = None,
) -> PackContents:
    """Write the zip, and return its list. `home` comes from `home_at`, and `signer` is today's."""
    days = request.days
    with snapshot_of(home) as snapshot, scratch_folder() as path:
        folder = Folder(path)
        about = folder.add_all(derived_files(home, snapshot, request))
        sample = draw_sample(snapshot, request)
        contents = PackContents(
            format="cutcard-pack/1",
            release=this_release(),
            checkpoint=snapshot.seal.checkpoint.text,
            first_day=days.first,
            last_day=days.last,
            timezone=zone_name(days.zone),
            book=request.book,
            tags=dict(sorted(request.tags.items())),
            seed=request.seed,
            sample_size=request.sample_size,
            rounds=sample.rounds,
            sample=_add_evidence(folder, snapshot, sample, signer, progress),
            files=[],
        )
        folder.add(INDEX_FILE, text_writer(index_page(snapshot, days, contents, about)))
        contents.files = list(folder.listed.values())
        folder.add(CONTENTS_FILE, text_writer(signer.sign(pack_text(contents))))
        file.writelines(zip_chunks(folder.members.values()))
    return contents


def _add_evidence(
    folder: Folder, snapshot: Snapshot, sample: Sample, signer: Signer, progress: Progress | None
) -> list[SampledRound]:
    """Add each round's evidence. One whose evidence is too large keeps its place in the sample."""
    listed = []
    for number, (rank, located) in enumerate(sample.drawn, 1):
        reference = f"{located.source}/{located.round}"
        unsigned = unsigned_evidence(snapshot.journal, snapshot.connection, located, reference)
        try:
            evidence = sign_evidence(unsigned, signer, reference)
        except TooLargeError:
            name = None
        else:
            # By number, since a round's id may hold anything.
            name = f"{EVIDENCE_FOLDER}{number:05}.json"
            folder.add(name, text_writer(write_file(evidence)))
        listed.append(SampledRound(rank, located.source, located.round, name))
        if progress:
            progress(number, len(sample.drawn))
    return listed
