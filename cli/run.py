"""Run a command, and turn whatever goes wrong into one line and an exit status."""

import sys
from collections.abc import Sequence

import click

from cli.group import command_group
from cli.options import BAD_INPUT, FINDINGS
from cli.printing.output import full_disk_hint, say_on_stderr
from domain.errors import BrokenSealError, CutcardError, DamagedJournalError
from service.integrity.trusted_inputs import FailedProofError

PIPE_CLOSED = 141  # As a shell reports SIGPIPE.

# For these a broken seal is a failed proof, with status 1. From any other command, that status
# would pass for a job that was done and had findings.
_PROVING_COMMANDS = ("replay", "findings", "checkpoint", "consistency", "evidence")

_PLACE_OF_OPTION = {"--home": "before", "--json": "after"}


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    # Not click's own main(), which exits with 1 on a closed pipe or Ctrl-C: 1 means findings.
    context = None
    try:
        with command_group.make_context("cutcard", list(arguments)) as context:
            status = int(command_group.invoke(context))
        sys.stdout.flush()
        return status
    except click.exceptions.Exit as exit_:
        return exit_.exit_code
    except click.ClickException as error:
        if isinstance(error, click.NoSuchOption) and _is_misplaced(error):
            place = _PLACE_OF_OPTION[error.option_name]
            say_on_stderr(f"Error: {error.option_name} goes {place} the command.")
        else:
            error.show()
    except FailedProofError as error:
        say_on_stderr(f"Error: {error}")
        return FINDINGS
    except BrokenSealError as error:
        say_on_stderr(f"Error: {error} `cutcard verify` checks the whole journal.")
        if context and context.invoked_subcommand in _PROVING_COMMANDS:
            return FINDINGS
    except DamagedJournalError as error:
        say_on_stderr(f"Error: {error} If the journal is damaged, restore it from a backup.")
    except CutcardError as error:
        say_on_stderr(f"Error: {error}")
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        say_on_stderr(f"Error: {error.strerror or error}{where}.{full_disk_hint(error)}")
    return BAD_INPUT


def _is_misplaced(error: click.NoSuchOption) -> bool:
    in_a_command = error.ctx is not None and error.ctx.parent is not None
    return error.option_name == ("--home" if in_a_command else "--json")
