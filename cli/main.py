"""The entry point: it gathers the commands, and turns errors into one line and a status."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from cli import audit, books, dashboard, games, intake, options
from cli.output import complain
from domain.errors import CutcardError

INTERRUPTED = 128 + signal.SIGINT
PIPE_CLOSED = 141  # As a shell reports SIGPIPE.


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 all is well, 1 findings or damage, 2 the input or the call is wrong.",
)
@click.option(
    "--home",
    type=options.PATH,
    metavar="DIR",
    envvar="CUTCARD_HOME",
    default="cutcard-data",
    help="The folder of the journal. [default: $CUTCARD_HOME, or ./cutcard-data]",
)
@click.version_option(package_name="cutcard", prog_name="cutcard")
@click.pass_context
def cutcard(context: click.Context, home: Path) -> None:
    """Audit blackjack rounds: were they dealt and paid by the rules, and who is owed what?"""
    context.obj = home


for command in (
    *(intake.check, intake.import_, audit.replay, audit.verify, audit.findings),
    *(books.balances, books.rebuild, books.export, games.rules_, games.simulate),
    *(dashboard.demo, dashboard.serve),
):
    cutcard.add_command(command)


def run(arguments: Sequence[str]) -> int:
    # Not click's own main(), which exits with 1 on a closed pipe or Ctrl-C: 1 means findings.
    try:
        with cutcard.make_context("cutcard", list(arguments)) as context:
            status = int(cutcard.invoke(context))
        sys.stdout.flush()
        return status
    except click.exceptions.Exit as exit_:
        return exit_.exit_code
    except click.ClickException as error:
        error.show()
    except CutcardError as error:
        complain(f"Error: {error}")
    except KeyboardInterrupt:
        complain("Interrupted. What was recorded is whole, and an import can be run again.")
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        complain(f"Error: {error.strerror or error}{where}.")
    return options.BAD_INPUT


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Unwind on a kill as on Ctrl-C, so that scratch files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:
        # `run` has dealt with it, but Python would flush again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
