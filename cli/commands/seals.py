"""Commands on the seal: its key, its checkpoints, and proofs from one checkpoint to the next."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from cli import options
from cli.printing.output import complain, progress_bar, say, say_json, say_wrapped
from cli.saving import save
from domain.words import counted
from proofs.encoding import to_base64
from replay.evidence.proof_files import write_file
from service.core.home import open_home
from service.integrity import seal as sealing
from service.integrity.checkpoints import note_checkpoint
from service.integrity.consistency import check_consistency, make_consistency
from service.integrity.trusted_inputs import FailedProofError, read_held_checkpoint


def _only_one(_: click.Context, __: click.Parameter, given: tuple[Path, ...]) -> Path:
    if given[1:]:
        raise click.BadParameter("a proof starts from one checkpoint. Each needs its own proof.")
    return given[0]


_earlier = click.option(
    "--checkpoint",
    "earlier",
    type=options.PATH,
    metavar="FILE",
    required=True,
    multiple=True,
    callback=_only_one,
    help="What `cutcard checkpoint` printed earlier.",
)


def _hand_out(
    home: Path, output: Path, text: str, what: str, as_json: bool, inputs: Sequence[Path] = ()
) -> None:
    """Write the text to `--output`, unless that is standard output and the JSON goes there."""
    if not (as_json and str(output) == "-"):
        save(home, output, text, what, inputs)


@click.command()
@options.optional_output
@options.as_json
@click.pass_obj
def key(path: Path, output: Path, as_json: bool) -> int:
    """Print the verifier key, which is public."""
    with open_home(path) as home:
        verifier = home.journal.keys.verifier()
    _hand_out(path, output, f"{verifier}\n", "the verifier key", as_json)
    if as_json:
        say_json({"key": str(verifier), "origin": verifier.name})
    return options.ALL_WELL


@click.command()
@options.optional_output
@options.as_json
@click.pass_obj
def checkpoint(path: Path, output: Path, as_json: bool) -> int:
    """Print a signed checkpoint of all that is recorded."""
    with open_home(path) as home:
        seal = home.journal.seal()
        _hand_out(path, output, seal.signed, "the checkpoint", as_json)
        if as_json:
            origin, size, root = seal.checkpoint
            say_json(
                {"origin": origin, "size": size, "root": to_base64(root), "checkpoint": seal.signed}
            )
        sys.stdout.flush()  # One that could not be written has not been handed out.
        note_checkpoint(home, seal.signed)
    return options.ALL_WELL


@click.command()
@_earlier
@options.output
@click.pass_obj
def consistency(path: Path, earlier: Path, output: Path) -> int:
    """Write a proof that the journal has only grown since a checkpoint."""
    held = read_held_checkpoint(earlier)
    with open_home(path) as home:
        proof = make_consistency(home, held)
        save(path, output, write_file(proof), "the consistency proof", inputs=[earlier])
        note_checkpoint(home, proof.checkpoint)
    return options.ALL_WELL


@click.command("verify-consistency")
@click.argument("file", type=options.PATH)
@_earlier
@options.held_keys
@options.optional_output
@options.as_json
@click.pass_obj
def verify_consistency(
    path: Path, file: Path, earlier: Path, keys: tuple[str, ...], output: Path, as_json: bool
) -> int:
    """Check a consistency proof, and print its checkpoint. Needs no home."""
    held = options.read_held(keys, [earlier])
    try:
        old, new, signed = check_consistency(file, held.checkpoints[0], held.keys)
    except FailedProofError as error:
        complain(f"Not intact: {error}")
        if as_json:
            say_json({"intact": False, "problems": [str(error)]})
        return options.FINDINGS
    _hand_out(path, output, signed, "the later checkpoint", as_json, inputs=[file, earlier])
    if as_json:
        sizes = {"old_size": old.size, "size": new.size}
        say_json({"intact": True, "problems": [], **sizes, "checkpoint": signed})
    else:
        growth = f"from {counted(old.size, 'event')} to {new.size:,}"
        complain(f"Intact: the journal has only grown, {growth}.")
    return options.ALL_WELL


@click.command("replace-key")
@options.reason
@options.held_checkpoints
@options.held_keys
@options.as_json
@click.pass_obj
def replace_key(
    path: Path, reason: str, checkpoints: tuple[Path, ...], keys: tuple[str, ...], as_json: bool
) -> int:
    """Sign the journal with a new key from now on.

    For a key that is lost, exposed or due for a change. Every event is first checked against the
    old verifier key, and any checkpoints given. The old signing key is not needed. If it is
    there, it is destroyed.
    """
    held = options.read_held(keys, checkpoints)
    with open_home(path, trusted=held.current_key) as home, progress_bar("Checking") as progress:
        replaced = sealing.replace_key(home, reason, options.who(), held, progress)
        kept_in = home.journal.keys.signing_file
    if as_json:
        say_json({"old_key": replaced.old_key, "key": replaced.new_key})
    else:
        say_wrapped(
            f"The journal is now signed with a new key, kept in {kept_in}. Back that file up."
        )
        say(f"  old  {replaced.old_key}")
        say(f"  new  {replaced.new_key}")
        say_wrapped(
            "Give the new key to everyone who holds the old. They still need the old one for "
            "earlier checkpoints and evidence."
        )
    return options.ALL_WELL
