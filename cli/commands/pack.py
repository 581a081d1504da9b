"""The `pack` command, which writes an auditor's pack."""

import json
from contextlib import ExitStack
from datetime import date, tzinfo
from pathlib import Path

import click

from cli import options
from cli.earlier import earlier_home
from cli.printing.output import progress_bar, warn
from cli.saving import save, saving
from domain.events import Book
from domain.words import counted, first_few
from projections.rounds.tags import require_known_tags
from replay.evidence.proof_files import MAX_SAMPLE
from replay.evidence.sample import read_seed
from service.core.home import Home, open_home
from service.core.periods import Days
from service.integrity.trusted_inputs import TrustedCheckpoint
from service.pack.make import write_pack
from service.pack.request import PackRequest
from service.pack.sample import draw_sample
from service.reports.generate import snapshot_of


@click.command()
@options.period()
@options.book
@options.tag_filter
@options.at(required=True)
@click.option(
    "--seed",
    metavar="TEXT",
    required=True,
    callback=options.parsed_with(read_seed),
    help="What the auditor chose after receiving the checkpoint.",
)
@click.option(
    "--sample",
    "sample_size",
    type=click.IntRange(1, MAX_SAMPLE),
    metavar="N",
    default=100,
    show_default=True,
    help="How many rounds to give evidence for.",
)
@click.option(
    "--only-sample",
    is_flag=True,
    help="Write only the sample's rounds, as JSON lines. This needs no signing key.",
)
@options.output
@click.pass_obj
def pack(
    home_path: Path,
    first: date,
    last: date,
    zone: tzinfo,
    book: Book,
    tags: dict[str, str],
    checkpoint: TrustedCheckpoint,
    seed: str,
    sample_size: int,
    only_sample: bool,
    output: Path,
) -> int:
    """Write one signed zip of a period, for an auditor.

    Send the auditor a checkpoint first. They answer with a seed, which decides the sample.
    """
    request = PackRequest(Days(first, last, zone), book, tags, seed, sample_size)
    inputs = [checkpoint.path]
    with ExitStack() as stack:
        home = stack.enter_context(open_home(home_path))
        signer = None if only_sample else home.journal.keys.signer()  # Before the long work.
        earlier = stack.enter_context(earlier_home(home, checkpoint))
        with earlier.views.connect() as connection:
            require_known_tags(connection, tags)
        if signer is None:
            save(home_path, output, _sample_lines(earlier, request), "the sample", inputs)
            return options.OK
        with (
            saving(home_path, output, "the pack", inputs) as file,
            progress_bar("Making the evidence") as progress,
        ):
            contents = write_pack(earlier, request, signer, file, progress)
    if not contents.rounds:
        warn("the checkpoint has no round of that period, book and tags, so the sample is empty.")
    if lacking := [f"{each.source}/{each.round}" for each in contents.sample if not each.evidence]:
        warn(
            f"the evidence of {counted(len(lacking), 'sampled round')} would be too large, and "
            f"the pack says so: {first_few(lacking, 10)}."
        )
    return options.OK


def _sample_lines(home: Home, request: PackRequest) -> str:
    with snapshot_of(home) as snapshot:
        drawn = draw_sample(snapshot, request).drawn
    return "".join(
        json.dumps({"rank": rank, "source": located.source, "round": located.round}) + "\n"
        for rank, located in drawn
    )
