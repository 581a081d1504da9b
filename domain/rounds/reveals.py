"""Which of the seeds revealed for one commitment still count, once imports are retracted."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from domain.events import SeedRevealed


class Reveals(NamedTuple):
    in_force: list[SeedRevealed]
    stored: int  # How many events the commitment's stream has.
    retracted: list[str]  # The imports whose reveals no longer count.


def reveals_of(stored: Sequence[SeedRevealed], retracted: Container[str]) -> Reveals:
    """Sort a commitment's reveals by whether their import is among the `retracted`."""
    imports = dict.fromkeys(reveal.origin.import_id for reveal in stored)
    in_force = [reveal for reveal in stored if reveal.origin.import_id not in retracted]
    return Reveals(in_force, len(stored), [name for name in imports if name in retracted])
