"""Commands that sign checkpoints, and prove that the journal only grew from one to the next."""

import sys
from pathlib import Path

import click

from cli import options
from cli.printing.output import say_json, say_on_stderr
from cli.saving import save, save_unless_json
from domain.words import counted
from proofs.encoding import to_base64
from replay.evidence.proof_files import write_file
from service.core.home import open_home
from service.integrity.checkpoints import note_checkpoint
from service.integrity.consistency import check_consistency, make_consistency
from service.integrity.trusted_inputs import FailedProofError, read_trusted_checkpoint


def _only_one(_context: click.Context, _option: click.Parameter, given: tuple[Path, ...]) -> Path:
    if len(given) > 1:
        raise click.BadParameter("a proof starts from one checkpoint. Each needs its own proof.")
    return given[0]


_earlier_checkpoint = click.option(
    "--checkpoint",
    "earlier",
    type=options.PATH,
    metavar="FILE",
    required=True,
    multiple=True,
    callback=_only_one,
    help="A file saved earlier from `cutcard checkpoint`.",
)


@click.command()
@options.optional_output
@options.as_json
@click.pass_obj
def checkpoint(home_path: Path, output: Path, as_json: bool) -> int:
    """Print a signed checkpoint of all that is recorded."""
    with open_home(home_path) as home:
        seal = home.journal.seal()
        save_unless_json(home_path, output, seal.signed, "the checkpoint", as_json)
        if as_json:
            origin, size, root = seal.checkpoint
            say_json(
                {"origin": origin, "size": size, "root": to_base64(root), "checkpoint": seal.signed}
            )
        sys.stdout.flush()  # A checkpoint that could not be written must not count as taken.
        note_checkpoint(home, seal.signed)
    return options.OK


@click.command()
@_earlier_checkpoint
@options.output
@click.pass_obj
def consistency(home_path: Path, earlier: Path, output: Path) -> int:
    """Prove that the journal only grew since a checkpoint."""
    trusted = read_trusted_checkpoint(earlier)
    with open_home(home_path) as home:
        proof = make_consistency(home, trusted)
        save(home_path, output, write_file(proof), "the consistency proof", inputs=[earlier])
        note_checkpoint(home, proof.checkpoint)
    return options.OK


@click.command("verify-consistency")
@click.argument("file", type=options.PATH)
@_earlier_checkpoint
@options.trusted_keys
@options.optional_output
@options.as_json
@click.pass_obj
def verify_consistency(
    home_path: Path, file: Path, earlier: Path, keys: tuple[str, ...], output: Path, as_json: bool
) -> int:
    """Check a consistency proof, and print its checkpoint. Needs no home."""
    trusted = options.read_trusted_inputs(keys, [earlier])
    try:
        old, new, signed = check_consistency(file, trusted.checkpoints[0], trusted.keys)
    except FailedProofError as error:
        say_on_stderr(f"Not intact: {error}")
        if as_json:
            say_json({"intact": False, "problems": [str(error)]})
        return options.FINDINGS
    save_unless_json(
        home_path, output, signed, "the later checkpoint", as_json, inputs=[file, earlier]
    )
    if as_json:
        sizes = {"old_size": old.size, "size": new.size}
        say_json({"intact": True, "problems": [], **sizes, "checkpoint": signed})
    else:
        growth = f"from {counted(old.size, 'event')} to {new.size:,}"
        say_on_stderr(f"Intact: the journal has only grown, {growth}.")
    return options.OK
