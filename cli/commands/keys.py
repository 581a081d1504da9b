"""The `key` and `replace-key` commands."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import progress_bar, say, say_json, say_wrapped
from cli.saving import save_unless_json
from service.core.home import open_home
from service.integrity import seal


@click.command()
@options.optional_output
@options.as_json
@click.pass_obj
def key(home_path: Path, output: Path, as_json: bool) -> int:
    """Print the verifier key, which is public."""
    with open_home(home_path) as home:
        verifier = home.journal.keys.verifier()
    save_unless_json(home_path, output, f"{verifier}\n", "the verifier key", as_json)
    if as_json:
        say_json({"key": str(verifier), "origin": verifier.name})
    return options.OK


@click.command("replace-key")
@options.reason
@options.trusted_checkpoints
@options.trusted_keys
@options.as_json
@click.pass_obj
def replace_key(
    home_path: Path,
    reason: str,
    checkpoints: tuple[Path, ...],
    keys: tuple[str, ...],
    as_json: bool,
) -> int:
    """Sign the journal with a new key from now on.

    Use it when the key is lost, exposed or due for a change. Every event is first checked against
    the old verifier key, and any checkpoints given. The old signing key is not needed. If it is
    there, it is destroyed.
    """
    trusted = options.read_trusted_inputs(keys, checkpoints)
    with (
        open_home(home_path, trusted=trusted.current_key) as home,
        progress_bar("Checking") as progress,
    ):
        replaced = seal.replace_key(home, reason, options.actor(), trusted, progress)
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
    return options.OK
