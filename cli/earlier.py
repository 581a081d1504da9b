"""Go back to a checkpoint for a command."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cli.printing.output import progress_bar
from service.core.home import Home
from service.integrity.earlier import home_at
from service.integrity.trusted_inputs import TrustedCheckpoint


@contextmanager
def earlier_home(home: Home, checkpoint: TrustedCheckpoint) -> Iterator[Home]:
    """Open a home as it stood at a checkpoint. Its views are derived under a progress bar."""
    with ExitStack() as stack:
        with progress_bar("Going back to the checkpoint") as progress:
            earlier = stack.enter_context(home_at(home, checkpoint, progress))
        yield earlier
