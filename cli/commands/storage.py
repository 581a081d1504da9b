"""Commands that copy a home: `backup` and `migrate`."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import progress_bar, say_json, say_wrapped
from domain.words import counted
from service.core.home import SIGNING_KEY_FILE, open_home
from service.ops import backups, migration


@click.command()
@click.argument("folder", type=options.PATH)
@options.as_json
@click.pass_obj
def backup(home_path: Path, folder: Path, as_json: bool) -> int:
    """Copy a SQLite home to a new FOLDER, even while in use.

    The copy is a home: its seal is checked, and its views build themselves when it is first used.
    It holds secrets. Never record in both it and the original.
    """
    with open_home(home_path) as home, progress_bar("Checking the copy") as progress:
        head = backups.back_up(home, folder, progress)
    has_key = (folder / SIGNING_KEY_FILE).exists()
    if as_json:
        say_json({"folder": str(folder), "events": head.size, "signing_key": has_key})
    else:
        key = "with the signing key" if has_key else "without the signing key, which is not here"
        say_wrapped(f"Copied {counted(head.size, 'event')} to {folder}, as sealed and {key}.")
    return options.OK


@click.command()
@options.as_json
@click.pass_obj
def migrate(home_path: Path, as_json: bool) -> int:
    """Move a SQLite home to PostgreSQL. CUTCARD_DATABASE_URL names the database.

    The keys stay in the home, and earlier checkpoints and evidence still hold. The old journal
    takes no more events. If the move is cut off, run it again.
    """
    with progress_bar("Moving") as progress:
        moved = migration.migrate(home_path, progress)
    if as_json:
        say_json({"events": moved.events})
    else:
        say_wrapped(
            f"The journal is in {moved.place}: {counted(moved.events, 'event')}, as sealed. Set "
            f"CUTCARD_DATABASE_URL for every command and server. Keep the keys in {home_path}, "
            "and delete its three .db files once the database has a backup: they hold secrets."
        )
    return options.OK
